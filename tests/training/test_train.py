import json

import numpy as np
import pytest
import torch
from phantoms import centred_grid, ellipsoid, scan_of, write_nifti
from typer.testing import CliRunner

from napari_sambas.cli.app import app
from napari_sambas.core.errors import InputError
from napari_sambas.models.catalogue import read_network
from napari_sambas.models.device import CPU
from napari_sambas.models.files import SHIPPED
from napari_sambas.models.unet import Design, UNet
from napari_sambas.segmentation import network_input as channels
from napari_sambas.segmentation.frame import network_cells
from napari_sambas.training import loop
from napari_sambas.training.cases import find_cases, split_by_patient
from napari_sambas.training.examples import shapes
from napari_sambas.training.examples.corpus import load_corpus
from napari_sambas.training.examples.render import render
from napari_sambas.training.examples.scenes import Kind
from napari_sambas.training.train import train_network
from napari_sambas.training.ui_net_lesson import UiNetLesson


@pytest.fixture(autouse=True)
def few_shapes(monkeypatch):
    monkeypatch.setattr(shapes, "COUNT", 4)


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    """A brain, two nodules of one patient, one of another, and a chest with an organ in it."""
    root, grid = tmp_path_factory.mktemp("cases"), centred_grid()
    lesion = ellipsoid(grid, (10, 7, 6), (3, -2, 1))
    for name in ("brain", "lung7_1", "lung7_2", "lung8_1"):
        (root / name).mkdir()
        if name == "brain":
            image, ending = scan_of(lesion) * ellipsoid(grid, (25, 29, 21)), "t1ce"
        else:
            image, ending = scan_of(lesion, 20, -850), "image"
        write_nifti(root / name / f"{name}_{ending}.nii.gz", image, grid)
        write_nifti(root / name / f"{name}_seg.nii.gz", lesion.astype(np.uint8), grid)
    grid = centred_grid((90, 60, 60), (3, 3, 3))
    parts = [ellipsoid(grid, (50, 60, 70), (-60, 0, 0)), ellipsoid(grid, (130, 85, 200))]
    write_nifti(root / "chest.nii.gz", np.select(parts, [-850, 100], -1000).astype(np.int16), grid)
    return root


@pytest.mark.parametrize("network", ["ui-net-2d", "ui-net-3d", "brain"])
def test_train_writes_weights_that_the_product_reads(cases, tmp_path, network):
    options = f"--network {network} --steps 2 --batch-size 2".split()
    result = CliRunner().invoke(app, ["train", str(cases), "-o", str(tmp_path), *options])
    assert result.exit_code == 0, result.output
    trained = read_network(network, tmp_path)
    assert all(weights.isfinite().all() for weights in trained.parameters())
    assert trained.down[0][0].norm.num_batches_tracked == 2


def test_every_kind_of_example_has_its_axis_across_its_truth(cases):
    lesson = UiNetLesson(load_corpus(find_cases(cases), [cases / "chest.nii.gz"], 0), True, 120, CPU)
    scenes = lesson.plan(np.random.default_rng(0))
    batch = render(lesson.exercises[64].studio, scenes, torch.float32, 0)
    assert {scene.kind for scene in scenes} == set(Kind)
    assert batch.inputs.isfinite().all()
    on_line = batch.inputs[:, channels.LINES, None] > 1.5
    assert (batch.truth * on_line).sum() / on_line.sum() > 0.85
    assert (batch.truth.mean(dim=(1, 2, 3, 4)) < 0.5).float().mean() > 0.9


def test_each_lesion_is_learned_on_the_lattice_that_it_is_seen_on(cases):
    lesson = UiNetLesson(load_corpus(find_cases(cases), [cases / "chest.nii.gz"], 0), False, 3, CPU)
    shapes = set()

    def predict(inputs):
        assert {network_cells(scene.side_mm, scene.modality) for scene in plan} == {inputs.shape[-1]}
        shapes.add(inputs.shape[2:])
        return inputs[:, channels.NEARNESS, None].float() - 1

    for seed in range(12):
        plan = lesson.plan(np.random.default_rng(seed))
        assert lesson.learn(predict, plan, seed)[0].isfinite()
    assert shapes == {(48, 48, 48), (64, 64, 64)}


def test_fine_tuning_keeps_the_batch_norms_statistics(cases, tmp_path):
    train_network("ui-net-2d", find_cases(cases), [], tmp_path, loop.Schedule(2), 2, SHIPPED)
    before, after = (read_network("ui-net-2d", folder).down[0][0] for folder in (SHIPPED, tmp_path))
    assert after.norm.running_mean.equal(before.norm.running_mean)
    assert not after.convolution.weight.equal(before.convolution.weight)


class Thresholding:
    def plan(self, rng):
        return rng.normal(size=(4, 1, 1, 8, 8)).astype(np.float32)

    def learn(self, predict, plan, seed):
        images = torch.from_numpy(plan) + 0.1 * torch.randn(plan.shape)
        loss = torch.nn.functional.binary_cross_entropy_with_logits(predict(images), (images > 0).float())
        return loss, 1 - loss.detach()


class Interrupted(Thresholding):
    left = 5

    def learn(self, *arguments):
        self.left -= 1
        if self.left < 0:
            raise KeyboardInterrupt
        return super().learn(*arguments)


def test_an_interrupted_run_ends_with_the_weights_of_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", -1)

    def fitted(lesson, checkpoint=None, steps=12):
        torch.manual_seed(0)
        network = UNet(Design(2, 1, widths=(8, 8)))
        loop.fit(network, lesson, loop.Schedule(steps), CPU, checkpoint)
        return torch.cat([weights.flatten() for weights in network.parameters()])

    with pytest.raises(KeyboardInterrupt):
        fitted(Interrupted(), tmp_path / "checkpoint")
    with pytest.raises(InputError, match="unfinished run of 12 steps"):
        fitted(Thresholding(), tmp_path / "checkpoint", steps=20)
    rest = Interrupted()
    rest.left = 7
    assert fitted(rest, tmp_path / "checkpoint").equal(fitted(Thresholding()))
    (tmp_path / "checkpoint").write_bytes((tmp_path / "checkpoint").read_bytes()[:900])
    with pytest.raises(InputError, match="checkpoint is damaged"):
        fitted(Thresholding(), tmp_path / "checkpoint")


@pytest.mark.parametrize("seed", range(5))
def test_a_patient_is_never_on_both_sides_of_a_split(cases, seed):
    for side in split_by_patient(find_cases(cases), 0.4, seed):
        assert side
        assert sum(case.name.startswith("lung7") for case in side) in (0, 2)


def test_experiment_compares_three_methods_in_three_experiments(cases, tmp_path):
    result = CliRunner().invoke(
        app, ["experiment", str(cases), "-o", str(tmp_path), "--steps", "2", "--slices", "8"]
    )
    assert result.exit_code == 0, result.output
    points = json.loads((tmp_path / "experiments.json").read_bytes())
    assert len({(point["experiment"], point["method"]) for point in points}) == 9
    assert min(p["dice"] for p in points if (p["experiment"], p["method"]) == ("n", "GrowCut")) > 0.8
    assert (tmp_path / "experiments.png").read_bytes().startswith(b"\x89PNG")

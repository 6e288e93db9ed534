import json

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from napari_sambas.cli.app import app
from napari_sambas.core.errors import InputError
from napari_sambas.models.catalogue import read_network
from napari_sambas.models.device import CPU
from napari_sambas.models.files import SHIPPED, UI_NETS, weights_file
from napari_sambas.models.unet import Design, UNet
from napari_sambas.training import loop
from napari_sambas.training.cases import find_cases, split_by_patient

RECIPE = """
[networks]
ui-net-2d = { steps = 2, batch_size = 2, learning_rate = 1e-4 }
ui-net-3d = { steps = 2, batch_size = 2, learning_rate = 1e-4 }

[kinds.mine]
share = 1
cases = ["lung7_*"]
validation = ["lung8_1"]
"""


@pytest.mark.parametrize("network", ["ui-net-2d", "ui-net-3d", "brain"])
def test_train_writes_weights_that_the_product_reads(cases, tmp_path, network):
    options = f"--network {network} --steps 2 --batch-size 2".split()
    result = CliRunner().invoke(app, ["train", str(cases), "-o", str(tmp_path), *options])
    assert result.exit_code == 0, result.output
    trained = read_network(network, tmp_path)
    assert all(weights.isfinite().all() for weights in trained.parameters())
    assert trained.down[0][0].norm.running_mean.any()


def test_a_recipe_tunes_both_networks_and_validates_them(cases, tmp_path):
    (recipe := tmp_path / "recipe.toml").write_text(RECIPE)
    result = CliRunner().invoke(app, f"train {cases} --recipe {recipe} --fine-tune -o {tmp_path}".split())
    assert result.exit_code == 0, result.output
    assert result.output.count("in validation") == 4
    for name in UI_NETS:
        before, after = (read_network(name, folder).down[0][0] for folder in (SHIPPED, tmp_path))
        assert after.norm.running_mean.equal(before.norm.running_mean)
        assert not after.convolution.weight.equal(before.convolution.weight)


def test_a_repeated_command_keeps_the_network_that_was_finished(cases, tmp_path, monkeypatch):
    (recipe := tmp_path / "recipe.toml").write_text(RECIPE.replace("validation", "# "))
    command = f"train {cases} --recipe {recipe} --fine-tune -o {tmp_path}".split()
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", -1)
    steps, take_step = iter(range(3)), loop.Optimiser.step
    with monkeypatch.context() as patch:
        patch.setattr(loop.Optimiser, "step", lambda *arguments: (next(steps), take_step(*arguments)))
        assert CliRunner().invoke(app, command).exit_code == 1
    written = weights_file("ui-net-2d", tmp_path).stat().st_mtime_ns
    result = CliRunner().invoke(app, command)
    assert result.exit_code == 0 and "Wrote ui-net-3d" in result.output
    assert weights_file("ui-net-2d", tmp_path).stat().st_mtime_ns == written


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("share = 1", "share = -1", "kinds.mine.share"),
        ("share = 1", "share = 1\nthik = 0.5", "kinds.mine.thik"),
        ("share = 1", "share = ", "cannot be read"),
        ('cases = ["lung7_*"]', "", "needs cases"),
        ("lung7_*", "lung9_*", "lung9_"),
        ("share = 1", "share = 1\nlabels = [7]", "hold no lesion"),
    ],
)
def test_a_wrong_recipe_is_refused_by_its_cause(cases, tmp_path, old, new, cause):
    (recipe := tmp_path / "recipe.toml").write_text(RECIPE.replace(old, new))
    result = CliRunner().invoke(app, f"train {cases} --recipe {recipe} -o {tmp_path / 'out'}".split())
    assert isinstance(result.exception, InputError) and cause in str(result.exception)


class Thresholding:
    def examples(self, rng):
        return rng.normal(size=(4, 1, 1, 8, 8)).astype(np.float32)

    def loss(self, predict, examples, rng):
        images = torch.from_numpy(examples) + 0.1 * torch.randn(examples.shape)
        loss = torch.nn.functional.binary_cross_entropy_with_logits(predict(images), (images > 0).float())
        return loss, 1 - loss.detach()


class Interrupted(Thresholding):
    left = 5

    def loss(self, *arguments):
        self.left -= 1
        if self.left < 0:
            raise KeyboardInterrupt
        return super().loss(*arguments)


def flattened(network):
    return torch.cat([weights.detach().flatten() for weights in network.parameters()])


def test_the_run_ends_with_the_average_that_scored_best():
    network, scored = UNet(Design(2, 1, widths=(8, 8))), []

    def validate(average):
        assert not flattened(average).equal(flattened(network))
        scored.append(flattened(average))
        return -abs(len(scored) - 4)

    loop.fit(network, Thresholding(), loop.Schedule(30), CPU, validate=validate)
    assert len(scored) == loop.VALIDATIONS
    assert flattened(network).equal(scored[3])


def test_an_interrupted_run_ends_with_the_weights_of_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", -1)

    def fitted(task, checkpoint=None, steps=12):
        torch.manual_seed(0)
        network = UNet(Design(2, 1, widths=(8, 8)))
        loop.fit(network, task, loop.Schedule(steps), CPU, checkpoint)
        return flattened(network)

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

import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from napari_sambas.core.errors import InputError
from napari_sambas.models import channels
from napari_sambas.models.brain import label_brain
from napari_sambas.models.catalogue import DESIGNS, read_network, weights_bytes
from napari_sambas.models.files import SHIPPED, UI_NETS, weights_file
from napari_sambas.models.inference import Runner, fused
from napari_sambas.models.model import Model
from napari_sambas.models.unet import UNet


def test_all_weights_together_fit_in_15_mb():
    files = list(SHIPPED.glob("*.safetensors"))
    assert len(files) == len(DESIGNS)
    assert sum(file.stat().st_size for file in files) <= 15e6


@pytest.mark.parametrize("one_dnn", [True, False])
@pytest.mark.parametrize("name", DESIGNS)
def test_folding_the_batch_norms_changes_no_answer(name, one_dnn, monkeypatch):
    if not one_dnn:  # As on a GPU, and on Apple's processors.
        monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: False)
    design = DESIGNS[name]
    torch.manual_seed(0)
    inputs = torch.randn(1, design.inputs, 1 if design.dimensions == 2 else 16, 32, 48)
    with torch.no_grad():
        plain, quick = (
            read_network(name).eval()(inputs),
            fused(read_network(name), dtype=torch.float32)(inputs),
        )
    assert plain.shape == (1, design.outputs, *inputs.shape[2:])
    torch.testing.assert_close(quick, plain, atol=1e-3 * float(plain.abs().max()), rtol=0)


@pytest.mark.parametrize("name", UI_NETS)
def test_channels_that_are_left_out_count_as_zero(name):
    design, network = DESIGNS[name], read_network(name).eval()
    torch.manual_seed(0)
    whole = torch.randn(design.inputs, 1 if design.dimensions == 2 else 16, 32, 32)
    runner = Runner(network)
    for runs in ({12: 3, 0: 2}, {0: 2, 11: 3}, {0: design.inputs}):
        inputs = torch.zeros_like(whole)
        for first, count in runs.items():
            inputs[first : first + count] = whole[first : first + count]
        with torch.no_grad():
            plain = network(inputs[None])[0]
            quick = runner({first: whole[first : first + count] for first, count in runs.items()})
        assert (quick - plain).abs().mean() < 0.05 * plain.std()


@pytest.mark.parametrize("ending", [b"", b"\xff" * 4096])
def test_a_damaged_weights_file_is_named(tmp_path, ending):
    (tmp_path / "brain.safetensors").write_bytes(
        (SHIPPED / "brain.safetensors").read_bytes()[:-4096] + ending
    )
    with pytest.raises(InputError, match=r"brain\.safetensors"):
        read_network("brain", tmp_path)


@pytest.mark.parametrize("name", UI_NETS)
def test_weights_of_release_0_1_give_the_logits_that_they_gave(tmp_path, name):
    design, slices = DESIGNS[name], 5 if name == "ui-net-2d" else 1
    torch.manual_seed(0)
    old = UNet(replace(design, inputs=8 + 8 * slices, outputs=1)).eval()
    save_file(
        {key: each.contiguous() for key, each in old.state_dict().items()}, weights_file(name, tmp_path)
    )
    inputs = torch.randn(1, design.inputs, 1 if slices > 1 else 16, 16, 16)
    known = torch.cat([inputs[:, :8], inputs[:, channels.GUIDES :][:, : 8 * slices]], dim=1)
    with torch.no_grad():
        expected = old(known) - float(name == "ui-net-3d")
        torch.testing.assert_close(
            read_network(name, tmp_path).eval()(inputs), expected.expand(-1, 2, -1, -1, -1)
        )


def test_a_model_is_known_by_its_content(tmp_path):
    shutil.copytree(SHIPPED, tmp_path, dirs_exist_ok=True)
    assert Model.load(tmp_path) == Model.load()
    file, network = weights_file("ui-net-3d", tmp_path), read_network("ui-net-3d")
    before = file.stat()
    network.head.bias.data += 1
    file.write_bytes(weights_bytes(network))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert Model.load(tmp_path) != Model.load()
    assert (
        Model.load(tmp_path).runners["ui-net-3d"].network.head.bias.mean()
        > read_network("ui-net-3d").head.bias.mean()
    )


def test_the_brain_network_takes_any_shape_and_any_contrasts():
    image = np.random.default_rng(0).uniform(50, 100, (21, 35, 18))
    probabilities = label_brain({"FLAIR": image}, np.ones(image.shape, bool))
    assert probabilities.shape == (4, *image.shape)
    np.testing.assert_allclose(probabilities.sum(axis=0), 1, atol=1e-4)


def test_importing_the_package_loads_no_qt_or_torch_and_segmenting_no_monai():
    program = """
import sys, napari_sambas
assert not {'torch', 'qtpy', 'napari'} & set(sys.modules)
napari_sambas.segment, napari_sambas.outline
assert 'torch' in sys.modules and not {'monai', 'qtpy', 'napari'} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)

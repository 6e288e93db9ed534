import subprocess
import sys

import numpy as np
import pytest
import torch

from napari_sambas.core.errors import InputError
from napari_sambas.models import device
from napari_sambas.models.brain import label_brain
from napari_sambas.models.catalogue import DESIGNS, read_network
from napari_sambas.models.files import SHIPPED


def test_all_weights_together_fit_in_15_mb():
    files = list(SHIPPED.glob("*.safetensors"))
    assert len(files) == len(DESIGNS)
    assert sum(file.stat().st_size for file in files) <= 15e6


@pytest.mark.parametrize("name", DESIGNS)
def test_folding_the_batch_norms_changes_no_answer(name):
    design = DESIGNS[name]
    torch.manual_seed(0)
    inputs = torch.randn(1, design.inputs, 1 if design.dimensions == 2 else 16, 32, 48)
    with torch.no_grad():
        plain, fused = read_network(name).eval()(inputs), read_network(name).fused()(inputs)
    assert plain.shape == (1, design.outputs, *inputs.shape[2:])
    torch.testing.assert_close(fused, plain, atol=1e-3 * float(plain.abs().max()), rtol=0)


@pytest.mark.parametrize("ending", [b"", b"\xff" * 4096])
def test_a_damaged_weights_file_is_named(tmp_path, ending):
    (tmp_path / "brain.safetensors").write_bytes(
        (SHIPPED / "brain.safetensors").read_bytes()[:-4096] + ending
    )
    with pytest.raises(InputError, match=r"brain\.safetensors"):
        read_network("brain", tmp_path)


def test_a_full_gpu_hands_the_work_to_the_cpu(monkeypatch):
    monkeypatch.setattr(device, "best_device", lambda: torch.device("cuda"))

    def work(on):
        if on.type == "cuda":
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return on.type

    assert device.on_best_device(work) == "cpu"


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

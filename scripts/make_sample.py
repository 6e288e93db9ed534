"""Write the small copy of the generated sample to sample_data/brain."""

from pathlib import Path

import numpy as np

from napari_sambas.core.grid import Grid
from napari_sambas.core.volume import Volume
from napari_sambas.imaging.regrid import regrid
from napari_sambas.sample.generator import Sample, generate

# 1.5 mm, with a slice at the height of the sample's axes.
GRID = Grid((104, 128, 105), np.array([[0, 0, -1.5, 78], [0, -1.5, 0, 78], [1.5, 0, 0, -69], [0, 0, 0, 1]]))


def main() -> None:
    full = generate()
    tissues = regrid(full.tissues, GRID, nearest=True)

    def small(image: Volume) -> Volume:
        values = np.clip(regrid(image, GRID).array / 6, 1, 255) * (tissues.array > 0)
        return Volume(values.round().astype(np.uint8), GRID)

    images = {name: small(image) for name, image in full.images.items()}
    folder = Path(__file__).parents[1] / "sample_data" / "brain"
    Sample(images, regrid(full.labels, GRID, nearest=True), tissues).save(folder)


if __name__ == "__main__":
    main()

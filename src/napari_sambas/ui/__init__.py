"""Everything that touches napari or Qt. Each package imports only those listed after it.

- `launch`, `plugin`: `sambas view`, and what napari.yaml points at.
- `dock`: the dock widget. It builds and connects the parts below for the scan being read.
- `cohort`, `followup`: the review of a batch, and the Response tab.
- `panels`: the dock's other controls.
- `opening`: from a path to a `Scan`.
- `views`: the planes and the 3D view, what is drawn on them, and the mouse.
- `layers`: the case as napari layers.
- `state`: the scan, its editing session and the view's state.
- `widgets`, `workers`: small controls, and background threads.
"""

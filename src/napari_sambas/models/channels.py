"""The meaning of UI-Net's input and output channels.

The first inputs are guides: what the reader drew, what is known so far, and the frame's scale. Then come the
image slots, once for a cube and once for each context slice of a square. A slot that the study does not fill
stays zero.
"""

from napari_sambas.core.study import MR_CONTRASTS

LINES, ENDS, NEARNESS, INSIDE, OUTSIDE, PREVIOUS, SIZE, THICKNESS, CONTOURS, LIKELIHOOD = range(10)
GUIDES = 10

ANY_CONTRAST = len(MR_CONTRASTS)
CT_WINDOWS = ANY_CONTRAST + 1
PET_WINDOWS = CT_WINDOWS + 3
SLOTS = PET_WINDOWS + 2
CONTEXT_SLICES = 5

LESION, BELIEF = range(2)
"""The outputs. The first is trained for the best contour, the second to be a true probability."""
OUTPUTS = 2

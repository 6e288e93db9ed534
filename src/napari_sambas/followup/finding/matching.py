"""A lesion's new place and size: the shift and stretch under which the later scan looks most like it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from nibabel.affines import apply_affine, from_matvec
from scipy import fft, optimize

from napari_sambas.core.grid import Grid
from napari_sambas.followup.finding.surroundings import Pair, blurred
from napari_sambas.imaging.regrid import centres, values_at, values_on

SCALES = np.geomspace(0.45, 1.9, 7)
"""Of the diameter: from a tenth of the volume to seven times it."""

_LEAST_GROWTH = 0.13
_MOST_REACH_CELLS = 14
# The finest detail kept, in radii. Finding and judging a match must ignore noise; its size needs the edge.
_COARSE, _FINE = 0.5, 0.2
# What a departure from the expected must gain in likeness: a shift by the whole reach, a stretch by e.
_SHIFT_COST, _SCALE_COST, _SKEW_COST = 0.08, 0.08, 0.15
# How far refining may move each number of a change, and the step of a slope, in radii.
_LEEWAY, _STEP = 0.4, 2e-3


@dataclass(frozen=True, eq=False)
class Match:
    carry: np.ndarray
    """The 4x4 shift and stretch of the lesion, beyond the registration."""
    likeness: float
    """The correlation of the two, with a rim of their surroundings."""
    strength: float
    """The share of the lesion's earlier contrast that is there. Correlation is blind to it."""
    strength_in_place: float
    """The same where the registration alone expects the lesion, at its earlier size."""
    is_neighbour: bool
    """Whether it lies beside the lesion, where the earlier scan shows such a thing too."""

    @property
    def growth(self) -> float:
        """The later volume over the earlier."""
        return float(np.linalg.det(self.carry))

    @property
    def is_plausible(self) -> bool:
        """Where a lesion is gone, the search settles on some speck, such as a vessel seen end on."""
        return self.likeness >= 0.7 and self.growth > _LEAST_GROWTH and not self.is_neighbour

    @property
    def is_clear(self) -> bool:
        return self.is_plausible and self.likeness >= 0.8


def match(pairs: list[Pair]) -> Match:
    """The best match in the leading contrast, together with the other one that shows the lesion best."""
    others = sorted(pairs[1:], key=_visibility)[-1:]
    search = _Search([pair.windowed() for pair in (pairs[0], *others)])
    in_place = search.strength(np.zeros(9))
    _, scale, shift = max((search.best_shift(scale) for scale in SCALES), key=lambda found: found[0])
    start = np.concatenate([shift / search.region.radius, np.log([scale] * 3), np.zeros(3)])
    search.blur_for(scale, _COARSE, search.reached_from(start))
    best = search.refined(start)
    likenesses = search.likenesses(best)
    # Oedema seldom changes in step with its lesion, so the leading contrast may vouch for a match alone.
    likeness = max(likenesses[0], float(np.mean(likenesses)))
    found = Match(search.carry(best), likeness, search.strength(best), in_place, search.is_neighbour(best))
    if not found.is_plausible:
        return found
    search.blur_for(float(np.cbrt(found.growth)), _FINE, search.reached_from(best))
    return replace(found, carry=search.carry(search.refined(best)))


class _Search:
    """A ``change`` is nine numbers: a shift in radii, the logs of three stretches, and three shears."""

    def __init__(self, pairs: list[Pair]) -> None:
        self.pairs, self.region = pairs, pairs[0].region
        self.blur_for(1.0, _COARSE, self._searched(SCALES[-1])[1].corners)

    def blur_for(self, scale: float, detail: float, reached: np.ndarray) -> None:
        """Make the two equally sharp at that scale: a difference in blur would pass for one in size.

        Of the later image, only the part around the ``reached`` points is kept.
        """
        region, self.templates, self.images = self.region, [], []
        for pair in self.pairs:
            voxels = np.maximum(pair.earlier.grid.spacing, pair.later.grid.spacing / scale)
            widths = np.maximum(detail * region.radius, voxels)
            earlier = blurred(pair.earlier, widths, region.points)
            self.templates.append(_centred(values_at(earlier, region.points)))
            self.images.append(blurred(pair.later, widths * scale, reached))

    def best_shift(self, scale: float) -> tuple[float, float, np.ndarray]:
        """Its worth, the scale and the shift, by a masked correlation at every shift on the lattice."""
        region, step = self.region, self.region.cell * scale
        cells, lattice = self._searched(scale)
        # No kernel wraps round at the shifts that are kept, so the transforms need no padding.
        shape = [fft.next_fast_len(side, real=True) for side in lattice.shape]
        kept, axes = (slice(None), *[slice(2 * cells + 1)] * 3), (1, 2, 3)
        kernels = np.zeros((2, *region.where.shape), np.float32)
        kernels[0] = region.where
        likeness = np.zeros((2 * cells + 1,) * 3)
        for template, image in zip(self.templates, self.images, strict=True):
            values = _centred(values_on(image, lattice).astype(float))
            values /= values.std() or 1.0
            kernels[1][region.where] = _unit(template)
            fields, weights = (fft.rfftn(each, shape, axes) for each in ([values, values**2], kernels))
            sums = fft.irfftn(fields[[0, 1, 0]] * weights[[0, 0, 1]].conj(), shape, axes)
            total, squares, product = sums[kept]
            spread = np.maximum(squares - total**2 / len(template), 1e-5 * squares.max() + 1e-30)
            likeness += product / np.sqrt(spread)
        shifts = centres(region.lattice(np.full(3, cells), step)) - region.centre
        worth = likeness / len(self.images) - _SHIFT_COST * (shifts**2).sum(axis=-1) / region.reach**2
        best = np.unravel_index(worth.argmax(), worth.shape)
        return worth[best] - _SCALE_COST * np.log(scale) ** 2, scale, shifts[best]

    def refined(self, change: np.ndarray) -> np.ndarray:
        bounds, options = [(x - _LEEWAY, x + _LEEWAY) for x in change], {"maxiter": 20, "ftol": 1e-4}
        # L-BFGS-B finds the same, but leaves BLAS threads spinning, which halves the networks' speed.
        return optimize.minimize(
            self.cost, change, method="SLSQP", jac=True, bounds=bounds, options=options
        ).x

    def carry(self, change: np.ndarray) -> np.ndarray:
        stretch, centre = np.diag(np.exp(change[3:6])), self.region.centre
        shears = change[6:] * np.exp(change[3:6].mean()) / 2
        stretch[[0, 0, 1], [1, 2, 2]] = stretch[[1, 2, 2], [0, 0, 1]] = shears
        return from_matvec(stretch, centre - stretch @ centre + self.region.radius * change[:3])

    def likenesses(self, change: np.ndarray) -> list[float]:
        pairs = zip(self.templates, self._seen(change), strict=True)
        return [float(_unit(template) @ _unit(values)) for template, values in pairs]

    def strength(self, change: np.ndarray) -> float:
        """The slope of the later values on the earlier ones, in the leading contrast."""
        template = self.templates[0]
        return float(template @ self._seen(change)[0] / (template @ template or 1.0))

    def is_neighbour(self, change: np.ndarray) -> bool:
        points = apply_affine(self.carry(change), self.region.points)
        before = values_at(blurred(self.pairs[0].earlier, _COARSE * self.region.radius, points), points)
        was_there = self.templates[0] @ before > self.templates[0] @ self._seen(change)[0] / 2
        return bool(np.linalg.norm(change[:3]) > 1 and was_there)

    def cost(self, change: np.ndarray) -> tuple[float, np.ndarray]:
        """With its gradient. The images' slopes at the points give that for all nine numbers at once."""
        points, step = self.region.points, _STEP * self.region.radius
        nudged = apply_affine(self.carry(change), points) + step * np.eye(4, 3, -1)[:, None]
        likeness, pull = 0.0, np.zeros((3, len(points)))
        for template, image in zip(map(_unit, self.templates), self.images, strict=True):
            values = values_at(image, nudged)
            seen, slopes = _centred(values[0]), (values[1:] - values[0]) / step
            likeness += (own := template @ _unit(seen))
            pull += slopes * (template - own * _unit(seen)) / (np.linalg.norm(seen) or 1.0)
        by_carry = np.column_stack([pull @ points, pull.sum(axis=1)]) / len(self.images)
        gradient = optimize.approx_fprime(change, lambda x: _skew(x) - np.sum(by_carry * self.carry(x)[:3]))
        return _skew(change) - likeness / len(self.images), gradient

    def reached_from(self, change: np.ndarray) -> np.ndarray:
        """Points that bound where `refined` can carry the region."""
        grown = change + _LEEWAY * np.repeat([0, 1, 0], 3)
        points = apply_affine(self.carry(grown), self.region.grid.corners)
        return points + _LEEWAY * self.region.radius * np.array([-1, 1])[:, None, None]

    def _searched(self, scale: float) -> tuple[int, Grid]:
        """The most cells that `best_shift` moves the region by, and the lattice that it then covers."""
        region, step = self.region, self.region.cell * scale
        cells = min(_MOST_REACH_CELLS, int(np.ceil(region.reach / step)))
        return cells, region.lattice(region.halves + cells, step)

    def _seen(self, change: np.ndarray) -> list[np.ndarray]:
        points = apply_affine(self.carry(change), self.region.points)
        return [_centred(values_at(image, points)) for image in self.images]


def _skew(change: np.ndarray) -> float:
    return float(_SKEW_COST * (3 * change[3:6].var() + change[6:] @ change[6:]))


def _visibility(pair: Pair) -> float:
    """The correlation of the earlier image with the lesion's mask, whatever its sign."""
    shape, values = pair.region.lesion[pair.region.where], values_at(pair.earlier, pair.region.points)
    return abs(_unit(_centred(shape)) @ _unit(_centred(values)))


def _centred(values: np.ndarray) -> np.ndarray:
    return values - values.mean()


def _unit(values: np.ndarray) -> np.ndarray:
    return values / (np.linalg.norm(values) or 1.0)

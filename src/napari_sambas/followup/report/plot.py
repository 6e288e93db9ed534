"""Size over time, laid out for the page's SVG."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

WIDTH, HEIGHT = 680, 230
LEFT, RIGHT, TOP, BOTTOM = 52, 650, 22, 200
_LABEL_WIDTH = 56


@dataclass(frozen=True)
class Series:
    name: str
    colour: str
    values: Sequence[float | None]
    """One for each visit; None breaks the line."""
    dashed: bool = False


class Plot:
    width, height, left, right, top, bottom = WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM

    def __init__(self, labels: Sequence[str], times: Sequence[float], series: Sequence[Series]) -> None:
        self.series = [each for each in series if any(value is not None for value in each.values)]
        span = times[-1] - times[0]
        shares = [(time - times[0]) / span if span else 0.5 for time in times]
        self._xs = [round(LEFT + 24 + share * (RIGHT - LEFT - 48), 1) for share in shares]
        largest = max((value or 0.0 for each in series for value in each.values), default=0.0) or 1.0
        decade = 10 ** math.floor(math.log10(largest / 4))
        step = next(decade * factor for factor in (1, 2, 5, 10) if 5 * decade * factor >= largest)
        steps = math.ceil(largest / step)
        self._highest = step * steps
        self.y_ticks = [(self._y(step * n), f"{step * n:.6g}") for n in range(steps + 1)]
        self.x_ticks: list[tuple[float, str]] = []
        for x, label in zip(self._xs, labels, strict=True):
            if not self.x_ticks or x - self.x_ticks[-1][0] >= _LABEL_WIDTH:
                self.x_ticks.append((x, label))

    def points(self, series: Series) -> list[tuple[float, float]]:
        return [
            (x, self._y(value)) for x, value in zip(self._xs, series.values, strict=True) if value is not None
        ]

    def path(self, series: Series) -> str:
        """A dashed series is a limit, and is drawn as a short level at each visit."""
        if series.dashed:
            return " ".join(f"M{x - 22:g},{y:g} h44" for x, y in self.points(series))
        moves, is_down = [], False
        for x, value in zip(self._xs, series.values, strict=True):
            if value is not None:
                moves.append(f"{'L' if is_down else 'M'}{x:g},{self._y(value):g}")
            is_down = value is not None
        return " ".join(moves)

    def _y(self, value: float) -> float:
        return round(BOTTOM - value / self._highest * (BOTTOM - TOP), 1)

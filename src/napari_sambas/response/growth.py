"""Volume change, and the doubling time of exponential growth."""

from __future__ import annotations

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Growth:
    before_ml: float
    after_ml: float
    days: int | None

    @property
    def change(self) -> float | None:
        """As a share of the earlier volume."""
        return self.after_ml / self.before_ml - 1 if self.before_ml else None

    @property
    def doubling_days(self) -> float | None:
        return self._days_per_factor_of_two if self.after_ml > self.before_ml else None

    @property
    def halving_days(self) -> float | None:
        return self._days_per_factor_of_two if self.after_ml < self.before_ml else None

    def __str__(self) -> str:
        if self.change is None:
            return ""
        if self.doubling_days:
            return f"{self.change:+.0%}, doubling in {self.doubling_days:.0f} days"
        return f"{self.change:+.0%}" + (
            f", halving in {self.halving_days:.0f} days" if self.halving_days else ""
        )

    @property
    def _days_per_factor_of_two(self) -> float | None:
        if not (self.days and self.before_ml and self.after_ml) or math.isclose(
            self.before_ml, self.after_ml
        ):
            return None
        return self.days / abs(math.log2(self.after_ml / self.before_ml))

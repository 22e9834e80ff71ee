"""Means with their 95% confidence intervals, and tables of them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats


@dataclass(frozen=True)
class Estimate:
    mean: float
    margin: float | None  # Half the interval, by Student's t; none for a single value.
    count: int

    @classmethod
    def of(cls, values: Sequence[float]) -> "Estimate":
        count = len(values)
        margin = float(stats.t.ppf(0.975, count - 1) * stats.sem(values)) if count > 1 else None
        return cls(float(np.mean(values)), margin, count)

    def __str__(self) -> str:
        size = max(abs(self.mean), self.margin or 0, 0.1)
        places = max(2 - math.floor(math.log10(size)), 0)
        return f"{self.mean:.{places}f}" + ("" if self.margin is None else f" ± {self.margin:.{places}f}")


def markdown(corner: str, rows: Mapping[str, Mapping[str, object]], columns: Sequence[str]) -> str:
    """A table, with a dash where a row lacks a column."""
    cells = [[corner, *columns], *([name, *(str(row.get(key, "-")) for key in columns)] for name, row in rows.items())]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells)

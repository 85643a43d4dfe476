"""A measured figure, and the ways of measuring time."""

import statistics
import timeit
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    """A measurement, with its target if it has one."""

    name: str
    value: float
    at_least: float | None = None
    at_most: float | None = None

    @property
    def missed(self) -> bool:
        too_low = self.at_least is not None and not self.value >= self.at_least
        return too_low or (self.at_most is not None and not self.value <= self.at_most)

    def __str__(self) -> str:
        bounds = {">=": self.at_least, "<=": self.at_most}
        target = " ".join(
            f"{sign} {bound:g}" for sign, bound in bounds.items() if bound is not None
        )
        verdict = "MISS" if self.missed else "ok" if target else ""
        return f"{verdict:<5}{self.name:<72}{self.value:>9.4g}  {target}"


def seconds(call: Callable[[], object], repeats: int = 5) -> float:
    """Give the median time of a call, after one to warm up."""
    call()
    return statistics.median(timeit.repeat(call, number=1, repeat=repeats))

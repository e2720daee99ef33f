"""What every benchmark shares: timing, and figures checked against their targets."""

import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

OUTSIDE_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
"""Third-party measurements, which are not shipped. Figures that need them are skipped."""


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""

    @property
    def met(self) -> bool:
        too_low = self.at_least is not None and not self.value >= self.at_least
        too_high = self.at_most is not None and not self.value <= self.at_most
        return not (too_low or too_high)


def timed(job: Callable[[], object]) -> tuple[float, object]:
    """Return the seconds that `job` takes, and its result."""
    start = time.perf_counter()
    result = job()
    return time.perf_counter() - start, result


def best_time(job: Callable[[], object], repeats: int = 3) -> float:
    return min(timed(job)[0] for _ in range(repeats))


def show(figures: Iterable[Figure]) -> bool:
    """Print the figures, and return whether all met their targets."""
    all_met = True
    for figure in figures:
        limits = [(">=", figure.at_least), ("<=", figure.at_most)]
        target = " ".join(f"{sign} {limit:g}" for sign, limit in limits if limit is not None)
        mark = "" if figure.met else "MISSED "
        print(f"{figure.name:<66}{figure.value:>10.4g}  {target:<12}{mark}{figure.detail}")
        all_met &= figure.met
    return all_met


def main(measure: Callable[[], Iterable[Figure]]) -> None:
    sys.exit(0 if show(measure()) else 1)

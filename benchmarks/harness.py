"""What every benchmark shares: timing, and figures checked against their targets."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

OUTSIDE_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
"""Third-party measurements, which are not shipped. Figures that need them are skipped."""

# A child inherits its parent's peak memory, so a small process in between starts it.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - start, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024))
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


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


def python_cost(*arguments: object, folder: Path | str | None = None, repeats: int = 3) -> Cost:
    """Return the time and the peak memory of the quickest of some whole Python processes."""
    command, costs = [sys.executable, "-c", _LAUNCHER, *map(str, arguments)], []
    for _ in range(repeats):
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)
        costs.append(Cost(*map(float, done.stdout.split())))
    return min(costs)


def command_cost(*arguments: object, folder: Path | str | None = None, repeats: int = 3) -> Cost:
    return python_cost("-m", "fitter", *arguments, folder=folder, repeats=repeats)


def time_ratio(name: str, ours: Cost, baseline: Cost, at_most: float | None) -> Figure:
    detail = f"{ours.seconds:.2f} s against {baseline.seconds:.2f} s"
    return Figure(name, ours.seconds / baseline.seconds, at_most=at_most, detail=detail)


def show(figures: Iterable[Figure]) -> bool:
    """Print the figures, and return whether all met their targets."""
    all_met = True
    for figure in figures:
        limits = [(">=", figure.at_least), ("<=", figure.at_most)]
        target = " ".join(f"{sign} {limit:g}" for sign, limit in limits if limit is not None)
        mark = "" if figure.met else "MISSED "
        print(f"{figure.name:<66}{figure.value:>10.4g}  {target:<12}{mark}{figure.detail}")
        sys.stdout.flush()
        all_met &= figure.met
    return all_met


def main(measure: Callable[[], Iterable[Figure]]) -> None:
    os.environ.pop("FITTER_DB", None)  # The commands that are timed must not reach a real store.
    sys.exit(0 if show(measure()) else 1)

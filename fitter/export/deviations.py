"""How far a receiver is from the set, and the sentences that say so."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from fitter.tyres.point import OUTPUTS
from fitter.tyres.region import Region, describe, digits
from fitter.units import SPIN_SLIP

LIGHTEST = 1e-3
"""Of the highest load. Errors count per unit load, so a check from zero load starts here."""


def in_words(region: Region) -> str:
    """Describe a region, and name the stand-ins for zero load and for full spin."""
    low, high = region.get("Fz", (1.0, 1.0))
    text = describe({**region, "Fz": (0.0, high)} if low == LIGHTEST * high else region)
    if "kappa" in region and region["kappa"][1] >= SPIN_SLIP:  # It is described first.
        return text.replace(digits(region["kappa"][1], 4), "full spin", 1)
    return text


@dataclass(frozen=True)
class Deviation:
    """The largest difference between what the receiver computes and what `eval` gives."""

    output: str
    error: float
    """In N or N·m, rounded up."""
    peak: float
    """The largest magnitude of that output in the region."""
    region: Region
    part: str = ""
    """Which of a file's alternatives it is about."""
    accuracy: float | None = None
    """The set's accuracy with this error added, as a share of the peak, if the set has one."""

    def __str__(self) -> str:
        return self.sentence(in_words(self.region))

    @property
    def is_rounding(self) -> bool:
        return self.error < 1e-6 * (self.peak or math.inf)

    def sentence(self, ranges: str) -> str:
        share = 100 * self.error / (self.peak or math.inf)
        size = "rounding only" if self.is_rounding else f"{digits(share, 2)} % of the peak"
        part = f" ({self.part})" if self.part else ""
        error = amount(self.error, self.output)
        return f"Largest {self.output} error{part}: {error} ({size}), for {ranges}."


def error_sentences(deviations: Iterable[Deviation]) -> Iterator[str]:
    """Say each deviation, without repeating the ranges of the one before."""
    before = None
    for deviation in deviations:
        ranges = in_words(deviation.region)
        yield deviation.sentence("the same ranges" if ranges == before else ranges)
        before = ranges


def brief_error_sentences(deviations: Sequence[Deviation]) -> list[str]:
    """Say at once which outputs are exact, and then each of the other deviations."""
    exact: dict[str, list[str]] = {}
    for each in (each for each in deviations if each.is_rounding):
        name = each.output + f" ({each.part})" * bool(each.part)
        exact.setdefault(in_words(each.region), []).append(name)
    said = [
        f"The file reproduces the set's {', '.join(names)} exactly. Checked for {ranges}."
        for ranges, names in exact.items()
    ]
    return [*said, *error_sentences(each for each in deviations if not each.is_rounding)]


def sizes(deviations: Iterable[Deviation]) -> str:
    """Return the errors as in `120 N in Fx, 4 Nm in Mz`."""
    return ", ".join(f"{amount(each.error, each.output)} in {each.output}" for each in deviations)


def rounded_up(error: float) -> float:
    """Round up to two digits, with room for a maximum that the search stopped just short of."""
    if error == math.inf:
        return error
    step = 10.0 ** (math.floor(math.log10(error)) - 1)
    return float(f"{math.ceil(1.005 * error / step) * step:.2g}")


def amount(value: float, output: str) -> str:
    if value == math.inf:
        return "any amount"
    return f"{value:g} {OUTPUTS[output].unit.replace('·', '')}"

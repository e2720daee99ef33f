"""Chooses the simplest Pacejka form that held-out data supports."""

from collections.abc import Mapping

from fitter.errors import DataError
from fitter.fitting.evidence import Evidence
from fitter.fitting.forms import Coverage
from fitter.fitting.options import FitOptions
from fitter.tyres.models import MODELS

_SIMPLEST_FIRST = ("nominal", "constant", "load-dependent")
_NEGLIGIBLE = 2e-4  # Of the peak, RMS.


def candidates(coverage: Coverage, rows: int, options: FitOptions) -> list[str]:
    """Return the forms worth comparing, simplest first."""
    if options.model != "auto":
        return [options.model]
    named = {name.lower() for name in (*options.fix, *options.bounds)}
    forms = [
        form
        for form in _SIMPLEST_FIRST
        if named <= {name.lower() for name in MODELS[form].declared}
    ]
    if not forms:
        raise DataError(
            f"No Pacejka form has all of: {', '.join((*options.fix, *options.bounds))}. "
            "Check the names with `fitter add --help`, or choose a --model."
        )
    if len(forms) > 1 and (rows < 15 or not coverage.excited):
        forms = [form for form in forms if form != "load-dependent"]
    if options.known and len(forms) > 1:  # Its fixed shape leaves no room for what is known.
        forms = [form for form in forms if form != "nominal"]
    return forms


def simplest_supported(evidence: Mapping[str, Evidence]) -> str:
    """Return the first form that no richer one beats by more than chance."""
    names = list(evidence)
    for index, name in enumerate(names):
        if not any(_beats(evidence[richer], evidence[name]) for richer in names[index + 1 :]):
            return name
    return names[-1]


def _beats(rich: Evidence, simple: Evidence) -> bool:
    scatter, added = rich.scatter, max(rich.scatter.fitted - simple.scatter.fitted, 1)
    negligible = len(scatter.samples) * _NEGLIGIBLE**2
    gain = simple.solution.cost - rich.solution.cost
    held_out_gain = gain + simple.held_out_excess - rich.held_out_excess
    # With one sweep at each load, holding one out forces a guess that hides a real gain.
    # So a gain on all rows counts too, where chance gives it about once in a thousand fits.
    by_chance = (added + 4.4 * added**0.5 + 5.5) * scatter.noise
    return gain > negligible and (held_out_gain > 8 * scatter.noise or gain > by_chance)

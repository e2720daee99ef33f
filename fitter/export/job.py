"""One export under way: the set, the ranges that it must hold for, and what there is to say."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from textwrap import wrap

import numpy as np

from fitter.arrays import Array
from fitter.errors import DataError
from fitter.export.options import ExportOptions
from fitter.export.region import Deviation, Region, Span, describe, largest, points, rounded_up
from fitter.results.fit import Fit
from fitter.text import plain
from fitter.tir.keys import ASSUMED, FROM_SIZE, GIVEN, PROPERTIES, SIDES
from fitter.tyres.models import MODELS
from fitter.tyres.point import Point
from fitter.version import __version__

Receiver = Callable[[Point, str], Array]
"""What another program computes for an output from the file."""
Refit = Callable[..., dict[str, float]]
"""`fitting.refit.refit_form`, which the workflow hands in."""

_SIZE = re.compile(r"(?i)(?<!\d)([1-4]\d\d)/([2-9]\d) ?Z?R ?([12]\d(?:\.5)?)")
_TOO_FAR = 0.15  # Of the peak
_ROUNDING = 1e-9  # Of the load. A smaller difference is no difference.


class Job:
    def __init__(self, fit: Fit, options: ExportOptions, stem: str, refit: Refit) -> None:
        self.fit, self.tyre, self.options, self.refit = fit, fit.tyre, options, refit
        self.stem = stem
        """The name of the file to be written, without its ending."""
        self.notes: list[str] = []
        self.deviations: list[Deviation] = []
        if options.pressure:
            if "INFLPRES" not in fit.coefficients:
                raise DataError(f"A {fit.model} set has no pressure terms. Leave out the pressure.")
            coefficients = {**fit.coefficients, "INFLPRES": options.pressure}
            self.tyre = replace(fit.tyre, coefficients=coefficients)
        if fit.verdict == "poor":
            self.note("The fit's verdict is poor, and the export is no better than the set.")

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def require_fx(self, receiver: str) -> None:
        if "Fx" not in self.tyre.outputs:
            raise DataError(
                f"{receiver} takes longitudinal force only, and this is a lateral tyre. "
                "Export it as tir, chrono, commonroad, a table or code."
            )

    @property
    def whole(self) -> bool:
        return self.tyre.outputs != ("Fx",)

    @cached_property
    def loads(self) -> Span:
        nominal = self.tyre.nominal_load
        return self.options.loads or self.tyre.ranges.get("Fz", (nominal / 4, 2 * nominal))

    @cached_property
    def slips(self) -> Span:
        if self.tyre.grid:
            return self.options.slips or (self.tyre.grid.slips[0], self.tyre.grid.slips[-1])
        highest = self.tyre.ranges.get("kappa", (-1.0, 1.0))[1]
        # An imported file's 1.5 is a customary limit, not a measured slip.
        return self.options.slips or (-1.0, min(highest, 10.0) if highest > 1.5 else 1.0)

    @property
    def rounding(self) -> float:
        return _ROUNDING * self.loads[1]

    def region(self, *names: str) -> dict[str, Span]:
        """Return the span of the load and of the members named, as far as the set has them."""
        low, high = self.loads
        spans = {"Fz": (max(low, high / 1000), high), "kappa": self.slips}
        if self.whole:
            # As with slip, a simulator goes further than a rig, and a refit must hold there too.
            reach = max(self._reach("alpha", 0.3, 0.5), 0.3)
            spans["alpha"] = (-reach, reach)
        if "PDX3" in self.tyre.coefficients:
            reach = self._reach("gamma", 0.1, 0.15)
            spans["gamma"] = (-reach, reach)
        if "INFLPRES" in self.tyre.coefficients and "p" in self.tyre.ranges:
            spans["p"] = self.tyre.ranges["p"]
        return {name: spans[name] for name in ("Fz", *names) if name in spans}

    def _reach(self, name: str, default: float, most: float) -> float:
        return min(max(map(abs, self.tyre.ranges.get(name, (default,)))), most)

    @cached_property
    def depends_on_load(self) -> bool:
        """Whether friction changes over the loads of this export, and those are more than one."""
        at = points(self.region("kappa", "alpha"), 200)
        output, high = self.tyre.outputs[0], self.loads[1]
        at_highest = self.target(at._replace(Fz=high), output)
        change = abs(self.target(at, output) * high / at.Fz - at_highest).max()
        return not is_one_load(self.loads) and change > self.rounding

    def target(self, at: Point, output: str) -> Array:
        return self.tyre.forces(at, [output])[output]

    def error(self, receivers: Sequence[Receiver], output: str, region: Region) -> float:
        """Return the largest error, under the worst of several readings of the receiver."""

        def difference(at: Point) -> Array:
            with np.errstate(all="ignore"):
                ours = self.target(at, output)
                return np.max([abs(r(at, output) - ours) for r in receivers], axis=0)

        error = largest(difference, region, self.rounding)
        return error if np.isfinite(error) else np.inf

    def check(
        self, receivers: Sequence[Receiver], outputs: Iterable[str], region: Region, part: str = ""
    ) -> None:
        """Record how far the receiver is from the set."""
        for output in outputs:
            error = self.error(receivers, output, region)
            if error == np.inf:
                raise DataError(
                    f"The set gives no finite {output} for {describe(region)}. "
                    "Check its coefficients, or export narrower loads."
                )
            peak = float(abs(self.target(points(region, 2000), output)).max())
            error = rounded_up(max(error, self.rounding))
            self.deviations.append(Deviation(output, error, peak, region, part))
            if error > _TOO_FAR * peak > 0 and not part:
                self.note(f"This format cannot follow the set's {output} closely: see its error.")

    def property_values(self) -> dict[str, tuple[float, str]]:
        """Return every value in `PROPERTIES`, with a remark where it was not measured."""
        given = self.options.properties
        known = {key: value for key, value in self.tyre.properties.items() if value > 0}
        reference = self.tyre.coefficients.get("UNLOADED_RADIUS", 0.3)
        marked = self._marked_size()
        size = {"UNLOADED_RADIUS": reference, **marked, **known, **given}["UNLOADED_RADIUS"] / 0.3
        weight = self.tyre.nominal_load / 4000
        scales = {"m": size, "kg": weight, "kg m2": weight * size**2, "N/m": weight / size}
        values = {
            key: (float(f"{p.default * scales.get(p.unit, 1.0):.3g}"), ASSUMED)
            for key, p in PROPERTIES.items()
        }
        values["UNLOADED_RADIUS"] = (reference, ASSUMED)
        values |= {key: (value, FROM_SIZE) for key, value in marked.items()}
        values |= {key: (float(known[key]), "") for key in PROPERTIES if key in known}
        return values | {key: (float(value), GIVEN) for key, value in given.items()}

    def _marked_size(self) -> dict[str, float]:
        """Return the dimensions in the data's tyre size, such as 205/55R16, if it has one."""
        sizes = {m.conditions.size for m in self.fit.measurements} - {None}
        found = _SIZE.search(sizes.pop() or "") if len(sizes) == 1 else None
        if not found:
            return {}
        width, ratio, rim = float(found[1]) / 1e3, float(found[2]) / 100, float(found[3]) * 0.0127
        marked = {"WIDTH": width, "ASPECT_RATIO": ratio, "RIM_RADIUS": rim}
        marked["UNLOADED_RADIUS"] = rim + width * ratio
        return {key: round(value, 5) for key, value in marked.items()}

    def note_unmeasured(self, values: Mapping[str, tuple[float, str]]) -> None:
        """Say which of the values that went into the file are defaults."""
        if assumed := [f"{key} {x:g}" for key, (x, remark) in values.items() if remark == ASSUMED]:
            rest = f" and {len(assumed) - 4} more" if len(assumed) > 4 else ""
            self.note(
                f"Defaults, marked in the file as not measured: {', '.join(assumed[:4])}{rest}. "
                "Give yours with --radius and --property."
            )

    @property
    def side(self) -> str:
        recorded = {code: side for side, code in SIDES.items()}
        default = recorded.get(self.tyre.properties.get("TYRESIDE", 1.0), "LEFT")
        return (self.options.side or default).upper()

    def header(self) -> list[str]:
        """Return what a file should say about itself. It holds the user's text."""
        fit, ranges = self.fit, self.tyre.ranges
        model = MODELS[fit.model].description if fit.model in MODELS else "table"
        verdict = f", verdict {fit.verdict}" if fit.verdict else ""
        lines = [
            f"Written by fitter {__version__}. SI units and ISO axes; positive slip drives.",
            f"Model: {model}. Origin: {fit.origin}{verdict}.",
            f'Set: "{fit.name[:200]}"',
        ]
        if ranges:
            lines.append(f"Its ranges: {describe(ranges)}.")
        return [*lines, *map(str, self.deviations), *self.notes]

    def comments(self, prefix: str, *more: str) -> list[str]:
        """Return the header and `more` as line comments that no text can break out of."""
        lines = []
        for text in [*self.header(), *more]:
            text = plain(text).replace("\\", "/")
            # In C, ??/ is a backslash too, and a backslash joins the next line to the comment.
            text = re.sub(r"(?<=\?)(?=\?)|(?<=\*)(?=/)|(?<=/)(?=\*)", " ", text)
            lines += [f"{prefix} {line}" for line in wrap(text, 96, break_on_hyphens=False)]
        return lines


def is_one_load(loads: Span) -> bool:
    """Whether the loads differ by no more than a rig's scatter about one setting."""
    return loads[1] < 1.3 * loads[0]


def identifier(name: str) -> str:
    """Return a name that is valid for a file, and for a function in C and MATLAB."""
    word = re.sub(r"[^A-Za-z0-9]+", "_", name)[:48].strip("_")
    return word if word[:1].isalpha() else f"tyre_{word}".rstrip("_")


def text_file(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()

"""One export under way: the set, the ranges that it must be valid for, and what there is to say.

A `receiver` is the simulator that loads the file, as a function that gives its forces.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from textwrap import wrap

import numpy as np

from fitter.arrays import Array
from fitter.errors import DataError
from fitter.export.deviations import (
    LIGHTEST,
    Deviation,
    amount,
    error_sentences,
    in_words,
    rounded_up,
    sizes,
)
from fitter.export.options import ExportOptions
from fitter.export.stamps import stamp_lines
from fitter.findings import Finding, Level, option, spelled
from fitter.results.fit import Fit
from fitter.results.goodness import Accuracy, accuracy_sentence
from fitter.results.validation import Validation
from fitter.text import plain
from fitter.tyres.model import ELLIPSE, combining
from fitter.tyres.point import FORCES, INPUTS, OPTIONAL_INPUTS, OTHER_SLIP, OUTPUTS, Point, Span
from fitter.tyres.region import (
    ROUNDING,
    SCAN,
    SMOOTH_SCAN,
    ForceFunction,
    Gap,
    Region,
    describe,
    digits,
    largest,
    largest_gap,
    points,
    responds,
    whole_region,
)
from fitter.version import __version__

STATED_DOUBT = re.compile(r"Origin:\W{1,9}\w{1,12},\W{1,9}verdict\W{1,9}(caution|poor)\.")
"""Finds such a verdict in a file's `header`, however its lines are wrapped."""

_TOO_FAR = 0.15  # Of the peak. A larger error gets a warning.
_MOST_GROWTH = 0.1  # Of the peak at that load: the further error at which a file stops being valid.
# How far a vehicle may take each input: as shares of the span's ends, or else as such.
_SHARES_BEYOND = {"Fz": (0.05, 4.0), "p": (0.5, 1.5)}
_ENDS_BEYOND = {"kappa": (-1.0, 1.0), "alpha": (-1.0, 1.0), "gamma": (-0.2, 0.2)}
_STEPS_BEYOND = 60
_NEAR_ZERO = (-0.05, 0.05)  # Slips at which a force changes sign. An ellipse has ridges there.


class ExportJob:
    def __init__(
        self, fit: Fit, options: ExportOptions, stem: str, validation: Validation | None = None
    ) -> None:
        self.fit, self.tyre, self.options, self.validation = fit, fit.tyre, options, validation
        self.stem = stem
        """The name of the file to be written, without its ending."""
        self.findings: list[Finding] = []
        self.deviations: list[Deviation] = []
        self.wider: list[Deviation] = []
        """Errors over other ranges than those of `deviations`, or in other simulators."""
        self.sound: dict[str, Span] = {}
        """For each input that the receiver cannot follow everywhere, how far it can."""
        self.conditions = dict(self._conditions())
        """The pressure and temperature at which the set is taken, where it responds to them."""
        if fit.verdict == "poor":
            self.warn("poor-fit", "The set's verdict is poor, and the export is no better.")
        if validation and validation.verdict != "good":
            verdict = _validation_sentence(validation)
            concerns = [f.text for f in validation.findings if f.level == validation.verdict]
            self.warn("failed-validation", " ".join([verdict, *concerns]))

    def _conditions(self) -> Iterator[tuple[str, float]]:
        tyre = self.tyre
        own = tyre.definition.at_own_conditions(tyre.constants, Point(tyre.nominal_load))
        for name, usual, given, field in (
            ("p", own.p, self.options.pressure, "pressure"),
            ("Vx", own.Vx, None, ""),
            ("T", own.T, self.options.temperature, "temperature"),
        ):
            if given is not None:
                self._check_condition(name, given, field)
            if (wanted := usual if given is None else given) is None:
                continue
            low, high = tyre.held_ranges.get(name, (wanted, wanted))
            value = min(max(wanted, low), high) if name in tyre.inputs else wanted
            if value != wanted or given is not None:
                self.note("condition", f"Exported for {describe({name: (value, value)})}.")
            yield name, float(value)

    def _check_condition(self, name: str, given: float, field: str) -> None:
        tyre = self.tyre
        if name not in tyre.definition.inputs:
            raise DataError(f"A {tyre.model} set has no {field} terms. Leave out {option(field)}.")
        if tyre.outside(Point(tyre.nominal_load, **{name: given})).get(name):
            valid = describe({name: tyre.valid_ranges[name]})
            self.warn(
                "condition-outside-range",
                f"The set is valid only for {valid}, and not at {INPUTS[name].shown(given)}.",
            )

    def note(self, code: str, text: str, remedy: str = "", level: Level = "note") -> None:
        """Say `text` to the user and in the file. Only the user gets the remedy."""
        if (finding := Finding(code, level, text, remedy)) not in self.findings:
            self.findings.append(finding)

    def warn(self, code: str, text: str, remedy: str = "") -> None:
        self.note(code, text, remedy, "warning")

    def require_fx(self, receiver: str) -> None:
        if "Fx" not in self.tyre.outputs:
            raise DataError(
                f"{receiver} takes longitudinal force only, and this is a lateral tyre. "
                "Export it as tir, chrono, commonroad, a table or code."
            )

    @cached_property
    def _spans(self) -> dict[str, Span]:
        whole, chosen = whole_region(self.tyre), self.options
        spans = whole | {"Fz": chosen.loads or whole["Fz"]}
        return spans | ({"kappa": chosen.slips} if chosen.slips and "kappa" in whole else {})

    @property
    def loads(self) -> Span:
        return self._spans["Fz"]

    @property
    def matched_load(self) -> float:
        """The load [N] at which a format with no load terms is matched."""
        low, high = self.loads
        return self.options.load or min(max(self.tyre.nominal_load, low), high)

    @property
    def slips(self) -> Span:
        return self._spans.get("kappa", (-1.0, 1.0))

    @property
    def rounding(self) -> float:
        return ROUNDING * max(self.loads)

    def region(self, *names: str) -> dict[str, Span]:
        """Return the span of the load and of the inputs named, as far as the set has them."""
        others = {name: x for name, x in self._spans.items() if name in names}
        return others | {"Fz": _on_the_ground(self.loads)}

    @cached_property
    def depends_on_load(self) -> bool:
        """Whether friction changes over the loads of this export, and those are more than one."""
        region = self.region("kappa", "alpha")
        return any(responds(self.target, output, region, "Fz") for output in self.tyre.outputs)

    def target(self, at: Point, output: str) -> Array:
        """Return what `eval` gives, at the export's conditions unless the point has its own."""
        open_ = {name: x for name, x in self.conditions.items() if getattr(at, name) is None}
        return self.tyre.forces(at._replace(**open_), [output])[output]

    def _difference(self, receivers: Sequence[ForceFunction], output: str, at: Point) -> Array:
        with np.errstate(all="ignore"):
            ours = self.target(at, output)
            differences = np.max([abs(receiver(at, output) - ours) for receiver in receivers], 0)
        return np.where(np.isnan(differences), np.inf, differences)

    def gap(
        self,
        receivers: Sequence[ForceFunction],
        output: str,
        region: Region,
        scan: int = SCAN,
        spike: Region | None = None,
    ) -> Gap:
        """Return the largest error, under the worst of several readings of the receiver.

        A `spike` is a part of the region where the error has a peak too narrow for the scan.
        """
        difference, spikes = partial(self._difference, receivers, output), [spike] if spike else []
        if combining(self.tyre.variant) == ELLIPSE and region.keys() >= {"kappa", "alpha"}:
            spikes += [
                {name: tuple(np.clip(_NEAR_ZERO, *region[name]))} for name in ("kappa", "alpha")
            ]
        gap = largest_gap(difference, self.target, output, region, scan)
        near = [largest(difference, {**region, **x}, self.rounding, scan // 2) for x in spikes]
        return gap._replace(size=max([gap.size, *(size for size, _ in near)]))

    def _deviation(self, gap: Gap, output: str, region: Region, part: str) -> Deviation:
        accuracy = self.fit.accuracy.get(output)
        if accuracy and gap.size > self.rounding:
            accuracy = accuracy.plus(Accuracy.of_gap(gap, output))
        error, share = (
            rounded_up(max(gap.size, self.rounding)),
            accuracy.value if accuracy else None,
        )
        # Where the set responds to a condition that was not varied, the error is for one value.
        taken_at = {"gamma": 0.0} | self.conditions
        fixed = {name: (x, x) for name, x in taken_at.items() if name in self.tyre.inputs}
        return Deviation(output, error, gap.peak, fixed | dict(region), part, share)

    def check(
        self,
        receivers: Sequence[ForceFunction],
        outputs: Iterable[str],
        region: Region,
        part: str = "",
        scan: int = SCAN,
        spike: Region | None = None,
    ) -> None:
        """Record how far the receiver is from the set."""
        for output in outputs:
            gap = self.gap(receivers, output, region, scan, spike)
            if gap.size == np.inf:
                raise DataError(
                    f"The set gives no finite {output} for {describe(region)}. "
                    "Check its coefficients, or export narrower loads."
                )
            self.deviations.append(self._deviation(gap, output, region, part))
            if gap.size > _TOO_FAR * gap.peak > 0 and not part:
                self.warn(
                    "poor-match",
                    f"This format cannot follow the set's {output} closely: see its error."
                    + self._in_pure_slip(receivers, output, region, gap),
                )

    def _in_pure_slip(
        self, receivers: Sequence[ForceFunction], output: str, region: Region, whole: Gap
    ) -> str:
        """Record the error in upright, pure slip, and say it if the rest of the region is to blame.

        No coefficient sets how the Magic Formula's trail falls with slip, so another model's Mz
        can be close in cornering and yet wholly off in combined slip.
        """
        others = {OTHER_SLIP[OUTPUTS[output].slip], "gamma"}
        if others.isdisjoint(region):
            return ""
        pure = {name: span for name, span in region.items() if name not in others}
        gap = self.gap(receivers, output, pure, SMOOTH_SCAN)
        self.wider.append(found := self._deviation(gap, output, pure, "pure slip"))
        if gap.size > whole.size / 2:
            return ""
        return f" In pure slip at zero camber, it is within {amount(found.error, output)}."

    def check_wider(
        self,
        receivers: Sequence[ForceFunction],
        outputs: Iterable[str],
        region: Region,
        part: str,
        scan: int = SMOOTH_SCAN,
    ) -> str:
        """Record the errors in a case that `check` left out. Return in words those that grow."""
        grown = []
        for output in outputs:
            gap = self.gap(receivers, output, region, scan)
            found = self._deviation(gap, output, region, part)
            self.wider.append(found)
            stated = [each.error for each in self.deviations if each.output == output]
            grown += [found] * (not found.is_rounding and found.error > max(stated, default=0))
        return sizes(grown)

    def check_limits(
        self,
        receivers: Sequence[ForceFunction],
        outputs: Iterable[str],
        limits: Region,
        scan: int = SMOOTH_SCAN,
    ) -> str:
        """Check a file out to its `limits`, where a receiver needs those wider than the set's."""
        region = {**limits, "Fz": _on_the_ground(limits["Fz"])}
        return self.check_wider(receivers, outputs, region, "to the file's limits", scan)

    def check_conditions(self, receivers: Sequence[ForceFunction]) -> None:
        """Say what it costs where the forces were last checked at one camber, pressure or such."""
        whole = {name: x for name, x in self._spans.items() if name in ("gamma", *OPTIONAL_INPUTS)}
        regions = {each.output: each.region for each in self.deviations if each.output in FORCES}
        left_out: dict[str, Span] = {}
        errors = []
        for force, region in regions.items():
            spans = {name: x for name, x in whole.items() if np.ptp(region.get(name, 0)) == 0}
            wider = {**region, **spans}
            if spans := {n: x for n, x in spans.items() if responds(self.target, force, wider, n)}:
                errors.append(self.check_wider(receivers, [force], wider, "all conditions"))
                left_out |= spans
        if any(errors):
            self.note(
                "other-conditions",
                f"The file cannot follow the set over {describe(left_out)}. There it is off by up "
                f"to {', '.join(filter(None, errors))}.",
            )

    def check_copy(self, copy: ForceFunction) -> None:
        """Check a receiver that runs our own equations, and so is right everywhere or nowhere."""
        self.check([copy], self.tyre.outputs, self.region(*Point._fields), scan=SMOOTH_SCAN)

    def check_beyond(
        self,
        receiver: ForceFunction,
        region: Region,
        who: str,
        outputs: Iterable[str] = FORCES,
    ) -> None:
        """Find how far outside the region each input can go before the error grows large."""
        forces = [output for output in outputs if output in FORCES and output in self.tyre.outputs]
        inside, sound, limits = points(region, 100), {}, []

        def misses(at: Point) -> Array:
            """The largest error of each line of points, as a share of the peak per unit load."""
            shares = [
                np.max(self._difference([receiver], output, at) / at.Fz, axis=-1)
                / np.max(abs(self.target(at, output)) / at.Fz + ROUNDING)
                for output in forces
            ]
            return np.max(shares, axis=0)

        allowed = misses(inside) + _MOST_GROWTH
        for name, span in region.items():
            far = _ENDS_BEYOND.get(name) or np.multiply(span, _SHARES_BEYOND.get(name, 1.0))
            (low, high), (lowest, highest), ends, fails = span, far, [], []
            for end, far_end in (low, min(low, lowest)), (high, max(high, highest)):
                steps = np.linspace(end, far_end, _STEPS_BEYOND)
                failing = misses(inside._replace(**{name: steps[:, None]})) > allowed
                fails.append(bool(failing.any()) and end != far_end)
                ends.append(
                    float(steps[max(int(failing.argmax()) - 1, 0) if failing.any() else -1])
                )
            if any(fails):
                low, high = (float(digits(end, 3)) for end in ends)
                sound[name] = (low, high)
                below, above = fails
                limits.append(
                    _limit_in_words(name, low if below else None, high if above else None)
                )
        if sound:
            self.sound |= sound
            self.note(
                "receiver-range",
                f"With {who}, keep {', '.join(limits)}. Beyond that, its difference from the set "
                f"grows by more than {100 * _MOST_GROWTH:g} % of the peak.",
                f"To widen the load range, give {option('loads')}." if "Fz" in sound else "",
            )

    def header(self) -> list[str]:
        """Return all that the recipient of a file must know. It holds the user's text."""
        fit, ranges = self.fit, self.tyre.valid_ranges
        verdict = f", verdict {fit.verdict}" if fit.verdict else ""
        lines = [
            f"Written by fitter {__version__}. SI units and ISO axes; slip is positive in driving.",
            f"Model: {self.tyre.definition.description}. Origin: {fit.origin}{verdict}.",
            f'Set: "{fit.name[:200]}"',
            *stamp_lines(fit),
        ]
        lines += [f"Valid for {in_words(ranges)}."] * bool(ranges)
        lines += self._evidence()
        lines += error_sentences(self.deviations)
        lines += self._total_accuracy()
        lines += [f"{'Warning: ' * (f.level != 'note')}{f.text}" for f in self.findings]
        return [
            spelled(line).replace("·", " ").replace("°", " deg").replace("  ", " ")
            for line in lines
        ]

    def _total_accuracy(self) -> list[str]:
        """Return how well the file gives the tyre, where that is less well than the set does."""
        totals = [
            f"{d.output}{f' ({d.part})' * bool(d.part)} within {d.accuracy:.1%}"
            for d in self.deviations
            if d.accuracy and f"{d.accuracy:.1%}" != f"{self.fit.accuracy[d.output].value:.1%}"
        ]
        return [f"Accuracy of this file, with those errors: {', '.join(totals)}."] * bool(totals)

    def _evidence(self) -> list[str]:
        """Return how well the set itself is known."""
        fit, validation = self.fit, self.validation
        accuracy = accuracy_sentence(fit.accuracy, "Fz" in self.tyre.ranges)
        lines = [f"Accuracy of the set, at 95 %: {accuracy}"] * bool(accuracy)
        lines += [f"Warning: {warning}" for warning in fit.warnings]
        if validation and validation.verdict == "good":
            lines.append(_validation_sentence(validation))
        by_reason: dict[str, list[str]] = {}
        for name, reason in fit.held.items():
            by_reason.setdefault(reason, []).append(name)
        return lines + [
            f"Not fitted ({why}): {', '.join(names)}." for why, names in by_reason.items()
        ]

    def comments(self, prefix: str, *more: str) -> list[str]:
        """Return the header and `more` as line comments that no text can break out of."""
        lines = []
        for text in [*self.header(), *more]:
            text = plain(text).replace("\\", "/")
            # In C, ??/ is a backslash too, and a backslash joins the next line to the comment.
            text = re.sub(r"(?<=\?)(?=\?)|(?<=\*)(?=/)|(?<=/)(?=\*)", " ", text)
            lines += [f"{prefix} {line}" for line in wrap(text, 96, break_on_hyphens=False)]
        return lines


def _validation_sentence(validation: Validation) -> str:
    return f"Validation verdict: {validation.verdict} (on {validation.vehicle})."


def _limit_in_words(name: str, low: float | None, high: float | None) -> str:
    """Return such as `load below 8260 N`. An end that is None is no limit."""
    shown = INPUTS[name]
    ends = " and ".join(digits(x * shown.shown_per_si, 3) for x in (low, high) if x is not None)
    side = "below" if low is None else "above" if high is None else "between"
    return f"{shown.label} {side} {ends} {shown.shown_unit}".strip().replace("°", "deg")


def _on_the_ground(loads: Span) -> Span:
    """Errors count per unit load, so a span must not reach zero."""
    low, high = loads
    return max(low, LIGHTEST * high), high


def identifier(name: str) -> str:
    """Return a name that is valid for a file, and for a function in C and MATLAB."""
    word = re.sub(r"[^A-Za-z0-9]+", "_", name)[:48].strip("_")
    return word if word[:1].isalpha() else f"tyre_{word}".rstrip("_")


def text_file(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()

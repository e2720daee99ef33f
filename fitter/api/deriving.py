"""What a set that is made from another takes over: its verdict, its accuracy and its warnings."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from fitter.arrays import Array
from fitter.findings import Finding, worst
from fitter.results.fit import Fit
from fitter.results.goodness import Accuracy
from fitter.tyres.point import FORCES, Point
from fitter.tyres.region import Region, describe, forces_of
from fitter.tyres.tyre import Tyre

NO_LOSS = 1e-6  # Of the peak
_PARENT_VERDICT, _INHERITED = "parent-verdict", "inherited"


def derived(child: Fit, parent: Fit, losses: Mapping[str, Accuracy], stretch: float = 1.0) -> Fit:
    """Return `child` with the verdict of `parent`, less what making it has lost.

    `losses` are as `losses_of` gives them. `stretch` is the factor by which the child's curves are
    then drawn out along the slip. No step can better a verdict.
    """
    outputs = child.tyre.outputs
    findings = [*child.findings, *_inherited(parent, outputs)]
    if parent.verdict is None:
        return replace(child, findings=tuple(findings))
    # Where the parent states no accuracy, the loss alone is judged.
    totals = {**parent.accuracy, **losses}
    totals |= {x: own.plus(losses[x]) for x, own in parent.accuracy.items() if x in losses}
    totals = {x: replace(total, slip=total.slip * stretch) for x, total in totals.items()}
    accuracy = {x: totals[x] for x in parent.accuracy if x in outputs}
    if unmeasured := _unmeasured_loads(child.tyre, parent.tyre):
        findings, accuracy = [*findings, *unmeasured], {}
    combined = {"kappa", "alpha"} <= set(child.tyre.inputs) & set(parent.tyre.inputs)
    for output in losses:
        total = totals[output]
        level, limit = total.graded(output, combined)
        if level != "good":
            level = level if output in FORCES else "caution"  # The forces make a tyre usable.
            text = (
                f"With the conversion error, {output} may be off by {total.value:.1%} of the peak, "
                f"near {total.place(output, 'Fz' in child.tyre.ranges)}."
            )
            text += f" {limit}" * (output in FORCES)
            findings.append(Finding("inaccurate", level, text, output=output, load=total.load))
    verdict = worst(finding.level for finding in findings)
    return replace(child, findings=tuple(findings), verdict=verdict, accuracy=accuracy)


def losses_of(copy: Tyre, source: Tyre, region: Region) -> dict[str, Accuracy]:
    """Return the largest gap of a copy from its source, for each output in which there is one."""
    gaps = {
        x: Accuracy.of_copy(partial(gap, copy, source, x), forces_of(source), x, region)
        for x in source.outputs
        if x in copy.outputs
    }
    return {output: largest for output, largest in gaps.items() if largest.value > NO_LOSS}


def gap(copy: Tyre, source: Tyre, output: str, at: Point) -> Array:
    """Return the size of the difference [N, N·m] between two tyres."""
    return abs(copy.forces(at, [output])[output] - source.forces(at, [output])[output])


def parent_verdict(parent: Fit) -> list[Finding]:
    """Return the finding that passes a set's verdict on, if it has one."""
    text = f"It comes from {parent.name}, whose verdict is {parent.verdict}."
    return [Finding(_PARENT_VERDICT, parent.verdict, text)] if parent.verdict else []


def _unmeasured_loads(child: Tyre, parent: Tyre) -> list[Finding]:
    """Return a finding if the child claims loads at which its parent's accuracy says nothing."""
    claimed = Point(np.array(child.ranges.get("Fz", ())))
    if not np.any(parent.outside(claimed).get("Fz", False)):
        return []
    measured = describe({"Fz": parent.ranges["Fz"]})
    text = f"The original set is valid only for {measured}. Beyond that, this set is a guess."
    return [Finding("outside-loads", "caution", text)]


def _inherited(parent: Fit, outputs: tuple[str, ...]) -> Iterator[Finding]:
    """Yield the parent's verdict and its concerns, each under the name of the set that it is of."""
    yield from parent_verdict(parent)
    for found in parent.findings:
        is_concern = found.level in ("caution", "poor") and found.code != _PARENT_VERDICT
        applies = found.output in (None, *outputs)
        if is_concern or (found.level == "warning" and applies):
            text = found.text if found.code == _INHERITED else f"In {parent.name}: {found.text}"
            yield Finding(_INHERITED, found.level, text)

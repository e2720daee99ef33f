"""Names the measurement that would help a set most."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from fitter.findings import Finding
from fitter.fitting.data.curve_end import FULL_SLIDE, rise
from fitter.fitting.judge.checks import STILL_RISING
from fitter.fitting.judge.review import Review
from fitter.tyres.characteristics import find_peaks, peak_side
from fitter.tyres.point import FORCES, Point
from fitter.tyres.tyre import Tyre

# What to measure, for each finding, lacking force or unmet need. The most pressing is first.
_ADVICE = {
    "unexplained": "Measure the force directly, in slow sweeps of slip at a steady load.",
    "no-cornering": "Sweep the slip angle on a free-rolling wheel.",
    "peak-clipped": "Repeat the sweeps with a wider range on the force channel.",
    "further": "{further}",
    "open-curve": "Measure more points near {most_open}, where the curve is least certain.",
    "no-rise": "Measure more points at small slip, where the force is under half its peak.",
    "sources-disagree": "Measure on a rig where the sources disagree, to tell which one is right.",
    "Fx": "Sweep the slip from braking to driving, at the same loads.",
    "Fy": "Sweep the slip angle on a free-rolling wheel.",
    "both ways": "Measure {other_side} as well.",
    "both slip angles": "Sweep the slip angle both ways.",
    "three loads": "Repeat the sweeps at about half and at one and a half times the load.",
    "no-combined-slip": "Sweep the slip at slip angles of about 3° and 6°.",
    "cambers": "Repeat the sweeps at about 2° and 4° of camber.",
    "pressures": "Repeat the sweeps at a lower and a higher pressure.",
    "locked": "Brake on to a locked wheel (slip −1) once, since locked friction is extrapolated.",
    "anything": "Repeat each sweep on a warm tyre, to tell scatter from the tyre's shape.",
}


def advise(
    tyre: Tyre, findings: Sequence[Finding], curves: Mapping[str, Review], unmet: Collection[str]
) -> Finding:
    """`curves` has the review of each fitted force, and `unmet` the needs that its data lacks."""
    concerns = [f for f in findings if f.level in ("caution", "poor") and f.output in FORCES]
    wanted = {finding.code for finding in concerns} | {*unmet, "anything"}
    wanted |= {
        force for force in FORCES if force in tyre.definition.outputs and force not in curves
    }
    if "Fx" in curves and tyre.ranges["kappa"][0] > -FULL_SLIDE and not concerns:
        wanted.add("locked")
    further = next(filter(None, map(_further, curves.values())), "")
    wanted |= {"further"} if further else set()
    cause, most_open = next(cause for cause in _ADVICE if cause in wanted), ""
    if cause == "open-curve":
        review = curves[next(f.output for f in concerns if f.code == cause) or ""]
        place = review.gaps.accuracy(0.0, review.gaps.variance)
        most_open = place.place(review.output, "loads" in review.rows.excited)
    other_side = "braking" if peak_side(tyre, "Fx") > 0 else "driving"
    text = _ADVICE[cause].format(further=further, most_open=most_open, other_side=other_side)
    return Finding("measure-next", "advice", text)


def _further(review: Review) -> str:
    """Return the advice to sweep further, if a curve is still rising at some load."""
    tyre, force, cells = review.tyre, review.output, review.cells
    if not review.rows.is_curve:
        return ""
    level = review.rows.layout.load_level[cells.index]
    order = np.lexsort((np.abs(cells.slip), level))
    furthest = order[np.diff(level[order], append=-1) != 0]
    loads, reaches = cells.centre("Fz")[furthest], cells.slip[furthest]
    # A cell lies at the mean of its rows, short of where they end.
    reaches = reaches * max(map(abs, review.posterior.measured)) / np.abs(reaches).max()
    rising = rise(tyre, force, loads, reaches) * (np.abs(reaches) < FULL_SLIDE)
    if not rising[worst := int(np.argmax(rising))] > STILL_RISING[force][0]:
        return ""
    place = {len(loads) - 1: "the highest load", 0: "the lowest load"}.get(worst)
    where = f" at {place or f'{loads[worst]:.0f} N'}" if len(loads) > 1 else ""
    if force == "Fy":  # Half as far again, and at least past a road tyre's peak.
        angle = max(1.5 * np.degrees(abs(reaches[worst])), 10)
        return f"Sweep the slip angle past {angle:.0f}°{where}, to pass the peak."
    peak = find_peaks(tyre, force, int(np.sign(reaches[worst])), Point(loads[worst])).slip[0]
    top = max(abs(peak), abs(reaches[worst]))
    return f"Sweep past slip {min(np.ceil(12 * top) / 10, 1):.1g}{where}, to pass the peak."

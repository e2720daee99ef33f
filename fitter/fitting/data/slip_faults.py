"""Treats what a recording gets wrong about its slip.

The robust loss cannot catch these faults, since it takes every slip as true. Each is treated only
where no tyre could have given the rows.
"""

from dataclasses import replace

import numpy as np

from fitter.arrays import Array, Mask, noise_size, quantile, spread_picks
from fitter.findings import Finding, Level
from fitter.fitting.data.grip import CLEAR
from fitter.fitting.data.layout import BINS, SAMPLE, is_recording
from fitter.fitting.data.rows import Rows
from fitter.fitting.data.runs import (
    FREE_ROLLING,
    SLIP_BLUR,
    SLIP_ERROR,
    RigRun,
    channel_of,
)
from fitter.fitting.data.smoothing import straightened
from fitter.measurement import Measurement
from fitter.tyres.point import FORCE_OF, INPUTS, OUTPUTS
from fitter.units import SPIN_SLIP

NOTICEABLE = 0.03
"""Of the rise. A smaller error in the slip moves the force by under 1.5 % of its peak."""
_AT_REST = 0.03  # Of the usual speed. Slip is a ratio to the speed, and means nothing below.
_SENTINEL = 5.0  # Loggers mark a missing slip by 9.99, 999 or more; a test stays far below.
_APART = 10  # Times what is usual: a slip, or a step of it, that is no part of the sweep.


def with_slip_treated(run: RigRun) -> tuple[RigRun, list[Finding]]:
    """Return the run with its slip as a faultless rig would have logged it, and what was done."""
    if not len(run.part) or not run.part.has_force(FORCE_OF[run.swept]):
        return run, []
    treatment = _SlipTreatment(run)
    treatment.leave_out_standstill()
    treatment.leave_out_sentinels()
    if is_recording(treatment.part, run.swept, treatment.force):
        treatment.run = treatment.run._replace(recorded=True)
        treatment.leave_out_glitches()
        treatment.smooth_slip()
    return treatment.run, treatment.findings


class _SlipTreatment:
    def __init__(self, run: RigRun) -> None:
        self.run, self.shown, self.findings = run, INPUTS[run.swept], list[Finding]()

    @property
    def part(self) -> Measurement:
        return self.run.part

    @property
    def slip(self) -> Array:
        return self.part[self.run.swept]

    @property
    def force(self) -> Array:
        return self.part[channel_of(self.part, FORCE_OF[self.run.swept])]

    def leave_out_standstill(self) -> None:
        if "Vx" in self.part:
            speed = np.abs(self.part["Vx"])
            resting = (speed < _AT_REST * quantile(_some(speed), 0.9)) & (self.slip < 1)
            self._leave_out(
                resting, "standstill", "standstill", "at rest, where slip has no meaning"
            )

    def leave_out_sentinels(self) -> None:
        if max(self.slip.max(), -self.slip.min()) < _SENTINEL:
            return
        size = np.abs(self.slip)
        wild = (size >= _SENTINEL) & (self.slip != SPIN_SLIP)
        # A sweep to full spin passes through such slips. A marker stands apart from all others.
        if wild.any() and size[wild].min() > _APART * size[size < _SENTINEL].max(initial=0.0):
            which = f"with a {self.shown.label} of {self.slip[wild][0]:g}, a logger's marker"
            self._leave_out(wild, "sentinel", "sentinel", which)

    def leave_out_glitches(self) -> None:
        """Leave out rows at which the slip jumps, sticks and comes back, and the force does not."""
        slip, force = self.slip, self.force
        size = np.abs(np.diff(slip))
        least = max(_APART * quantile(_some(size), 0.7), 2 * FREE_ROLLING)
        jumps = np.flatnonzero(size > least)
        before, last = jumps[:-1], jumps[1:]
        brief = (last - before <= BINS) & (np.abs(slip[last + 1] - slip[before]) < least)
        brief &= slip[last] == slip[before + 1]
        # Past its peak, a tyre gives nearly the same force at half or twice the slip.
        stuck, beside = slip[last], slip[before]
        brief &= np.abs(stuck - beside) > np.maximum(np.abs(stuck), np.abs(beside)) / 2
        bump = np.abs(force[before + 1] - (force[before] + force[last + 1]) / 2)
        if (chosen := brief & (_APART * bump < quantile(np.abs(_some(force)), 0.95))).any():
            marks = np.zeros(len(slip) + 1)
            np.add.at(marks, before[chosen] + 1, 1)
            np.add.at(marks, last[chosen] + 1, -1)
            which = "at which the slip jumps and the force does not"
            self._leave_out(
                np.cumsum(marks[:-1]) > 0, "glitch", "a glitch in the slip", which, "note"
            )

    def smooth_slip(self) -> None:
        """Take out noise in the slip, which would flatten the rise and round off the peak.

        If the wheel really moved so, the force on the rise follows. If the sensor did, it does not.
        """
        slip, swept = self.slip, self.run.swept
        # Uneven steps may be the rig's plan. Noise also turns the slip back, within a sweep.
        steps, sweeps = np.diff(slip), np.ptp(self.part.sweep) + 1
        if np.count_nonzero(steps[1:] * steps[:-1] < 0) < CLEAR * sweeps:
            return
        noise = noise_size(slip)
        size = Rows.of_force(self.run).size
        if noise < NOTICEABLE * size.rise:
            return
        grip = OUTPUTS[FORCE_OF[swept]].sign * self.force / self.part.channels.get("Fz", 1.0)
        # The slope of a tanh of that size, where it is steep.
        slope = size.stiffness * (1 - (grip[1:-1] / size.friction) ** 2)
        moved, followed = np.diff(slip, 2), np.diff(grip, 2)
        rising = (slope > size.stiffness / 2) & (np.abs(slip[1:-1]) < 8 * size.rise)
        rising &= np.abs(moved) < _APART * noise
        expected, followed = (slope * moved)[rising], followed[rising]
        if np.count_nonzero(expected) < CLEAR:
            return
        share = expected @ followed / (expected @ expected)
        error = np.std(followed - share * expected) / np.linalg.norm(expected)
        # The rough slope may be twice the true one, so a real movement shows at least by half.
        if share > 0.25 or 0.5 - share < CLEAR * error:
            return
        # A line through n points is off by their noise over √n, and by twice that at its ends.
        left = noise * np.sqrt(2 * sweeps / len(slip))
        left_over = {SLIP_ERROR: left, SLIP_BLUR: np.sqrt(2) * noise}
        smooth = {name: np.broadcast_to(size, len(slip)) for name, size in left_over.items()}
        smooth[swept] = straightened(slip, noise)
        self.run = self.run._replace(part=self.part.with_channels(smooth))
        amount = f"{np.degrees(noise):.2g}°" if swept == "alpha" else f"{noise:.2g}"
        text = f"the {self.shown.label} has noise of {amount}, and was smoothed along time."
        self.findings.append(Finding("slip-noise", "note", f"{self.part.name}: {text}"))

    def _leave_out(
        self, rows: Mask, code: str, reason: str, which: str, level: Level = "warning"
    ) -> None:
        """Drop rows, and find the sweeps anew unless they were given: the rows misled that too."""
        if not rows.any() or rows.all():
            return
        kept = self.part.keep(~rows, reason)
        if "sweep" not in self.part:
            kept = replace(kept, channels={n: x for n, x in kept.channels.items() if n != "sweep"})
        self.run = self.run._replace(part=kept)
        text = f"{kept.name}: left out {np.count_nonzero(rows):,} rows {which}."
        self.findings.append(Finding(code, level, text))


def _some(values: Array) -> Array:
    return values[spread_picks(len(values), SAMPLE)]

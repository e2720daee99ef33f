"""How SI values appear on an axis."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from fitter.arrays import Array
from fitter.report.sheet import Span
from fitter.units import SLIP_DEFINITIONS, kappa_to_slip, split_definition

_SLIP_NAMES = {
    "kappa": "Slip",
    "driving": "Driving slip",
    "braking": "Braking slip",
    "symmetric": "Slip",
}
_LONGEST_LINEAR = 4.0  # Slip. A longer axis would squeeze the peak against zero.


@dataclass(frozen=True)
class Scale:
    label: str
    show: Callable[[Array], Array]
    whole_slip: float | None = None
    """For a slip, what is shown for a slip of 1."""

    def span(self, span: Span) -> Span:
        low, high = np.sort(self.show(np.array(span, dtype=np.float64))).tolist()
        return low, high

    def log_beyond(self, span: Span) -> float | None:
        if self.whole_slip is None:
            return None
        long = max(map(abs, self.span(span))) > _LONGEST_LINEAR * self.whole_slip
        return self.whole_slip if long else None


def times(label: str, factor: float) -> Scale:
    return Scale(label, lambda values: values * factor)


def force_scale(name: str, load: float, sign: float = 1.0) -> Scale:
    """Return kN for a tyre that carries kilonewtons, else N."""
    return times(f"{name} [kN]", sign * 1e-3) if load >= 1000 else times(f"{name} [N]", sign)


def slip_scale(definition: str) -> Scale:
    kind, whole = split_definition(definition)
    label = f"{_SLIP_NAMES[kind]} {SLIP_DEFINITIONS[kind]}" + (" [%]" if whole == 100 else "")
    return Scale(label, partial(kappa_to_slip, definition=definition), whole)


def force_text(newtons: float) -> str:
    return f"{float(f'{newtons:.3g}'):.12g} N"


def angle_text(radians: float) -> str:
    return f"{round(np.degrees(radians), 1) + 0.0:g}°".replace("-", "−")


def pressure_text(pascals: float) -> str:
    return f"{pascals / 1e3:.0f} kPa"


SLIP_ANGLE = times("Slip angle α [°]", 180 / np.pi)

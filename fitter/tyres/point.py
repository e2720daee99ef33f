"""The operating point at which a tyre is evaluated, and the outputs that it can have."""

import math
from typing import NamedTuple, Self

import numpy as np

from fitter.symbolic.tracing import Value
from fitter.units import to_si

Span = tuple[float, float]


class _Members(NamedTuple):
    Fz: Value
    kappa: Value = 0.0
    alpha: Value = 0.0
    gamma: Value = 0.0
    p: Value = None
    Vx: Value = None
    T: Value = None


class Point(_Members):
    """The operating point of a tyre, in SI units and ISO axes: x forwards, y left, z up.

    Each input is a number, an array, or text with a unit. Arrays broadcast against each other.

    Parameters
    ----------
    Fz : array_like or str
        Load [N], positive.
    kappa : array_like or str, default 0
        Longitudinal slip κ = (ωR − V)/V [-]. It is positive in driving, and −1 when locked.
    alpha : array_like or str, default 0
        Slip angle α [rad], positive when the wheel slides to the left. Fy is then negative.
    gamma : array_like or str, default 0
        Camber γ [rad], positive when the top of the wheel leans to the right.
    p, Vx, T : array_like or str, optional
        Inflation pressure [Pa], road speed [m/s] and tread temperature [°C]. Default: as the tyre
        was tested.

    Examples
    --------
    >>> at = fitter.Point("4 kN", alpha="2 deg")
    >>> at.Fz, round(at.alpha, 4)
    (4000.0, 0.0349)
    """

    __slots__ = ()

    def __new__(
        cls,
        Fz: Value,
        kappa: Value = 0.0,
        alpha: Value = 0.0,
        gamma: Value = 0.0,
        p: Value = None,
        Vx: Value = None,
        T: Value = None,
    ) -> Self:
        given = (Fz, kappa, alpha, gamma, p, Vx, T)
        if {str, list, tuple}.isdisjoint(map(type, given)):  # Equations make points all the time.
            return tuple.__new__(cls, given)
        return cls._make(map(_in_si, cls._fields, given))

    def get(self, name: str) -> Value:
        """Return the input that a key of `INPUTS` names."""
        return self[_POSITIONS[name]]


_POSITIONS = {name: position for position, name in enumerate(Point._fields)}


def _in_si(name: str, given: Value) -> Value:
    if isinstance(given, str):
        return to_si(given, INPUTS[name].unit, f"the {INPUTS[name].label}")
    if isinstance(given, list | tuple) and any(isinstance(item, str) for item in given):
        return np.array([_in_si(name, item) for item in given])
    return given


class Input(NamedTuple):
    """How one member of `Point` is named and shown."""

    label: str
    unit: str
    """The SI unit."""
    shown_unit: str
    shown_per_si: float
    form: str
    """The format of a value in the shown unit."""
    channel: str
    """Its channel in a measurement."""

    def shown(self, value: float, with_unit: bool = True) -> str:
        """Return an SI value as engineers read it, such as `83 kPa`."""
        scaled = value * self.shown_per_si
        # A model car's wheel carries a fraction of a newton.
        text = format(
            scaled + 0.0, ".3g" if self.form == ".0f" and abs(scaled) < 100 else self.form
        )
        if self.shown_unit == "°":
            return f"{text}°"
        return f"{text} {self.shown_unit}".strip() if with_unit else text


INPUTS = {
    "kappa": Input("slip ratio", "-", "", 1.0, ".3g", "kappa"),
    "alpha": Input("slip angle", "rad", "°", 180 / math.pi, "z.1f", "alpha"),
    "Fz": Input("load", "N", "N", 1.0, ".0f", "Fz"),
    "gamma": Input("camber", "rad", "°", 180 / math.pi, "z.1f", "gamma"),
    "p": Input("pressure", "Pa", "kPa", 1e-3, "z.0f", "p"),
    "Vx": Input("speed", "m/s", "m/s", 1.0, "z.1f", "Vx"),
    "T": Input("tread temperature", "degC", "°C", 1.0, "z.0f", "temperature"),
}
CONDITIONS = ("Fz", "gamma", "p")
"""The inputs that a test holds while it sweeps a slip."""
OPTIONAL_INPUTS = ("p", "Vx", "T")
"""The inputs that a point may leave open, to mean the tyre as it was tested."""


class Output(NamedTuple):
    label: str
    unit: str
    slip: str
    """The input that mainly drives it."""
    sign: float
    """Its sign at a small positive value of that slip; 0 where it has no such sign."""


OUTPUTS = {
    "Fx": Output("longitudinal force", "N", "kappa", 1.0),
    "Fy": Output("lateral force", "N", "alpha", -1.0),
    "Mz": Output("aligning moment", "N·m", "alpha", 1.0),
    "Mx": Output("overturning moment", "N·m", "alpha", 0.0),
    "My": Output("rolling-resistance moment", "N·m", "kappa", 0.0),
}
FORCES = ("Fx", "Fy")
FORCE_OF = {"kappa": "Fx", "alpha": "Fy"}
STIFFNESS = {"Fx": "Kx", "Fy": "Ky"}
"""For each force, the name of its slope at zero slip: ∂Fx/∂κ [N] and ∂Fy/∂α [N/rad]."""
OTHER_SLIP = {"kappa": "alpha", "alpha": "kappa"}
_SLOPE_OF = {stiffness: force for force, stiffness in STIFFNESS.items()}


def output_of(quantity: str) -> str:
    """Return the output that a quantity belongs to: Fx for its pure force Fx0 and its slope Kx."""
    return _SLOPE_OF.get(quantity, quantity.removesuffix("0"))

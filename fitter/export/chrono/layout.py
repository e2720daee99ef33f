"""Where each value stands in Chrono 9's tyre files. Reading and writing share these tables."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fitter.errors import DataError

Place = tuple[str | int, ...]
"""The keys and indices that lead to a value."""

MISSING = object()
ROLLING = "ROLLING_RESISTANCE"
"""Our own property: it only passes from one such file to another."""
NEXT_TO_NOTHING = 1e-9
"""Stands for a zero that Chrono would divide by, or replace."""
REMARKS = "Not measured"
"""Our own key, as is `Notes`. Chrono ignores both."""
FRICTION = "Coefficient of Friction"
COMMON = [(name,) for name in ("Name", "Type", "Template", "Visualization", "Notes", REMARKS)]


class Template(NamedTuple):
    model: str
    coefficients: Mapping[str, Place]
    properties: Mapping[str, Place]
    idle: Sequence[Place]
    """Chrono's other keys that change no steady force or moment at a given load and slip."""


def under(*parents: str, **names: str | int) -> dict[str, Place]:
    return {key: (*parents, name) for key, name in names.items()}


def _pairs(group: str, **names: str) -> dict[str, Place]:
    """TMeasy has each figure at the nominal load and at twice that load."""
    return {
        key + suffix: ("Parameters", group, name, index)
        for key, name in names.items()
        for index, suffix in enumerate(("", "_2"))
    }


def _curve(group: str, x: str) -> dict[str, Place]:
    names = {
        f"dF{x}0": f"Initial Slopes dF{x}/ds{x} [N]",
        f"F{x}M": f"Maximum F{x} Load [N]",
        f"F{x}S": f"Sliding F{x} Load [N]",
        f"s{x}M": f"Slip s{x} at Maximum F{x}",
        f"s{x}S": f"Slip s{x} where sliding begins",
    }
    return _pairs(group, **names)


_BODY = {"MASS": ("Mass",), **under("Inertia", IXX=0, IYY=1)}
_DESIGN = {
    "UNLOADED_RADIUS": "Unloaded Radius",
    "WIDTH": "Width",
    "VERTICAL_STIFFNESS": "Vertical Stiffness",
    "VERTICAL_DAMPING": "Vertical Damping",
    ROLLING: "Rolling Resistance",
}
_PAC89_GROUPS = {"a": ("Lateral", 14), "b": ("Longitudinal", 11), "c": ("Aligning", 18)}
# From these TMeasy guesses a tyre, but only if the file has no Parameters.
_RATING: tuple[str, ...] = ("Load Index", "Maximum Bearing Capacity [N]", "Vehicle Type")
_RATING += ("Inflation Pressure Design [Pa]", "Inflation Pressure Use [Pa]")
TEMPLATES = {
    "Pac89Tire": Template(
        "pacejka89",
        {
            f"{letter}{number}": (f"{group} Coefficients", f"{letter}{number}")
            for letter, (group, count) in _PAC89_GROUPS.items()
            for number in range(count)
        },
        _BODY | under("Design Parameters", **_DESIGN, LATERAL_STIFFNESS="Lateral Stiffness"),
        [("Design Parameters", "Vertical Curve Data")],
    ),
    "FialaTire": Template(
        "fiala",
        under(
            "Fiala Parameters", WIDTH="Width", **{x: x for x in ("CSLIP", "CALPHA", "UMIN", "UMAX")}
        ),
        _BODY
        | under(
            "Fiala Parameters",
            **_DESIGN,
            RELAXATION_LENGTH_X="X Relaxation Length",
            RELAXATION_LENGTH_Y="Y Relaxation Length",
        ),
        [("Fiala Parameters", "Vertical Curve Data")],
    ),
    "TMeasyTire": Template(
        "tmeasy",
        under("Parameters", "Vertical", Fz_nom="Nominal Vertical Force [N]")
        | _curve("Longitudinal", "x")
        | _curve("Lateral", "y")
        | _pairs(
            "Aligning",
            nL0="Normalized Trail at Zero Slip sy",
            sy0="Slip sy where Trail Changes Sign",
            syE="Slip sy where Trail Tends to Zero",
        ),
        under(
            "Design",
            UNLOADED_RADIUS="Unloaded Radius [m]",
            MASS="Mass [kg]",
            WIDTH="Width [m]",
            RIM_RADIUS="Rim Radius [m]",
        )
        | under("Design", "Inertia [kg.m2]", IXX=0, IYY=1)
        | under(
            "Parameters",
            "Vertical",
            VERTICAL_STIFFNESS="Vertical Tire Stiffness [N/m]",
            VERTICAL_DAMPING="Tire Vertical Damping [Ns/m]",
        )
        | {ROLLING: ("Rolling Resistance Coefficient",)},
        [(name,) for name in _RATING],
    ),
}
TMEASY_OPTIONAL = under(
    "Parameters",
    "Vertical",
    most_load="Maximum Vertical Force [N]",
    curve="Tire Spring Curve Data",
    bottoming_radius="Tire Bottoming Radius [m]",
    bottoming_stiffness="Tire Bottoming Stiffness [N/m]",
    # As in one of Chrono's own samples, which it cannot load.
    VERTICAL_DAMPING="Vertical Tire Damping [Ns/m]",
)

_PAC02_GROUPS = {
    "Scaling Factors": "LFZO LCX LMUX LEX LKX LHX LVX LGAX LCY LMUY LEY LKY LHY LVY LGAY LTR LRES "
    "LGAZ LXAL LYKA LVYKA LS LVMX LMX LMY LIP LKYG",
    "Longitudinal Coefficients": "PCX1 PDX1 PDX2 PDX3 PEX1 PEX2 PEX3 PEX4 PKX1 PKX2 PKX3 PHX1 PHX2 "
    "PVX1 PVX2 RBX1 RBX2 RCX1 REX1 REX2 RHX1 PPX1 PPX2 PPX3 PPX4",
    "Lateral Coefficients": "PCY1 PDY1 PDY2 PDY3 PEY1 PEY2 PEY3 PEY4 PKY1 PKY2 PKY3 PHY1 PHY2 PHY3 "
    "PVY1 PVY2 PVY3 PVY4 RBY1 RBY2 RBY3 RCY1 REY1 REY2 RHY1 RHY2 RVY1 RVY2 RVY3 RVY4 RVY5 RVY6 "
    "PPY1 PPY2 PPY3 PPY4",
    "Aligning Coefficients": "QBZ1 QBZ2 QBZ3 QBZ4 QBZ5 QBZ9 QBZ10 QCZ1 QDZ1 QDZ2 QDZ3 QDZ4 QDZ6 "
    "QDZ7 QDZ8 QDZ9 QEZ1 QEZ2 QEZ3 QEZ4 QEZ5 QHZ1 QHZ2 QHZ3 QHZ4 SSZ1 SSZ2 SSZ3 SSZ4",
    "Overturning Coefficients": "QSX1 QSX2 QSX3 QSX4 QSX5 QSX6 QSX7 QSX8 QSX9 QSX10 QSX11",
    "Rolling Coefficients": "QSY1 QSY2 QSY3 QSY4 QSY5 QSY6 QSY7 QSY8",
}
_PAC02_IDLE = {
    "Vertical": "BREFF, DREFF, FREFF, Tire Mass, QFZ1, QFZ2, QFZ3, QPFZ1, QV2",
    "Scaling Factors": "LSGKP, LSGAL, LGYR, LCZ",
    "Longitudinal Coefficients": "PTX1, PTX2, PTX3",
    "Lateral Coefficients": "PTY1, PTY2",
    "Aligning Coefficients": "QTZ1, MBELT",
}
PAC02 = Template(
    "mf52",
    under("Vertical", FNOMIN="Nominal Wheel Load")
    | under("Tire Conditions", INFLPRES="Inflation Pressure", NOMPRES="Nominal Inflation Pressure")
    | {key: (group, key) for group, keys in _PAC02_GROUPS.items() for key in keys.split()}
    | under("Aligning Coefficients", PPZ1="QPZ1", PPZ2="QPZ2")
    | under("Overturning Coefficients", PPMX1="QPX1"),
    _BODY
    | under(
        "Dimension",
        UNLOADED_RADIUS="Unloaded Radius",
        WIDTH="Width",
        ASPECT_RATIO="Aspect Ratio",
        RIM_RADIUS="Rim Radius",
        RIM_WIDTH="Rim Width",
    )
    | under(
        "Vertical", VERTICAL_STIFFNESS="Vertical Stiffness", VERTICAL_DAMPING="Vertical Damping"
    ),
    [("FITTYP",), ("VXLOW",), ("LONGVL",)]
    + [(group, key) for group, keys in _PAC02_IDLE.items() for key in keys.split(", ")],
)
USE_MODE, TIRE_SIDE, ELLIPSE_MODE = "Use Mode", "Tire Side", "Friction Ellipsis Mode"


def found(record: object, place: Place) -> object:
    """Return what stands at a place, or `MISSING`."""
    for step in place:
        members = dict(enumerate(record)) if isinstance(record, list) else record
        record = members.get(step, MISSING) if isinstance(members, Mapping) else MISSING
    return record


def named(place: Place) -> str:
    return ", ".join(step for step in place if isinstance(step, str))


def number(record: object, place: Place) -> float | None:
    if (value := found(record, place)) is MISSING:
        return None
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e30:
        raise DataError(f"{named(place)} is {str(value)[:40]!r}, which is not a usable number.")
    return float(value)


def nested(values: Mapping[Place, object]) -> object:
    """Return the JSON that has each value at its place. A list's elements must come in order."""
    if () in values:
        return values[()]
    groups: dict[str | int, dict[Place, object]] = {}
    for (step, *rest), value in values.items():
        groups.setdefault(step, {})[tuple(rest)] = value
    members = {step: nested(group) for step, group in groups.items()}
    return list(members.values()) if 0 in members else members

"""Exact rewrites of a Magic Formula set: other coefficients, the same forces.

Each takes and returns a whole set by .tir key, as `NEUTRAL | keys` gives one.
"""

import math
from collections.abc import Collection, Iterable, Mapping

from fitter.tyres.model import Model
from fitter.tyres.models.magic import MagicFormula
from fitter.tyres.models.magic_coefficients import NEUTRAL, with_neutral
from fitter.tyres.point import STIFFNESS, Point
from fitter.tyres.stages import Coefficient

Keys = dict[str, float]

# The polynomials in dfz = Fz/(LFZO·FNOMIN) − 1, each from its constant term up.
_FX_IN_LOAD = "PDX1 PDX2, PEX1 PEX2 PEX3, PKX1 PKX2, PHX1 PHX2, PVX1 PVX2, REX1 REX2"
_OTHERS_IN_LOAD = (
    "PDY1 PDY2, PEY1 PEY2, PKY6 PKY7, PHY1 PHY2, PVY1 PVY2, PVY3 PVY4, REY1 REY2, RHY1 RHY2, "
    "RVY1 RVY2, QBZ1 QBZ2 QBZ3, QDZ1 QDZ2, QDZ6 QDZ7, QDZ8 QDZ9, QDZ10 QDZ11, QEZ1 QEZ2 QEZ3, "
    "QHZ1 QHZ2, QHZ3 QHZ4, SSZ3 SSZ4"
)
# The terms that each scale factor multiplies.
_SCALED = {
    "LCX": "PCX1",
    "LMUX": "PDX1 PDX2 PVX1 PVX2",
    "LEX": "PEX1 PEX2 PEX3",
    "LKX": "PKX1 PKX2",
    "LHX": "PHX1 PHX2",
    "LVX": "PVX1 PVX2",
    "LCY": "PCY1",
    "LMUY": "PDY1 PDY2 PVY1 PVY2 PVY3 PVY4 QDZ6 QDZ7 QDZ8 QDZ9 QDZ10 QDZ11",
    "LEY": "PEY1 PEY2",
    "LKY": "PKY1 QBZ1 QBZ2 QBZ3 QBZ9",
    "LHY": "PHY1 PHY2",
    "LVY": "PVY1 PVY2",
    "LTR": "QDZ1 QDZ2",
    "LRES": "QDZ6 QDZ7",
    "LXAL": "RBX1 RBX3",
    "LYKA": "RBY1 RBY4",
    "LVYKA": "RVY1 RVY2 RVY3",
    "LS": "SSZ1 SSZ2 SSZ3 SSZ4",
    "LMX": "QSX1 QSX2 QSX3 QSX4 QSX10 QSX12 QSX13 QSX14",
    "LVMX": "QSX1",
    "LMY": "QSY1 QSY2 QSY3 QSY4 QSY5 QSY6",
    "LKYC": "PVY3 PVY4 PKY6 PKY7",
    "LKZC": "QDZ8 QDZ9 QDZ10 QDZ11",
    "LGAX": "PDX3 PDX3",
    "LGAY": "PDY3 PDY3 PKY3 PEY4 PHY3 PVY3 PVY4",
    "LGAZ": "QHZ3 QHZ4 QBZ4 QBZ5 QDZ3 QDZ4 QDZ4 QEZ5 QDZ8 QDZ9",
}
CAMBER_FACTORS = ("LGAX", "LGAY", "LGAZ")
LONGITUDINAL_FACTORS = ("LCX", "LMUX", "LEX", "LKX", "LHX", "LVX", "LGAX")
PRESSURE_TERMS = tuple(key for key in NEUTRAL if key.startswith("PP"))
RELAXATION_TERMS = ("PTX1", "PTX2", "PTX3", "PTY1", "PTY2")
"""Those of MF 5.2. Later versions have the stiffness of the carcass in their place."""
CARCASS = {"Fx": "LONGITUDINAL_STIFFNESS", "Fy": "LATERAL_STIFFNESS"}

# The terms that tell a left tyre from a right one.
_ONE_SIDED = (
    "PEY3 PHY1 PHY2 PVY1 PVY2 RHX1 RBY3 RVY1 RVY2 QBZ4 QDZ3 QDZ6 QDZ7 QEZ4 QHZ1 QHZ2 SSZ1 QSX1"
)
_SMALL_CAMBER = 1e-3  # Radians, for a slope.


def times(keys: Keys, names: str, factor: float) -> Keys:
    """Multiply the terms named, once for each time that they are named."""
    keys = dict(keys)
    for name in names.split():
        keys[name] *= factor
    return keys


def mirrored(keys: Keys) -> Keys:
    """Return the tyre for the other side: the forces at (−α, −γ), with Fy, Mz and Mx negated."""
    return {name: x + 0.0 for name, x in times(keys, _ONE_SIDED, -1.0).items()}


def symmetric(keys: Keys) -> Keys:
    """Return the tyre that is its own mirror image. This changes the forces."""
    return keys | dict.fromkeys(_ONE_SIDED.split(), 0.0)


def without(keys: Keys, terms: Iterable[Coefficient]) -> Keys:
    """Return the set with no effect of these terms. This changes the forces."""
    return keys | {k.name: k.default for k in terms}


def with_factors(keys: Keys, factors: Mapping[str, float]) -> Keys:
    """Return the set under other scale factors, none of them zero."""
    for name, factor in factors.items():
        ratio = keys[name] / factor
        keys = times(keys, _SCALED[name], ratio) | {name: factor}
        if name == "LMUY" and ratio:
            keys = times(keys, "QBZ1 QBZ2 QBZ3 QBZ9", 1 / ratio)
    return keys


def unscaled(keys: Keys) -> Keys:
    """Return the set with every scale factor at 1."""
    keys = with_factors(keys, dict.fromkeys(_SCALED, 1.0))
    ratio = keys["LFZO"]  # The moments refer to FNOMIN itself, the forces to its product.
    keys = times(keys, "FNOMIN QDZ1 QDZ2 SSZ2 QSX3 QSX6 QSX9 QSX11 QSY2 QSY6", ratio)
    keys = times(keys, "QSY1 QSY2 QSY3 QSY4 QSY5 QSY6", ratio ** (keys["QSY7"] - 1))
    return keys | {"LFZO": 1.0}


def at_pressure(keys: Keys) -> Keys:
    """Return the set at its pressure in use, with no pressure terms left."""
    q = keys["INFLPRES"] / keys["NOMPRES"] - 1
    for names, factor in (
        ("PKX1 PKX2", 1 + keys["PPX1"] * q + keys["PPX2"] * q * q),
        ("PDX1 PDX2", 1 + keys["PPX3"] * q + keys["PPX4"] * q * q),
        ("PKY1", 1 + keys["PPY1"] * q),
        ("PKY2 PKY5", 1 + keys["PPY2"] * q),
        ("PDY1 PDY2", 1 + keys["PPY3"] * q + keys["PPY4"] * q * q),
        ("PKY6 PKY7", 1 + keys["PPY5"] * q),
        ("QDZ1 QDZ2", 1 - keys["PPZ1"] * q),
        ("QDZ8 QDZ9", 1 + keys["PPZ2"] * q),
        ("QSX2", 1 + keys["PPMX1"] * q),
        ("QSY1 QSY2 QSY3 QSY4 QSY5 QSY6", (1 + q) ** keys["QSY8"]),
    ):
        keys = times(keys, names, factor)
    return keys | dict.fromkeys((*PRESSURE_TERMS, "QSY8"), 0.0) | {"NOMPRES": keys["INFLPRES"]}


def in_version(own: Mapping[str, float], declared: Collection[str]) -> Keys:
    """Return a whole set for the version with the `declared` keys. Upright, it is exact.

    Between MF 5.2 and 6.1, the camber stiffness is kept, and the other camber terms need a refit.
    MF 5.2 holds at the pressure in use.
    """
    keys = NEUTRAL | dict(own)
    load = keys["FNOMIN"] * keys["LFZO"]
    if "PHY3" in own and "PHY3" not in declared:
        keys = with_factors(keys, dict.fromkeys(CAMBER_FACTORS, 1.0))
        stiffness = float(MagicFormula(with_neutral(keys), Point(load), mf52=True).Ky) / load
        keys |= {"PKY6": keys["PHY3"] * stiffness + keys["PVY3"] * keys["LMUY"], "PHY3": 0.0}
    elif "PKY6" in own and "PKY6" not in declared:
        keys = at_pressure(with_factors(keys, {"LKYC": 1.0, "LKZC": 1.0}))
        if keys["PDY1"]:
            shift = MagicFormula(with_neutral(keys), Point(load, gamma=_SMALL_CAMBER)).lateral.H
            keys["PHY3"] = float(shift - keys["PHY1"] * keys["LHY"]) / _SMALL_CAMBER
    elif "LGAX" in declared:  # MFeval ignores these factors.
        keys = with_factors(keys, dict.fromkeys(CAMBER_FACTORS, 1.0))
    return NEUTRAL | {key: keys[key] for key in declared}


def relaxation_keys(keys: Keys, model: Model, force: str, length: float) -> Keys:
    """Return the keys that give a force its relaxation length [m] at the nominal load.

    It then grows with the load as the slip stiffness does. See `relaxation_length`.
    """
    if "PKY6" in model.declared:
        return {CARCASS[force]: float(f"{_slip_stiffness(keys, model, force) / length:.12g}")}
    terms = {"PTX1": 1.0} if force == "Fx" else {"PTY1": 1.0, "PTY2": abs(keys["PKY2"])}
    first = next(iter(terms))
    return terms | {first: length / relaxation_length(keys | terms, model, force)}


def relaxation_length(keys: Keys, model: Model, force: str) -> float:
    """Return the relaxation length [m] that a file's keys give at the nominal load, or 0.

    After Pacejka's Tire and Vehicle Dynamics: MF 5.2 has terms for it, and in MF 6.1 it is the
    slip stiffness over the stiffness of the carcass.
    """
    if "PKY6" in model.declared:
        carcass = keys.get(CARCASS[force])
        return _slip_stiffness(keys, model, force) / carcass if carcass else 0.0
    size = keys["UNLOADED_RADIUS"] * keys["LFZO"]
    if force == "Fx":
        return keys.get("PTX1", 0.0) * size * keys.get("LSGKP", 1.0)
    shape = math.sin(2 * math.atan2(1, keys.get("PTY2", 0.0)))
    return keys.get("PTY1", 0.0) * shape * size * keys.get("LSGAL", 1.0)


def _slip_stiffness(keys: Keys, model: Model, force: str) -> float:
    at = Point(keys["FNOMIN"] * keys["LFZO"])
    return abs(float(model.quantities(keys, at, [STIFFNESS[force]])[0]))


def with_radius(keys: Keys, radius: float) -> Keys:
    """Return the set for another UNLOADED_RADIUS, which is the moments' reference length."""
    moments = f"{_SCALED['LTR']} QDZ6 QDZ7 {_SCALED['LKZC']} {_SCALED['LS']}"
    moments += f" {_SCALED['LMX']} {_SCALED['LMY']}"
    return times(keys, moments, keys["UNLOADED_RADIUS"] / radius) | {"UNLOADED_RADIUS": radius}


def _shifted(terms: list[float], ratio: float) -> list[float]:
    """Rewrite a quadratic or a line in x/x0 − 1 as one in x/(ratio·x0) − 1."""
    c0, c1, c2 = [*terms, 0.0][:3]
    a = ratio - 1
    return [c0 + c1 * a + c2 * a * a, (c1 + 2 * c2 * a) * ratio, c2 * ratio**2][: len(terms)]


def _shifted_in_load(keys: Keys, polynomials: str, ratio: float) -> Keys:
    keys = dict(keys)
    for names in map(str.split, polynomials.split(",")):
        keys |= zip(names, _shifted([keys[name] for name in names], ratio), strict=True)
    return keys


def fx_at_load(keys: Keys, load: float) -> Keys:
    """Refer the longitudinal terms, and those only, to another nominal load [N]."""
    ratio = load / (keys["FNOMIN"] * keys["LFZO"])
    keys = times(keys, "PKX1 PKX2", math.exp(keys["PKX3"] * (ratio - 1)))
    keys = _shifted_in_load(keys, _FX_IN_LOAD, ratio)
    return keys | {"FNOMIN": load, "LFZO": 1.0, "PKX3": keys["PKX3"] * ratio}


def at_load(keys: Keys, load: float) -> Keys:
    """Refer both forces to another nominal load [N], by LFZO. Of the moments, not all is exact."""
    ratio = load / (keys["FNOMIN"] * keys["LFZO"])
    moved = _shifted_in_load(fx_at_load(keys, load), _OTHERS_IN_LOAD, ratio)
    moved = times(moved, "PKY1 PKY2 PKY5", 1 / ratio)
    return moved | {"FNOMIN": keys["FNOMIN"], "LFZO": load / keys["FNOMIN"]}


def fx_at_reference_pressure(keys: Keys, pressure: float) -> Keys:
    """Refer the longitudinal terms, and those only, to another NOMPRES [Pa]."""
    for names, linear, square in ("PKX1 PKX2", "PPX1", "PPX2"), ("PDX1 PDX2", "PPX3", "PPX4"):
        c0, c1, c2 = _shifted([1.0, keys[linear], keys[square]], pressure / keys["NOMPRES"])
        keys = times(keys, names, c0) | {linear: c1 / c0, square: c2 / c0}
    return keys | {"NOMPRES": pressure}

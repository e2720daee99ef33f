"""Signs and missing units, settled by what a tyre can do. Each choice leaves a note."""

from itertools import product
from typing import NamedTuple

import numpy as np

from fitter.arrays import quantile
from fitter.errors import DataError
from fitter.findings import option
from fitter.readers.columns import MeasurementDraft, column_option, unit_option
from fitter.readers.curve_shape import direction, levels_off, reach, sample
from fitter.readers.options import AXES
from fitter.readers.raw import Origin
from fitter.units import MOST_FRICTION, POSSIBLE, unit_factor

_LEAST_FRICTION = 0.008  # Below wet ice's, and above any tyre's divided by 1,000.
_LEAST_USUAL, _MOST_USUAL = 0.03, 3.5  # A hint must lead to a friction within.
# The most friction of racing slicks, and of drag slicks. Newtons read as lbf give 4.45 times more.
_RACING_FRICTION, _DRAG_FRICTION = 2.6, 4.2
_FRICTIONS = {"mu": "Fx", "mu_y": "Fy"}
_LOAD_LIKE_KN = 15.0  # A car's wheel in kN is far more usual than a model's in N.
_LOAD_PERHAPS_KN = 100.0  # A lorry's in kN, or a rover's in N.
_PRESSURE_UNITS = ((7.0, "bar"), (50.0, "psi"), (3000.0, "kPa"))  # Each holds below its number.
_SLIPPING = 0.02  # A slip, or a slip angle in rad, from which any tyre gives a clear force.
_STRAIGHT = 0.005  # rad. A smaller slip angle is a rig's zero.
_MOST_RADIANS = {"alpha": 1.6, "gamma": 1.2}  # A right angle; a racing motorcycle's lean.
_SENTINEL = 99  # Rigs write 99, 999 or more where they have no value.
_OVERSHOOT = 1.05  # Of a sweep to a right angle.
_NEGLIGIBLE_MOMENT = 0.01  # Of the largest Mz.
_USUAL_RADIUS = 0.35  # m. Only to judge whether a radius matters.
_TRAIL_POSITIVE = 0.07  # rad. Beyond it, Mz may change sign.
_HIGHEST_PRESSURE = 3e6  # Pa. Aircraft tyres reach about 2.2e6.
_LEAST_RADIUS, _MOST_RADIUS = POSSIBLE["m"]
_, _MOST_LOAD = POSSIBLE["N"]


def settle_axes(draft: MeasurementDraft) -> None:
    """Make the load positive, and turn the other channels to ISO axes with it."""
    axes = draft.options.axes
    loads = sample(draft.channels.get("Fz", np.empty(0)))
    # By the large loads, since a lifted wheel reads a little to either side of zero.
    if quantile(loads, 0.04) + quantile(loads, 0.96) < 0:
        draft.channels["Fz"] = -draft.channels["Fz"]
        if axes is None:
            axes = "sae"
            draft.note("axes", "The load is negative, so the axes were taken as SAE.")
    negated = AXES[axes or "iso"]
    for name in (*negated, "mu_y") if "Fy" in negated else negated:
        if name in draft and draft.columns[name].stated is not Origin.OPTION:
            draft.channels[name] = -draft.channels[name]


def settle_forces(draft: MeasurementDraft) -> None:
    """Refuse loads and forces whose units cannot be right."""
    load = quantile(sample(draft.channels["Fz"])) if "Fz" in draft else None
    slipping = "kappa" in draft and reach(sample(draft.channels["kappa"])) > _SLIPPING
    turning = "alpha" in draft and reach(sample(draft.channels["alpha"])) > _SLIPPING
    if load is not None and "Fz" in draft.units:
        draft.check_possible("Fz", load)
    for name, is_excited in ("Fx", slipping), ("mu", slipping), ("Fy", turning), ("mu_y", turning):
        if name not in draft or (load is None and name not in _FRICTIONS):
            continue
        if name not in _FRICTIONS and (name != "Fy" or not slipping):
            _check_both_labelled(draft, name)
        friction = quantile(np.abs(draft.grip(name)), 0.95)
        is_main = name not in ("Fy", "mu_y") or not slipping
        rolls_freely = name == "Fx" and turning and "Fy" in draft
        if is_excited and is_main and not rolls_freely and 0 < friction < _LEAST_FRICTION:
            raise _impossible_friction(draft, name, friction)
        if friction > _RACING_FRICTION:
            _check_high_friction(draft, name, friction)
    if load is not None and "Fz" not in draft.units and load < _LOAD_PERHAPS_KN:
        options = " ".join(unit_option(name, "kN") for name in ("Fz", "Fx", "Fy") if name in draft)
        if load < _LOAD_LIKE_KN:
            raise DataError(
                f"The load {draft.heading('Fz')} is about {load:.3g} and has no unit. "
                f"If that is kN, give {options}; if it is N, give {unit_option('Fz', 'N')}. "
                f"If the load is in another column, give {column_option('Fz')}."
            )
        text = f"The load has no unit and was taken as {load:.3g} N."
        draft.warn("unit-assumed", text, f"If that is kN, give {options}.")


def _check_high_friction(draft: MeasurementDraft, name: str, friction: float) -> None:
    """Believe a drag slick's friction less if its force and load may be in the wrong units."""
    is_doubtful = name not in _FRICTIONS and _has_doubtful_units(draft, name)
    if friction > (_DRAG_FRICTION if is_doubtful else MOST_FRICTION):
        raise _impossible_friction(draft, name, friction)
    if is_doubtful or friction > _DRAG_FRICTION:
        text = f"{draft.heading(name)} gives a friction of {friction:.3g}, as only drag slicks do."
        remedy = "" if name in _FRICTIONS else _other_unit(draft, name, friction)
        draft.warn("friction-unusual", text, remedy)


def _has_doubtful_units(draft: MeasurementDraft, force: str) -> bool:
    """Tell whether force and load are in unlike units, or an option overrules a heading's."""
    newtons = {name: unit_factor(draft.units.get(name, "N"), "N") for name in (force, "Fz")}
    written = {name: draft.columns[name].meaning.unit for name in newtons}
    overruled = any(unit and unit_factor(unit, "N") != newtons[x] for x, unit in written.items())
    return overruled or _is_near_factor(newtons[force] / newtons["Fz"])


def _is_near_factor(ratio: float) -> bool:
    """Tell lbf, kgf or daN beside N. Mistaking those can give a possible friction, unlike kN."""
    return 1 < max(ratio, 1 / ratio) < 100


def _check_both_labelled(draft: MeasurementDraft, name: str) -> None:
    """Refuse lbf or kgf beside no unit: either reading of the other gives a possible friction."""
    for known, bare in ((name, "Fz"), ("Fz", name)):
        unit = draft.units.get(known, "N")
        if bare not in draft.units and _is_near_factor(unit_factor(unit, "N")):
            raise DataError(
                f"{draft.heading(known)} is in {unit}, but {draft.heading(bare)} has no unit. "
                f"Give it, as in {unit_option(bare, unit)}."
            )


def _impossible_friction(draft: MeasurementDraft, name: str, friction: float) -> DataError:
    """Name the unit in doubt, and another for it if that gives a friction that tyres have."""
    if name in _FRICTIONS:
        remedy = f"If it is a force, give {column_option(_FRICTIONS[name])}."
        if _LEAST_FRICTION < friction / 100 < 3:
            remedy = f"If its unit is %, give {unit_option(name, '%')}. {remedy}"
        return DataError(
            f"The friction in {draft.heading(name)} reaches {friction:.3g}, which no tyre gives. "
            + remedy
        )
    return DataError(
        f"{draft.heading(name)} over {draft.heading('Fz')} gives a friction of {friction:.3g}, "
        f"which no tyre has. {_other_unit(draft, name, friction)}"
    )


class _Unlikeliness(NamedTuple):
    """What speaks against another unit for a force or a load, the weightiest first."""

    gives_unusual_load: bool
    was_not_typed: bool
    has_unit: bool
    stays_unlike: bool


def _other_unit(draft: MeasurementDraft, force: str, friction: float) -> str:
    """Suggest the likeliest unit for the force or the load that gives a usual friction."""
    load = quantile(sample(draft.channels["Fz"]))
    newtons = {name: unit_factor(draft.units.get(name, "N"), "N") for name in ("Fz", force)}
    mends: dict[tuple[str, str], _Unlikeliness] = {}
    for suspect, unit in product(newtons, ("N", "kN", "kgf", "lbf")):
        gain = unit_factor(unit, "N") / newtons[suspect]
        new_load = load * gain if suspect == "Fz" else load
        new_friction = friction / gain if suspect == "Fz" else friction * gain
        if gain != 1 and _LEAST_USUAL < new_friction < _MOST_USUAL and new_load < _MOST_LOAD:
            mends[suspect, unit] = _Unlikeliness(
                gives_unusual_load=not _LOAD_PERHAPS_KN < new_load < 1e3 * _LOAD_PERHAPS_KN,
                was_not_typed=suspect not in draft.options.units,
                has_unit=suspect in draft.units,
                stays_unlike=unit_factor(unit, "N") not in newtons.values(),
            )
    if not mends:
        return f"Check both columns, or name others as in {column_option('Fz')}."
    suspect, unit = min(mends, key=mends.__getitem__)
    return f"If {draft.heading(suspect)} is in {unit}, give {unit_option(suspect, unit)}."


def settle_angles(draft: MeasurementDraft) -> None:
    """Take unlabelled angles as degrees where radians are impossible."""
    tops = {
        name: _angle_reach(draft, name)
        for name in ("alpha", "gamma")
        if name in draft and name not in draft.units
    }
    degrees = {name: top > _MOST_RADIANS[name] for name, top in tops.items()}
    if 0.98 < tops.get("gamma", 0.0) < _OVERSHOOT and tops.get("alpha", 0.0) < _SLIPPING:
        degrees["gamma"] = True  # With no slip angle to tell, 1° is likelier than 57°.
    if "alpha" in tops and not degrees["alpha"]:
        alpha = sample(draft.channels["alpha"])
        side = "mu_y" if "mu_y" in draft else "Fy" if "Fy" in draft and "Fz" in draft else None
        if side and tops["alpha"] > _STRAIGHT:
            grip = draft.grip(side)
            # In radians, a tyre would be sliding at such angles; a stiffness under 1 is none.
            degrees["alpha"] = reach(grip) < tops["alpha"] and not levels_off(alpha, grip)
        else:
            degrees["alpha"] = tops["alpha"] > 0.8 or degrees.get("gamma", False)
    if "gamma" in tops and degrees.get("alpha"):
        degrees["gamma"] = True
    for name in tops:
        if degrees[name] and tops[name]:
            draft.convert(name, "deg")
            draft.note("degrees", f"{draft.heading(name)} has no unit, and was read as degrees.")
    for name in ("alpha", "gamma"):
        if name in draft:
            draft.check_possible(name, _angle_reach(draft, name) / _OVERSHOOT)


def _angle_reach(draft: MeasurementDraft, name: str) -> float:
    """Return an angle's largest size. A rig may write 999 in a few rows where it has none."""
    sizes = np.abs(sample(draft.channels[name]))
    is_stray = (sizes >= _SENTINEL) & (quantile(sizes, 0.8) < _SENTINEL / 10)
    return reach(sizes[~is_stray])


def settle_hub_moment(draft: MeasurementDraft) -> None:
    """Move TYDEX's MZH from the wheel centre to the contact patch.

    H axes are level with the road, as W axes are. Under camber the patch lies R·sin γ to the side
    of the centre, so that MZW = MZH + R·sin γ·Fx, with R the loaded radius.
    """
    channels = draft.channels
    if "Mz" not in draft or draft.columns["Mz"].meaning.definition != "hub" or "gamma" not in draft:
        return
    per_metre = np.sin(channels["gamma"]) * channels.get("Fx", 0.0)
    radius = channels.get("loaded_radius", draft.options.radius or channels.get("effective_radius"))
    if radius is not None:
        channels["Mz"] = channels["Mz"] + radius * per_metre
        draft.note("hub-moment", "MZH was moved from the wheel centre to the contact patch.")
    elif _USUAL_RADIUS * reach(per_metre) > _NEGLIGIBLE_MOMENT * reach(channels["Mz"]):
        text = "MZH was not read: it is about the wheel centre, and the radius is unknown."
        draft.warn("column-not-read", text, f"Give the loaded radius with {option('radius')}.")
        draft.drop("Mz")


def settle_lateral(draft: MeasurementDraft) -> None:
    """Check Fy and Mz against the slip angle. In ISO axes, Fy falls with it and Mz rises."""
    alpha = sample(draft.channels["alpha"])
    rows = np.ones(len(alpha), dtype=bool)
    if "kappa" in draft:  # A longitudinal force has a moment of its own.
        rows = np.abs(sample(draft.channels["kappa"])) < _SLIPPING
    if reach(alpha[rows]) < _STRAIGHT:
        return
    turned = False
    for name, expected, limit in (
        ("Fy", -1, np.inf),
        ("mu_y", -1, np.inf),
        ("Mz", 1, _TRAIL_POSITIVE),
    ):
        if name not in draft:
            continue
        near = rows & (np.abs(alpha) < limit)
        way = direction(alpha[near], expected * draft.grip(name)[near])
        if way < 0 or (way == 0 and turned):
            turned = True
            draft.channels[name] = -draft.channels[name]
            (draft.warn if draft.options.axes else draft.note)(
                "negated",
                f"{draft.heading(name)} had the wrong sign for its slip angle, and was negated.",
                f"If the angle is what is reversed, give {option('axes', 'adapted-iso')}.",
            )


def settle_conditions(draft: MeasurementDraft) -> None:
    """Find the unit of a bare pressure, and drop channels that hold no plausible values."""
    if "p" in draft and "p" not in draft.options.columns and _is_brake_pressure(draft):
        draft.note(
            "column-not-read", f"{draft.heading('p')} was not read: it is no inflation pressure."
        )
        draft.drop("p")
    if "p" in draft:
        pressure = quantile(sample(draft.channels["p"]))
        unit = next((unit for limit, unit in _PRESSURE_UNITS if pressure < limit), None)
        if pressure <= 0:
            draft.note("column-not-read", f"{draft.heading('p')} was not read: it is not above 0.")
            draft.drop("p")
        elif unit and "p" not in draft.units:
            draft.convert("p", unit)
            draft.warn(
                "unit-assumed",
                f"The pressure has no unit, and was read as {pressure:.3g} {unit}.",
                f"If it is another, give {unit_option('p')}, and check the forces' units too.",
            )
    if "p" in draft:
        draft.check_possible("p", quantile(sample(draft.channels["p"])))
    if "temperature" in draft:
        low, high = POSSIBLE["degC"]
        if not low < quantile(sample(draft.channels["temperature"])) < high:
            text = f"{draft.heading('temperature')} was not read: no tread is at that many °C."
            draft.warn("column-not-read", text, f"Give {unit_option('temperature')}.")
            draft.drop("temperature")
    if "t" in draft and np.mean(np.diff(draft.channels["t"][:1000], prepend=-np.inf) < 0) > 0.2:
        draft.note("column-not-read", f"{draft.heading('t')} was not read: it does not rise.")
        draft.drop("t")
    for name in ("loaded_radius", "effective_radius"):
        values = sample(draft.channels[name]) if name in draft else None
        if (
            values is not None
            and not _LEAST_RADIUS < quantile(values, 0.1) <= reach(values) < _MOST_RADIUS
        ):
            draft.note(
                "column-not-read", f"{draft.heading(name)} was not read: its values fit no tyre."
            )
            draft.drop(name)


def _is_brake_pressure(draft: MeasurementDraft) -> bool:
    """Tell a pressure that no tyre holds, or one that rises from nothing with the slip."""
    pressure = sample(draft.channels["p"])
    if quantile(pressure, 0.9) > _HIGHEST_PRESSURE:
        return True
    if "kappa" not in draft:
        return False
    slip = np.abs(sample(draft.channels["kappa"]))
    rolling = quantile(pressure[slip <= quantile(slip, 0.05)])
    return rolling < 0.3 * quantile(pressure[slip >= quantile(slip)])

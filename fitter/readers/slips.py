"""Which slip a file holds, in what unit and with what sign, settled by the shape of its curve."""

import re

import numpy as np

from fitter.arrays import Array, Mask, quantile
from fitter.errors import DataError
from fitter.findings import option
from fitter.readers.columns import MeasurementDraft, column_option, unit_option
from fitter.readers.curve_shape import direction, grips_below_one, levels_off, reach, sample, span
from fitter.readers.headings import key
from fitter.units import conversion, slip_to_kappa, split_definition

_FULL_SLIP = 1.05  # A braking or driving slip ends at 1, but for noise.
_SLIP_LIKE_PERCENT = 1.5
_MOST_ROLLING_DRAG = 0.3  # Of the largest side force.
_BRAKING = re.compile("brak|brems|тормо|制动", re.IGNORECASE)
_DRIVING = re.compile("driv|tract|accel|antrieb|тяг|驱动", re.IGNORECASE)
_LONGITUDINAL = re.compile("x$|^fx|long|brak|tract")


def settle_free_wheel(draft: MeasurementDraft) -> None:
    """Tell a cornering test by its swept slip angle, whatever stands for its slip and friction."""
    channels = draft.channels
    if "alpha" not in draft or not span(channels["alpha"]):
        return
    if "kappa" in draft and span(channels["kappa"]):
        return
    if "kappa" in draft and channels["kappa"][0] in (-1, -100) and "Fy" in draft:
        # A locked wheel would drag with more force than it corners.
        drag, side = (np.nanmax(np.abs(channels.get(name, 0.0))) for name in ("Fx", "Fy"))
        if drag < _MOST_ROLLING_DRAG * side:
            channels["kappa"] = np.zeros_like(channels["kappa"])
            text = f"{draft.heading('kappa')} is −1 throughout, which marks a free-rolling wheel."
            draft.note("free-rolling", text)
    is_free = "kappa" not in draft or not channels["kappa"][0]
    name = key(draft.columns["mu"].meaning.name) if "mu" in draft else "x"
    if is_free and not {"Fy", "mu_y"} & channels.keys() and not _LONGITUDINAL.search(name):
        draft.note("lateral-friction", f"{draft.heading('mu')} was read as Fy/Fz.")
        draft.rename("mu", "mu_y")


def slip_from_speeds(draft: MeasurementDraft) -> None:
    """Compute κ from the wheel's speed and the road's. It is NaN where the road stands still."""
    channels = draft.channels
    road = channels.get("Vx", draft.options.speed)
    if road is None:
        raise DataError(
            f"Slip from wheel speed needs the road speed: a column, or {option('speed')}."
        )
    tread = channels["wheel_speed"]
    if not conversion(draft.units.get("wheel_speed", "rad/s"), "m/s"):
        radius = draft.options.radius or channels.get("effective_radius", channels.get("radius"))
        if radius is None:
            raise DataError(
                f"Slip from wheel speed needs the rolling radius. Give {option('radius')}."
            )
        tread = tread * radius
    speed = np.abs(road)
    with np.errstate(all="ignore"):
        kappa = (tread - road) / speed
    spinning = (speed == 0) & (tread > 0)
    kappa[spinning] = slip_to_kappa(1.0, "driving")
    channels["kappa"] = np.minimum(kappa, slip_to_kappa(1.0, "driving"))
    draft.units["kappa"] = "-"
    draft.columns["kappa"] = draft.columns["wheel_speed"]
    draft.note(
        "slip-computed", "Slip was computed from the wheel speed, its radius and the road speed."
    )


def check_computed_slip(draft: MeasurementDraft) -> None:
    """Refuse speeds in the wrong units: the force must vanish near the slip of zero."""
    slip, grip = sample(draft.channels["kappa"]), np.abs(draft.grip())
    rolling = slip[grip <= quantile(grip, 0.02)]
    nearest = quantile(np.abs(slip), 0.01)
    unloaded = quantile(grip, 0.02) < 0.25 * quantile(grip, 0.9) and grip.all()
    if nearest > 0.2 or (unloaded and abs(quantile(rolling)) > 0.3):
        raise DataError(
            f"The speeds give a slip of {quantile(rolling):.3g} where the force is least. Check "
            f"{option('radius')}, and give the units, as in {unit_option('wheel_speed', 'rpm')} "
            f"{unit_option('speed', 'km/h')}."
        )


def speaks_of_braking(text: str) -> bool:
    return bool(_BRAKING.search(text)) and not _DRIVING.search(text)


def settle_braking_sheets(draft: MeasurementDraft, rows: Mask) -> None:
    """Give ISO signs to the `rows` of sheets named for braking, if their slip is positive."""
    slip = sample(draft.channels["kappa"][rows])
    stated = draft.options.slip_definition or draft.columns["kappa"].meaning.definition
    if stated or not quantile(slip, 0.02) > -0.05 * reach(slip):
        return
    for name in ("kappa", "Fx" if "Fx" in draft else "mu"):
        values = draft.channels[name]
        if quantile(sample(values[rows])) > 0:
            draft.channels[name] = np.where(rows, -values, values)
    draft.note("braking-slip", "A sheet's name mentions braking, so its slip was read as −κ.")


def settle_slip(draft: MeasurementDraft, computed: bool) -> None:
    """Turn the slip to κ, and make the force go with it."""
    channels, options = draft.channels, draft.options
    force = "Fx" if "Fx" in draft else "mu"
    named = draft.columns["kappa"].meaning.definition
    definition = "kappa" if computed else next(iter(options.slip_definition), named)
    kind, scale = split_definition(definition) if definition else (None, 1.0)
    slip, grip = sample(channels["kappa"]), draft.grip()
    way = direction(slip, grip)
    if scale == 100 and not _is_percent(draft):
        draft.convert("kappa", "%")
    elif not computed and "kappa" not in options.units and scale == 1:
        _settle_percent(draft, slip, grip * (way or 1))
    slip = sample(channels["kappa"])
    forward_only = quantile(slip, 0.02) > -0.05 * reach(slip) and reach(slip) > 0
    braking_force = draft.columns[force].meaning.definition == "braking"
    if kind == "braking" and quantile(slip, 0.98) < 0.05 * reach(slip):
        kind = "kappa"  # Nobody records pure driving as a braking slip.
        draft.note("braking-slip", "The braking slip is negative already, so it was read as κ.")
    is_open = kind is None and forward_only and reach(slip) <= _FULL_SLIP
    if is_open and (way < 0 or braking_force):
        kind = "braking"
        draft.note("braking-slip", "The slip is positive under a braking force: it was read as −κ.")
    elif is_open and way > 0 and speaks_of_braking(draft.context):
        kind = "braking"
        draft.note(
            "braking-slip", "The name or the title mentions braking, so the slip was read as −κ."
        )
    elif is_open and way > 0:
        # At a slip of 0.5, κ and the driving slip differ by a factor of two.
        (draft.warn if reach(slip) > 0.5 else draft.note)(
            "slip-assumed",
            "Slip and force are positive, and were read as driving with κ = (ωR − V)/V.",
            f"For braking, give {option('slip_definition', 'braking')}; for s = (ωR − V)/(ωR), "
            f"{option('slip_definition', 'driving')}.",
        )
    if kind in ("driving", "symmetric") and quantile(slip, 0.95) > _FULL_SLIP:
        raise DataError(
            f"The slip {draft.heading('kappa')} reaches {reach(slip):.3g}, but a driving slip "
            f"ends at 1. Give {option('slip_definition', 'kappa')}, or {unit_option('kappa', '%')}."
        )
    if kind not in (None, "kappa"):
        channels["kappa"] = slip_to_kappa(channels["kappa"], kind or "kappa")
        draft.note("slip-converted", f"The slip was read as {kind} slip, and converted to κ.")
    way = -way if kind == "braking" else way
    if way < 0 or (way == 0 and braking_force):
        channels[force] = -channels[force]
        draft.note("negated", f"{draft.heading(force)} ran against the slip, and was negated.")


def _is_percent(draft: MeasurementDraft) -> bool:
    return conversion(draft.units.get("kappa", "-"), "-") != (1.0, 0.0)


def _settle_percent(draft: MeasurementDraft, slip: Array, grip: Array) -> None:
    top = reach(slip)
    if _is_percent(draft):
        # A spreadsheet's percent format shows 15 % and holds 0.15.
        if 0 < top <= 0.0105 and direction(100 * slip, grip) and levels_off(slip, grip):
            raise DataError(
                f"The slip {draft.heading('kappa')} is marked as percent, yet the force levels "
                f"off by {50 * top:.2g} %. If these are fractions, give "
                f"{unit_option('kappa', '-')}; if not, {unit_option('kappa', '%')}."
            )
    elif top > _SLIP_LIKE_PERCENT and (
        quantile(slip, 0.02) < -3 or quantile(slip) > 3.5 or not grips_below_one(slip, grip)
    ):
        if quantile(slip, 0.02) < -150:
            raise DataError(
                f"The slip {draft.heading('kappa')} reaches {-top:.3g}, beyond a locked wheel "
                f"even in percent. Check the column, with {column_option('kappa')}."
            )
        draft.convert("kappa", "%")
        draft.note("percent", f"The slip reaches {top:.3g}, so it was read as percent.")

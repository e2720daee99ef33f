"""Each key of Chrono's files, against tables of what Chrono 9.0.1 makes of it. All are invented."""

import copy
import json

import numpy as np
import pytest

from fitter import DataError, export_set
from fitter.export.chrono.forces import mirrored
from fitter.export.set_files import parse_set
from fitter.tyres.point import Point
from fitter.tyres.region import forces_of
from tests.coded import named
from tests.export.chrono_tables import SPEED, Table, on_both_sides, output_of, points_of

KEYS = Table("chrono_keys")
# The keys that Chrono reads and our exports lack, with values that would show if they acted.
MORE = {
    "mf52": {
        "FITTYP": 61,
        "VXLOW": 30,
        "LONGVL": 5,
        "Vertical": dict.fromkeys(
            ["BREFF", "DREFF", "FREFF", "Tire Mass", "QFZ1", "QFZ2", "QFZ3", "QPFZ1", "QV2"], 0.3
        ),
        "Tire Conditions": {"Inflation Pressure": 2.6e5, "Nominal Inflation Pressure": 2.2e5},
        "Scaling Factors": dict.fromkeys(["LSGKP", "LSGAL", "LGYR", "LIP", "LKYG", "LCZ"], 1.1),
        "Longitudinal Coefficients": dict.fromkeys(
            ["PTX1", "PTX2", "PTX3", "PPX1", "PPX2", "PPX3", "PPX4"], 0.4
        ),
        "Lateral Coefficients": dict.fromkeys(
            ["PTY1", "PTY2", "PPY1", "PPY2", "PPY3", "PPY4"], 0.4
        ),
        "Aligning Coefficients": dict.fromkeys(["QPZ1", "QPZ2", "QTZ1", "MBELT"], 0.4),
        "Overturning Coefficients": {f"QSX{i}": 0.6 for i in range(4, 12)} | {"QPX1": 0.4},
        "Rolling Coefficients": {f"QSY{i}": 0.4 if i > 4 else 1e-5 for i in range(3, 9)},
    },
    "pacejka89": {"Design Parameters": {"Vertical Curve Data": [[0, 0], [0.02, 3e3], [0.1, 3e4]]}},
    "fiala": {},
    "tmeasy": {
        "Load Index": 90,
        "Maximum Bearing Capacity [N]": 9000.0,
        "Vehicle Type": "Truck",
        "Inflation Pressure Design [Pa]": 2e5,
        "Inflation Pressure Use [Pa]": 3e5,
    },
}
VERTICAL = ("Parameters", "Vertical")


def read(record):
    return parse_set(json.dumps(record).encode(), "a.json")


def changed(record, place, value=None):
    """Return a copy with another value at a place, or without that key."""
    holder = record = copy.deepcopy(record)
    for step in place[:-1]:
        holder = holder[step]
    holder.pop(place[-1], None) if value is None else holder.__setitem__(place[-1], value)
    return record


def leaves(record, above=()):
    for key, x in record.items() if isinstance(record, dict) else enumerate(record):
        if isinstance(x, dict | list):
            yield from leaves(x, (*above, key))
        elif isinstance(x, float):
            yield (*above, key), x


@pytest.fixture(scope="module")
def files(example):
    """A file of each template: as exported, and with every key that Chrono reads."""

    def both(model):
        plain = json.loads(export_set(example(model), "chrono", refit=False).content)
        del plain["Notes"], plain["Not measured"]
        more = {k: plain[k] | x if isinstance(x, dict) else x for k, x in MORE[model].items()}
        return plain, plain | more

    return {model: both(model) for model in MORE}


def assert_as_in_chrono(name, record, rows=None):
    """Compare the imported set with Chrono, at slips where their formulas are meant to agree."""
    template = record["Template"]
    rows = np.array(rows or [[4000, 0.012, 0.015, 0], [8000, -0.015, -0.02, 0]], float)
    if template == "Pac89Tire":  # In pure slip, beyond the camber at which it holds too.
        rows = np.array([[3000, 0.05, 0, 0], [7000, 0, 0.04, 0.03], [4000, 0, -0.03, -0.2]])
    driven = rows.copy()
    if template == "Pac02Tire":  # It divides each slip by 0.1 m/s more than the speed.
        driven[:, 1:3] = rows[:, 1:3] * (1 + 0.1 / SPEED)
    case = KEYS.case(name, lambda: on_both_sides(record, driven))
    rows[:, 0] = points_of(case).Fz
    tyre, at = read(record).tyre, Point(*rows.T, Vx=SPEED)
    for side in "LR" if template == "Pac02Tire" else "L":
        is_own = (tyre.properties.get("TYRESIDE", 1) < 0) == (side == "R")
        ours = forces_of(tyre) if is_own else mirrored(forces_of(tyre))
        for output in ("Fx", "Fy", "Mz", "Mx", "My")[: 5 if template == "Pac02Tire" else 3]:
            pure = slice(None)
            if template == "Pac89Tire":
                pure = slice(1) if output == "Fx" else slice(1, None)
            theirs = output_of(case, side, output)[pure]
            # TMeasy's slips are 0.05 % less at this speed.
            share = 1e-3 if template == "TMeasyTire" else 1e-4
            close = pytest.approx(theirs, rel=share, abs=0.2 if output[0] == "F" else 0.02)
            assert ours(at, output)[pure] == close, (name, side, output)


@pytest.mark.parametrize("model", MORE)
def test_every_number_does_what_it_does_in_chrono(files, model):
    plain, whole = files[model]
    assert "unread-keys" not in named(read(whole))
    assert_as_in_chrono(f"{model}", plain)
    assert_as_in_chrono(f"{model} with every key", whole)
    for place, x in leaves(whole):
        if "Curve Data" in str(place):
            continue
        other = changed(whole, place, 0.8 * x or 0.01)
        assert_as_in_chrono(f"{model}: {', '.join(map(str, place))}", other)


@pytest.mark.parametrize(
    ("place", "value"),
    [
        *((("Use Mode",), mode) for mode in (1, 2, 3)),
        (("Friction Ellipsis Mode",), True),
        (("Friction Ellipsis Mode",), None),
        *((("Tire Side",), side) for side in ("left", "unknown", "LEFT", None)),
        (("Scaling Factors",), None),
        (("Tire Conditions",), None),
        (("Tire Conditions", "Inflation Pressure"), None),
        (("Tire Conditions", "Nominal Inflation Pressure"), None),
        *((("Rolling Coefficients", "QSY1"), x) for x in (0.0, -0.02, None)),
    ],
    ids=str,
)
@pytest.mark.parametrize("every_key", [False, True])
def test_pac02s_switches_and_defaults(files, place, value, every_key):
    record = changed(files["mf52"][every_key], place, value)
    assert_as_in_chrono(f"mf52{' with every key' * every_key}: {place[-1]} is {value}", record)


@pytest.mark.parametrize(
    "changes",
    [
        {"Tire Spring Curve Data": [[0, 0], [0.02, 3000], [0.04, 8000], [0.06, 14000]]},
        {"Tire Spring Curve Data": [[0, 0], [0.1, 9e3]], "Vertical Tire Stiffness [N/m]": 3e5},
        {"Tire Bottoming Radius [m]": 0.285, "Vertical Tire Stiffness [N/m]": 2e5},
        {"Tire Bottoming Radius [m]": 0.29, "Tire Bottoming Stiffness [N/m]": 1e5}
        | {"Vertical Tire Stiffness [N/m]": 2e5},
    ],
)
def test_tmeasys_trail_follows_its_spring(files, changes):
    record = changed(files["tmeasy"][0], (*VERTICAL, "Vertical Tire Stiffness [N/m]"))
    record["Parameters"]["Vertical"] |= changes
    assert_as_in_chrono(f"tmeasy: {' and '.join(changes)}", record)


def test_tmeasy_holds_up_to_its_maximum_force(files):
    record = changed(files["tmeasy"][0], (*VERTICAL, "Maximum Vertical Force [N]"), 8000.0)
    assert_as_in_chrono("tmeasy up to its maximum", record)
    assert read(record).tyre.ranges == {"Fz": (0, 8000)}


@pytest.mark.parametrize("key", ["Tire Vertical Damping [Ns/m]", "Vertical Tire Damping [Ns/m]"])
def test_tmeasys_damping_in_both_spellings(files, key):
    record = changed(files["tmeasy"][0], (*VERTICAL, "Tire Vertical Damping [Ns/m]"))
    fit = read(changed(record, (*VERTICAL, key), 321.0))
    assert fit.tyre.properties["VERTICAL_DAMPING"] == 321 and not fit.warnings


@pytest.mark.parametrize(
    ("model", "place", "value"),
    [
        *(("mf52", ("Use Mode",), mode) for mode in (None, 0, 5, 14, -4, 3.5, "4", True)),
        ("mf52", ("Friction Ellipsis Mode",), "no"),
        ("mf52", ("Tire Side",), 1),
        ("mf52", ("TIR Specification File",), "a.tir"),
        ("mf52", ("Scaling Factors", "LFZO"), 0),
        ("fiala", ("Coefficient of Friction",), 0),
        ("tmeasy", ("Parameters",), None),
    ],
    ids=str,
)
def test_what_cannot_be_obeyed_is_refused_by_name(files, model, place, value):
    with pytest.raises(DataError, match=place[-1]):
        read(changed(files[model][1], place, value))


@pytest.mark.parametrize(
    "place", [("Lateral Coefficients", "PKY4"), ("Lateral Coefficients", "PDX2"), ("Use mode",)]
)
def test_a_key_that_chrono_does_not_read_is_named_and_has_no_effect(files, place):
    record = changed(files["mf52"][0], place, 1.5)
    assert_as_in_chrono(f"mf52: {place[-1]} is not read", record)
    assert place[-1] in named(read(record))["unread-keys"].text


def test_of_a_repeated_key_the_first_counts(files):
    text = json.dumps(files["fiala"][0]).replace('"UMAX"', '"UMAX": 0.9, // a remark\n"UMAX"')
    fit = parse_set(text.encode(), "a.json")
    assert fit.tyre.coefficients["UMAX"] == 0.9 and "repeated-key" in named(fit)


@pytest.mark.parametrize(
    ("model", "place", "value", "code"),
    [
        ("pacejka89", ("Lateral Coefficients", "a3"), -1650.0, "pure-slip-differs"),
        ("fiala", ("Coefficient of Friction",), 1.2, "terrain-friction"),
        ("tmeasy", (*VERTICAL, "Tire Bottoming Radius [m]"), 0.4, "bottoming-ignored"),
    ],
)
def test_where_chrono_gives_other_forces_is_a_warning(files, model, place, value, code):
    assert not read(files[model][0]).warnings
    assert named(read(changed(files[model][0], place, value)))[code].level == "warning"

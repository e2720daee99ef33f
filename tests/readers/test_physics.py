"""Slip definitions, signs and units: what is inferred, what is refused, what is left alone."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fitter
from fitter import DataError


def read(columns, **options):
    return fitter.read(columns, **options)[0]


@settings(max_examples=200)
@given(
    surface=st.sampled_from(["dry", "wet", "snow", "ice"]),
    span=st.sampled_from(
        [(-1, 1), (-1, 0), (-0.2, 0.2), (-0.3, 0), (-0.1, 0.5), (-1, 4), (-0.05, 0.05)]
    ),
    rows=st.sampled_from([21, 200, 5000]),
    percent=st.booleans(),
    negated=st.booleans(),
    dropouts=st.sampled_from([0, 0.05, 0.3]),
    seed=st.integers(0, 1000),
)
def test_percent_and_sign_are_found_through_noise(
    codes, surface, span, rows, percent, negated, dropouts, seed
):
    random = np.random.default_rng(seed)
    slip = np.linspace(*span, rows)
    force = fitter.preset(surface).fx(slip, 4000.0)
    force += random.normal(0, 0.03 * np.abs(force).max(), rows)
    force[random.random(rows) < dropouts * (rows > 100)] = 0

    data = read({"slip": slip * 100**percent, "load": 4000, "force": -force if negated else force})

    np.testing.assert_allclose(data["kappa"], slip, atol=1e-12)
    np.testing.assert_array_equal(data["Fx"], force)
    assert codes(data, "note") == ["percent"] * percent + ["negated"] * negated


@pytest.mark.parametrize("rows", [12, 50, 3000])
@pytest.mark.parametrize("low", [-0.3, 0])
def test_noise_is_not_corrected(rows, low):
    for seed in range(50):
        random = np.random.default_rng(seed)
        slip, force = random.uniform(low, 0.3, rows), random.normal(0, 1000, rows)
        data = read({"slip": slip, "load": 4000, "force": force})
        assert np.array_equal(data["kappa"], slip)
        assert np.array_equal(data["Fx"], force)


@pytest.mark.parametrize(
    "pull", [[-6, 11, 14, 15, 15, 15], [-9, -5, -3, -1, 1, 2], [-12, -9, -6, -5, -4, -3]]
)
@pytest.mark.parametrize("scale", [1, 100])
def test_soil_with_negative_pull_stays_as_it_is(pull, scale):
    slip = np.array([0, 0.1, 0.2, 0.3, 0.4, 0.6])
    data = read({"slip": scale * slip, "load [N]": 80, "drawbar pull": pull})
    assert data["kappa"] == pytest.approx(slip)
    assert data["Fx"].tolist() == pull


@pytest.mark.parametrize(
    ("slip", "force", "sign", "options"),
    [
        ("slip", "Fx", -1, {}),
        ("slip", "Fx", 1, {"slip_definition": "braking"}),
        ("slip", "Fx", 1, {"slip_definition": "braking-percent"}),
        ("Bremsschlupf", "Fx", 1, {}),
        ("braking slip", "Fx", -1, {}),
        ("Slip (braking) [%]", "Fx", 1, {}),
        ("slip", "Brake force", 1, {}),
    ],
)
def test_braking_written_as_positive(curves, slip, force, sign, options):
    S = np.linspace(0, 1, 51)
    data = read({slip: 100 * S, "Fz": 4000, force: sign * curves.at(S, 4000)}, **options)
    assert data["kappa"] == pytest.approx(-S)
    assert data["Fx"] == pytest.approx(curves.at(-S, 4000))


def test_positive_slip_and_force_say_what_was_assumed(codes, curves):
    slip = np.linspace(0, 1, 51)
    data = read({"slip": slip, "mu": curves.at(slip, 4000) / 4000})
    assert codes(data, "warning") == ["slip-assumed"]
    assert not read({"kappa": slip, "mu": data["mu"]}).reading.warnings


@pytest.mark.parametrize(
    ("name", "options"), [("Буксование, %", {}), ("slip", {"slip_definition": "driving"})]
)
def test_driving_slip_up_to_a_spinning_wheel(codes, name, options):
    data = read({name: [0, 20, 50, 75, 100], "mu": [0, 0.9, 0.8, 0.75, 0.7]}, **options)
    assert data["kappa"] == pytest.approx([0, 0.25, 1, 3, fitter.units.SPIN_SLIP])
    assert "slip-converted" in codes(data)


def test_a_file_named_for_braking(codes, save):
    rows = ["slip,mu", "0,0", "0.1,0.9", "0.2,1", "0.3,0.95"]
    braking = read(save(*rows, name="wet_braking.csv"))
    assert braking["mu"].min() == -1 and "braking-slip" in codes(braking)
    assert read(save(*rows, name="drive_brake.csv"))["mu"].max() == 1


def test_a_stiff_curve_in_percent():
    slip = np.arange(101.0)
    assert read({"slip": slip, "mu": 0.1 * np.tanh(slip)})["kappa"].max() == 1


def test_soil_in_kappa_is_not_percent():
    s = np.linspace(0, 0.8, 17)
    assert read({"slip": s / (1 - s), "mu": 0.3 - 0.45 * np.exp(-4 * s)})["kappa"].max() > 3.9


def test_large_kappa_is_not_percent(curves):
    s = np.linspace(0, 0.98, 50)
    kappa = s / (1 - s)
    assert np.array_equal(
        read({"slip": kappa, "mu": curves.at(kappa, 4000) / 4000})["kappa"], kappa
    )


def test_fractions_under_a_percent_heading(curves):
    columns = {"slip [%]": curves.slip, "Fz": curves.load, "Fx": curves.force}
    with pytest.raises(DataError, match="slip': '-"):
        read(columns)
    curves.check(columns, units="slip=-")


@pytest.mark.parametrize("friction", [0.02, 5])
def test_ice_and_drag_slicks_are_ordinary(curves, friction):
    force = friction * curves.force
    assert np.array_equal(read({"slip": curves.slip, "Fz": curves.load, "Fx": force})["Fx"], force)


@pytest.mark.parametrize(
    ("load", "force", "message"),
    [
        (1e-3, 1, "load': 'kN"),
        (1, 1e-3, "force': 'kN"),
        (1e-3, 1e-3, "load': 'kN.*force': 'kN"),
    ],
)
def test_a_factor_of_1000_is_refused(curves, load, force, message):
    columns = {"slip": curves.slip, "Fz": load * curves.load, "Fx": force * curves.force}
    with pytest.raises(DataError, match=message):
        read(columns)
    curves.check(
        columns, units={"load": "N" if load == 1 else "kN", "force": "N" if force == 1 else "kN"}
    )


def test_slip_from_speeds(codes, curves):
    forces = {"Fz": curves.load, "Fx": curves.force}
    tread = 20 * (1 + curves.slip)
    rpm = tread / 0.31 * 30 / np.pi
    data = curves.check({"wheel speed [rpm]": rpm, "V [km/h]": 72, "RE [mm]": 310} | forces)
    assert codes(data) == ["slip-computed"]
    curves.check({"omega": tread / 0.31} | forces, radius="31 cm", speed="72 km/h")
    curves.check({"wheel speed [km/h]": 3.6 * tread, "road speed": 20} | forces)
    for wrong in ({"omega": rpm, "V": 20}, {"omega": tread / 0.31, "V": 72}):
        with pytest.raises(DataError, match="wheel_speed': 'rpm"):
            read(wrong | forces, radius=0.31)


@pytest.mark.parametrize(
    "name", ["FZ3000_gamma0", "wet_3kN", "run 7, Fz=3.0kN", "3000 N", "load_3p0kN_2bar"]
)
def test_load_in_the_file_name(codes, save, name):
    path = save("slip,Fx", "-0.1,-3000", "0.1,3000", name=f"{name}.csv")
    assert read(path)["Fz"].tolist() == [3000, 3000] and "stated-value" in codes(read(path))
    assert read(path, load="4 kN")["Fz"].tolist() == [4000, 4000]


@pytest.mark.parametrize("name", ["205_55R16_91N", "run3000", "2kN_to_4kN"])
def test_other_numbers_in_a_name_are_no_load(save, name):
    with pytest.raises(DataError, match="no load"):
        read(save("slip,Fx", "-0.1,-3000", "0.1,3000", name=f"{name}.csv"))


def test_a_load_for_each_file():
    curve = {"slip": [-0.1, 0.1], "mu": [-1, 1]}
    assert [data["Fx"][1] for data in fitter.read([curve, curve], load=[2000, "4kN"])] == [
        2000,
        4000,
    ]
    with pytest.raises(DataError, match="2 times for 3"):
        fitter.read([curve] * 3, load=[2000, 4000])


ALPHA = np.linspace(-0.15, 0.2, 71)
ISO = {
    "alpha": ALPHA,
    "gamma": np.full(71, 0.03),
    "Fz": np.full(71, 4000.0),
    "Fy": -4000 * np.tanh(15 * ALPHA) - 100,
    "Mz": 2000 * ALPHA * np.exp(-200 * ALPHA**2),
    "Mx": np.full(71, 5.0),
    "My": np.full(71, -12.0),
}


@pytest.mark.parametrize(
    ("negated", "axes"),
    [
        ([], None),
        (["Fz", "alpha", "Fy", "Mz", "My"], None),
        (["alpha", "Fy", "Mz", "My"], "sae"),
        (["Fy", "Mz"], None),
        (["Mz"], None),
        (["Fy", "Mz", "My"], "adapted-sae"),
        (["alpha", "gamma"], "adapted-iso"),
        (["Fz"], "iso"),
    ],
)
@pytest.mark.parametrize("degrees", [False, True])
def test_axes_become_iso(codes, negated, axes, degrees):
    columns = {name: -values if name in negated else values for name, values in ISO.items()}
    if degrees:
        columns |= {name: np.degrees(columns[name]) for name in ("alpha", "gamma")}
    data = read(columns, axes=axes)
    assert data.channels.keys() == ISO.keys()
    assert ("degrees" in codes(data)) == degrees
    assert ("axes" in codes(data)) == ("Fz" in negated and not axes)
    for name, values in ISO.items():
        assert data[name] == pytest.approx(values), name


def test_a_free_rolling_wheel_keeps_its_slip_and_drag():
    noise = np.random.default_rng(0).normal(0, 1, (2, 71))
    data = read(ISO | {"slip [%]": 0.5 + 0.02 * noise[0], "Fx": -20 + noise[1]})
    assert data["kappa"].min() > 0 > data["Fx"].max()


def test_only_slip_angle_and_side_force(codes):
    data = read({"Slip [deg]": np.degrees(ALPHA), "Fy": ISO["Fy"]})
    assert data["alpha"] == pytest.approx(ALPHA)
    assert codes(data, "warning") == ["no-load"]


def test_gaps_in_a_condition_cost_no_rows(codes, curves):
    pressure = np.where(np.arange(123) % 10 == 3, 2.2, np.nan)
    data = curves.check(
        {"slip": curves.slip, "Fz": curves.load, "Fx": curves.force, "p [bar]": pressure}
    )
    assert data.conditions.pressure == pytest.approx(220e3) and codes(data) == ["gaps-filled"]


@pytest.mark.parametrize("options", [{}, {"slip_definition": "braking"}])
def test_a_braking_slip_that_is_negative_already_stays_braking(curves, options):
    slip = np.linspace(0, -0.3, 31)
    table = {"Bremsschlupf [%]": 100 * slip, "Fx": curves.at(slip, 4000), "Fz": slip * 0 + 4000}
    (data,) = fitter.read(table, **options)
    assert (data["kappa"], data["Fx"]) == (pytest.approx(slip), pytest.approx(table["Fx"]))


@pytest.mark.parametrize(("heading", "highest"), [("Pressure [bar]", 77), ("Druck", 12)])
def test_a_brake_pressure_is_no_inflation_pressure(curves, heading, highest):
    slip = np.linspace(0, -0.3, 31)
    force = curves.at(slip, 4000)
    table = {"slip": slip, "Fx": force, "Fz": slip * 0 + 4000, heading: highest * force / -4000}
    assert "p" not in fitter.read(table)[0]
    assert fitter.fit(table).rows_used == 31


@pytest.mark.parametrize("title", ["Test load: 6000 N", "МКЭ, Pz = 6 кН", "Нагрузка 0,6118 т"])
def test_more_ways_to_state_the_load(codes, save, title):
    (data,) = fitter.read(save(title, "slip;Fx", "0;0", "0.1;5000", "0.2;5500"))
    assert data["Fz"] == pytest.approx(6000, abs=1)
    assert ("source" in codes(data)) == (data.source == "fem") == ("МКЭ" in title)


@pytest.mark.parametrize(
    ("load", "force", "units", "hint"),
    [
        ("Fz [N]", "Fx [N]", {"Fx": "lbf"}, "'force': 'N'"),
        ("Fz", "Fx", {"Fz": "N", "Fx": "lbf"}, "'load': 'lbf'|'force': 'N'"),
        ("Fz [N]", "Fx [lbf]", {}, "'load': 'lbf'|'force': 'N'"),
        ("Fz [lbf]", "Fx [lbf]", {"Fz": "N"}, "'load': 'lbf'"),
    ],
)
def test_a_wrong_unit_makes_no_drag_slick(codes, curves, load, force, units, hint):
    columns = {"slip": curves.slip, load: curves.load}
    with pytest.raises(DataError, match=hint):
        fitter.fit(columns | {force: curves.force}, units=units)
    wet = read(columns | {force: 0.7 * curves.force}, units=units)
    assert codes(wet, "warning") == ["friction-unusual"]


@pytest.mark.parametrize(("unit", "newtons"), [("N", 1), ("kN", 1e3), ("lbf", 4.448)])
@pytest.mark.parametrize("friction", [3.7, 4.6])
def test_a_drag_slick_is_read_in_any_unit(codes, curves, unit, newtons, friction):
    columns = {"Fz": curves.load / newtons, "Fx": friction * curves.force / newtons}
    data = read({"slip": curves.slip} | columns, units={"Fz": unit, "Fx": unit})
    assert codes(data) == ["friction-unusual"] * (friction > 4)


@pytest.mark.parametrize("columns", [{"Fz": 60.0, "Fx": [-50, 50]}, {"mu": [-1, 1], "p": 2.2}])
def test_a_unit_that_is_assumed_gives_a_warning(codes, columns):
    assert codes(read({"slip": [-0.1, 0.1]} | columns), "warning") == ["unit-assumed"]


@pytest.mark.parametrize(("option", "channel"), [("load", "Fz"), ("camber", "gamma")])
def test_a_column_wins_over_an_option(codes, option, channel):
    data = read(ISO, **{option: ISO[channel][0] / 2})
    assert np.array_equal(data[channel], ISO[channel]) and codes(data) == ["option-not-used"]

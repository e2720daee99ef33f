"""The simulator against closed forms, an energy balance and an independent integration."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.vehicle_reference import Reference, magic_formula
from fitter import Tyre, preset, read_set, simulate
from fitter.api.driving import build_scenario
from fitter.results.run import BY_WHEEL, SERIES_GROUPS
from fitter.tyres.models.table import Grid
from fitter.vehicle.assembly import assemble, start_recording
from fitter.vehicle.dynamics.records import Row
from fitter.vehicle.dynamics.stepping import advance
from fitter.vehicle.mounting import Mounting
from fitter.vehicle.simulator import outcome

G, V0 = 9.81, 100 / 3.6
DRY = preset("dry")
M, R, J = 400.0, 0.3, 1.0
QUARTERS = {  # Four equal wheels that each carry M, with nothing else acting.
    "based_on": "sedan",
    "body": {"mass": 4 * M, "centre_height": 0, "front_share": 0.5, "drag_area": 0},
    "wheels": {"rolling_resistance": 0},
    "gearbox": {"inertia": 0},
    "driveline": {"differential_inertia": 0},
}


def linear(stiffness):
    return Tyre("table", grid=Grid((-0.01, 0.01), (1.0,), ((-stiffness / 100, stiffness / 100),)))


def torques(torque, **others):
    return {"regulator": "none", "front_torque": torque, "rear_torque": torque, **others}


@pytest.mark.parametrize("n", [0.5, 1, 2])
def test_service_braking_without_slip(n):
    m0, build_up = 150.0, 4.0
    brakes = torques(m0 * build_up**n, build_up=build_up, exponent=n)
    run = simulate(linear(5000), QUARTERS, brakes=brakes, duration=3)
    t = run.series["time"]
    lost = m0 * t ** (n + 1) / ((n + 1) * R * (M + J / R**2))
    assert V0 - run.series["speed"] == pytest.approx(lost, rel=1e-3, abs=1e-3)


def test_slip_settles_at_the_smaller_root_on_a_linear_law():
    kc, torque = 10.0, 700.0
    tyre = Tyre("table", grid=Grid((-1.0, 1.0), (1.0,), ((-kc, kc),)))
    run = simulate(tyre, QUARTERS, brakes=torques(torque), duration=2)
    root = min(np.roots([-G * kc * J / R, G * kc * (M * R + J / R), -torque]))
    assert -run.series["slip_rl"][-1] == pytest.approx(root, rel=1e-3)


def test_locked_wheels_stop_in_the_textbook_distance():
    run = simulate(DRY, QUARTERS, brakes=torques(1e6, build_up=0))
    assert run.distance == pytest.approx(V0**2 / (2 * G * 0.9145), rel=1e-3)
    assert round(run.distance, 1) == 43.0
    assert run.locked_share > 0.999


def test_drag_alone_slows_a_coasting_car():
    car = QUARTERS | {"body": QUARTERS["body"] | {"drag_area": 2.0}}
    run = simulate(DRY, car, brake=0, duration=20, until="duration")
    rate = 1.2 * 2.0 / 2 / (4 * M + 4 * J / R**2)
    assert run.final_speed == pytest.approx(V0 / (1 + rate * V0 * 20), rel=1e-4)


def test_load_moves_with_acceleration_grade_and_drag():
    grade = 0.1
    s = simulate(DRY, road={"grade": grade}, duration=1).series
    push = 1500 * (s["acceleration"][-1] + G * math.sin(grade)) + 0.6 * 0.66 * s["speed"][-1] ** 2
    front = 1500 * G * math.cos(grade) * 0.58 - push * 0.54 / 2.7
    assert 2 * s["load_fl"][-1] == pytest.approx(front, rel=1e-4)


def test_energy_balances_when_summed_from_the_time_series():
    """Every term comes from the series and the sedan's data, none from the simulator's sums."""
    run = {"throttle": [[0, 0], [0.5, 1], [9, 1], [9.2, 0]], "brake": [[10, 0], [10.3, 0.5]]}
    result = simulate(preset("wet"), run=run, until="rest", road={"grade": "4 %"})
    s = result.series
    assert s["gear"].max() > 1

    def work(power):
        return np.trapezoid(power, s["time"])

    def over_wheels(name):
        return np.array([s[f"{name}_{wheel}"] for wheel in ("fl", "fr", "rl", "rr")])

    spins, engine = over_wheels("wheel_speed"), s["engine_speed"]
    case = spins[:2].mean(axis=0)
    kinetic = 1500 * s["speed"] ** 2 + (spins**2).sum(axis=0) + 0.18 * engine**2
    kinetic = (kinetic + (0.03 + 0.01 * 3.9**2) * case**2) / 2
    clutch = s["engine_torque"] - 0.18 * np.gradient(engine, s["time"])
    shaft = case * 3.9 * np.array([0, 3.4, 2.0, 1.35, 1.0, 0.8])[s["gear"].astype(int)]
    spent = {
        "kinetic": kinetic[-1] - kinetic[0],
        "potential": 1500 * G * math.sin(math.atan(0.04)) * s["distance"][-1],
        "drag": work(0.6 * 0.66 * s["speed"] ** 3),
        "slip": work(over_wheels("slip_power").sum(axis=0)),
        "brakes": work((over_wheels("brake_torque") * spins).sum(axis=0)),
        "rolling": work((0.012 * 0.3 * over_wheels("load") * spins).sum(axis=0)),
        "clutch": work(clutch * (engine - shaft)),
        "driveline": work(clutch * shaft * np.where(clutch > 0, 1 - 0.92, 1 - 1 / 0.92)),
    }
    supplied = work(s["engine_torque"] * engine)
    assert sum(spent.values()) == pytest.approx(supplied, rel=0.005)
    assert result.energy == pytest.approx(spent | {"engine": supplied}, abs=0.002 * supplied)


BRAKES = {"front_torque": 2600, "rear_torque": 1100, "target_slip": 0.08}
AGAINST_RADAU = {
    "launch": ("dry", "offroad", "launch", {}, 1e-3),
    "wheelspin": ("snow", "sedan", "launch", {"road": {"grade": 0.03}}, 1e-3),
    "in gear": ("dry", "sedan", "brake", {"brakes": torques(300), "gear": 3, "until": 15}, 1e-3),
    "locked": ("wet", "sedan", "brake", {"brakes": torques(2600), "until": 1}, 1e-3),
    "abs": ("wet", "sedan", "brake", {"brakes": BRAKES, "speed": 12, "until": 2}, 0.02),
}  # fmt: skip


@pytest.mark.parametrize("case", AGAINST_RADAU)
def test_default_step_agrees_with_radau(case):
    name, vehicle, run, changes, tolerance = AGAINST_RADAU[case]
    scenario = build_scenario(preset(name), vehicle, run, changes, resolve=None, paths=False)
    B, C, D, E = (preset(name).coefficients[key] for key in "BCDE")
    reference = Reference(scenario, magic_formula(B, C, D, E), 3 if vehicle == "offroad" else 1)
    car, speed = scenario.vehicle, scenario.manoeuvre.speed
    radii = [car.wheels[i].geometry(car.static_loads[i])["rolling_radius"] for i in (0, 2)]
    spins = [speed / np.mean(radii)] * 2
    ours = outcome(scenario)
    exact = reference.solve(spins, "Radau", 1e-8)
    assert (ours.duration, ours.distance, ours.final_speed) == pytest.approx(exact, rel=tolerance)


@pytest.mark.parametrize("changes", [{"brakes": "locked"}, {"brakes": "abs"}, {"run": "launch"}])
def test_the_error_estimate_is_close_to_the_true_error(changes):
    run = simulate(DRY, **changes)
    exact = simulate(DRY, **changes, step=2e-5, estimate_error=False)
    assert run.error["distance"] == pytest.approx(abs(run.distance - exact.distance), rel=0.2)


def every_kind_of_tyre(reference):
    shifted = Tyre("load-dependent", {"pVx1": 0.02}, ranges={"Fz": (3000, 4500)})
    slips = tuple(np.linspace(-1, 1, 81))
    lines = tuple(tuple(shifted.friction(slips, load)) for load in (3000, 4500))
    return [
        shifted,
        Tyre("nominal"),
        Tyre("brush"),
        preset("asphalt-wet"),
        Tyre("table", grid=Grid(slips, (3000, 4500), lines)),
        *(read_set(reference / f"{name}.tir").tyre for name in ("mf52_scaled", "mf61_scaled")),
    ]


@pytest.mark.parametrize("run", ["brake", "launch"])
def test_a_moving_wheel_gets_exactly_the_tyre_s_curve(reference, run):
    for tyre in every_kind_of_tyre(reference):
        s = simulate(tyre, run=run, duration=1.5, estimate_error=False).series
        for wheel in ("fl", "rr"):
            slip, load, force = (s[f"{name}_{wheel}"][1:] for name in ("slip", "load", "force"))
            miss = np.abs(force - tyre.fx(slip, load)) / load
            assert np.median(miss) < 2e-4, tyre.model
            assert miss.max() < 0.01, tyre.model


@pytest.mark.parametrize("grade", ["0 %", "20 %", "-20 %"])
def test_it_comes_to_rest_and_stays_parked(grade):
    tyre = Tyre("load-dependent", {"pVx1": 0.03})
    s = simulate(tyre, speed=5, road={"grade": grade}, until="duration", duration=8).series
    parked = s["time"] > 2
    assert s["speed"].min() == 0
    assert np.ptp(s["distance"][parked]) == 0
    assert not s["wheel_speed_fl"][parked].any()
    assert np.ptp(s["force_fl"][parked]) < 1e-6


def test_a_shifted_curve_does_not_push_a_car_at_rest():
    run = simulate(Tyre("constant", {"Sv": 0.05}), QUARTERS, {"duration": 5})
    assert run.distance == 0


def test_it_rolls_back_when_the_brakes_let_go_and_slides_where_the_road_cannot_hold():
    released = {"brake": [[1, 1], [1.01, 0]], "duration": 3, "road": {"grade": "10 %"}}
    s = simulate(DRY, run=released, brakes={"build_up": 0, "regulator": "none"}).series
    assert s["distance"][1000] == 0
    assert s["speed"][-1] == pytest.approx(-2 * G * (0.0995 - 0.012) * 1500 / 1546, rel=0.02)
    sliding = simulate(preset("ice"), run=released | {"brake": 1, "road": {"grade": "20 %"}})
    slope = math.atan(0.2)
    expected = -3 * G * (math.sin(slope) - 0.0962 * math.cos(slope))
    assert sliding.final_speed == pytest.approx(expected, rel=0.03)


@given(
    tyre=st.builds(
        lambda B, C, D, E: Tyre("constant", {"B": B, "C": C, "D": D, "E": E}),
        B=st.floats(3, 40),
        C=st.floats(1.1, 1.8),
        D=st.floats(0.08, 1.6),
        E=st.floats(-2, 1),
    ),
    drive=st.sampled_from(["front", "rear", "all"]),
    lock=st.sampled_from(["open", "locked"]),
    regulator=st.sampled_from(["abs", "locked", "open-loop"]),
    left=st.floats(0.2, 1),
    step=st.sampled_from([1e-3, 5e-3]),
)
def test_any_trip_obeys_friction_and_conserves_energy(tyre, drive, lock, regulator, left, step):
    line = {"drive": drive, "front_differential": lock, "rear_differential": lock}
    trip = {"throttle": [[0, 0], [0.1, 1], [4, 1], [4.1, 0]], "brake": [[4.5, 0], [4.6, 1]]}
    trip |= {"until": "rest", "road": {"left": {"friction": left}}, "step": step}
    trip |= {"straight": True}
    run = simulate(tyre, {"based_on": "sedan", "driveline": line}, trip, brakes=regulator)
    s, spent = run.series, dict(run.energy)
    assert spent.pop("engine") == pytest.approx(sum(spent.values()), rel=1e-3)
    assert min(spent[loss] for loss in ("brakes", "rolling", "slip", "drag", "clutch")) > -1
    for wheel in ("fl", "fr", "rl", "rr"):
        assert np.all(
            abs(s[f"force_{wheel}"]) <= 1.005 * tyre.coefficients["D"] * s[f"load_{wheel}"]
        )
        assert s[f"wheel_speed_{wheel}"].min() > -0.05
    assert run.final_speed == 0


@pytest.mark.parametrize(
    ("vehicle", "run", "changes"),
    [
        ("sedan", "split-brake", {"brakes": {"estimate_speed": True, "valve_delay": 0.01}}),
        ("offroad", "launch", {"traction_slip": 0.1}),
        ("sedan", "constant-radius", {}),
    ],
)
def test_the_step_also_runs_as_plain_python(vehicle, run, changes):
    scenario = build_scenario(preset("wet"), vehicle, run, changes, resolve=None, paths=False)
    tables = []
    for steps in advance, advance.python:
        sim = assemble(Mounting(scenario), 10.0)
        tables.append(start_recording(sim, 300))
        steps(sim, 300)
    assert tables[0] == pytest.approx(tables[1], rel=1e-6, abs=1e-5)


def test_a_row_holds_the_series_in_their_order():
    assert np.dtype(Row) == [
        (name, "f8", (4,) if name in BY_WHEEL else ()) for name in SERIES_GROUPS
    ]

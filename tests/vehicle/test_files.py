"""Vehicle files, run files and recordings, and the commands that take them."""

import json
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fitter import DataError, FitterError, Tyre, preset, simulate, template
from fitter.results.run import SERIES
from tests.coded import named

DRY = preset("dry")


def test_templates_are_the_built_ins(cli):
    cli("template", "offroad", "-o", "car.toml")
    Path("run.toml").write_bytes(cli("template", "launch").stdout.encode("utf-8-sig"))
    ours, theirs = (
        json.loads(cli("simulate", "wet", "--vehicle", car, "--run", run, "--json").stdout)
        for car, run in [("offroad", "launch"), ("car.toml", "run.toml")]
    )
    assert theirs == ours | {"vehicle": "car", "run": "run"}
    assert "exists" in cli("template", "sedan", "-o", "car.toml", status=1).stderr
    assert not Path("fitter.db").exists()


def test_simulate_writes_the_series_and_a_plot(cli):
    options = ["--speed", "36 km/h", "--brakes", "locked", "--grade", "-5 %", "--gear", 2]
    result = cli("simulate", "wet", *options, "-o", "stop.csv", "--plot", "stop.svg")
    frame = pd.read_csv("stop.csv")
    assert list(frame) == list(SERIES)
    assert frame["speed"].iloc[[0, -1]].tolist() == [10, 0]
    assert f"{frame['distance'].iloc[-1]:.2f}" in result.stdout
    assert "<svg" in Path("stop.svg").read_text()


def test_critical_step_and_tune_abs_print_what_can_be_used(cli):
    steps = json.loads(cli("critical-step", "dry", "--load", "4 kN", "--json").stdout)
    assert steps["predicted"]["euler"] == pytest.approx(2 * 27.7778 / (19 * 369.81), rel=1e-4)
    assert "rk4" in cli("critical-step", "dry").stdout
    text = cli("tune-abs", "dry", "--speed", 8).stdout
    Path("tuned.toml").write_text('based_on = "brake"\n' + text[text.index("[brakes]") :])
    run = json.loads(cli("simulate", "dry", "--run", "tuned.toml", "--speed", 8, "--json").stdout)
    assert f"{run['distance']:.2f}" in next(x for x in text.splitlines() if x.startswith("Tuned"))


def test_a_run_finds_its_trace_and_sets_beside_it_and_in_the_store(cli, reference):
    Path("runs").mkdir()
    shutil.copy(reference / "mf52.tir", "runs/own.tir")
    Path("runs/pedals.csv").write_text(
        "Time [ms];Throttle [%];Brake\n500;0;0\n1500;62,5;0\n3500;0;1\n;;\n"
    )
    Path("runs/trip.toml").write_text(
        'trace = "pedals.csv"\n[road]\nleft.set = "own.tir"\nright.set = "stored"\n'
    )
    cli("import", "runs/own.tir", "--name", "stored")
    cli("simulate", "ice", "--run", "runs/trip.toml", "-o", "trip.csv")
    pedals = {"throttle": [[0, 0], [1, 0.625], [3, 0]], "brake": [[1, 0], [3, 1]], "duration": 3}
    expected = simulate(DRY, run=pedals, road={"set": "runs/own.tir"})
    assert expected.distance > 0.1
    assert pd.read_csv("trip.csv")["distance"].iloc[-1] == pytest.approx(expected.distance)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("time,throttle\n0,0\n1,80\n", "percent"),
        ("time,throttle\n0,0\n1,1\n1,0\n", "must rise"),
        ("time,throttle,brake\n0,0,0\n1,,0\n2,1,0\n", "data row 2"),
        ("time,throttle\n0,0\nn/a,1\n2,1\n3,0\n", "no number in data row 2"),
        ("time,gas\n0,0\n1,1\n", "no column named throttle"),
        ("step,throttle\n0,0\n1,1\n", "column named time"),
        ("time,brake [bar]\n0,0\n1,1\n", "unit"),
    ],
)
def test_a_bad_trace_names_its_cause(tmp_path, content, cause):
    (tmp_path / "pedals.csv").write_text(content)
    with pytest.raises(DataError, match=cause):
        simulate(DRY, trace=tmp_path / "pedals.csv")


def test_without_paths_nothing_opens_a_file(tmp_path, reference):
    car, run, trace = tmp_path / "car.toml", tmp_path / "run.toml", tmp_path / "pedals.csv"
    car.write_text(template("sedan"))
    run.write_text(template("brake"))
    trace.write_text("time,throttle\n0,0\n1,1\n")
    tir = str(reference / "mf52.tir")
    for arguments in [
        {"vehicle": str(car)},
        {"run": run},
        {"trace": str(trace)},
        {"run": {"trace": str(trace)}},
        {"road": {"patches": [{"left": {"set": tir}}]}},
        {"vehicle": {"based_on": "sedan", "wheels": {"rear": {"tyre": tir}}}},
    ]:
        assert simulate(DRY, **arguments).distance > 0
        with pytest.raises(DataError):
            simulate(DRY, paths=False, **arguments)
    assert simulate(DRY, paths=False, trace={"time": [0, 2], "throttle": [0, 1]}).duration == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("body.mass = -5", "body.mass must be from"),
        ("body.mass = nan", "Cannot read 'nan' as body.mass"),
        ("body.mass = true", "Cannot read 'True' as body.mass"),
        ('body.mass = "3 m"', "Cannot read '3 m' as body.mass"),
        ("body.mass = 1500 kg", "not valid TOML"),
        ("body.weight = 1500", "Unknown setting 'body.weight'"),
        ("body = 3", "table of settings"),
        ("body.centre_height = 2.5", "tip over"),
        ("wheels.vertical_stiffness = 220", "would be flat"),
        ("wheels.rolling_resistance = {arm = 0.1, value = 0.1}", "takes a number, or a table"),
        ("engine.torques = [[1, 2], [3, 4]]", "one for each speed"),
        ("engine.speeds = [300, 200]", "rising"),
        ("gearbox.ratios = [1, 2]", "must fall"),
        ('gearbox.shift_down = "5000 rpm"', "shift straight back"),
        ("clutch.engaged_speed = 2200", "clutch.engaged_speed must lie"),
        ('driveline.centre_differential = "locked"', "only with"),
        ('driveline.drive = "both"', '"front", "rear", "all"'),
        pytest.param("a = " + "[" * 5000, "nested too deeply", id="deep"),
        pytest.param("a" + ".a" * 100_000 + " = 1", "nested too deeply", id="dotted"),
        pytest.param("#" * 1_000_001, "over 1 MB", id="large"),
    ],
)
def test_an_impossible_vehicle_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "car.toml").write_text(f'based_on = "sedan"\n{text}')
    with pytest.raises(DataError, match=r"car\.toml") as caught:
        simulate(DRY, tmp_path / "car.toml")
    assert cause in str(caught.value)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"speed": 0}, "starts at rest"),
        ({"until": "duration"}, "has no end"),
        ({"gear": 1}, "past its top speed"),
        ({"gear": 9}, "has 5"),
        ({"step": 0.02}, "ABS period"),
        ({"duration": 80_000, "step": 1e-5}, "steps"),
        ({"duration": 2000, "interval": 1e-3}, "rows"),
        ({"brake": [[1, 0], [0, 1]]}, "must rise"),
        ({"road": {"bumps": 0.1}}, "bump_factor"),
        ({"road": {"patches": [{}, {}]}}, "needs a length"),
        ({"road": {"set": "gravel"}}, "gravel"),
        ({"vehicle": {"based_on": "sedan", "engine": {"inertia": 1e-3}}, "gear": 3}, "inertia"),
        ({"steer": 0.1, "path": 0}, "only one of"),
        ({"run": "step-steer", "radius": 30}, "only one of"),
        ({"steer": 5}, "steer must be from"),
        ({"radius": 2}, "cannot turn on a radius"),
        ({"until": "3 kg"}, "until"),
        ({"lateral": "wet"}, "no lateral force to lend"),
        ({"run": "launch", "hold_speed": True}, "place of the throttle"),
        ({"vehicle": {"body": {"mass": 900}}}, "body.wheelbase is missing"),
        ({"vehicle": {}}, "body is missing"),
        ({"vehicle": "van"}, "offroad, sedan"),
    ],
)
def test_an_impossible_run_is_refused_with_its_cause(changes, cause):
    with pytest.raises(DataError, match=cause):
        simulate(DRY, **changes)


def test_a_set_with_no_longitudinal_force_is_refused():
    with pytest.raises(DataError, match="no longitudinal force"):
        simulate(Tyre("mf52", {"PDY1": 1.0}))


def keys_of(settings, above=()):
    for name, value in settings.items():
        yield (*above, name)
        if isinstance(value, dict):
            yield from keys_of(value, (*above, name))


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.floats(0, 3) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)


@pytest.mark.parametrize(
    ("kind", "name"),
    [("vehicle", "offroad"), ("vehicle", "formula-student")]
    + [("run", name) for name in ("brake", "sine-with-dwell", "lane-change", "constant-radius")],
)
@given(data=st.data())
def test_any_value_anywhere_gives_finite_figures_or_a_clear_error(kind, name, data):
    settings = table = tomllib.loads(template(name))
    *above, last = data.draw(st.sampled_from(list(keys_of(settings))))
    for key in above:
        table = table[key]
    table[last] = data.draw(VALUES)
    try:
        run = simulate(DRY, **{"run": "step-steer", kind: settings}, duration=0.7, paths=False)
    except FitterError:
        return
    assert np.isfinite(run.to_frame()).all(axis=None)
    json.dumps(run.summary(), allow_nan=False)


def test_letter_case_and_line_ends_make_no_difference(tmp_path):
    (path := tmp_path / "run.toml").write_bytes(
        b'based_on = "brake"\rbrakes.regulator = "Locked"\r'
    )
    dry = preset("dry")
    assert simulate(dry, run=path).distance == simulate(dry, brakes="locked").distance


def test_a_run_says_which_set_was_on_the_road_and_a_split_road_is_no_calm_stop(cli):
    Path("snow.toml").write_text('based_on = "brake"\nroad.set = "snow"')
    result = cli("simulate", "wet", "--run", "snow.toml")
    assert result.stdout.startswith("snow on sedan") and "wet" in result.stderr
    assert "set-replaced" in named(cli("simulate", "wet", "--run", "snow.toml", "--json"))
    Path("split.toml").write_text('based_on = "brake"\n[road]\nleft.set = "ice"\nright.set = "dry"')
    result = cli("simulate", "dry", "--run", "split.toml", "--json")
    assert json.loads(result.stdout)["spun"] and "--lateral" in result.stderr


def test_steering_options_reach_the_run(cli, reference):
    cli("import", reference / "mf61.tir", "--name", "whole")
    options = ["--steer", "-1 deg", "--hold-speed", "--until", "50 m", "--lateral", "whole"]
    run = json.loads(cli("simulate", "dry", *options, "--json").stdout)
    assert run["distance"] == 50 and run["final_speed"] == pytest.approx(80 / 3.6, rel=1e-3)
    assert run["figures"]["final_yaw"] < -0.1 and "lateral-borrowed" in named(run)

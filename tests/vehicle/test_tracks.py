"""A track gives one lap time, however it was surveyed or saved, or else says that it cannot."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import cumulative_trapezoid
from scipy.ndimage import gaussian_filter1d

from fitter import DataError, lap, read_log
from tests.coded import named

ANGLES = np.linspace(0, 2 * np.pi, 20_001)
TERMS = {1: 160, -1: 60, 2: 25j, -2: 14, 4: 7}  # A circuit, as a sum of circles.
PLACE, SLOPE, BEND = (
    sum(size * (1j * k) ** n * np.exp(1j * k * ANGLES) for k, size in TERMS.items())
    for n in range(3)
)
DISTANCE = cumulative_trapezoid(np.abs(SLOPE), ANGLES, initial=0)
CURVATURE, LENGTH = (SLOPE.conj() * BEND).imag / np.abs(SLOPE) ** 3, DISTANCE[-1]


def at(distance, values=PLACE):
    return np.interp(distance % LENGTH, DISTANCE, values)


def every(step, laps=1):
    return np.linspace(0, laps * LENGTH, round(laps * LENGTH / step), endpoint=False)


def xy(points):
    return {"x": points.real, "y": points.imag}


def noise(count, seed=0):
    return np.random.default_rng(seed).normal(size=(count, 2)) @ [1, 1j]


def timed(track, **options):
    study = lap("dry", track, "sedan", **options)
    return study[0].lap_time.value, {finding.code for finding in study.findings}


@pytest.fixture(scope="module")
def true_time():
    return timed({"distance": DISTANCE[::10], "curvature": CURVATURE[::10]})[0]


UNEVEN = np.sort(np.random.default_rng(1).uniform(0, LENGTH, 600))
CLEAN = {
    "every 5 m": xy(at(every(5))),
    "every 0.1 m": xy(at(every(0.1))),
    "uneven": xy(at(UNEVEN)),
    "first point repeated": xy(at(np.append(every(5), 0))),
    "each point twice": xy(np.repeat(at(every(5)), 2)),
    "past its start": xy(at(np.arange(0, 1.05 * LENGTH, 3))),
    "from mid-corner": xy(at(every(5) + 500)),
    "mirrored": xy(at(every(5)).conj()),
    "on a national grid": xy(at(every(5)) + 512_000 + 5_403_000j),
    "in feet": {"X [ft]": at(every(5)).real / 0.3048, "Y [ft]": at(every(5)).imag / 0.3048},
    "one unit for both": {"x [mm]": at(every(5)).real * 1e3, "y": at(every(5)).imag * 1e3},
    "on the globe": {
        "lat": 60 + at(every(5)).imag / 111_412,
        "lon": 10 + at(every(5)).real / 55_800,
    },
    "s and kappa": {"s_m": every(2), "kappa_radpm": at(every(2), CURVATURE)},
    "in km": {
        "Distance [km]": every(2) / 1e3,
        "Curvature [deg/m]": at(every(2), CURVATURE) * 180 / np.pi,
    },
    "radius": {"distance": every(2), "radius": 1 / at(every(2), CURVATURE)},
}


@pytest.mark.parametrize("name", CLEAN)
def test_a_clean_line_gives_one_time_in_any_form(true_time, name):
    time, codes = timed(CLEAN[name])
    assert time == pytest.approx(true_time, rel=0.002) and not codes


FINE = every(0.25)
WANDER = gaussian_filter1d(noise(len(FINE)), 12, mode="wrap")
ROUGH = {
    "2 cm of noise": xy(at(every(3)) + 0.02 * noise(len(every(3)))),
    "20 cm of noise": xy(at(every(3)) + 0.2 * noise(len(every(3)))),
    "noisier than its steps": xy(at(FINE) + 0.3 * noise(len(FINE))),
    "uneven and noisy": xy(at(UNEVEN) + 0.05 * noise(len(UNEVEN))),
    "rounded": xy(at(every(3)).round(1)),
    "a polygon": xy(np.interp(FINE, every(8), at(every(8)), period=LENGTH)),
    "a slow wander": xy(at(FINE) + 0.05 * WANDER / WANDER.real.std()),
    "noisy curvature": {
        "distance": FINE,
        "curvature": at(FINE, CURVATURE) + 0.005 * noise(len(FINE)).real,
    },
}


@pytest.mark.parametrize("name", ROUGH)
def test_noise_makes_no_corners(true_time, name):
    assert timed(ROUGH[name])[0] == pytest.approx(true_time, rel=0.01)


@settings(max_examples=25)
@given(st.floats(1, 60), st.floats(-3, 0), st.floats(0, 0.45), st.integers(0, 2**32))
def test_no_survey_gives_a_wrong_time_in_silence(true_time, step, size, uneven, seed):
    distance = every(step)
    distance = distance + step * np.random.default_rng(seed).uniform(-uneven, uneven, len(distance))
    try:
        time, codes = timed(xy(at(distance) + 10**size * noise(len(distance), seed)))
    except DataError:
        assert 10**size > step / 10
    else:
        assert codes or time == pytest.approx(true_time, rel=0.015)


def test_too_few_points_are_named_as_the_cause():
    assert "track-coarse" in timed(xy(at(every(60))))[1]
    assert (
        "track-uncertain"
        in timed({"distance": every(70), "curvature": at(every(70), CURVATURE)})[1]
    )


def test_a_straight_needs_only_its_ends():
    arc = 25 * np.exp(1j * np.linspace(-np.pi / 2, np.pi / 2, 40))
    half = 150 + 25 * math.pi
    table = {
        "distance": [0, 150, 150, half, half, half + 150, half + 150, 2 * half],
        "curvature": [0, 0, 0.04, 0.04] * 2,
    }
    assert timed(xy(np.append(arc + 150, -arc)))[0] == pytest.approx(timed(table)[0], rel=0.01)
    assert not timed(table)[1]


def test_an_open_line_starts_from_rest_unless_told_otherwise(true_time):
    part = every(2)[:300]
    study = lap("dry", xy(at(part)), "sedan")
    assert not study.track.closed and study[0].series["speed"][0] == 0
    assert [finding.code for finding in study.findings] == ["track-open"]
    by_curvature = timed({"distance": part, "curvature": at(part, CURVATURE)})[0]
    assert study[0].lap_time.value == pytest.approx(by_curvature, rel=0.002)
    assert timed(xy(at(every(5))), ends="open")[0] > true_time + 1
    with_gap = xy(at(every(2))[:-12])
    assert timed(with_gap)[1] == {"track-open"}
    assert timed(with_gap, ends="closed")[0] == pytest.approx(true_time, rel=0.003)


def test_a_figure_of_eight_is_one_closed_lap_and_two_laps_are_pointed_out(true_time):
    eight = 80 * np.sin(ANGLES[:-1:50]) + 35j * np.sin(2 * ANGLES[:-1:50])
    assert lap("dry", xy(eight)).track.closed and not timed(xy(eight))[1]
    time, codes = timed(xy(at(every(5, laps=2))))
    assert time == pytest.approx(2 * true_time, rel=0.002) and codes == {"track-repeats"}


def log_of(laps, rate=20):
    """Drive the circuit a little quicker on each lap, with a sensor's noise and offset."""
    distance = every(0.2, laps)
    speed = np.minimum(np.sqrt(5 / np.abs(at(distance, CURVATURE))), 30)
    speed = gaussian_filter1d(speed, 100) * (1 + 0.02 * distance / LENGTH)
    clock = cumulative_trapezoid(1 / speed, distance, initial=0)
    time = np.arange(0, clock[-1], 1 / rate)
    speed, distance = (np.interp(time, clock, x) for x in (speed, distance))
    yaw_rate, place = speed * at(distance, CURVATURE), at(distance) + 0.05 * noise(len(time), 1)
    return pd.DataFrame(
        {
            "time [s]": time,
            "speed [km/h]": 3.6 * speed,
            "yaw rate [deg/s]": np.degrees(yaw_rate + 0.002 + 0.01 * noise(len(time)).real),
            "ay [m/s^2]": speed * yaw_rate + 0.3 * noise(len(time)).imag,
            **xy(place),
            "lap": 1 + distance // LENGTH,
        }
    )


@pytest.mark.parametrize("laps", [1, 1.4, 3.5])
@pytest.mark.parametrize("columns", [[1, 2], [1, 3], [4, 5], [1, 2, 4, 5]])
def test_a_log_gives_one_lap_from_any_channels_that_show_the_path(true_time, laps, columns):
    study = lap("dry", log_of(laps).iloc[:, [0, *columns]], "sedan")
    assert study.track.closed and study.track.length == pytest.approx(LENGTH, rel=0.004)
    assert study[0].lap_time.value == pytest.approx(true_time, rel=0.01)
    line = study.track.line
    logged = np.trapezoid(1 / study.track.logged_speed, line.distance)
    assert study.track.logged_time == pytest.approx(logged, rel=0.01)


def test_a_log_gives_its_quickest_lap_or_the_one_that_is_asked_for():
    log = log_of(3.5)
    took = log.groupby("lap")["time [s]"].agg(np.ptp)
    quickest = lap("dry", read_log(log))
    assert quickest.track.logged_time < took[3] and "lap-chosen" in named(quickest)
    assert lap("dry", log, where="lap = 1").track.logged_time == pytest.approx(took[1], abs=0.1)


def test_standing_still_in_a_log_is_no_part_of_the_track(true_time):
    log = log_of(1)
    rest = log.iloc[[0] * 400].assign(**xy(at(0.0) + 0.05 * noise(400)))
    rest.iloc[:, 1:4] = 0.0
    whole = pd.concat([rest, log]).assign(**{"time [s]": np.arange(400 + len(log)) / 20})
    for columns in [0, 1, 2], [0, 4, 5]:
        assert timed(whole.iloc[:, columns])[0] == pytest.approx(true_time, rel=0.01)


def test_a_file_is_read_as_people_save_it(true_time, tmp_path):
    rows = [f"{z.real:.4f};{z.imag:.4f}".replace(".", ",") for z in at(every(5))]
    (file := tmp_path / "ring.csv").write_bytes(
        "\r\n".join(["Südring", "", "x;y", "m;m", *rows]).encode("cp1252")
    )
    assert timed(file)[0] == pytest.approx(true_time, rel=0.002)
    file.write_text("\n".join(rows))
    with pytest.raises(DataError, match="needs x and y"):
        timed(file)
    assert timed(file, columns={"x": 1, "y": 2})[0] == pytest.approx(true_time, rel=0.002)


def spoiled(row, value):
    points = at(every(5))
    points[row] = value
    return xy(points)


@pytest.mark.parametrize(
    ("track", "cause"),
    [
        (spoiled(40, 900), "turns back on itself at its point 41"),
        (spoiled(40, complex(math.nan, 3)), "no number in data row 41"),
        (xy(np.random.default_rng(0).permutation(at(every(5)))), "turns back"),
        (xy(at(every(5)) * 1e3), "Give its units"),
        (xy(at(every(5)) * 1e-5), "Give its units"),
        (xy(np.ones(9) + 0j), "the same"),
        ({"x": [0, 1], "y": [0, 1]}, "too few"),
        ({"x [kg]": [0, 1, 2, 3], "y": [0, 1, 2, 3]}, "no unit of x"),
        ({"distance": [0, 50, 20], "curvature": [0, 0, 0]}, "falls at data row 3"),
        ({"slip": [0, 0.1], "Fx": [0, 900]}, "needs x and y"),
        ({"speed": [9, 9, 9], "yaw rate": [0, 0.1, 0]}, "time"),
        ({"time": np.arange(9), "speed": np.zeros(9), "yaw rate": np.zeros(9)}, "forwards"),
    ],
)
def test_what_is_no_track_is_refused_with_its_cause(track, cause):
    with pytest.raises(DataError, match=cause):
        timed(track)


def test_the_built_in_track_is_closed_and_clean():
    study = lap("dry")
    assert study.track.closed and 600 < study.track.length < 800 and not study.findings
    assert lap("dry", study.track)[0].lap_time == study[0].lap_time


@pytest.mark.parametrize(("name", "length"), [("BrandsHatch", 3883), ("Norisring", 2260)])
def test_real_lines_are_taken_as_they_are(outside_data, name, length):
    study = lap("dry", outside_data / "tracks" / f"{name}.csv")
    assert study.track.closed and study.track.length == pytest.approx(length, abs=2)
    assert study.track.smoothing < 1.3 and not study.findings


def test_a_real_log_gives_the_same_circuit_from_any_of_its_laps(outside_data):
    file = outside_data / "logs" / "ferrari_250lm.csv"
    early, late = (lap("dry", file, where=rows) for rows in ("t < 290 s", "t > 340 s"))
    assert early.track.closed and early.track.length == pytest.approx(late.track.length, rel=0.005)
    assert early[0].lap_time.value == pytest.approx(late[0].lap_time.value, rel=0.02)

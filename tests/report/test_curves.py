from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fitter
from fitter import DataError, Tyre
from fitter.report.curves import sheets
from fitter.report.sheet import COLUMNS, LINES, thin_dots, thin_line
from fitter.tyres.point import Point
from fitter.units import SLIP_DEFINITIONS


def panel(subject, title, view="longitudinal", place=0, **options):
    return [p for p in sheets(subject, **options)[view].panels if p.title == title][place]


def dry(slip):
    x = 10 * slip
    return np.sin(1.9 * np.arctan(x - 0.97 * (x - np.arctan(x))))


def test_a_preset_is_drawn_as_its_formula_with_nothing_extrapolated():
    force = panel(fitter.preset("dry"), "Longitudinal force")
    assert [line.label for line in force.curves] == ["2000 N", "4000 N", "6000 N"]
    for line, kilonewtons in zip(force.curves, (2, 4, 6), strict=True):
        assert line.y == pytest.approx(kilonewtons * dry(line.x))
        assert line.band is None and not line.extrapolated.any()
    stiffness = panel(fitter.preset("dry"), "Slip stiffness against load").curves[0]
    assert stiffness.y == pytest.approx(10 * 1.9 * stiffness.x)
    peak, locked = panel(fitter.preset("dry"), "Friction against load").curves
    assert (peak.y, locked.y) == (pytest.approx(1), pytest.approx(dry(1)))


@pytest.mark.parametrize(
    ("definition", "to_kappa", "sign"),
    [
        ("braking-percent", lambda x: -x / 100, -1),
        ("driving", lambda x: x / np.maximum(1 - x, 1e-4), 1),
        ("symmetric", lambda x: x / np.clip(1 - x, 1e-4, 1), 1),
    ],
)
def test_slip_definitions_move_the_axis_and_keep_the_curve(definition, to_kappa, sign):
    force = panel(fitter.preset("dry"), "Longitudinal force", slip_definition=definition)
    line = force.curves[1]
    assert line.y == pytest.approx(sign * 4 * dry(to_kappa(line.x)), abs=1e-6)
    assert force.x_span == pytest.approx((-100, 100) if sign < 0 else (-1, 1))


def test_the_definition_named_for_the_data_is_the_default():
    percent = np.linspace(0, 100, 51)
    data = {"slip": percent, "mu": dry(percent / 100)}
    fit = fitter.fit(data, slip_definition="braking-percent")
    (dots,) = panel(fit, "Friction").dots
    assert (dots.x, dots.y) == (pytest.approx(percent), pytest.approx(data["mu"]))
    assert not any("load" in p.title for p in sheets(fit)["longitudinal"].panels)


def test_every_row_is_drawn_once_at_its_load(rig, samples):
    table = pd.read_csv(samples / "rig_sweeps.csv", comment="#")
    force = panel(rig, "Longitudinal force")
    for index, (dots, line) in enumerate(zip(force.dots, force.curves, strict=True)):
        assert dots.colour == line.colour
        assert 1e3 * dots.y == pytest.approx(table["Fx [N]"][400 * index :][:400].to_numpy())
    residuals = np.concatenate([dots.y for dots in panel(rig, "Residuals").dots])
    assert np.sqrt(np.mean(residuals**2)) == pytest.approx(rig.rmse, rel=1e-3)


def test_extrapolation_starts_where_the_data_ends(rig):
    for line in panel(rig, "Friction over all slips").curves:
        assert np.array_equal(line.extrapolated, np.abs(line.x) > 0.35)
    stiffness = panel(rig, "Slip stiffness against load").curves[0]
    low, high = rig.tyre.ranges["Fz"]
    assert stiffness.x[~stiffness.extrapolated][[0, -1]] == pytest.approx([low / 1e3, high / 1e3])
    assert panel(rig, "Friction against load").curves[-1].extrapolated.all()  # The locked wheel.


def test_the_band_at_lock_is_the_interval_of_locked_friction(rig):
    line = panel(rig, "Friction over all slips").curves[2]
    locked = rig.characteristics["locked_friction"]
    assert line.band[0] == pytest.approx((locked.high - locked.low) / 2, rel=0.02)


def test_figures_read_off_the_data_follow_the_data_and_not_the_set():
    slip, load = np.tile(np.linspace(-0.5, 0.5, 401), 2), np.repeat([3000, 5000], 401)
    score = fitter.score(
        fitter.preset("dry"), {"slip": slip, "Fz": load, "Fx": 0.8 * load * dry(slip)}
    )
    for dots in panel(score, "Friction against load").dots:
        assert dots.y == pytest.approx(0.8, rel=0.01)
    (slopes,) = panel(score, "Slip stiffness against load").dots
    assert slopes.y == pytest.approx(0.8 * 19 * np.array([3, 5]), rel=0.01)


def test_a_spinning_wheel_does_not_squeeze_the_peak(samples):
    fit = fitter.fit(samples / "fem_driving.csv")
    assert panel(fit, "Longitudinal force").x_span == pytest.approx((0, 1))
    in_kappa = panel(fit, "Longitudinal force", slip_definition="kappa")
    assert (in_kappa.x_span[1], in_kappa.log_beyond) == (1e4, 1)


def test_a_few_points_and_single_outliers_survive_among_many_rows(samples):
    rng = np.random.default_rng(0)
    slip = 0.3 * np.sin(np.linspace(0, 60, 100_000))
    force = 5000 * dry(slip) + rng.normal(0, 30, len(slip))
    force[[777, 50_001]] = 0.0, 1e7
    data = [{"slip": slip, "Fz": 5000 + 0 * slip, "Fx": force}, samples / "fem_driving.csv"]
    drawn = panel(fitter.score(fitter.preset("dry"), data), "Longitudinal force")
    cloud, points = drawn.dots
    assert len(cloud.x) < 7500 and len(points.x) == 18 and cloud.marker != points.marker
    assert {0.0, 1e4} <= set(cloud.y.tolist())
    assert drawn.y_span[1] < 8  # The spike is marked at the edge.


@given(st.integers(0, 99), st.integers(1, 5000), st.integers(1, 500))
def test_thinning_leaves_a_dot_near_every_row(seed, rows, count):
    x, y = np.random.default_rng(seed).standard_t(2, (2, rows))
    kept = thin_dots(x, y, (-5, 5), (-5, 5), count)
    assert min(rows, count) <= len(set(kept)) <= count + (COLUMNS + 2) * (LINES + 2)
    x, y = np.clip(x, -5, 5), np.clip(y, -5, 5)
    apart = np.maximum(abs(x[:300, None] - x[kept]) * COLUMNS, abs(y[:300, None] - y[kept]) * LINES)
    assert apart.min(axis=1).max() <= 10


@given(st.integers(0, 99), st.integers(1, 3000))
def test_a_thinned_series_keeps_its_ends_and_extremes(seed, rows):
    y = np.random.default_rng(seed).normal(size=rows)
    kept = thin_line(y, 50)
    assert len(kept) <= 102 and np.all(np.diff(kept) > 0) and kept[-1] == rows - 1
    assert {0, y.argmin(), y.argmax()} <= set(kept)


@given(
    st.floats(1, 40),
    st.floats(1, 2.4),
    st.floats(0.05, 3),
    st.floats(1, 1e6),
    st.sampled_from([None, (-1, 0), (0, 1e4), (-0.1, 0.1), (0.2, 0.6), (-1.5, 1.5)]),
    st.sampled_from(list(SLIP_DEFINITIONS)),
)
def test_any_tyre_fits_inside_its_axes(B, C, D, load, slips, definition):
    ranges = {"kappa": slips, "Fz": (load, load)} if slips else {}
    tyre = Tyre("constant", {"B": B, "C": C, "D": D}, ranges, load)
    for each in sheets(tyre, slip_definition=definition)["longitudinal"].panels:
        assert each.x_span[0] < each.x_span[1]
        for line in each.curves:
            assert each.y_span[0] <= line.y.min() <= line.y.max() <= each.y_span[1]


def test_whole_tyre_curves_pass_through_the_rows_of_their_own_conditions(whole_with_data):
    found, checked = sheets(whole_with_data), 0
    for each in (p for sheet in found.values() for p in sheet.panels):
        if each.title.endswith(("force", "moment")):
            lines = {line.colour: line for line in each.curves}
            for dots in each.dots:
                line, checked = lines[dots.colour], checked + 1
                slack = 1e-3 * np.ptp(line.y)
                assert dots.y == pytest.approx(np.interp(dots.x, line.x, line.y), abs=slack)
    assert checked == 3 + 2 * (3 + 2 + 2) + 3 * 2
    by_camber = panel(whole_with_data, "Lateral force", "cornering", 1)
    assert [line.label for line in by_camber.curves] == ["0.0°", "3.0°"]
    assert by_camber.remark == "4500 N, 240 kPa"


def test_cornering_stiffness_is_the_steepest_slope_per_degree(whole):
    line = panel(whole, "Cornering stiffness", "cornering").curves[0]
    degrees = np.linspace(-1, 1, 401)
    force = whole.tyre.forces(Point(1e3 * line.x[10], alpha=np.radians(degrees)))["Fy"]
    assert line.y[10] == pytest.approx(np.abs(np.gradient(force, degrees)).max(), rel=2e-3)


def test_the_ellipse_encloses_every_combined_slip_curve(whole):
    *curves, limit = panel(whole, "Friction ellipse", "combined").curves
    for angle in np.linspace(0, 2 * np.pi, 25):
        reach = [np.max(np.cos(angle) * c.x + np.sin(angle) * c.y) for c in (limit, *curves)]
        assert reach[0] >= 0.995 * max(reach[1:])


def test_a_lateral_tyre_has_only_a_cornering_view(whole):
    tyre = replace(whole.tyre, coefficients={**whole.coefficients, "PDX1": 0, "PDX2": 0})
    assert list(sheets(tyre)) == ["cornering"]
    with pytest.raises(DataError, match="cornering"):
        sheets(tyre, view="combined")
    titles = [p.title for p in sheets([tyre, fitter.preset("dry")])["comparison"].panels]
    assert {"Friction against slip", "Lateral friction"} <= set(titles)


def test_a_score_shows_only_the_views_that_its_data_covers(whole, samples):
    assert list(sheets(fitter.score(whole, samples / "rig_sweeps.csv"))) == ["longitudinal"]


def test_more_grip_is_a_positive_difference_in_braking_too():
    weak = Tyre("constant", {"B": 10, "C": 1.9, "D": 0.5, "E": 0.97})
    found = sheets([weak, fitter.preset("dry")], load="3 kN")["comparison"]
    (difference,) = found.panels[1].curves
    assert difference.y == pytest.approx(0.5 * np.abs(dry(difference.x)))
    assert found.subtitle == "At 3000 N"


def test_a_run_shows_each_wheel():
    run = fitter.simulate(fitter.preset("wet"), "sedan", "brake")
    panels = {p.title: p for p in sheets(run)["run"].panels}
    assert panels["Speed"].curves[0].y[0] == pytest.approx(3.6 * run.start_speed)
    loads = [1e3 * line.y.max() for line in panels["Wheel load"].curves]
    assert loads == pytest.approx([run.series[f"load_{w}"].max() for w in ("fl", "fr", "rl", "rr")])
    assert sum(len(p.curves) == 4 for p in panels.values()) == 5


def test_a_gap_in_the_test_plan_moves_the_slice_and_loses_no_load(whole_with_data):
    (data,) = whole_with_data.measurements
    gap = (data["p"] == 240e3) & (data["Fz"] > 2000) & (data["alpha"] == 0)
    fit = replace(whole_with_data, measurements=(data.keep(~gap, "not run"),))
    force = panel(fit, "Longitudinal force")
    assert (len(force.curves), force.remark) == (3, "camber 0.0°, 200 kPa")


def test_a_curve_that_only_rises_claims_no_measured_peak():
    soil = Tyre("constant", {"B": 4, "C": 1, "D": 0.6, "E": 0}, {"kappa": (0, 0.5)})
    peak = panel(soil, "Friction against load").curves[0]
    assert peak.extrapolated.all() and peak.y == pytest.approx(0.6 * np.sin(np.arctan(2)))

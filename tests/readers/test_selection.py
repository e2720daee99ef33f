"""`where`, `skip_sweeps` and groups."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fitter
from fitter import DataError
from fitter.readers.row_filter import rows_where


@pytest.fixture(scope="module")
def columns(curves):
    noise = np.random.default_rng(0).normal(0, 1, 123)
    return {
        "slip": curves.slip,
        "FZ [kN]": -curves.load / 1000,
        "Fx": curves.force,
        "P [kPa]": np.repeat([200, 200, 250], 41) + noise,
        "Road surface": np.repeat(["dry", "Wet road", "dry"], 41),
        "run id": np.repeat([7, 8, 9], 41),
    }


@pytest.mark.parametrize(
    ("where", "sweeps"),
    [
        ("load > 2 kN", [2, 3]),
        ("Fz >= 4000", [2, 3]),
        ("FZ < -3", [2, 3]),
        ("abs(FZ) <= 4", [1, 2]),
        ("3kN < load < 5kN", [2]),
        ("P == 200", [1, 2]),
        ("pressure = 2.5 bar", [3]),
        ("surface == wet road", [2]),
        ("'Road surface' != \"dry\"", [2]),
        ("run id in (7, 9) and not load > 5 kN", [1]),
        ("run_id not in (8) && (sweep == 3 || sweep == 2)", [3]),
        ("sweep == 1 or sweep == 2 and surface == dry", [1]),
        (["sweep > 1", "sweep < 3"], [2]),
    ],
)
def test_where_keeps_rows_and_their_sweep_numbers(columns, where, sweeps):
    (data,) = fitter.read(columns, where=where)
    assert data.sweep.tolist() == np.repeat(sweeps, 41).tolist()
    assert data.rows_read == 123


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("load >", "Cannot read `where"),
        ("__import__('os').getcwd() == 1", "Cannot read `where"),
        ("load > 9**9**9", "Cannot read '9"),
        ("load > 2 bar", "Cannot read '2 bar'"),
        ("colour == red", "no column or condition 'colour'"),
        ("surface > 2", "holds text"),
        ("FZ > 3000", "No row meets.*from -6 to -2 kN"),
        ("surface == snow", "one of dry, Wet road"),
        ("(" * 50 + "load > 1" + ")" * 50, "nested"),
        ("load > 1 or " * 500, "longer"),
    ],
)
def test_bad_conditions(columns, where, message):
    with pytest.raises(DataError, match=message):
        fitter.read(columns, where=where)


@given(
    st.lists(
        st.sampled_from([*"()<>=,'\"", "load", "and", "not", "in", "abs", "2", "kN", "surface"])
    )
)
def test_any_condition_selects_or_is_refused(columns, tokens):
    try:
        (data,) = fitter.read(columns, where=" ".join(tokens))
    except DataError:
        return
    assert data.rows_read == 123


def test_sweeps_are_numbered_before_anything_is_left_out(columns):
    (data,) = fitter.read(columns, skip_sweeps="2", where="load > 3 kN")
    assert set(data.sweep) == {3}
    assert data.reading.left_out == {"a skipped sweep": 41, "not load > 3 kN": 41}
    (later,) = fitter.read(fitter.read(columns, skip_sweeps=[1]), skip_sweeps="3")
    assert set(later.sweep) == {2}
    with pytest.raises(DataError, match="all of its 3 sweeps"):
        fitter.read(columns, skip_sweeps="1-3")


def test_reading_again_with_the_recorded_options_changes_nothing(columns):
    (data,) = fitter.read(columns, where="run id != 8", skip_sweeps=3, tyre="A", units="force=N")
    assert fitter.read(data, **data.reading.options) == [data]


def test_a_file_with_no_such_rows_is_passed_over():
    curve = {"slip": [-0.1, 0.1], "mu": [-1, 1]}
    kept = fitter.read([curve] * 3, load=[1000, 3000, 5000], where="load > 2 kN")
    assert [data["Fz"][0] for data in kept] == [3000, 5000]
    assert fitter.read(kept, load=[1000, 3000, 5000], where="load > 2 kN") == kept


def test_options_for_files_are_refused_for_measurements(columns):
    with pytest.raises(DataError, match="read already"):
        fitter.read(fitter.read(columns), slip_definition="braking")


def test_groups(columns):
    again = columns | {"Fx": 1.01 * columns["Fx"]}
    groups = fitter.read_groups([columns, again, columns], ["surface", "pressure"])
    assert {label: [len(data) for data in group] for label, group in groups.items()} == {
        "surface=dry, pressure=200 kPa": [41, 41],
        "surface=dry, pressure=250 kPa": [41, 41],
        "surface=Wet road, pressure=200 kPa": [41, 41],
    }
    conditions = groups["surface=dry, pressure=250 kPa"][0].conditions
    assert (conditions.surface, conditions.pressure) == ("dry", pytest.approx(250e3, rel=0.01))


def test_mixed_surfaces_give_a_warning(codes, columns):
    assert codes(fitter.read(columns)[0], "warning") == ["mixed-conditions"]


def test_files_are_grouped_by_the_pressure_in_their_names(curves, save):
    names = ["a_2.0bar.csv", "b_250kPa.csv", "c_200kPa.csv"]
    rows = curves.lines()
    paths = [save("slip,Fz,Fx", *rows[i::3], name=name) for i, name in enumerate(names)]
    groups = fitter.read_groups(paths, "pressure")
    assert {label: len(group) for label, group in groups.items()} == {
        "pressure=200 kPa": 2,
        "pressure=250 kPa": 1,
    }


def test_rows_where_marks_a_measurements_rows(columns):
    (data,) = fitter.read(columns)
    assert np.array_equal(rows_where(data, "3 < load < 5 kN"), data["Fz"] == 4000)
    assert not rows_where(data, "load over 9 kN").any()
    with pytest.raises(DataError, match="`focus`"):
        rows_where(data, "load <", "focus")


def test_a_stated_condition_chooses_its_rows_or_is_refused(columns):
    (data,) = fitter.read(columns, pressure="2.5 bar")
    assert (set(data.sweep), data.conditions.pressure) == ({3}, 250e3)
    assert fitter.read(data, **data.reading.options) == [data]
    assert set(fitter.read(fitter.read(columns), pressure="2 bar")[0].sweep) == {1, 2}
    assert set(fitter.read(columns, surface="wet road")[0].sweep) == {2}
    fading = columns | {"speed": np.linspace(30, 5, 123)}
    for stated in ({"pressure": "225 kPa"}, {"surface": "snow"}, {"speed": 20}):
        with pytest.raises(DataError, match="was not held there"):
            fitter.read(fading, **stated)


def test_a_warming_tread_is_grouped_in_bands_of_whole_sweeps(curves):
    slip = np.tile(np.linspace(-0.3, 0.3, 50), 12)
    heat = np.linspace(40, 54, 600) + 30 * np.abs(slip)
    table = {"slip": slip, "Fz": 4000, "Fx": curves.at(slip, 4000), "TSTC [deg F]": 32 + 1.8 * heat}
    groups = fitter.read_groups(table, "temperature")
    assert [len(data) for (data,) in groups.values()] == [200] * 3
    shown = [float(label.split("=")[1].split()[0]) for label in groups]
    assert shown == pytest.approx(heat.reshape(3, -1).mean(axis=1), abs=0.1)


def noisy_test(curves, seed):
    force = curves.force + np.random.default_rng(seed).normal(0, 40, 123)
    return pd.DataFrame({"slip": curves.slip, "Fz": curves.load, "Fx": force.round(1)})


@given(st.integers(0, 100), st.integers(10, 123), st.booleans(), st.booleans())
def test_rows_given_twice_count_once(curves, start, count, shuffled, first):
    test, other = noisy_test(curves, 0), noisy_test(curves, 1)[:60]
    part = test[start : start + count]
    part = part.sample(frac=1, random_state=0) if shuffled else pd.concat([other, part])
    part = part.rename(columns={"Fx": "Fx [kN]"}) / [1, 1, 1000]
    found = fitter.read([part, test] if first else [test, part])
    assert sum(map(len, found)) == 123 + 60 * (not shuffled)
    assert any(f.code == "repeated" for data in found for f in data.reading.findings)


@given(st.integers(1, 4), st.integers(0, 100), st.integers(12, 123), st.integers(0, 3))
def test_a_block_pasted_twice_counts_once(curves, sweeps, start, count, place):
    runs = [noisy_test(curves, seed) for seed in range(sweeps)]
    runs.insert(1 + place, runs[0][start : start + count])
    (data,) = fitter.read(pd.concat(runs))
    assert abs(len(data) - 123 * sweeps) <= 1  # A neighbouring row may agree by chance.
    assert any(f.code == "repeated" for f in data.reading.findings)


@pytest.mark.parametrize("order", ["down", "sorted", "shuffled"])
def test_exact_points_listed_twice_count_once(curves, order):
    exact = pd.DataFrame({"slip": curves.slip, "Fz": curves.load, "Fx": curves.force})
    twice = pd.concat([exact, exact[::-1]])
    twice = {"down": twice, "sorted": twice.sort_index()}.get(order, twice.sample(frac=1))
    assert len(fitter.read(twice)[0]) == len(fitter.inspect(twice)[0].measurement) == 123


@pytest.mark.parametrize(("sweeps", "digits"), [(2, 0), (3, -1), (200, -1), (2, -2), (50, -2)])
def test_noisy_sweeps_in_one_file_all_count_however_coarse(curves, sweeps, digits):
    runs = [noisy_test(curves, seed).round({"Fx": digits}) for seed in range(sweeps)]
    assert len(fitter.read(pd.concat(runs))[0]) == 123 * sweeps


def test_a_sheet_that_copies_another_adds_nothing(curves, tmp_path):
    runs = [pd.concat([noisy_test(curves, seed) for seed in range(40)])] * 2
    with pd.ExcelWriter(tmp_path / "twice.xlsx") as book:
        for name, run in zip(("test", "test (2)"), runs, strict=True):
            run.to_excel(book, sheet_name=name, index=False)
    assert len(fitter.read(tmp_path / "twice.xlsx", sheet="all")[0]) == 40 * 123


def test_a_test_that_was_run_again_is_no_repeat(curves):
    coarse = [noisy_test(curves, seed).round({"Fx": -1}) for seed in range(4)]
    assert list(map(len, fitter.read(coarse))) == [123] * 4


def test_the_same_file_twice_gives_the_same_intervals(curves):
    test = noisy_test(curves, 0)
    assert fitter.fit([test, test]).intervals == fitter.fit(test).intervals
    assert fitter.fit(pd.concat([test, test])).intervals == fitter.fit(test).intervals


def test_a_bare_number_that_decides_nothing_gives_a_warning(codes, columns):
    assert "bare-number" in codes(fitter.read(columns, where="FZ < 3000")[0], "warning")
    assert "bare-number" not in codes(fitter.read(columns, where="FZ < -3")[0])


def test_sweeps_are_numbered_from_one(codes, columns):
    (data,) = fitter.read(columns | {"sweep": np.repeat([0, 10, 20], 41)})
    assert np.array_equal(data.sweep, np.repeat([1, 2, 3], 41))
    assert "sweeps-renumbered" in codes(data)

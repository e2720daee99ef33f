"""Output whose numbers could seem to contradict each other says why they do not."""

import re

import numpy as np
import pytest

import fitter
from fitter.report.curves import sheets
from fitter.results.goodness import Accuracy
from tests.coded import named, texts


@pytest.fixture(scope="module")
def front(samples):
    """A symmetric fit to a tyre whose two sides peak at about 1.01 and 1.035."""
    options = {"symmetric": True, "where": "load == 4.5 kN", "pressure": "240 kPa"}
    return fitter.fit(samples / "rig_cornering.mat", "constant", **options)


@pytest.fixture(scope="module")
def summer(samples):
    return fitter.fit(samples / "rig_sweeps.csv", locked_friction=0.8)


def test_symmetric_draws_cover_the_weaker_side_too(front):
    peak, (low, high) = (
        front.characteristics["lateral_friction"],
        fitter.draws(front).bands["lateral_friction"],
    )
    assert low < peak.low + 0.005 and high > peak.high - 0.005


def test_the_users_filters_are_not_blamed_on_the_model(front):
    assert "180 of 540 selected rows" in texts(front, "rows-narrowed")
    assert "`where`" in front.advice


def test_a_figure_that_was_given_shows_no_interval(summer):
    rows = {row[0]: row[2:] for row in summer.figure_table().rows}
    assert rows["Locked-wheel friction"] == ["", "fixed by you, and taken as exact"]
    assert " to " in rows["Peak friction, driving"][0]


def test_the_table_of_errors_has_the_bound_of_the_headline(summer):
    by_load, *_, tried = summer.error_tables()
    assert by_load.rows[-1][1:3] == ["all data", f"{summer.accuracy['Fx'].value:.1%}"]
    assert {row[-1].split()[0] for row in tried.rows} == {"trial", "chosen:"}


@pytest.mark.parametrize(
    ("bound", "misfit", "verdict", "limit"),
    [(0.1, 0.01, "caution", "5%"), (0.3, 0.01, "poor", "25%"), (0.2, 0.09, "poor", "9.0%")],
)
def test_a_verdict_names_the_limit_that_decided_it(bound, misfit, verdict, limit):
    found, why = Accuracy(bound, 4000, 0.1).graded("Fx", False, misfit)
    assert found == verdict and f" {limit}" in why


@pytest.mark.parametrize("model", ["constant", "load-dependent", "mf52"])
def test_a_conversion_can_be_symmetric(model):
    pulling = fitter.Tyre("constant", {"Sv": 0.02})
    slips = np.array([0.0, 0.05, 0.1, 0.5])
    tyre = fitter.convert(pulling, model, symmetric=True).tyre
    assert tyre.friction(slips) == pytest.approx(-tyre.friction(-slips), abs=1e-9)
    assert tyre.friction(slips) == pytest.approx(pulling.friction(slips) - 0.02, abs=0.005)


def test_a_conversion_to_one_curve_suggests_one_load(summer):
    over_all, at_one = (fitter.convert(summer, "constant", loads=x) for x in (None, 4000))
    assert named(over_all)["conversion-loss"].remedy
    assert not named(at_one)["conversion-loss"].remedy


def test_plots_say_what_they_assume(summer):
    (sheet,) = sheets(summer).values()
    assert any("∝ Fz" in panel.remark for panel in sheet.panels)
    spinning = fitter.score("dry", fitter.sample("dry", np.geomspace(0.01, 50, 40)))
    assert "not κ" in sheets(spinning)["longitudinal"].subtitle and "not κ" not in sheet.subtitle


def test_python_help_gives_examples_in_python():
    assert '{"pCx1": 1.6}.' in fitter.fit.__doc__
    assert not re.search(r": \w+=", fitter.fit.__doc__)

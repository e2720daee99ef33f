"""Names, legends and footnotes say which set and which condition is meant."""

import math
from dataclasses import replace

import numpy as np
import pytest

import fitter
from fitter.report.curves import sheets
from fitter.results.comparison import chance_clause
from fitter.results.figures import Estimate
from fitter.results.handling import HandlingStudy, Setup


@pytest.fixture(scope="module")
def study():
    twins = [fitter.Fit(tyre=fitter.preset(x), name="studless") for x in ("wet", "dry")]
    return fitter.handling([replace(fit, id=n) for n, fit in enumerate(twins, 7)])


def test_sets_of_one_name_are_told_apart(study):
    assert study.card().line.startswith("studless (8) is ")
    assert "faster than studless (7)" in study.card().line
    curves = sheets(study)["handling"].panels[0].curves
    assert [curve.label for curve in curves] == ["studless (7)", "studless (8)"]
    assert [one["name"] for one in study.summary()] == ["studless"] * 2
    assert fitter.compare(["dry", "dry"]).table().header[1:] == ["dry (1)", "dry (2)"]


def test_a_camber_has_one_colour_for_all_sets(study):
    def swept(one, cambers):
        lap = Estimate(5.0)
        setups = [Setup(p, math.radians(c), lap, lap) for p in (8e4, 9e4) for c in cambers]
        return replace(one, setups=tuple(setups))

    both = HandlingStudy((swept(study[0], (-4, -2, 0)), swept(study[1], (-6, -3, 0))))
    panels = sheets(both)["handling"].panels[2:]
    pairs = {(curve.label, curve.colour) for panel in panels for curve in panel.curves}
    assert len(pairs) == len(dict(pairs)) == len({colour for _, colour in pairs}) == 5


def test_a_gap_is_beyond_chance_only_past_both_intervals():
    one, other = Estimate(40, 37, 43), Estimate(45, 41, 49)  # Together, ± 5.
    assert "within" in chance_clause(4.9, one, other)
    assert chance_clause(5.1, one, other).endswith("more than the uncertainty")
    assert "is exact" in chance_clause(3.1, one, Estimate(45))
    assert chance_clause(5, Estimate(40), Estimate(45)) == ""


def test_a_view_knows_its_measured_levels_and_says_when_it_has_no_data(samples):
    fit = fitter.fit(samples / "rig_sweeps.csv", "constant")
    (sheet,) = sheets(fit, load=123).values()
    assert "no data" in sheet.subtitle
    loads = np.sort(fit.measurements[0]["Fz"]).reshape(len(sheet.levels["Fz"]), -1).mean(axis=1)
    assert sheet.levels["Fz"] == pytest.approx(loads, rel=0.01)
    for load in sheet.levels["Fz"]:
        (there,) = sheets(fit, load=float(f"{load:.3g}")).values()
        assert there.panels[0].dots and "no data" not in there.subtitle

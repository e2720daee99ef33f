"""Gazebo's wheel slip, against the plugins' rule and the forces of its engine DART."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from fitter import DataError, Fit, Tyre, export_set
from fitter.export.set_files import parse_set
from fitter.tyres.point import Point
from tests.coded import named, texts
from tests.export.receivers import GAZEBO_TAGS, as_gazebo, gazebo_values


def test_that_rule_gives_the_forces_of_dart(reference):
    table = pd.read_csv(reference / "dart_wheel_slip.csv")
    gazebo = as_gazebo(dict(zip(GAZEBO_TAGS, (0.9, 1.1, 0.08, 0.05, 4500, 0.3), strict=True)))
    for output in "Fx", "Fy":
        ours = gazebo(Point(*table.values.T[:3]), output)
        assert ours == pytest.approx(table[output].values, abs=0.1)


def test_each_model_is_within_its_stated_errors(any_tyre, holds):
    export = export_set(any_tyre, "gazebo")
    parts = {d.part for d in export.deviations}
    assert ("combined slip" in parts) == ({"kappa", "alpha"} <= set(any_tyre.inputs))
    assert ("no-moments" in named(export)) == ("Mz" in any_tyre.outputs)
    for part in parts:
        holds(export, any_tyre, as_gazebo(gazebo_values(export.content)), part)


def test_without_a_refit_it_has_the_peak_and_the_slope():
    tyre = Tyre("constant", {"B": 10, "C": 1.6, "D": 0.9, "E": 0.2})
    kept = export_set(tyre, "gazebo", refit=False, load="120 N", radius="16 cm")
    compliance = 1 / (10 * 1.6 * 0.9)
    wanted = dict(zip(GAZEBO_TAGS, (0.9, 0.9, compliance, compliance, 120, 0.16), strict=True))
    assert gazebo_values(kept.content) == pytest.approx(wanted, rel=1e-3)
    assert "typical-terms" in named(kept) and "not-the-peak" not in named(kept)
    assert "0.9" in texts(kept, "ground-friction")
    refitted = export_set(tyre, "gazebo", load="120 N")
    assert refitted.deviations[0].error < 0.7 * kept.deviations[0].error
    assert "not-the-peak" in named(refitted)


def test_mu_is_along_the_axle():
    tyre = Tyre("fiala", {"CSLIP": 9e4, "CALPHA": 3e4, "UMAX": 1.2, "UMIN": 0.6})
    export = export_set(tyre, "gazebo", refit=False)
    values, slips = gazebo_values(export.content), np.linspace(0, 1, 2001)
    assert values["mu2"] == pytest.approx(tyre.fx(slips, 4000).max() / 4000, rel=1e-3)
    assert values["mu"] == pytest.approx(tyre.fy(-0.3 * slips, 4000).max() / 4000, rel=1e-3)
    assert values["slip_compliance_lateral"] == pytest.approx(4000 / 3e4, rel=3e-3)
    assert values["slip_compliance_longitudinal"] == pytest.approx(4000 / 9e4, rel=3e-3)
    assert b"<fdir1>0 0 1</fdir1>" in export.content


@pytest.mark.parametrize(
    ("format", "library"),
    [("gazebo", "gz-sim-wheel-slip-system"), ("Gazebo-Classic", "libWheelSlipPlugin.so")],
)
def test_a_name_stays_in_the_comment(tyres, format, library):
    name = 'a --> <plugin filename="x"/> <!-- --- \x01 ш-'
    export = export_set(Fit(tyre=tyres["preset"], name=name), format)
    plugins = ElementTree.fromstring(export.content).findall(".//plugin")
    assert [plugin.get("filename") for plugin in plugins] == [library]
    with pytest.raises(DataError, match="Gazebo's wheel slip, not a set"):
        parse_set(export.content, "a.sdf")


def test_a_force_that_helps_the_slip_is_refused():
    with pytest.raises(DataError, match="does not oppose"):
        export_set(Tyre("formula", {"D": -1, "B": 9}, formula="D*tanh(B*kappa)"), "gazebo")

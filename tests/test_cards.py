"""Every result reads well when printed, and in a notebook."""

from html import unescape

import pytest

import fitter

NAME = "<b>x</b>"
RESULTS = {
    "fit": (lambda fit: fit, "Peak friction, driving"),
    "measurement": (lambda fit: fit.measurements[0], "2,000 rows read"),
    "inspection": (lambda fit: fitter.inspect(fit.measurements[0])[0], "Fz"),
    "tyre": (lambda fit: fit.tyre, "pCx1"),
    "score": (lambda fit: fitter.score(fit, fit.measurements[0]), "Bias"),
    "comparison": (lambda fit: fitter.compare([fit, fitter.preset("snow")], speed=9), "snow"),
    "run": (fitter.simulate, "Distance"),
    "validation": (fitter.validate, "ABS stop"),
    "tuning": (lambda fit: fitter.tune_abs(fit, speed=6), "Friction limit"),
    "steps": (fitter.critical_step, "Predicted [ms]"),
    "export": (lambda fit: fitter.export_set(fit, "c"), "reproduces the set's Fx exactly"),
}


@pytest.fixture(scope="module")
def fit(samples):
    return fitter.fit(samples / "rig_sweeps.csv", name=NAME)


@pytest.mark.parametrize("kind", RESULTS)
def test_text_and_html_say_the_same(fit, kind):
    make, expected = RESULTS[kind]
    result = make(fit)
    assert expected in str(result)
    assert expected in unescape(result._repr_html_())
    assert NAME not in result._repr_html_()


def test_python_takes_what_the_command_line_takes():
    patch = {"Cx": 1e7, "length": "240 mm", "width": "22cm"}
    brush = fitter.typed_set(patch)
    assert brush.coefficients["Ks"] == pytest.approx(1e7 * 0.22 * 0.24**2 / 2)
    assert list(fitter.sample(brush, [0.1], ["4 kN", "6kN"])["Fz"]) == [4000, 6000]
    uphill = fitter.simulate(brush, grade="8 %")
    assert uphill.distance == fitter.simulate(brush, road={"grade": "8 %"}).distance
    assert [each.name for each in fitter.compare(["dry", "wet"]).sets] == ["dry", "wet"]
    with pytest.raises(fitter.DataError, match="preset"):
        fitter.compare(["dry", "damp"])

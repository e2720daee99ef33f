"""A stored set gives the intervals that it gave when it was written.

Each file is an export of a fit to synthetic data. The values are those of the code that wrote it,
so never regenerate either.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import fitter
from fitter import Point

HERE = Path(__file__).parent


def test_a_set_with_spreads_keeps_its_intervals():
    fit = fitter.read_set(HERE / "format_0002_spreads.json")
    load = fit.tyre.nominal_load
    figures = fitter.metrics(fit, loads=[load, 0.7 * load]).figures
    for name, low, high in (
        ("peak_friction", [1.03899, 1.10294], [1.12131, 1.21122]),
        ("peak_slip", [0.08851, 0.0887], [0.09857, 0.09978]),
        ("slip_stiffness", [26.86846, 29.10317], [30.02971, 32.46382]),
        ("locked_friction", [0.30784, 0.41577], [0.91399, 1.01063]),
    ):
        assert np.array(figures[name][1:3]) == pytest.approx(np.array([low, high]), rel=5e-4)
    assert fit.band(Point(load, np.array([0.05, -0.6]))) == pytest.approx([246.08, 778.2], rel=1e-3)


def test_a_set_with_a_posterior_keeps_its_intervals():
    fit = fitter.read_set(HERE / "format_0002_posterior.json")
    figures = fitter.metrics(fit).figures
    for name, stored in fit.characteristics.items():
        assert (*figures[name].low, *figures[name].high) == pytest.approx(
            (stored.low, stored.high), rel=1e-3
        )
    band = fit.band(Point(4000, np.array([0.03, 0.2, -0.6])))
    assert band == pytest.approx([1908.08, 54.425, 345.104], rel=1e-4)


@pytest.mark.parametrize(
    ("text", "offset"), [("slip reads -0.0202", -0.0202), ("slip angle reads 1.5°", "1.5 deg")]
)
def test_an_offset_that_was_taken_out_unasked_becomes_the_option(tmp_path, text, offset):
    record = json.loads((HERE / "format_0002_spreads.json").read_bytes())
    text = (
        f"run: the {text} where the force is zero. That offset is the sensor's, and was taken out."
    )
    record["findings"].append({"code": "slip-offset", "level": "warning", "text": text})
    (path := tmp_path / "set.json").write_text(json.dumps(record), encoding="utf-8")
    assert fitter.read_set(path).options["slip_offset"] == offset


@pytest.mark.parametrize(
    "change",
    [
        {"packed_root": "AAAA"},
        {"packed_root": "not base 64"},
        {"mean": [0.0]},
        {"holes": [[1.0, 1.0, 0.1]]},
        {"output": "Fq"},
        {"basis": {"centre": 0, "scale": 0, "reach": 1, "both_ways": False, "conditions": []}},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_damaged_posterior_is_refused(tmp_path, change):
    record = json.loads((HERE / "format_0002_posterior.json").read_bytes())
    record["uncertainty"]["posteriors"][0] |= change
    (path := tmp_path / "set.json").write_text(json.dumps(record), encoding="utf-8")
    with pytest.raises(fitter.DataError, match=r"damaged|not a tyre set"):
        fitter.read_set(path)

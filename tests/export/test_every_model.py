"""Exporting, scaling and converting hold for every model that is registered."""

import csv
import json
import re
from dataclasses import replace
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import pytest
import yaml

from fitter import DataError, Tyre, convert, export_set, sample, scale
from fitter.export import FORMATS
from fitter.fitting.solve.matching import match
from fitter.tyres.characteristics import pure_force
from fitter.tyres.models import MODELS
from fitter.tyres.models.magic_stages import FX_WEIGHT, FY_WEIGHT
from fitter.tyres.point import Point
from fitter.tyres.region import forces_of, usual_region
from tests.coded import texts
from tests.export import receivers

SLIPS = np.linspace(-0.3, 0.3, 601)
EXACT = 1e-4  # Percent of the peak.
# A file may be further off than this where its format lacks a load, camber or combined-slip
# term. In the case that the format is made for, none may.
WORST = 30
RECEIVERS = {
    "tir": receivers.as_tir,
    "tir52": receivers.as_tir,
    "simscape": receivers.as_simscape,
    "forzaeth": receivers.as_forzaeth,
    "modelica": receivers.as_modelica,
    "carsim": receivers.as_carsim,
    "table": receivers.as_csv_table,
}
"""Chrono and Gazebo have each model checked in their own files of tests."""


@pytest.fixture(scope="module")
def bounds(reference):
    """For each set and format that is not exact: each error's name, and its bound in percent."""
    with (reference / "export_bounds.csv").open(encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file)
    return {
        (name, format): [(label, float(x)) for label, x in (cell.rsplit(" ", 1) for cell in cells)]
        for name, format, *cells in rows
    }


def shares(export):
    """Return each stated error's name, such as `Mz (pure slip)`, and its percent of the peak."""
    stated = [*export.deviations, *(d for d in export.wider if d.part == "pure slip")]
    return [(d.output + f" ({d.part})" * bool(d.part), 100 * d.error / d.peak) for d in stated]


def test_each_output_of_each_export_has_a_bound_that_a_wrong_file_would_break(bounds):
    for case, row in bounds.items():
        for output in {label.split()[0] for label, _ in row}:
            assert min(x for label, x in row if label.startswith(output)) <= WORST, (case, output)


def test_exports_to_every_format(request, any_tyre, bounds, holds):
    name = request.node.callspec.params["any_tyre"]
    for format in FORMATS:
        if "Fx" not in any_tyre.outputs and format in ("simscape", "simintech"):
            with pytest.raises(DataError, match="lateral tyre"):
                export_set(any_tyre, format)
            continue
        if "Fy" not in any_tyre.outputs and format == "forzaeth":
            with pytest.raises(DataError, match="lateral force only"):
                export_set(any_tyre, format)
            continue
        export = export_set(any_tyre, format, source_only=format == "fmu")
        found, like = (
            shares(export),
            {"tir62": "tir", "gazebo-classic": "gazebo"}.get(format, format),
        )
        most = bounds.get((name, like), [(label, EXACT) for label, _ in found])
        for (label, share), (bounded, bound) in zip(found, most, strict=True):
            assert label == bounded and share <= bound, (format, found)
        for part, forces in forces_in(export).items():
            holds(export, any_tyre, forces, part)
        assert all(" load " in str(d) for d in export.deviations)
        assert not re.search(rb"(?i)\bnan\b", export.content) or format == "fmu"
        json.dumps(export.summary(), allow_nan=False)


def forces_in(export):
    """Return, for each part of the stated errors, the forces that another program finds."""
    text = export.content.decode(errors="replace")
    if export.format == "simintech":
        return receivers.as_simintech(text)
    if export.format == "commonroad" and find_spec("vehiclemodels"):
        forces = receivers.as_commonroad(SimpleNamespace(**yaml.safe_load(text)["tire"]))
    elif export.format in RECEIVERS:
        forces = RECEIVERS[export.format](text)
    else:
        return {}
    return dict.fromkeys({"", *(d.part for d in export.wider if d.part == "pure slip")}, forces)


@pytest.mark.parametrize("model", ["fiala", "pacejka89"])
def test_a_moment_that_is_off_only_in_combined_slip_says_how_close_it_corners(example, model):
    export = export_set(replace(example(model), ranges={"Fz": (2000, 7000)}), "tir")
    (pure,) = (d for d in export.wider if d.part == "pure slip")
    assert pure.output == "Mz" and f"{pure.error:g} Nm" in texts(export, "poor-match")


def test_scaling_moves_the_peak_and_keeps_the_slope(any_tyre):
    before, after = (scale(any_tyre, x, remove_offsets=True).tyre for x in (1, 0.6))
    for force in {"Fx", "Fy"} & set(any_tyre.outputs):
        slips = np.linspace(-1, 1, 4001)
        peaks = [abs(pure_force(tyre, force, slips, 4000)).max() for tyre in (before, after)]
        slopes = [pure_force(tyre, force, 1e-5, 4000) for tyre in (before, after)]
        assert peaks[1] == pytest.approx(0.6 * peaks[0], rel=0.03)
        assert slopes[1] == pytest.approx(slopes[0], rel=2e-3)


@pytest.mark.parametrize("through", ["mf61", "table"])
def test_converts_there_and_back(any_tyre, through):
    there = convert(any_tyre, through)
    back = convert(there, "constant" if any_tyre.formula else any_tyre.formula_alone().model).tyre
    force = any_tyre.outputs[0]
    wanted = pure_force(any_tyre, force, SLIPS, 4000)
    for tyre in there.tyre, back:
        assert abs(pure_force(tyre, force, SLIPS, 4000) - wanted).max() < 0.07 * abs(wanted).max()
    assert there.tyre.outputs == (any_tyre.outputs if through == "mf61" else (force,))


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("name", ["mf61", "lateral"])
def test_a_conversion_states_its_loss(tyres, name, model):
    tyre = tyres[name]
    converted = convert(tyre, model, loads=[3000, 5000])
    assert set(converted.tyre.outputs) <= set(tyre.outputs)
    force = converted.tyre.outputs[0]
    assert force == tyre.outputs[0]
    error = abs(
        pure_force(converted.tyre, force, SLIPS, 4000) - pure_force(tyre, force, SLIPS, 4000)
    )
    assert error.max() < 0.25 * 4000
    loss = converted.findings[0]
    # A force that is converted with no loss is not listed.
    listed = re.search(rf"{force} [\d.]+% \(([\d.,]+) N\)", loss.text)
    assert error.max() <= 1.01 * (float(listed[1]) if listed else 1e-6)


def test_samples_its_first_force(any_tyre):
    assert any_tyre.outputs[0] in sample(any_tyre)


def test_matches_only_the_parts_asked_for(tyres):
    tyre = tyres["mf61"]
    weights = {k.name: 0.0 for part in (FX_WEIGHT, FY_WEIGHT) for k in part.terms}
    region = {name: usual_region(tyre)[name] for name in ("Fz", "kappa", "alpha")}
    pure = {**tyre.coefficients, **weights}
    found = match(
        tyre.definition, pure, forces_of(tyre), region, ["Fx", "Fy"], parts=[FX_WEIGHT, FY_WEIGHT]
    )
    assert {name for name in found if found[name] != pure[name]} <= weights.keys()
    at = Point(4000, SLIPS, 0.1)  # Not exact: the source breaks a limit at a slip angle of 90°.
    for force in "Fx", "Fy":
        assert Tyre("mf61", found).forces(at)[force] == pytest.approx(
            tyre.forces(at)[force], abs=20
        )

"""A whole tyre serves wherever a longitudinal set does."""

import numpy as np
import pytest

import fitter
from tests.coded import named


def test_it_is_validated_against_its_straight_sweeps_at_its_own_pressure(whole):
    launch, stop, *_ = fitter.validate(whole).trials
    assert abs(launch.difference) < 0.01
    assert abs(stop.difference) < 0.01


def test_its_table_has_the_stiffness_of_its_own_pressure(whole):
    table = fitter.convert(whole, "table").tyre
    # The other two pressures are 6 % stiffer and softer.
    assert table.fx(0.02, 4500) - table.fx(-0.02, 4500) == pytest.approx(
        whole.tyre.fx(0.02, 4500) - whole.tyre.fx(-0.02, 4500), rel=0.025
    )


def test_a_part_taken_from_another_set_is_not_called_certain(measured, rolling):
    joined = fitter.fit(measured(rolling), "mf61", start=fitter.preset("dry"))
    assert joined.characteristics["peak_friction"].high is None
    assert joined.characteristics["lateral_friction"].high is not None
    assert "rmse-of-fy" in named(joined) and "Fy" in joined.agreement()
    elsewhere = fitter.compare([joined, joined], "3 kN").sets[0].characteristics
    assert elsewhere["locked_friction"].high is None
    validation = fitter.validate(joined)
    assert [(trial.high, trial.table_value) for trial in validation.trials[:3]] == [
        (None, None)
    ] * 3


def test_doubt_widens_beyond_the_slip_angles_of_combined_sweeps(whole):
    angles = np.array([-0.05, -0.1, -0.25])  # Those that were held end at 0.105 rad.
    at = fitter.Point(4500, -0.1, angles)
    assert whole.uncertainty.unseen_combined(at, "Fx") == pytest.approx([0, 0, 0.58], abs=0.01)
    inside, _, beyond = whole.band(at, "Fx") / 4500
    assert inside < 0.02 and beyond > 0.1

"""A tyre is a value: it cannot be changed, and equal ones are one key."""

import copy
import json
import pickle
from dataclasses import replace

import pytest

from fitter import Point, Tyre, convert, evaluate, preset
from fitter.tyres.models import MODELS
from fitter.tyres.models.flexible import Condition, Surface

CHANGES = [
    lambda x: x.__setitem__("D", 0.1),
    lambda x: x.__delitem__("D"),
    lambda x: x.update(D=0.1),
    lambda x: x.setdefault("new", 0.1),
    lambda x: x.pop("D"),
    lambda x: x.popitem(),
    lambda x: x.clear(),
]


@pytest.mark.parametrize("member", ["coefficients", "ranges", "properties"])
@pytest.mark.parametrize("change", CHANGES)
def test_a_preset_cannot_be_changed(member, change):
    with pytest.raises(TypeError, match="replace"):
        change(getattr(preset("dry"), member))


def test_what_a_tyre_was_made_of_or_gives_out_is_not_its_own():
    properties = {"WIDTH": 0.2}
    tyre = Tyre("constant", {"D": 1}, properties=properties)
    properties["WIDTH"], values = 0.3, tyre.coefficients
    values |= {"D": 2.0}
    tyre.to_dict()["coefficients"]["D"] = tyre.coefficients.copy()["D"] = 3.0
    assert (tyre.properties["WIDTH"], tyre.coefficients["D"], values["D"]) == (0.2, 1, 2)
    assert replace(tyre, coefficients=values).friction(0.5) > 1.5


def test_every_kind_of_tyre_is_a_key_also_after_a_journey(example):
    surface = Surface(output="Fx", slip="kappa", scale=0.1, reach=3.0, curves=((0.0, 0.1),))
    tyres = [*map(example, MODELS), convert("dry", "table").tyre]
    tyres += [preset("dry").with_correction([surface]), Tyre("formula", formula="D*tanh(kappa)")]
    places = {tyre: place for place, tyre in enumerate(tyres)}
    for place, tyre in enumerate(tyres):
        by_json = Tyre.from_dict(json.loads(json.dumps(tyre.to_dict())))
        for twin in pickle.loads(pickle.dumps(tyre)), copy.deepcopy(tyre), by_json:
            assert places[twin] == place
        assert json.loads(json.dumps(tyre.coefficients)) == tyre.coefficients


def test_a_flexible_tyre_holds_for_the_temperatures_of_its_correction(caplog):
    shape = {"output": "Fx", "slip": "kappa", "scale": 0.05, "reach": 3.0, "degrees": ((1,),)}
    tyre = preset("dry").with_correction(
        Surface(**shape, conditions=(Condition("T", *span, 55),), curves=((-0.1, 0.1),))
        for span in ((40, 65), (45, 70))
    )
    assert tyre.valid_ranges["T"] == (40, 70) and "T" not in tyre.ranges
    assert tyre.outside(Point(4000, T=[20, 40, 70, 150]))["T"].tolist() == [1, 0, 0, 1]
    assert not tyre.is_outside(tyre.own_point)
    evaluate(tyre, {"kappa": [0.1, 0.1], "Fz": [4000, 4000], "T": [55, 150]})
    assert "40 °C to 70 °C" in caplog.text

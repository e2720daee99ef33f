"""Sets from named coefficients: typed, or listed in a text as papers and other programs do."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from fitter.errors import DataError, unknown
from fitter.export.import_options import ListOptions
from fitter.export.list_syntax import entries_in
from fitter.export.readings import AMBIGUOUS, settled
from fitter.findings import Finding, command, option
from fitter.options import RADIUS, quantity
from fitter.tir.importing import read_keys
from fitter.tir.values import Found, listed
from fitter.tyres.model import DEFAULT_LOAD, Model
from fitter.tyres.models import MODELS, find_model
from fitter.tyres.models.bakker87 import SHAPES
from fitter.tyres.models.brush import patch_stiffness
from fitter.tyres.models.magic_coefficients import NEUTRAL
from fitter.tyres.models.pacejka89 import IN_94
from fitter.tyres.models.pacejka94 import Pacejka94
from fitter.tyres.plausible import tyre_loads
from fitter.tyres.tyre import Tyre

Rest = Callable[[Model, dict[str, float], float], Found]
"""Makes a tyre of some coefficients and a nominal load [N], by filling in the others."""
Written = str | float
"""A value as the user gave it: a number, or text that may have a unit."""
Given = dict[str, dict[str, Written]]
"""Each key's different values, by their text."""

_Value = TypeVar("_Value")

_LOAD = "fznom"
_PATCH = {"cx": "N/m^3", "length": "m", "width": "m"}
# The names of Pacejka's book and of Simscape's blocks, as `_key` writes them.
_ALIASES = {
    **dict.fromkeys(("fz0", "fzo", "fnomin"), _LOAD),
    **dict.fromkeys(("r0", "ro"), "unloadedradius"),
    **{"v0": "longvl", "vo": "longvl", "pi0": "nompres", "pio": "nompres", "lfz0": "lfzo"},
    **{f"{letter}m": letter for letter in "bcde"},
    **{"pcx": "pcx1", "lkxkappa": "lkx", "lkyalpha": "lky"},
    **{"lxalpha": "lxal", "lykappa": "lyka", "lvykappa": "lvyka"},
    **{f"lgamma{axis}": f"lga{axis}" for axis in "xyz"},
}
_GREEK = {"lambda": "l", "λ": "l", "μ": "mu", "µ": "mu", "κ": "kappa", "α": "alpha", "γ": "gamma"}
_RARER = ("mf52", "bakker87")  # Than the other models that have their names.
_GROUPS = ("a", "b", "c")  # As vectors, these count from 0 if they start with a shape factor.
_LEAST_SHAPE, _MOST_SHAPE = 0.5, 4.5
# VDrift and Racer split the a11 of Pacejka '89 in two. Others number the same terms up to a14.
_SPLIT_A11 = {"a111": "a13", "a112": "a14"}
_UP_TO_A14 = {"a11": "a111", "a12": "a112", "a13": "a12", "a14": "a13"}
_ONLY_94 = {"a15", "a16", "a17", "b13", "c18", "c19", "c20"}

_NUMERIC = re.compile(r"[-+−.\d]")
_COMMONROAD = re.compile(r"(?m)^tire:")
_OF_LOAD = {_LOAD, "pky2"}  # CommonRoad has neither. Other programs have a section `tire` too.
_UNMEASURED = re.compile(r"(?m)^.*# not measured$")
# Times the nominal load. Far below this PKY2, cornering stiffness is proportional to the load.
_FAR_LOAD = 1e4


def from_names(entries: Iterable[tuple[str, Written]], options: ListOptions) -> Found:
    """Return the tyre with these coefficients. The others take the model's defaults."""
    entries = list(entries)
    given, options, said = _renumbered(_by_key(entries), options)
    values = _once(given)
    if "cx" in values or "length" in values:
        values = _with_patch(values)
    if not (values or options.model):
        raise DataError(
            f"Give some coefficients, such as B=10 C=1.9 D=1 E=0.97, or a {option('model')}."
        )
    model = _model_for(values, options)
    for key in _in_form(values, model).keys() - _names(model).keys() - {_LOAD}:
        if options.model or options.lateral:
            raise unknown(f"{model.name} coefficient", key, model.declared)
        names = ", ".join(name for name, _ in entries)
        raise DataError(f"No model has all of: {names}. The help of {command('add')} lists them.")
    tyre, findings = _settled(values, model, options, _with_defaults)
    return Found(tyre, (*said, *findings))


def from_text(text: str, options: ListOptions) -> Found | None:
    """Return the tyre that a text lists the coefficients of, or None if it lists none."""
    entries = entries_in(_UNMEASURED.sub("", text))
    known = {*_SPLIT_A11, *(key for model in MODELS.values() for key in _names(model))}
    given = _by_key(
        (name, value)
        for name, value in entries
        if value.startswith("[") or _NUMERIC.match(value) or _key(name) in known
        if not name.endswith("_unit")
    )
    given, options, renumbered = _renumbered(given, options)
    is_commonroad = bool(
        _COMMONROAD.search(text) and given.keys() & {"pdx1", "pdy1"} and not given.keys() & _OF_LOAD
    )
    model = MODELS["mf52"] if is_commonroad else _model_for(given, options)
    # A script has other variables too, and may set those as often as it likes.
    numbers = {key: all_ for key, all_ in given.items() if any(map(_NUMERIC.match, all_))}
    own = given.keys() & {*_names(model), _LOAD} | numbers.keys() - _in_form(numbers, model).keys()
    if not own - {_LOAD}:
        return None
    values = _once({key: x for key, x in given.items() if key in own})
    tyre, findings = _settled(values, model, options, _commonroad if is_commonroad else _completed)
    if ignored := [key for key in numbers if key not in own]:
        said = f"Not coefficients of {tyre.description}, and so left out: {listed(ignored)}."
        findings = (Finding("ignored-names", "warning", said), *findings)
    return Found(tyre, (*renumbered, *findings))


def _renumbered(given: Given, options: ListOptions) -> tuple[Given, ListOptions, list[Finding]]:
    """Return a list of Pacejka '89 that has more terms in the numbering of '94, which has them."""
    is_split = bool(given.keys() & _SPLIT_A11) and "a2" in given
    is_longer = given.keys() >= {f"a{n}" for n in range(8, 14)} and not given.keys() & _ONLY_94
    is_longer &= bool(given.keys() & {"a14", "b11", "b12"})
    if not (is_split or is_longer) or options.model not in (None, "pacejka89", "pacejka94"):
        return given, options, []
    if not is_split and options.model != "pacejka89":
        differing = [*(f"a{n}" for n in range(8, 15)), *(f"c{n}" for n in range(10, 18))]
        if options.model or all(_float(x) == 0 for key in differing for x in given.get(key, ())):
            return given, options, []
        raise DataError(
            "It has more terms than Pacejka '89 and fewer than '94, and those number their shifts "
            f"differently. Give {option('model', 'pacejka89')} if a8 is the shift with camber, as "
            f"in VDrift and Racer, or {option('model', 'pacejka94')} if a10 is.",
            AMBIGUOUS,
        )
    first = _UP_TO_A14 if "a14" in given and not is_split else {}
    values: Given = {}
    for key, texts in given.items():
        key = first.get(key, key)
        values.setdefault((IN_94 | _SPLIT_A11).get(key, key), {}).update(texts)
    text = "These are Pacejka '89 with more terms. The set has them as '94 numbers them."
    said = [Finding("renumbered", "note", text)]
    if flattening := quantity()(_once({"c10": values.get("c10", {"": 0})})["c10"], "c10"):
        values["c10"] = {str(-flattening): -flattening}
        text = "'94 divides by the factor of c10, so Mz follows that term only to first order."
        said.append(Finding("first-order", "warning", text))
    return values, replace(options, model="pacejka94"), said


def _model_for(keys: Collection[str], options: ListOptions) -> Model:
    """Return the model that was asked for or that the names imply, turned to give Fy if asked."""
    name = options.model
    if not options.lateral:
        return find_model(name) if name else _best_model(keys)
    turned = [model.lateral for model in MODELS.values() if model.outputs == ("Fx",)]
    if name and not (turned := [model for model in turned if model.name == name]):
        raise DataError(f"Only a model of one force can be lateral, and {name} is none.")
    return _best_model(keys, turned)


def _in_form(values: dict[str, _Value], model: Model) -> dict[str, _Value]:
    """Beside the terms of one output, such as a1, a2 and so on, C is their shape factor."""
    letters = [letter for letter in _GROUPS if f"{letter}1" in values]
    if isinstance(model, Pacejka94) and len(letters) == 1 and f"{letters[0]}0" not in values:
        return {f"{letters[0]}0" if key == "c" else key: x for key, x in values.items()}
    return values


def _settled(
    values: dict[str, Written], model: Model, options: ListOptions, complete: Rest
) -> Found:
    """Read the values in each form that has these names, and return the one that is a tyre."""
    values = _in_form(values, model)
    if options.fz_nom:
        stated = ListOptions.of(fz_nom=values.get(_LOAD)).fz_nom
        if stated not in (None, options.fz_nom):
            raise DataError(f"The coefficients are for {stated:g} N. Leave out {option('fz_nom')}.")
        values = values | {_LOAD: options.fz_nom}
    options = replace(options, fz_nom=ListOptions.of(fz_nom=values.get(_LOAD)).fz_nom)
    first = MODELS["bakker87"]
    has_rival = isinstance(model, Pacejka94) and not options.model
    fits_first = values.keys() <= {*first.declared, _LOAD}
    forms, refusals = [], []
    for form in (model, first) if has_rival and fits_first else (model,):
        try:
            forms.append(_read_as(form, values, complete))
        except DataError as error:
            refusals.append(error)
    if not forms or (refusals and not tyre_loads(forms[0].tyre)):
        raise refusals[0]
    hints = _hints(values) if isinstance(model, Pacejka94) else []
    return settled(forms, options, hints)


def _hints(values: dict[str, Written]) -> list[tuple[Tyre, str]]:
    """Return how else Bakker's paper could mean these: it calls every output's terms a1 on."""
    first, hints = MODELS["bakker87"], []
    as_fx = {key.replace("a", "b"): x for key, x in values.items() if key[0] == "a"}
    for renamed, remedy in (
        (values, f"In the form of 1987 they do. For that, give {option('model', first.name)}."),
        (as_fx, "As Fx in the form of 1987 they do. For that, call them b1, b2 and so on."),
    ):
        own = {key: x for key, x in renamed.items() if key in first.declared}
        with suppress(DataError):
            hints.append((_read_as(first, own, _completed).tyre, remedy))
    return hints


def _read_as(model: Model, values: Mapping[str, Written], complete: Rest) -> Found:
    given, load = _numbers(model, values)
    findings = []
    if model.name == "bakker87":
        lacking = {n: x for n, x in SHAPES.items() if n not in given and f"{n[0]}1" in given}
        if lacking:
            shapes = ", ".join(f"{name} = {x:g}" for name, x in lacking.items())
            said = f"Shape factors that are not given are those of the paper: {shapes}."
            findings.append(Finding("typical-terms", "warning", said))
            given |= lacking
    tyre, rest = complete(model, given, load)
    if isinstance(model, Pacejka94):
        positive, said_of_load = model.for_positive_load(tyre.coefficients)
        tyre, findings = replace(tyre, coefficients=positive), findings + said_of_load
    return Found(tyre, (*findings, *rest))


def _with_defaults(model: Model, given: dict[str, float], load: float) -> Found:
    defaults = [
        f"{k.name} = {k.default:g}"
        for k in model.coefficients
        if k.name not in given and k.default and not model.defaults_are_neutral
    ]
    said = Finding("defaults", "note", f"Not given, so at their defaults: {', '.join(defaults)}.")
    return Found(Tyre.of(model, given, None, load), (said,) * bool(defaults))


def _completed(model: Model, given: dict[str, float], load: float) -> Found:
    """A file describes its tyre in full, so a term that it lacks is none of that tyre's."""
    if "FNOMIN" in model.declared:  # These are the keys of a .tir file, and are checked as such.
        imported = read_keys(given, model)
        return Found(imported.tyre, imported.findings)
    findings = []
    absent = [names for names in model.output_terms.values() if not given.keys() & set(names)]
    zeros = {name for names in absent for name in names}
    idle = {k for part in model.parts if zeros & {k.name for k in part.terms} for k in part.terms}
    unlisted = [k for k in model.coefficients if k.fitted and k.name not in given and k not in idle]
    # A correction is usually zero, or shows only under other conditions.
    corrections = {
        k.name: k.prior.centre
        for k in unlisted
        if k.prior and (not k.prior.centre or (k.needs and not k.prior.times))
    }
    if lacking := [k.name for k in unlisted if k.name not in corrections]:
        raise DataError(f"It lacks {listed(lacking)}, which {model.description} needs.")
    if corrections:
        said = (
            f"Coefficients missing from the file are set to have no effect: {listed(corrections)}."
        )
        findings.append(Finding("missing-terms", "note", said))
    if set(model.references) - given.keys():
        findings.append(
            Finding("missing-reference", "note", f"A nominal load of {load:g} N is assumed.")
        )
    values = dict.fromkeys(zeros, 0.0) | corrections | given
    return Found(Tyre.of(model, values, None, load), tuple(findings))


def _commonroad(model: Model, given: dict[str, float], load: float) -> Found:
    """Return its terms as MF 5.2 means them. Its forces are proportional to the load."""
    findings = []
    named_if_lacking = re.compile("P[CDK].1|UNLOADED_RADIUS")
    keys = {k: NEUTRAL[k] for k in MODELS["mf52"].declared if not named_if_lacking.match(k)} | given
    if dropped := [key for key in ("PHY1", "PVY1") if keys[key]]:
        said = (
            f"{listed(dropped)}: CommonRoad applies these only under camber, so they are left out."
        )
        findings.append(Finding("commonroad-shifts", "warning", said))
    if keys["PVX1"]:
        said = "CommonRoad adds p_vx1 to an angle. Here it shifts the force, as it was meant to."
        findings.append(Finding("commonroad-shifts", "warning", said))
    turned = {key: -keys[key] for key in ("RHY1", "RVY6")}  # Its slip is the negative of ours.
    stiffness = {"PKY1": keys["PKY1"] * _FAR_LOAD / 2, "PKY2": _FAR_LOAD} if "PKY1" in keys else {}
    tyre, rest = _completed(model, keys | dict.fromkeys(dropped, 0.0) | turned | stiffness, load)
    return Found(tyre, (*findings, *rest))


def _key(name: str) -> str:
    """Return a name without what differs between its spellings, as in p_{Dx1} and PDX1."""
    key = re.sub(r"[_{}]", "", name).lower()
    for greek, latin in _GREEK.items():
        key = key.replace(greek, latin)
    return _ALIASES.get(key, key)


def _names(model: Model) -> dict[str, str]:
    return {_key(name): name for name in model.declared}


def _by_key(entries: Iterable[tuple[str, Written]]) -> Given:
    """A vector's elements get their own keys."""
    values: Given = {}
    for name, value in entries:
        named = {_key(name): value}
        if isinstance(value, str) and value.startswith("["):
            elements = re.findall(r"[^\s,;\[\]]+", value.replace("...", " "))
            has_shape = elements and _LEAST_SHAPE < _float(elements[0]) < _MOST_SHAPE
            first = 0 if name.lower() in _GROUPS and has_shape else 1
            named = {_key(f"{name}{i}"): x for i, x in enumerate(elements, first)}
        for key, each in named.items():
            values.setdefault(key, {}).setdefault(str(each), each)
    return values


def _once(values: Given) -> dict[str, Written]:
    for key, (first, *others) in values.items():
        if others:
            name = next((n[key] for m in MODELS.values() if key in (n := _names(m))), key)
            raise DataError(f"{name} is given twice, as {first} and as {others[0]}. Keep one.")
    return {key: next(iter(given.values())) for key, given in values.items()}


def _float(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _best_model(keys: Iterable[str], models: Iterable[Model] = ()) -> Model:
    """Return the first model that has the most of these names."""
    ranked = models or sorted(MODELS.values(), key=lambda model: model.name in _RARER)
    return max(ranked, key=lambda model: len(_names(model).keys() & set(keys) - {_LOAD}))


def _numbers(model: Model, values: Mapping[str, Written]) -> tuple[dict[str, float], float]:
    """Return the coefficients by their own names and in their own units, and the nominal load."""
    names, load = _names(model), ListOptions.of(fz_nom=values.get(_LOAD)).fz_nom
    declared = {key: model.declared[names[key]] for key in values if key != _LOAD}
    numbers = {
        k.name: quantity(k.unit.strip("-"))(values[key], k.name) for key, k in declared.items()
    }
    return numbers | ({names[_LOAD]: load} if load and _LOAD in names else {}), load or DEFAULT_LOAD


def _with_patch(values: dict[str, Written]) -> dict[str, Written]:
    patch = [quantity(unit)(values.get(key, 0), key) for key, unit in _PATCH.items()]
    if "ks" in values or min(patch) <= 0:
        raise DataError("Give a brush tyre either Ks, or Cx, length and width, all above 0.")
    for key in "length", "width":
        RADIUS(values[key], key)
    return {key: x for key, x in values.items() if key not in _PATCH} | {
        "ks": patch_stiffness(*patch)
    }

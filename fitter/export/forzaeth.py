"""The tyres of ForzaETH's race stack, both ways: B, C, D and E for each axle, in YAML.

Its force is mu·Fz·D·sin(C·atan(B·α − E·(B·α − atan(B·α)))), with α in radians and no limit on E.
Its α has the other sign than ours, which makes that our lateral `constant` curve.
"""

import re
from collections.abc import Mapping

from fitter.errors import DataError
from fitter.export.import_options import AXLES, ImportOptions
from fitter.export.job import ExportJob, text_file
from fitter.files import encoding_of
from fitter.findings import Finding, option
from fitter.options import positive, quantity
from fitter.tir.values import Found
from fitter.tyres.model import DEFAULT_LOAD
from fitter.tyres.plausible import as_published, at_its_load
from fitter.tyres.region import ForceFunction, forces_of
from fitter.tyres.tyre import Tyre

KEYWORD = re.compile(r"""(?m)^[ \t{"']*+(?:C_[PS][fr](?:_model)?|friction_coeff)["']?[ \t]*+:""")

Record = dict[str, object]
_FACTORS = "BCDE"
_FRICTIONS = ("mu", "friction_coeff")
_GRAVITY = 9.81  # Its own value.
_LARGEST = 100_000  # Characters. Its files have 500.


def read(text: str, options: ImportOptions) -> dict[str, Found]:
    """Return each axle's tyre, at the load of one wheel at rest. Equal ones are one, unnamed."""
    record = _tyre_record(_parsed(text))
    axles = [options.axle] if options.axle else [x for x in AXLES if _factors(record, x)]
    found = {axle: _tyre(record, axle, options.fz_nom) for axle in axles}
    return found if len({each.tyre for each in found.values()}) > 1 else {"": found[axles[0]]}


def _parsed(text: str) -> object:
    import yaml

    if len(text) > _LARGEST:
        raise DataError("It is far too long for a model of ForzaETH.")
    try:
        return yaml.safe_load(text.expandtabs())
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise DataError(f"It is not valid YAML: {' '.join(str(error).split())[:200]}.") from None


def _tyre_record(document: object) -> Record:
    """Return the mapping that has the coefficients: the whole file, or one part of it."""
    parts = [document, *document.values()] if isinstance(document, dict) else []
    for part in (part for part in parts if isinstance(part, dict)):
        if part.get("tire_model", "pacejka") != "pacejka":
            raise DataError(
                f"Its tire_model is {str(part['tire_model'])[:40]!r}, which has no peak. Give "
                "ForzaETH's pacejka model."
            )
        if any(_factors(part, axle) for axle in AXLES):
            return part
    raise DataError("It has neither ForzaETH's C_Pf and C_Pr, nor its Bf, Cf, Df and Ef.")


def _list_key(record: Record, axle: str) -> str | None:
    return next((key for key in (f"C_P{axle[0]}", f"C_P{axle[0]}_model") if key in record), None)


def _factors(record: Record, axle: str) -> dict[str, float]:
    """Return an axle's B, C, D and E, which are a list, or have keys of their own such as Bf."""
    keys = [letter + axle[0] for letter in _FACTORS]
    if key := _list_key(record, axle):
        given, keys = record[key], [f"{letter} in {key}" for letter in _FACTORS]
    elif not (given := [record[name] for name in keys if name in record]):
        return {}
    if not (isinstance(given, list) and len(given) == len(_FACTORS)):
        raise DataError(
            f"The {axle} tyre, {key or ', '.join(keys)}, needs four numbers: B, C, D and E."
        )
    return {x: _number(value, name) for x, value, name in zip(_FACTORS, given, keys, strict=True)}


def _number(value: object, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise DataError(f"{name} must be one number.")
    return quantity()(value, name)


def _friction(record: Record) -> float:
    key = next((key for key in _FRICTIONS if key in record), None)
    return positive()(_number(record[key], key), key) if key else 1.0


def _wheel_load(record: Record, axle: str) -> float | None:
    if not record.keys() >= {"m", "l_f", "l_r"}:
        return None
    m, front, rear = (positive()(_number(record[key], key), key) for key in ("m", "l_f", "l_r"))
    return float(f"{m * _GRAVITY * (rear if axle == 'front' else front) / (front + rear) / 2:.4g}")


def _tyre(record: Record, axle: str, load: float | None) -> Found:
    if not (values := _factors(record, axle)):
        raise DataError(f"It has no {axle} tyre.")
    findings, friction = [], _friction(record)
    if friction != 1:
        findings.append(Finding("friction-applied", "note", f"D includes its mu of {friction:g}."))
    if not (load := load or _wheel_load(record, axle)):
        said = f"It has no m, l_f and l_r, so a nominal load of {DEFAULT_LOAD:g} N is assumed."
        findings.append(Finding("missing-reference", "note", said, f"Give {option('fz_nom')}."))
    values["D"] *= friction
    tyre = Tyre("constant", values, nominal_load=load or DEFAULT_LOAD, lateral=True)
    _, of_load = at_its_load(tyre, is_stated=True)
    tyre, of_curvature = as_published(tyre)
    return Found(tyre, (*findings, *of_load, *of_curvature))


def write(job: ExportJob) -> bytes:
    import yaml

    if "Fy" not in job.tyre.outputs:
        raise DataError("ForzaETH's model takes lateral force only, and this set has none.")
    record: Record = {"mu": 1.0, "tire_model": "pacejka"}
    document: object = record
    axles = [job.options.axle] if job.options.axle else AXLES
    if isinstance(base := job.options.base, bytes):
        try:
            record = _tyre_record(document := _parsed(base.decode(encoding_of(base), "replace")))
            _friction(record)
        except DataError as error:
            raise DataError(f"The base file: {error.text}") from None
    else:
        job.note(
            "no-vehicle",
            "The file has no vehicle. Copy these entries into your model's file.",
            f"Or give that file as {option('base')}.",
        )
    values = _matched(job)
    for axle in axles:
        _put(record, axle, {**values, "D": values["D"] / _friction(record)})
    if len(axles) > 1:
        job.note("both-axles", "Both axles get this tyre.", f"For one, give {option('axle')}.")
    body = yaml.safe_dump(document, allow_unicode=False)
    written = forces_of(read(body, ImportOptions(axle=axles[0]))[""].tyre)
    _check(job, written)
    return text_file([*job.comments("#"), body.rstrip()])


def _matched(job: ExportJob) -> Mapping[str, float]:
    """Return B, C, D and E: the set's own if it has just these, and else matched at one load."""
    from fitter.export.refits import refitted  # Deferred: reading needs no matcher.

    tyre, model = job.tyre, Tyre("constant", lateral=True).definition
    is_own = tyre.model == model.name
    if is_own and not tyre.coefficients["Sv"]:
        return tyre.coefficients
    region = job.region("alpha") | {"Fz": (job.matched_load,) * 2}
    start = {**tyre.coefficients, "Sv": 0.0} if is_own else {"Sv": 0.0}
    return refitted(job, model, start, region, ["Fy"], free=_FACTORS, required=not is_own)


def _put(record: Record, axle: str, values: Mapping[str, float]) -> None:
    """Write in the spelling that the file has."""
    numbers = {letter + axle[0]: float(values[letter]) for letter in _FACTORS}
    if record.keys() & {"Bf", "Br"} and not _list_key(record, axle):
        record |= numbers
    else:
        record[_list_key(record, axle) or f"C_P{axle[0]}"] = list(numbers.values())


def _check(job: ExportJob, written: ForceFunction) -> None:
    region, load = job.region("alpha"), job.matched_load
    if job.depends_on_load:
        job.check([written], ["Fy"], region | {"Fz": (load, load)})
        job.note(
            "one-load",
            f"ForzaETH has no load terms. It is matched at {load:.4g} N on a wheel.",
            f"For another, give {option('load')}.",
        )
    job.check([written], ["Fy"], region)
    job.check_conditions([written])
    job.check_beyond(written, region, "ForzaETH", ["Fy"])
    if others := [name for name in job.tyre.outputs if name != "Fy"]:
        job.note("lateral-only", f"ForzaETH has upright, pure Fy only, and no {', '.join(others)}.")

"""The longitudinal tyre blocks of Simscape Driveline and SimInTech, which share their terms."""

from collections.abc import Mapping
from functools import cached_property

from fitter.errors import DataError, unknown
from fitter.export.dimensions import dimensions
from fitter.export.job import ExportJob, text_file
from fitter.export.refits import magic_keys, receiver, refitted, without_limit
from fitter.findings import option
from fitter.results.goodness import GOOD_ACCURACY
from fitter.symbolic.tracing import Value
from fitter.tyres.characteristics import nominal_traction
from fitter.tyres.models import MODELS
from fitter.tyres.models.magic import MagicFormula
from fitter.tyres.models.magic_algebra import Keys, at_pressure, fx_at_load, unscaled
from fitter.tyres.models.magic_coefficients import LOAD_DEPENDENT, NEUTRAL, with_neutral
from fitter.tyres.models.magic_stages import MagicFormula61
from fitter.tyres.point import Point
from fitter.tyres.region import forces_of
from fitter.tyres.tyre import Tyre

_VECTORS = {"p_Cx": 1, "p_Dx": 2, "p_Ex": 4, "p_Kx": 3, "p_Hx": 2, "p_Vx": 2}
_CONSTANT_TERMS = ("PCX1", "PDX1", "PEX1", "PKX1")
_LOAD_TERMS = tuple(k.name.upper() for k in LOAD_DEPENDENT)
_NEGLIGIBLE = 0.01  # Of the peak: less than a rig's offset, or the tyre's own rolling resistance.
_SPELLINGS = {"load": "load-dependent", "variable": "load-dependent", "peak": "nominal"}


class _UnlimitedE(MagicFormula):
    @cached_property
    def Fx(self) -> Value:
        return without_limit(self.longitudinal, self.at.kappa)


class _UnlimitedBlock(MagicFormula61):
    def state(self, values: Mapping[str, Value], at: Point, star: bool = False) -> MagicFormula:
        return _UnlimitedE(with_neutral(dict(values)), at)


# Neither block's help shows a limit on E. An export has to hold with one and without.
_LIMITED, _UNLIMITED = MODELS["mf61"], _UnlimitedBlock()


def _start(job: ExportJob, keys: Keys, terms: tuple[str, ...]) -> Keys:
    low, high = job.loads
    if terms == _CONSTANT_TERMS:
        keys = fx_at_load(keys, min(max(keys["FNOMIN"], low), high))
        keys["PEX1"] = min(keys["PEX1"], 1.0)
    return NEUTRAL | {key: keys[key] for key in ("FNOMIN", *terms)}


def _straight(job: ExportJob, block: str) -> Keys:
    """Return the set's force in straight running, as terms with no pressure or scale factor."""
    job.require_fx(block)
    if len(job.tyre.inputs) > 2:
        job.note(
            "straight-only",
            f"{block} takes only Fx, in straight and upright running at the set's pressure.",
        )
    return unscaled(at_pressure(magic_keys(job, "mf61", job.region("kappa"), ["Fx"])))


def _fitted(job: ExportJob, keys: Keys, terms: tuple[str, ...], part: str = "") -> Keys:
    region, start = job.region("kappa"), _start(job, keys, terms)
    keys = refitted(job, _LIMITED, start, region, ["Fx"], free=terms, readings=[_UNLIMITED])
    job.check([receiver(_LIMITED, keys), receiver(_UNLIMITED, keys)], ["Fx"], region, part)
    if not job.wider:  # Once for each file.
        job.check_conditions([receiver(_LIMITED, keys)])
    job.check_beyond(receiver(_UNLIMITED, keys), region, f"the {part or 'Simscape'} block", ["Fx"])
    return keys


def _constants(keys: Keys) -> dict[str, str]:
    C, D, E, K = (keys[key] for key in _CONSTANT_TERMS)
    return {name: f"{x:.15g}" for name, x in zip("BCDE", (K / (C * D), C, D, E), strict=True)}


def _vectors(keys: Keys) -> dict[str, str]:
    texts = {}
    for name, count in _VECTORS.items():
        stem = name.replace("_", "").upper()
        numbers = ", ".join(f"{keys[f'{stem}{i + 1}'] + 0.0:.15g}" for i in range(count))
        texts[name] = f"[{numbers}]" if count > 1 else numbers
    return texts


def _chosen(job: ExportJob) -> str | None:
    name, known = job.options.parameterisation, ("constant", "load-dependent", "nominal")
    if name and _SPELLINGS.get(name, name) not in known:
        raise unknown("parameterisation", name, known)
    return name and _SPELLINGS.get(name, name)


def _is_constant(job: ExportJob, keys: Keys) -> bool:
    """Whether B, C, D and E alone give the set, but for what nobody could tell from it."""
    constant = receiver(_LIMITED, _start(job, keys, _CONSTANT_TERMS))
    loss, known = job.gap([constant], "Fx", job.region("kappa")), job.fit.accuracy.get("Fx")
    if job.depends_on_load:
        return loss.size <= job.rounding
    return loss.share <= max(_NEGLIGIBLE, min(known.value, GOOD_ACCURACY) / 2 if known else 0.0)


def write_simscape(job: ExportJob) -> bytes:
    mode, straight = _chosen(job), _straight(job, "Simscape Driveline")
    if mode == "nominal":
        raise DataError(
            "Simscape does not publish the curve behind its peak-force mode, so no export to it "
            "could give this set's force. Use constant or load-dependent."
        )
    if mode is None:
        mode = "constant" if _is_constant(job, straight) else "load-dependent"
    if mode == "constant":
        values = {
            f"{k}_m": x for k, x in _constants(_fitted(job, straight, _CONSTANT_TERMS)).items()
        }
    else:
        keys = _fitted(job, straight, _LOAD_TERMS)
        values = {"fz0": f"{keys['FNOMIN']:.15g}"} | _vectors(keys)
    lines = job.comments(
        "%",
        "Select a Tire (Magic Formula) or Tire-Road Interaction (Magic Formula) block, or put its "
        "path or handle in the variable block. Then run this script.",
    )
    lines += [
        "if exist('block', 'var'), fitter_block = block; else, fitter_block = gcbh; end",
        "set_param(fitter_block, ...",
        f"    'parameterization', 'sdl.enum.magic_tire_model.{mode.split('-')[0]}', ...",
        ", ...\n".join(
            f"    '{name}', '{text}', '{name}_unit', '{'N' if name == 'fz0' else '1'}'"
            for name, text in values.items()
        )
        + ");",
        "% Only some releases and blocks have these.",
        *_if_present("enable_scaling_coefficients", "'false'"),
    ]
    if job.options.radius:
        lines += ["% The rolling radius was given at export, not measured."]
        lines += _if_present("r_e", f"'{job.options.radius:.15g}', 'r_e_unit', 'm'")
    return text_file([*lines, "clear fitter_block"])


def _if_present(name: str, arguments: str) -> list[str]:
    return [
        f"if isfield(get_param(fitter_block, 'ObjectParameters'), '{name}')",
        f"    set_param(fitter_block, '{name}', {arguments});",
        "end",
    ]


def write_simintech(job: ExportJob) -> bytes:
    mode, straight = _chosen(job), _straight(job, "SimInTech")
    groups: dict[str, dict[str, str]] = {}
    # We do not know how the block applies Sv, and the readings differ in sign. Zero is safe.
    if mode in (None, "load-dependent"):
        terms = tuple(key for key in _LOAD_TERMS if not key.startswith("PVX"))
        keys = _fitted(job, straight, terms, "load-dependent")
        values = {"Fz_nom": f"{keys['FNOMIN']:.15g}"} | _vectors(keys)
        groups["ModelType: «Переменные коэффициенты Пасейки» (load-dependent)"] = values
    if mode in (None, "constant"):
        title = "ModelType: «Постоянные коэффициенты Пасейки» (constant), "
        title += "SurfaceType: «Задать параметры вручную»"
        keys = _fitted(job, straight, _CONSTANT_TERMS, "constant")
        groups[title] = _constants(keys) | {"Sv": "0"}
    if mode in (None, "nominal") and (values := _nominal(job, required=bool(mode))):
        groups["ModelType: «Номинальный режим тяги» (nominal)"] = values
    radius, remark = dimensions(job)["UNLOADED_RADIUS"]
    groups[f"Every ModelType. R is the free radius, {remark or 'as known'}."] = {"R": f"{radius:g}"}
    job.note(
        "formulas-assumed",
        "Not checked in SimInTech. The errors assume Simscape's equations, whose names and "
        "defaults the block shares. The vertical shifts Sv and p_Vx are set to 0.",
    )
    lines = job.comments("//", "Enter one group of values in the block «Трение сцепления».")
    for title, values in groups.items():
        lines += ["", f"// {title}", *(f"{name} = {text};" for name, text in values.items())]
    return text_file(lines)


def _nominal(job: ExportJob, required: bool) -> dict[str, str]:
    *point, at_peak = nominal_traction(job.tyre, job.options.k_nom)
    texts = {k: f"{x:.8g}" for k, x in zip(("Fz_nom", "Fx_nom", "K_nom"), point, strict=True)}
    values = {name: float(text) for name, text in texts.items()}
    if not values["Fx_nom"] > 0:
        lack = (
            f"The set has no driving force at slip {values['K_nom']:g}: no nominal traction there."
        )
        remedy = f"Give a larger {option('k_nom')}."
        if required:
            raise DataError(f"{lack} {remedy}")
        job.note("no-nominal-traction", lack, remedy)
        return {}
    block = Tyre("nominal", values)
    job.check([forces_of(block)], ["Fx"], job.region("kappa"), "nominal")
    if not job.wider:
        job.check_conditions([forces_of(block)])
    job.note(
        "nominal-traction",
        f"Nominal traction is {'the peak' if at_peak else 'one point'} of the curve. The error "
        "of the nominal mode assumes that SimInTech uses its dry-road curve shape.",
    )
    return texts

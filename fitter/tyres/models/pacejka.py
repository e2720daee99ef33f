"""The Pacejka forms of one force, as parameterisations of the Magic Formula."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from types import SimpleNamespace

from fitter.symbolic.tracing import Value
from fitter.tyres.model import DEFAULT_LOAD, UNLIMITED, Lateral, Model
from fitter.tyres.models import magic_coefficients as terms
from fitter.tyres.models import magic_stages
from fitter.tyres.models.magic import MagicFormula
from fitter.tyres.point import Point
from fitter.tyres.stages import LIKE_FRICTION, LIKE_SLIP, LIKE_STIFFNESS, PER_SLIP, Outline, Values
from fitter.tyres.stages import Coefficient as K

# Nominal traction has the dry preset's shape, whose peak lies at B·κ = PEAK_ARGUMENT.
NOMINAL_C, NOMINAL_E, PEAK_ARGUMENT = 1.9, 0.97, 1.8019439934

FZ_NOM = K("Fz_nom", "nominal load", DEFAULT_LOAD, unit="N", fitted=False, positive=True)


class _Form(Model):
    """A model that is the Magic Formula with some of its keys."""

    def equation(self, c: SimpleNamespace, at: Point) -> MagicFormula:
        pure = Point(at.Fz, **{self.inputs[1]: at.get(self.inputs[1])})
        state = MagicFormula(terms.with_neutral(self.tir_keys(c) or {}), pure)
        state.limited = self.variant != UNLIMITED
        return state


class Constant(_Form):
    name = "constant"
    description = "Pacejka with constant coefficients"
    same_at_every_load = True
    coefficients = (
        K("B", "stiffness factor", 10.0, 0.05, 500.0, positive=True, scaling=PER_SLIP),
        K("C", "shape factor", 1.9, 1.0, 2.5, terms.SHAPE, positive=True),
        K("D", "peak friction", 1.0, 0.005, 8.0, terms.PEAK, positive=True, scaling=LIKE_FRICTION),
        K("E", "curvature factor", 0.97, -10.0, 1.0, terms.CURVATURE),
        K("Sv", "vertical shift, as a friction coefficient", 0.0, -1.0, 1.0, terms.OFFSET,
          scaling=LIKE_FRICTION, offset=True, asymmetric=True),
    )  # fmt: skip
    limits = magic_stages.shape_limits("longitudinal")
    variants = {UNLIMITED: "with E above 1"}  # noqa: RUF012

    def tir_keys(self, c: SimpleNamespace) -> dict[str, Value]:
        return {"PCX1": c.C, "PDX1": c.D, "PEX1": c.E, "PKX1": c.B * c.C * c.D, "PVX1": c.Sv}

    def from_tir_keys(self, keys: Mapping[str, float]) -> Values:
        if not keys.get("PDX1"):
            return {}
        C, D = keys["PCX1"], keys["PDX1"]
        return {"B": keys["PKX1"] / (C * D or 1.0), "C": C, "D": D, "E": keys["PEX1"]}

    def start(self, size: Outline) -> Values:
        C = terms.SHAPE.centre
        return {"B": size.stiffness / (C * size.friction), "C": C, "D": size.friction}

    def rivals(self, values: Mapping[str, float]) -> list[Values]:
        slope = values["B"] * values["C"]
        return [{"B": slope / C, "C": C, "E": E} for C, E in magic_stages.LONGITUDINAL_SHAPES]

    @cached_property
    def lateral(self) -> Model:
        return _LateralForm(self)


class Nominal(_Form):
    name = "nominal"
    description = "Pacejka, from its peak force and slip"
    same_at_every_load = True
    references = {"Fz_nom": "Fz"}  # noqa: RUF012
    coefficients = (
        FZ_NOM,
        K("Fx_nom", "peak force at the nominal load", 3500.0, 1e-6, 1e8, unit="N", positive=True,
          scaling=LIKE_FRICTION),
        K("K_nom", "slip at the peak", 0.1, 0.002, 20.0, positive=True, scaling=LIKE_SLIP),
    )  # fmt: skip
    limits = (magic_stages.rise_limit("longitudinal"),)

    def tir_keys(self, c: SimpleNamespace) -> dict[str, Value]:
        B, D = PEAK_ARGUMENT / c.K_nom, c.Fx_nom / c.Fz_nom
        shape = SimpleNamespace(B=B, C=NOMINAL_C, D=D, E=NOMINAL_E, Sv=0.0)
        return {"FNOMIN": c.Fz_nom} | Constant().tir_keys(shape)

    def start(self, size: Outline) -> Values:
        peak_slip = PEAK_ARGUMENT * NOMINAL_C * size.friction / size.stiffness
        return {"Fx_nom": size.friction * size.load, "K_nom": peak_slip}

    @cached_property
    def lateral(self) -> Model:
        return _LateralForm(self)


class _LateralForm(Lateral):
    """A Pacejka curve that is the same at every load, as Fy."""

    def tir_keys(self, c: SimpleNamespace) -> dict[str, Value]:
        x = self.base.tir_keys(c) or {}
        # PKY1·sin(2·atan(z/PKY2)) is proportional to the load ratio z while z is far below PKY2.
        far = 1e5
        keys = {f"P{letter}Y1": x[f"P{letter}X1"] for letter in "CDEV"}
        keys |= {"PKY1": -x["PKX1"] * far / 2, "PKY2": far}
        return keys | {name: x[name] for name in x.keys() & {"FNOMIN"}}


class LoadDependent(_Form):
    name = "load-dependent"
    description = "Pacejka with load-dependent coefficients"
    references = {"Fz_nom": "Fz"}  # noqa: RUF012
    coefficients: tuple[K, ...] = (FZ_NOM, *terms.LOAD_DEPENDENT)
    limits = magic_stages.FX.limits

    def tir_keys(self, c: SimpleNamespace) -> dict[str, Value]:
        keys = {k.name.upper(): getattr(c, k.name) for k in self.coefficients if k.fitted}
        return {"FNOMIN": c.Fz_nom} | keys

    def from_tir_keys(self, keys: Mapping[str, float]) -> Values:
        if not keys.get(f"PD{self.outputs[0][1].upper()}1"):
            return {}
        return {name: keys[name.upper()] for name in self.declared if name.upper() in keys}

    def start(self, size: Outline) -> Values:
        return {"pDx1": size.friction, "pKx1": size.stiffness}

    def rivals(self, values: Mapping[str, float]) -> list[Values]:
        part = magic_stages.FX if self.outputs == ("Fx",) else magic_stages.FY
        return [{self.spelling(n): x for n, x in rival.items()} for rival in part.rivals(values)]

    @cached_property
    def lateral(self) -> Model:
        return _LateralLoadDependent()


_LATERAL_DEFAULTS = {
    **{"pCy1": 1.3, "pDy1": 1.0, "pDy2": 0.0, "pEy1": 0.0, "pEy2": 0.0, "pEy3": 0.0},
    **{"pKy1": -18.0, "pKy2": 1.8, "pHy1": 0.0, "pHy2": 0.0, "pVy1": 0.0, "pVy2": 0.0},
}
_LATERAL_SCALING = dict.fromkeys(("pDy1", "pDy2", "pVy1", "pVy2"), LIKE_FRICTION)
_LATERAL_SCALING |= {"pKy1": LIKE_STIFFNESS}
_LATERAL_KEYS = {k.name: k for k in terms.LATERAL}


class _LateralLoadDependent(LoadDependent):
    """The lateral terms of the Magic Formula that need no camber or pressure."""

    description = f"{LoadDependent.description}, lateral"
    inputs = ("Fz", "alpha")
    outputs = ("Fy",)
    coefficients = (
        FZ_NOM,
        *(
            replace(
                _LATERAL_KEYS[name.upper()],
                name=name,
                default=default,
                scaling=_LATERAL_SCALING.get(name, (0, 0)),
            )
            for name, default in _LATERAL_DEFAULTS.items()
        ),
    )
    limits = magic_stages.FY.limits

    def start(self, size: Outline) -> Values:
        return {self.spelling(n): x for n, x in magic_stages.lateral_start(size, 1.0).items()}

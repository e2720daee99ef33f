"""Makes a tyre of Adams' other .tir files: PAC89, PAC94 and Fiala."""

from dataclasses import replace

from fitter.errors import DataError
from fitter.tir.catalogue import PACEJKA_FACTORS
from fitter.tir.modes import Switches
from fitter.tir.syntax import TirFile
from fitter.tir.values import Found, ValueReader, listed
from fitter.tyres.model import DEFAULT_LOAD, UNCOMBINED, Model
from fitter.tyres.models import MODELS
from fitter.tyres.models.magic_algebra import times
from fitter.tyres.models.pacejka94 import Pacejka94
from fitter.tyres.plausible import as_published, at_its_load
from fitter.tyres.stages import Values
from fitter.tyres.tyre import RELAXATION_KEYS, Tyre

MODEL_OF = {"PAC89": "pacejka89", "PAC94": "pacejka94", "FIALA": "fiala"}
"""By PROPERTY_FILE_FORMAT."""

# USE_MODE has its own meaning here. An even one combines the slips of '89 and '94. The others
# differ in how the forces fade in as a run starts, and from 11 on they lag.
_MODES = {"pacejka89": (1, 2, 3, 4), "pacejka94": (1, 2, 3, 4), "fiala": (1, 2)}
_TRANSIENT = 10
_LENGTHS = {
    "ROLLING_RESISTANCE": "ROLLING_RESISTANCE",
    "REL_LEN_LON": RELAXATION_KEYS["Fx"],
    "REL_LEN_LAT": RELAXATION_KEYS["Fy"],
}


def read_adams(file: TirFile, nominal_load: float | None) -> Found:
    """Return the tyre in a file of one of `MODEL_OF`, which states no nominal load [N]."""
    return _Reader(file).read(nominal_load)


class _Reader(ValueReader):
    def read(self, nominal_load: float | None) -> Found:
        form = self.file.word("PROPERTY_FILE_FORMAT")
        model = MODELS[MODEL_OF[form]]
        self.check_keys(model.name)
        self.read_units()
        mode = self.mode(model)
        if isinstance(model, Pacejka94):
            values = self.sided(model, self.pacejka(model), mode)
        else:
            values = self.fiala(model)
        ranges, properties = self.ranges(), self.properties() | self.lengths(model)
        try:
            Switches(side=self.file.word("TYRESIDE"))
            tyre = Tyre(model.name, values, ranges, nominal_load or DEFAULT_LOAD, properties)
        except DataError as error:
            raise self.refusal(error.text) from None
        if not (forces := {"Fx", "Fy"} & {*tyre.outputs}):
            raise self.refusal(
                f"Its {form} terms give no Fx or Fy. Check that the file is filled in."
            )
        if mode % 2 and len(forces) > 1 and UNCOMBINED in model.variants:
            tyre = replace(tyre, variant=UNCOMBINED)
            self.note("use-mode", f"With USE_MODE {mode}, combined slip is off.")
        self.note(
            "no-other-moments",
            "The set has no My, nor the moments that Adams adds for the patch's sideways shift.",
        )
        self.note_slip_limits(tyre)
        tyre, of_load = at_its_load(tyre, is_stated=nominal_load is not None)
        tyre, of_curvature = as_published(tyre)
        return Found(tyre, (*self.findings, *of_load, *of_curvature))

    def mode(self, model: Model) -> int:
        known = [x + lag for lag in (0, _TRANSIENT) for x in _MODES[model.name]]
        if (mode := self.value("USE_MODE")) is None:
            return _MODES[model.name][-1]
        if abs(mode) not in known:
            raise self.refusal(
                f"USE_MODE {mode:g} is not known for {model.description}. Make it one of "
                f"{', '.join(map(str, known))}."
            )
        return int(mode)

    def given(self, names: dict[str, str]) -> Values:
        """Return those of the coefficients, each with its unit, that the file has."""
        values = {name: self.value(name.upper(), unit) for name, unit in names.items()}
        return {name: x for name, x in values.items() if x is not None}

    def require(self, names: list[str], given: Values, model: Model) -> None:
        if lacking := [name.upper() for name in names if name not in given]:
            raise self.refusal(
                f"It lacks {listed(lacking)}, which {model.description} needs. Check that the "
                "file is complete."
            )

    def pacejka(self, model: Pacejka94) -> Values:
        """The file's units do not apply to these. A group of them is whole, or absent."""
        given = self.given(dict.fromkeys(model.declared, ""))
        letters = {name[0] for name in given}
        self.require([name for name in model.declared if name[0] in letters], given, model)
        values, said = model.for_positive_load(given)
        self.findings |= dict.fromkeys(said)
        for key, factor in self.given(dict.fromkeys(PACEJKA_FACTORS, "")).items():
            values = times(values, PACEJKA_FACTORS[key], factor)
        return values

    def sided(self, model: Model, values: Values, mode: int) -> Values:
        one_sided = [k.name for k in model.coefficients if k.asymmetric and k.name[0] != "b"]
        if self.file.word("TYRESIDE") == "SYMMETRIC":
            self.note("made-symmetric", "TYRESIDE is SYMMETRIC, so its asymmetry terms are zero.")
            return values | dict.fromkeys(one_sided, 0.0)
        if mode < 0:
            said = f"USE_MODE {mode} mirrors the tyre, so its asymmetry terms changed sign."
            self.note("mirrored", said)
            return values | {name: 0.0 - values[name] for name in one_sided}
        return values

    def fiala(self, model: Model) -> Values:
        given = self.given({k.name: k.unit.strip("-") for k in model.coefficients})
        self.require(list(model.declared), given, model)
        return given

    def lengths(self, model: Model) -> Values:
        """Rolling resistance is the load's arm for Fiala, and that over the radius for the rest."""
        units = (
            dict.fromkeys(_LENGTHS, "m") if model.name == "fiala" else {"ROLLING_RESISTANCE": ""}
        )
        return {_LENGTHS[key]: x for key, x in self.given(units).items() if x > 0}

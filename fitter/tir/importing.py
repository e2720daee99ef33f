"""Makes a tyre of a .tir file of the Magic Formula 5.2 or 6.x, and says what had to be assumed."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from fitter.errors import DataError
from fitter.findings import Finding, option
from fitter.tir.modes import Switches
from fitter.tir.syntax import TirFile, entry_line, parse
from fitter.tir.values import ValueReader, listed
from fitter.tyres.model import MOMENTS, Model, combining
from fitter.tyres.models import MODELS
from fitter.tyres.models.magic_algebra import (
    PRESSURE_TERMS,
    Keys,
    at_pressure,
    relaxation_length,
    times,
)
from fitter.tyres.models.magic_coefficients import ADAMS_MOMENTS, NEUTRAL, TERMS
from fitter.tyres.point import Point
from fitter.tyres.region import describe
from fitter.tyres.tyre import RELAXATION_KEYS, Tyre

_REFERENCE_UNITS = {"FNOMIN": "N", "UNLOADED_RADIUS": "m", "LONGVL": "m/s"}
_REFERENCE_UNITS |= {"NOMPRES": "Pa", "INFLPRES": "Pa"}
_FIT_TYPES = {5: "mf52", 6: "mf52", 21: "mf52", 52: "mf52", 61: "mf61", 62: "mf61"}
# By PROPERTY_FILE_FORMAT, without its punctuation. Some leave the version to the other keys.
_FILE_FORMATS = dict.fromkeys(("", "MFTYRE", "SWIFTTYRE", "USER"), "")
_FILE_FORMATS |= dict.fromkeys(("PAC2002", "MF05", "MF52"), "mf52")
_FILE_FORMATS |= dict.fromkeys(("MF61", "MF62"), "mf61")
_OTHER_EQUATIONS = ("PACTIME", "PACMC")  # Under the same names, whatever the FITTYP.
# Without any one of these, the other terms give no force.
_ESSENTIAL = {"Fx": ("PCX1", "PDX1", "PKX1"), "Fy": ("PCY1", "PDY1", "PKY1", "PKY2")}
_PEAK = {"Fx": "PDX1", "Fy": "PDY1"}
# A reduced file of MF-Tyre has no other terms than these. Its reader supplies the rest.
_REDUCED = {"PDX1", "PKX1", "PDY1", "PKY1", "PKY2"}
# MFeval's values for a passenger tyre, by the peaks that each needs.
_TYPICAL: dict[tuple[str, ...], Keys] = {
    ("PDX1",): {"PCX1": 1.65},
    ("PDY1",): {"PCY1": 1.3},
    ("PDX1", "PDY1"): {"RBX1": 20, "RBX2": 15, "RCX1": 1, "RBY1": 10, "RBY2": 10, "RCY1": 1},
}
_DYNAMICS = ("PTX2", "PTX3", "PDXP1", "FREQ_LONG")
_SHORTEST, _LONGEST = 1e-3, 10.0  # Relaxation lengths [m]. Beyond these, the keys are placeholders.

UNREAD_DYNAMICS = "unread-dynamics"


@dataclass(frozen=True)
class Imported:
    tyre: Tyre
    findings: tuple[Finding, ...]
    as_given: Keys
    """Every Magic Formula key, including those that the file's version does not have."""


def read_tyre(file: TirFile) -> Imported:
    return _Reader(file).read()


def read_keys(keys: Mapping[str, float | str], model: Model) -> Imported:
    """Return what a .tir file of this version would give, if it had just these keys.

    They may include its switches, as in `{"USE_MODE": 3, "FE_METHOD": "YES", "TYRESIDE": "LEFT"}`.
    """
    entries = {"FITTYP": 61 if "NOMPRES" in model.declared else 6, **keys}
    text = "\n".join(entry_line(key, value) for key, value in entries.items())
    return read_tyre(parse(text.encode(), "Read as Magic Formula keys"))


class _Reader(ValueReader):
    def read(self) -> Imported:
        model = self.model()
        self.check_keys(model)
        self.read_units()
        given, is_adams = self.coefficients(), self.file.word("PROPERTY_FILE_FORMAT") == "PAC2002"
        # With a FITTYP, it is a file of MF-Tyre too, which has no such terms in this version.
        adams_moments = is_adams and "FITTYP" not in self.file.entries
        if adams_moments and "QSY7" in given:  # There, it is the exponent of My over the load.
            given["QSY7"] += 1
        pressure = given.get("NOMPRES", given.get("INFLPRES", NEUTRAL["NOMPRES"]))
        keys = NEUTRAL | {"NOMPRES": pressure, "INFLPRES": pressure} | given
        ranges, properties = self.ranges(), self.properties()
        if "Fz" not in ranges:
            self.note(
                "no-load-range",
                "The file gives no load range, so the load is never limited.",
            )
        mode, word, thrust = self.value("USE_MODE"), self.file.word, self.value("LKYG")
        try:
            switches = Switches(mode, word("FE_METHOD"), word("TYRESIDE"))
            in_use, variant, said = switches.applied(keys, adams=is_adams)
            self.findings |= dict.fromkeys(said)
            if adams_moments and any(in_use[k.name] != k.default for k in ADAMS_MOMENTS):
                variant = f"{variant or ''} {MOMENTS}".strip()
            definition = MODELS[model].varied(variant) if variant else MODELS[model]
            with np.errstate(all="raise", under="ignore"):
                in_use = times(in_use, "PHY3 PVY3 PVY4", 1.0 if thrust is None else thrust)
                values = self.declared(definition, in_use, given)
                tyre = Tyre(model, values, ranges, properties=properties, variant=variant)
                self.check(tyre)
                tyre = replace(tyre, properties=properties | self.relaxation(tyre))
        except ArithmeticError:
            raise self.refusal(
                "Its coefficients give no finite force. Check their sizes."
            ) from None
        except DataError as error:
            raise self.refusal(error.text) from None
        self.note_slip_limits(tyre)
        if any(self.value(key) for key in _DYNAMICS):
            self.note(
                UNREAD_DYNAMICS,
                "Of its dynamics, only the relaxation lengths at the nominal load are read.",
                f"To keep the rest in an export, give this file as {option('base')}.",
            )
        return Imported(tyre, tuple(self.findings), keys)

    def relaxation(self, tyre: Tyre) -> dict[str, float]:
        terms = {key: self.value(key) for key in ("PTX1", "PTY1", "PTY2", "LSGKP", "LSGAL")}
        keys = NEUTRAL | {**tyre.properties, **tyre.coefficients}
        keys |= {key: value for key, value in terms.items() if value is not None}
        lengths = {
            name: relaxation_length(keys, tyre.definition, force)
            for force, name in RELAXATION_KEYS.items()
            if force in tyre.outputs
        }
        return {name: x for name, x in lengths.items() if _SHORTEST < x < _LONGEST}

    def model(self) -> str:
        entries, form = self.file.entries, self.file.word("PROPERTY_FILE_FORMAT")
        advice = "Give a file of Magic Formula 5.2 (PAC2002), 6.1 or 6.2."
        fit_type, bare = self.value("FITTYP"), re.sub(r"[\W_]", "", form)
        is_other = bare in _OTHER_EQUATIONS or (fit_type is None and bare not in _FILE_FORMATS)
        if "PCY2" in entries or is_other:
            kind = "a motorcycle model" if "PCY2" in entries else f"the model {form[:40]!r}"
            raise self.refusal(f"It holds {kind}, which has other equations. {advice}")
        if "PDX1" not in entries and "PDY1" not in entries:
            raise self.refusal(f"It has no Magic Formula keys, such as PDX1 or PDY1. {advice}")
        if fit_type is None:
            if _FILE_FORMATS[bare]:
                return _FILE_FORMATS[bare]
            version = "6.1" if "PKY4" in entries or "NOMPRES" in entries else "5.2"
            self.note(
                "version-inferred", f"The file has no FITTYP. Its keys are those of MF {version}."
            )
            return f"mf{version.replace('.', '')}"
        if fit_type not in _FIT_TYPES:
            raise self.refusal(f"FITTYP {fit_type:g} selects other equations. {advice}")
        if fit_type in (5, 52):
            self.note(
                "version-inferred", f"FITTYP {fit_type:g} is read with the equations of MF 5.2."
            )
        return _FIT_TYPES[int(fit_type)]

    def coefficients(self) -> dict[str, float]:
        values = {key: self.value(key, _REFERENCE_UNITS.get(key, "")) for key in NEUTRAL}
        # Editors save a reference value that was never filled in as 0.
        given = {
            key: value
            for key, value in values.items()
            if value is not None and (value or key not in _REFERENCE_UNITS)
        }
        if "FNOMIN" not in given:
            raise self.refusal(
                "It has no FNOMIN. Add that nominal load, in a .tir file under [VERTICAL]."
            )
        given |= self.typical_terms(given)
        for output, keys in _ESSENTIAL.items():
            missing = [key for key in keys if key not in given]
            if missing and any(given.get(key) for key in keys):
                raise self.refusal(
                    f"It lacks {listed(missing)}, without which there is no {output}. "
                    "Check that the file is complete."
                )
            zeros = [key for key in keys if not given.get(key)]
            if zeros and given.get(peak := _PEAK[output]):
                self.warn("zero-term", f"{listed(zeros)} is zero, so the tyre has no {output}.")
                given[peak] = 0.0
        return given

    def typical_terms(self, given: Keys) -> Keys:
        """Return the shapes and the combined slip that a reduced file leaves to its reader."""
        is_mf_tyre = "MODEL" in self.file.sections and self.file.word("FITTYP")
        if not is_mf_tyre or given.keys() & {k.name for k in TERMS} - _REDUCED:
            return {}
        typical = {
            key: float(x)
            for peaks, terms in _TYPICAL.items()
            if all(map(given.get, peaks))
            for key, x in terms.items()
        }
        if typical:
            self.warn(
                "typical-terms",
                "This reduced file gives only peaks and stiffnesses. The rest is typical, not "
                f"measured: {', '.join(f'{key} {x:g}' for key, x in typical.items())}. MF-Tyre "
                "makes its own estimates.",
            )
        return typical

    def declared(self, model: Model, keys: Keys, given: Keys) -> Keys:
        declared = model.declared
        if min(keys["NOMPRES"], keys["INFLPRES"]) < 0:
            raise DataError("NOMPRES and INFLPRES must be above 0.")
        missing = [key for key in declared if key not in given]
        for key in missing:
            if key in _REFERENCE_UNITS:
                self.note(
                    "missing-reference",
                    f"The file has no {key}; {keys[key]:g} {_REFERENCE_UNITS[key]} is assumed.",
                )
        if terms := [key for key in missing if key not in _REFERENCE_UNITS]:
            self.note(
                "missing-terms",
                f"Keys missing from the file are set to have no effect: {listed(terms)}. "
                "Other programs may supply values of their own.",
            )
        if "NOMPRES" not in declared and any(keys[key] for key in (*PRESSURE_TERMS, "QSY8")):
            keys = at_pressure(keys)
            self.note(
                "one-pressure", "MF 5.2 has no pressure terms; they are applied at the file's IP."
            )
        foreign = [k for k in given if k not in declared and k not in _REFERENCE_UNITS]
        if ignored := [key for key in foreign if keys[key] not in (0, NEUTRAL[key])]:
            said = f"{MODELS[model.name].description} has no {listed(ignored)}"
            of_forces = any(key[0] in "PR" or key == "LKYC" for key in ignored)
            if of_forces and model.name == "mf52" and "FITTYP" not in self.file.entries:
                raise DataError(
                    f"{said}, and the file has no FITTYP. Add FITTYP = 61 to apply them, or "
                    "FITTYP = 6 to ignore them."
                )
            self.warn("foreign-terms", f"{said}; they are ignored.")
        return {key: keys[key] for key in declared}

    def check(self, tyre: Tyre) -> None:
        keys, outputs = tyre.coefficients, tyre.outputs
        if "Fx" not in outputs and "Fy" not in outputs:
            raise DataError("Its terms give neither Fx nor Fy. Check that the file is filled in.")
        if not 0.01 <= tyre.nominal_load <= 1e9:
            raise DataError(f"FNOMIN times LFZO is {tyre.nominal_load:g} N, which no tyre carries.")
        slips = np.array([[-1.0], [-0.1], [0.0], [0.1], [1.0]])
        loads = np.array([tyre.nominal_load, *tyre.ranges.get("Fz", ())])
        forces = tyre.forces(Point(loads, slips, slips / 4), [*outputs, "Kx", "Ky"])
        if not all(np.all(abs(values) < 1e15) for values in forces.values()):
            raise OverflowError
        if "Fx" not in outputs:
            self.note(
                "no-longitudinal-force", "The longitudinal terms are zero: this is a lateral tyre."
            )
        elif "Fy" in outputs and not (combining(tyre.variant) or (keys["RCX1"] and keys["RCY1"])):
            self.warn(
                "no-combined-slip",
                "Combined-slip terms are missing, so a force can ignore the other slip."
                + " For a friction ellipse, set FE_METHOD to 'YES'." * bool(self.file.sections),
            )
        if forces["Ky"][0, 0] > 0:
            self.warn(
                "lateral-sign",
                "Fy rises with the slip angle. In ISO axes it falls; check the signs.",
            )
        if "p" in tyre.valid_ranges and "p" not in tyre.ranges:
            near = describe({"p": tyre.valid_ranges["p"]})
            self.note(
                "no-pressure-range",
                f"The file gives no pressure range, so it is valid only for {near}.",
                "To go further, give it PRESMIN and PRESMAX.",
            )
        low, high = tyre.held_loads
        if not low / 2 <= tyre.nominal_load <= 2 * high:
            self.warn(
                "nominal-load-outside", "FNOMIN lies far outside FZMIN to FZMAX. Check their units."
            )

"""How the service names options: as a request's fields, or as the page's own."""

import math
import re
from dataclasses import dataclass
from typing import Literal

from fitter.api import options as derived
from fitter.export.import_options import ImportOptions
from fitter.export.options import ExportOptions
from fitter.findings import PythonSpelling, Spelling, spelled
from fitter.fitting.options import FitOptions
from fitter.identification.options import IdentifyOptions
from fitter.measurement import CHANNELS, LOG_CHANNELS
from fitter.options import Option, Options, declared_anywhere
from fitter.readers.headings import parse_heading
from fitter.readers.options import ReadOptions, TrackOptions
from fitter.store.options import Filter
from fitter.vehicle import options as driven

Client = Literal["api", "page"]
CLIENT_HEADER = "Fitter-Client"


@dataclass(frozen=True, kw_only=True)
class LapForm(TrackOptions, driven.LapOptions):
    """The track and how to read it, the car, and the setups to try."""


FORMS: dict[str, type[Options]] = {
    "inspect": ReadOptions,
    "fit": FitOptions,
    "refit": FitOptions,
    "identify": IdentifyOptions,
    "import": ImportOptions,
    "export": ExportOptions,
    "sets": Filter,
    "add": derived.AddOptions,
    "convert": derived.ConvertOptions,
    "scale": derived.ScaleOptions,
    "compare": derived.CompareOptions,
    "metrics": derived.MetricsOptions,
    "plots": derived.PlotOptions,
    "simulate": driven.SimulateOptions,
    "handling": driven.HandlingOptions,
    "lap": LapForm,
    "plan": derived.PlanOptions,
    "draws": derived.DrawOptions,
    "tune-abs": driven.RunOptions,
    "validate": driven.ValidateOptions,
}
"""The options of each route, from which the page builds its forms."""
UPLOADED = ("vehicle", "run")
"""Options whose TOML file may be sent, as `NAME_upload`."""

# A field takes a bare number in the unit that engineers type. Any other is typed in SI.
_TYPED_IN = {"Pa": ("kPa", 1e-3), "m/s": ("km/h", 3.6), "rad": ("deg", math.degrees(1))}
_BY_QUANTITY = {"columns": "Column", "units": "Unit"}  # A table, with a row for each quantity.
_WITHOUT_TABLE = ("score", "lap")  # Their forms have one field for all quantities.
_PLACEHOLDERS = ("FILE", "NAME", "NUMBER", "COLUMN", "UNIT")
_TITLES = {
    "kappa": "Slip κ",
    "Fz": "Load Fz",
    "Fx": "Force Fx",
    "mu": "Friction Fx/Fz",
    "mu_y": "Friction Fy/Fz",
    "Vx": "Speed",
    "ax": "Acceleration ax",
    "ay": "Acceleration ay",
    "steer": "Road-wheel angle",
    "x": "Position x",
    "y": "Position y",
    "weight": "Weight of the row",
    "sweep": "Sweep",
}
_ROUTES = {
    "list": "GET /api/sets",
    "measurements": "GET /api/measurements",
    "template": "GET /api/templates/NAME",
}
# What the page calls the commands, and the options that no schema holds.
_NAMES = dict.fromkeys(("inspect", "load", "fit", "identify", "import"), "Fit data")
_NAMES |= {"list": "Library", "add": "Type a set", "check": "Check for damage"}
_NAMES |= {"merge": "Merge a store", "trace": "Trace a file"}
_LABELS = {"group_by": "One set for each"}


def client_of(header: str | None) -> Client:
    return "page" if header == "page" else "api"


def title_of(quantity: str) -> str:
    """Return what the page calls a quantity that a file's column may hold."""
    of_a_rig = quantity in CHANNELS and quantity not in LOG_CHANNELS
    words = CHANNELS[quantity][0] if of_a_rig else quantity.replace("_", " ")
    titled = re.sub(r" [fr][lr]$", lambda wheel: wheel[0].upper(), words.capitalize())
    return _TITLES.get(quantity, titled)


def _quantity(key: str) -> str:
    return parse_heading(key).quantity or key


class _RequestSpelling(PythonSpelling):
    """A request's fields have the Python names."""

    def command(self, name: str) -> str:
        return f"`{_ROUTES.get(name, f'POST /api/{name}')}`"


@dataclass(frozen=True)
class _PageSpelling:
    route: str
    between = " and "

    def option(self, name: str, value: str | None) -> str:
        own = FORMS[self.route].declared() if self.route in FORMS else {}
        found = own.get(name) or declared_anywhere(name)
        label = found.label if found else _LABELS.get(name, name.replace("_", " ").capitalize())
        key, _, item = (value or "").partition("=")
        if name in _BY_QUANTITY and item and self.route not in _WITHOUT_TABLE:
            cell = _BY_QUANTITY[name] + ("" if item in _PLACEHOLDERS else f": {item}")
            return f"“{cell}” for {title_of(_quantity(key))}"
        return f"“{label}”" if value is None or value in _PLACEHOLDERS else f"“{label}: {value}”"

    def command(self, name: str) -> str:
        return f"“{_NAMES.get(name) or name.replace('-', ' ').capitalize()}”"

    def unit(self, si_unit: str) -> str:
        typed_in, _ = _TYPED_IN.get(si_unit, (si_unit, 1.0))
        return typed_in


def spelling_for(client: Client, route: str) -> Spelling:
    return _PageSpelling(route) if client == "page" else _RequestSpelling()


def mentioned(text: str, client: Client = "api") -> list[str]:
    """Return the names of the options that an unspelled text mentions.

    The page has a field for each quantity's column and unit, named like `units.Fz`.
    """
    names = []

    class Noting(PythonSpelling):
        def option(self, name: str, value: str | None) -> str:
            key, _, item = (value or "").partition("=")
            is_cell = client == "page" and name in _BY_QUANTITY and item
            names.append(f"{name}.{_quantity(key)}" if is_cell else name)
            return ""

    spelled(text, Noting())
    return list(dict.fromkeys(names))


def form_fields(route: str) -> list[dict[str, object]]:
    """Return what the page needs to ask for each option of a route."""
    return [_field(option, _PageSpelling(route)) for option in FORMS[route].declared().values()]


def _field(option: Option, spelling: Spelling) -> dict[str, object]:
    kind = option.kind
    typed_in, per_si = _TYPED_IN.get(kind.unit, (kind.unit, 1.0))
    return {
        "name": option.name,
        "label": option.label,
        "help": spelled(option.help, spelling),
        "form": kind.form,
        "many": kind.many,
        "choices": kind.choices,
        "default": option.default,
        "uploads": option.name in UPLOADED,
        "typed_in": typed_in,
        "typed_per_si": per_si,
    }

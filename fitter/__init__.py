"""Fit, validate and export tyre models.

Names load on first use, so that importing the package costs nothing. Editors and type checkers
read `__init__.pyi`, which `docs/make_reference.py` makes from this table.
"""

from importlib import import_module
from typing import Any

from fitter.version import __version__ as __version__

_PUBLIC = {
    "errors": ("FitterError", "DataError", "StoreError", "NotFoundError", "SimulationError"),
    "measurement": ("Measurement",),
    "tyres.tyre": ("Tyre",),
    "tyres.model": ("Model", "Forces"),
    "tyres.stages": ("Coefficient",),
    "tyres.point": ("Point",),
    "tyres.presets": ("preset",),
    "findings": ("Finding",),
    "results.fit": ("Fit",),
    "results.figures": ("Estimate",),
    "results.goodness": ("Score",),
    "results.comparison": ("Comparison",),
    "results.metrics": ("Metrics",),
    "results.run": ("Run",),
    "results.validation": ("Validation",),
    "results.handling": ("Handling", "HandlingStudy"),
    "results.lap": ("Lap", "LapStudy"),
    "results.track": ("Track",),
    "results.identification": ("Identification",),
    "results.tuning": ("Tuning",),
    "readers.inspection": ("Inspection",),
    "api.reading": ("read", "read_groups", "read_log", "inspect"),
    "api.fitting": ("fit", "fit_groups", "score"),
    "api.identifying": ("identify",),
    "api.converting": ("convert", "sample"),
    "api.evaluating": ("evaluate",),
    "api.driving": ("simulate", "handling", "tune_abs", "RealTime", "critical_step"),
    "results.critical_steps": ("CriticalSteps",),
    "api.lapping": ("lap",),
    "api.validating": ("validate",),
    "vehicle.description.catalogue": ("template",),
    "api.exchange": ("read_set", "read_sets", "typed_set"),
    "api.exporting": ("export_set", "Export"),
    "api.scaling": ("scale",),
    "api.comparing": ("compare",),
    "api.tabulating": ("metrics",),
    "api.planning": ("plan", "draws"),
    "results.sweep_plan": ("SweepPlan", "Sweep"),
    "results.draws": ("Draws",),
    "report.curves": ("plot",),
    "report.html": ("write_report",),
    "project": ("Project",),
    "project.sharing": ("Trace", "Exported"),
    "store.merging": ("Merge",),
}
_MODULE_OF = {name: module for module, names in _PUBLIC.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'fitter' has no attribute {name!r}")
    return getattr(import_module(f"fitter.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__

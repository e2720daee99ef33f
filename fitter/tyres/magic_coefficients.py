"""The coefficients of the full Magic Formula, by their .tir keys."""

from fitter.tyres.coefficient import Coefficient as K


def _numbered(stem: str, last: int) -> list[str]:
    return [f"{stem}{number}" for number in range(1, last + 1)]


REFERENCES = (
    K("FNOMIN", "nominal load", 4000.0, unit="N", fitted=False, positive=True),
    K("UNLOADED_RADIUS", "free radius", 0.3, unit="m", fitted=False, positive=True),
    K("LONGVL", "reference speed", 16.7, unit="m/s", fitted=False, positive=True),
    K("NOMPRES", "reference pressure", 220e3, unit="Pa", fitted=False, positive=True),
    K("INFLPRES", "pressure in use", 220e3, unit="Pa", fitted=False, positive=True),
)

_SCALES = (
    "LFZO LCX LMUX LEX LKX LHX LVX LCY LMUY LEY LKY LHY LVY LTR LRES LXAL LYKA LVYKA LS LMX LVMX "
    "LMY LKYC LKZC LGAX LGAY LGAZ"
)
SCALE_FACTORS = tuple(
    K(name, "scale factor", 1.0, fitted=False, positive=name == "LFZO") for name in _SCALES.split()
)

_COUNTS = {
    "PCX": 1, "PDX": 3, "PEX": 4, "PKX": 3, "PHX": 2, "PVX": 2, "PPX": 4,
    "RBX": 3, "RCX": 1, "REX": 2, "RHX": 1,
    "PCY": 1, "PDY": 3, "PEY": 5, "PKY": 7, "PHY": 3, "PVY": 4, "PPY": 5,
    "RBY": 4, "RCY": 1, "REY": 2, "RHY": 2, "RVY": 6,
    "QBZ": 10, "QCZ": 1, "QDZ": 11, "QEZ": 5, "QHZ": 4, "PPZ": 2, "SSZ": 4,
    "QSX": 14, "PPMX": 1, "QSY": 8,
}  # fmt: skip
TERMS = tuple(
    K(name, name, {"PKY4": 2.0, "QSY7": 1.0}.get(name, 0.0))
    for stem, last in _COUNTS.items()
    for name in _numbered(stem, last)
    if name not in ("QBZ6", "QBZ7", "QBZ8", "QDZ5")
)

_ALL = (*REFERENCES, *SCALE_FACTORS, *TERMS)
_ONLY_52 = {"PHY3", "LGAX", "LGAY", "LGAZ"}
_ONLY_61 = {
    *("NOMPRES", "INFLPRES", "LKYC", "LKZC", "PEY5", "RBX3", "RBY4", "QDZ10", "QDZ11"),
    *(k.name for k in TERMS if k.name.startswith("PP")),
    *_numbered("PKY", 7)[3:],
    *_numbered("QSX", 14)[3:],
    *_numbered("QSY", 8)[4:],
}

MF52 = tuple(k for k in _ALL if k.name not in _ONLY_61)
MF61 = tuple(k for k in _ALL if k.name not in _ONLY_52)
NEUTRAL = {k.name: k.default for k in _ALL}
"""The value at which each key has no effect."""

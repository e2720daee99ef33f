"""The Pacejka 5.2 data of a CarSim or TruckSim parsfile: .tir keys, each after `P52_`."""

import re
from dataclasses import replace

from fitter.errors import DataError
from fitter.findings import Finding
from fitter.tir.importing import read_tyre
from fitter.tir.syntax import parse
from fitter.tir.values import Found

KEYWORD = re.compile(r"(?mi)^[ \t]*+P52_(\w++)[ \t=]*+([^\r\n;!]*+)")

_BLOCK = re.compile(r"(?i)[ \t]*BEGIN_PACEJKA_52_DATA")
_NAMES = {"R0": "UNLOADED_RADIUS", "FZ0": "FNOMIN", "LFZ0": "LFZO", "V0": "LONGVL"}
_ROAD = ("MU_REF_X", "MU_REF_Y")
_MOST_TYRES = 64  # A road train's.


def read_carsim(text: str, source: str) -> list[Found]:
    """Return each different tyre. A whole run's file has a block of data for every wheel."""
    lines = text.splitlines()
    starts = [number for number, line in enumerate(lines) if _BLOCK.match(line)] or [0]
    if len(starts) > _MOST_TYRES:
        raise DataError(f"{source} has over {_MOST_TYRES} blocks of tyre data. Keep fewer.")
    spans = zip([0, *starts[1:]], [*starts[1:], len(lines)], strict=True)
    blocks = (_read(lines[start:end], start, source) for start, end in spans)
    return list({found.tyre: found for found in blocks}.values())


def _read(lines: list[str], skipped: int, source: str) -> Found:
    entries, roads = [""] * skipped, {}  # So that a message names the file's own line.
    for found in map(KEYWORD.match, lines):
        key, value = (found[1].upper(), found[2].strip()) if found else ("", "")
        if key in _ROAD:
            roads[key] = value[:20]
        entries.append(f"{_NAMES.get(key, key)} = {value}" if key and key not in _ROAD else "")
    file = parse("\n".join([*entries, "FITTYP = 6"]).encode(errors="replace"), source)
    if "FNOMIN" not in file.entries:
        raise DataError(f"{source}: Its Pacejka 5.2 data lacks the nominal load, P52_FZ0.")
    # Every one of these keywords is a term of the formula, so an unknown one is refused.
    terms = {
        key: [entry._replace(section="LATERAL_COEFFICIENTS") for entry in given]
        for key, given in file.entries.items()
    }
    imported = read_tyre(replace(file, entries=terms))
    stated = ", ".join(f"{key} {value}" for key, value in roads.items())
    said = f"These forces are for the road that the tyre was measured on ({stated})."
    of_road = [Finding("terrain-friction", "note", said)] if roads else []
    return Found(imported.tyre, (*imported.findings, *of_road))

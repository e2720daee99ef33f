"""Lays out a .tir file so that every reader that we know takes it as meant."""

from collections.abc import Iterable, Mapping

from fitter.tir.keys import PROPERTIES, RANGES, TERM_SECTIONS, section_terms
from fitter.tir.syntax import comment_lines, entry_line

_UNITS = {"LENGTH": "meter", "FORCE": "newton", "ANGLE": "radians", "MASS": "kg", "TIME": "second"}
_REFERENCES = {
    "LONGVL": "MODEL",
    "INFLPRES": "OPERATING_CONDITIONS",
    "NOMPRES": "OPERATING_CONDITIONS",
    "FNOMIN": "VERTICAL",
}
_ORDER = "MODEL DIMENSION OPERATING_CONDITIONS INERTIA VERTICAL STRUCTURAL"


def tir_text(
    fit_type: int,
    model: Mapping[str, int | str],
    values: dict[str, float],
    ranges: Mapping[str, tuple[float, float]],
    remarks: Mapping[str, str],
    comments: Iterable[str],
) -> bytes:
    """Return the file. `values` has every coefficient and property that it is to hold.

    Zeros are written too, since MFeval takes a missing key from a passenger tyre.
    """
    sections: dict[str, dict[str, float | str]] = {name: {} for name in _ORDER.split()}
    sections["MODEL"] = {"FITTYP": fit_type, **model}
    if fit_type == 6:
        sections["MODEL"] |= {"PROPERTY_FILE_FORMAT": "PAC2002", "FE_METHOD": "NO"}
    places = _REFERENCES | {key: p.section for key, p in PROPERTIES.items()}
    for key, section in places.items():
        if key in values:
            sections[section][key] = values[key]
    for name, (section, low, high, _) in RANGES.items():
        if name in ranges:
            sections[section] = dict(zip((low, high), map(float, ranges[name]), strict=True))
    for section in TERM_SECTIONS:
        sections[section] = dict(section_terms(section, values))
    transient = ("LSGKP", "LSGAL", "LGYR") if fit_type == 6 else ("LMP",)
    sections["SCALING_COEFFICIENTS"] |= dict.fromkeys(transient, 1.0)

    header: dict[str, float | str] = {"FILE_TYPE": "tir", "FILE_VERSION": 3.0}
    lines = _section("MDI_HEADER", header | {"FILE_FORMAT": "ASCII"}, {})
    lines += [line for text in comments for line in comment_lines(text)]
    lines += _section("UNITS", _UNITS, {})
    for name, entries in sections.items():
        lines += _section(name, entries, remarks) if entries else []
    return "".join(f"{line}\n" for line in lines).encode("ascii")


def _section(
    name: str, entries: Mapping[str, float | str], remarks: Mapping[str, str]
) -> list[str]:
    return [f"[{name}]", *(entry_line(key, x, remarks.get(key, "")) for key, x in entries.items())]

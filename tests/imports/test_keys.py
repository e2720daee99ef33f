"""Every key of a .tir file is obeyed, has no effect on steady forces, or is refused."""

import numpy as np
import pytest

from fitter import DataError, Point, export_set, read_set
from fitter.export.set_files import parse_set
from fitter.tir.catalogue import ALL, GROUPS, Fate, group_of
from fitter.tir.syntax import parse
from fitter.tyres.region import points
from tests.coded import named

AT = points(
    {
        **{"Fz": (20, 16000), "kappa": (-1.5, 1.5), "alpha": (-0.8, 0.8), "gamma": (-0.3, 0.3)},
        **{"p": (1e5, 4e5), "Vx": (5, 40)},
    },
    150,
)
# What makes the other keys act, where the sample file leaves them idle.
BESIDE = {
    "mf52": {"IP": 260e3, "IP_NOM": 200e3, "PPX3": -0.2},
    "mf61": {"INFLPRES": 260e3, "CAMMIN": -0.1, "CAMMAX": 0.1, "QSX13": 0.01},
    **{name: {"FZMIN": 100, "FZMAX": 9000, "CAMMIN": -0.1, "CAMMAX": 0.1} for name in ALL[2:]},
}
# These hold words, or act only together with others. Each has its own test, here or beside it.
SWITCHES = {"the equations", "combined slip", "units", "pressure", "where terms are held"}


@pytest.fixture(scope="module")
def texts(reference, cases, edited):
    files = [reference / "mf52.tir", reference / "mf61.tir"]
    files += [cases / f"{name}.tir" for name in ("pac89", "pac94", "fiala")]
    return {m: edited(f.read_text(), **BESIDE[m]) for m, f in zip(ALL, files, strict=True)}


def read(text):
    return parse_set(text.encode(), "a.tir")


def forces(fit):
    at_own_pressure = fit.tyre.forces(AT._replace(p=None))
    return np.array([*fit.tyre.forces(AT).values(), *at_own_pressure.values()])


def changed(text, edited, key):
    own = (parse(text.encode(), "").numbers(key) or [0.0])[-1]
    return edited(text, **{key: 0.9 * own if own else 0.01 + 0.29 * key.startswith(("L", "REL"))})


@pytest.mark.parametrize("model", ALL)
def test_every_key_has_its_fate(texts, edited, model):
    text, tried = texts[model], set()
    before = read(text)
    usual = forces(before)
    for group in (g for g in GROUPS if model in g.models and g.subject not in SWITCHES):
        for key in (key for key in group.keys if group_of(key, model) is group):
            tried.add(group.fate)
            if group.fate is Fate.REFUSED:
                assert read(edited(text, **{key: group.neutral})).tyre == before.tyre
                with pytest.raises(DataError, match=key):
                    read(changed(text, edited, key))
            elif key not in ("FILE_TYPE", "FILE_FORMAT"):
                after = read(changed(text, edited, key))
                is_same = np.array_equal(forces(after), usual)
                assert is_same == (group.fate is not Fate.OBEYED), key
                assert ("foreign-terms" in named(after)) == (group.fate is Fate.FOREIGN), key
    assert tried >= {Fate.OBEYED, Fate.KEPT, Fate.IDLE}


@pytest.mark.parametrize("model", ALL)
def test_terms_are_held_at_the_limits_of_load_and_camber(texts, edited, model):
    tyre = read(edited(texts[model], FZMIN=1000, FZMAX=5000, CAMMIN=-0.05, CAMMAX=0.05)).tyre
    for inside, beyond in (5000, 8000), (1000, 500):
        edge = tyre.forces(Point(inside, 0.05, 0.05, 0.05))
        for output, value in tyre.forces(Point(beyond, 0.05, 0.05, 0.2)).items():
            assert value == pytest.approx(edge[output] * beyond / inside)


def test_pressure_is_held_and_adams_names_act(texts, edited):
    tyre = read(edited(texts["mf61"], PRESMIN=200e3, PRESMAX=280e3)).tyre
    assert tyre.forces(Point(4000, 0.1, p=4e5)) == tyre.forces(Point(4000, 0.1, p=2.8e5))
    usual = forces(read(texts["mf52"]))
    for key in group_of("IP", "mf52").keys:
        if key not in ("INFLPRES", "NOMPRES", "PPY5"):  # MF 5.2 has no PKY6 for PPY5 to scale.
            assert not np.array_equal(forces(read(changed(texts["mf52"], edited, key))), usual), key


def test_narrow_slip_limits_and_half_a_range_are_named(texts, edited):
    fit = read(edited(texts["mf61"], KPUMAX=0.2, CAMMIN=None))
    assert {"slip-limits", "half-range"} <= named(fit).keys()
    assert fit.tyre.outside(Point(4000, 0.3))["kappa"]
    assert not {"slip-limits", "half-range"} & named(read(texts["mf61"])).keys()


def test_lkyg_scales_the_camber_thrust(texts, edited):
    plain, halved = (read(edited(texts["mf52"], LKYG=x)).coefficients for x in (1, 0.5))
    assert [halved[k] / plain[k] for k in ("PHY3", "PVY3", "PVY4", "PDY3")] == [0.5, 0.5, 0.5, 1]


@pytest.mark.parametrize("model", ALL)
def test_an_unknown_key_is_judged_by_its_section(texts, model):
    text = texts[model]
    for lines in "[LATERAL_COEFFICIENTS]\nPKY9 = 0.2", "[SCALING_COEFFICIENTS]\nLWET = 0":
        with pytest.raises(DataError, match=lines.split()[1]):
            read(f"{text}{lines}\n")
    for lines in (
        "[LATERAL_COEFFICIENTS]\nPKY9 = 0",
        "[SCALING_COEFFICIENTS]\nLWET = 1",
        "[STRUCTURAL]\nFREQ_NEW = 70",
        "[OUR_LAB]\nOPERATOR = 'night shift'",
    ):
        assert read(f"{text}{lines}\n") == read(text)
    for lines in "[MODEL]\nWEAR = 'ON'", "[THERMAL]\nTY1 = 0.2":
        assert "unknown-keys" in named(read(f"{text}{lines}\n"))


def test_terms_of_two_versions_need_a_fittyp(texts, edited):
    with pytest.raises(DataError, match=r"PKY4.*FITTYP = 61"):
        read(edited(texts["mf52"], FITTYP=None, PKY4=1.5))


@pytest.mark.parametrize("method", ["'NO'", "'YES'"])
def test_adams_later_terms_of_mx_and_my_are_obeyed(texts, edited, method):
    x = dict(enumerate([0.01, -2.0, 0.1, 0.7, -0.5, 1.4, -2.5, -4.0, 0.03, 0.2, 3.0], 1))
    y = {1: 0.01, 2: 0.0, 3: 0.0, 4: 0.0, 5: 0.2, 6: 0.1, 7: -0.15}
    terms = {f"QSX{n}": v for n, v in x.items()} | {f"QSY{n}": v for n, v in y.items()}
    plain = edited(texts["mf52"], FITTYP=None, FE_METHOD=method)
    fit = read(edited(plain, **terms))
    assert not fit.warnings
    at, keys = Point(5500, 0.03, -0.06, 0.04), fit.coefficients
    ours, before = fit.tyre.forces(at), read(plain).tyre.forces(at)
    assert all(ours[name] == before[name] for name in ("Fx", "Fy", "Mz"))
    z, f, g = at.Fz / keys["FNOMIN"], ours["Fy"] / keys["FNOMIN"], at.gamma
    lean = np.sin(x[7] * g + x[8] * np.arctan(x[9] * f))
    Mx = x[1] + x[3] * f + x[4] * np.cos(x[5] * np.arctan((x[6] * z) ** 2)) * lean
    Mx += (x[10] * np.arctan(x[11] * z) - x[2]) * g
    My = -(y[1] + (y[5] + y[6] * z) * g * g) * z ** y[7]
    size = keys["UNLOADED_RADIUS"] * at.Fz
    assert (ours["Mx"], ours["My"]) == pytest.approx((size * Mx, size * My))

    for format in "json", "csv":
        assert parse_set(export_set(fit, format).content, "a").tyre == fit.tyre
    export = export_set(fit, "tir52")
    back = parse_set(export.content, "a.tir").tyre.forces(at)
    assert all(abs(back[d.output] - ours[d.output]) <= d.error for d in export.deviations)
    assert read(edited(plain, QSY7=0, QSX4=0)).tyre == read(plain).tyre


@pytest.mark.parametrize("row", ["'meter' 'kN' 'degree' 'ton' 'sec'", "m, kN, deg, ton, s $ ours"])
def test_units_may_be_a_table(row):
    keys = "UNLOADED_RADIUS=0.3\nWIDTH=0.2\nCSLIP=90\nCALPHA=0.8\nUMIN=0.9\nUMAX=1"
    units = f"[UNITS]\n(BASE)\n{{length force angle mass time}}\n$ a remark\n\n{row}\n"
    values = read(f"{units}[MODEL]\nPROPERTY_FILE_FORMAT='FIALA'\n{keys}").coefficients
    assert (values["CSLIP"], values["CALPHA"]) == pytest.approx((90e3, 800 * 180 / np.pi))


def test_the_files_format_names_its_equations(texts, edited):
    named = edited(texts["mf61"], FITTYP=None, PROPERTY_FILE_FORMAT="'MF62'")
    assert read(named) == read(texts["mf61"])
    with pytest.raises(DataError, match="PAC-TIME"):
        read(edited(texts["mf52"], PROPERTY_FILE_FORMAT="'PAC-TIME'"))


def test_no_hint_puts_a_unit_beside_a_number(texts, edited):
    with pytest.raises(DataError, match="UNLOADED_RADIUS comes to 310 m") as refusal:
        read(edited(texts["mf52"], UNLOADED_RADIUS=310))
    assert "310mm" not in str(refusal.value)


def test_every_key_of_the_public_files_is_known(outside_data):
    files = sorted((outside_data / "tir").glob("*.tir"))
    assert len(files) >= 8
    for path in files:
        fit, text = read_set(path, quiet=True), path.read_text("latin-1")
        assert not {"unknown-keys", "foreign-terms"} & named(fit).keys(), path
        # Without the keys that are said to have no effect, it gives the same forces.
        file, acting = parse(text.encode(), ""), set()
        for key, entries in file.entries.items():
            if (group := group_of(key, fit.model)) and group.fate is Fate.OBEYED:
                acting |= {entry.line for entry in entries}
        bare = "".join(x for n, x in enumerate(file.lines) if n in acting or x.startswith("["))
        assert np.array_equal(forces(read(bare)), forces(fit), equal_nan=True), path

"""One tyre, saved as text in every way that people save it."""

import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fitter
from fitter import DataError
from fitter.readers.formats import delimited, row_blocks

LANGUAGES = [
    (("slip", "load", "force"), ("N", "kN"), ["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    (("Slip ratio", "Vertical load", "Longitudinal force"), ("N", "kN"), ["utf-8", "utf-16-le"]),
    (("Schlupf", "Radlast", "Längskraft"), ("N", "kN"), ["utf-8", "cp1252", "utf-16"]),
    (
        ("Проскальзывание", "Нагрузка", "Продольная сила"),
        ("Н", "кН"),
        ["utf-8", "cp1251", "utf-16"],
    ),
    (("滑移率", "垂直载荷", "纵向力"), ("N", "kN"), ["utf-8", "gbk", "utf-8-sig"]),
]


@settings(max_examples=150)
@given(st.data())
def test_any_mix_of_forms_gives_the_same_samples(curves, tmp_path_factory, data):
    def pick(*choices):
        return data.draw(st.sampled_from(choices))

    names, force_units, encodings = pick(*LANGUAGES)
    delimiter, percent, kilo = pick(",", ";", "\t"), pick(0, 1), pick(0, 1)
    decimal = "." if delimiter == "," else pick(".", ",")
    group = pick("", " ", "," if decimal == "." else ".")
    style = pick("{} [{}]", "{} ({})", "{}, {}", "row")
    units = ["%" if percent else "-", force_units[kilo], force_units[kilo]]
    values = [
        curves.slip * 100**percent,
        *(x / 1000**kilo for x in (pick(1, -1) * curves.load, pick(1, -1) * curves.force)),
    ]

    def number(value):
        return f"{value:_.5f}".replace(".", decimal).replace("_", group)

    case = pick(str, str.upper, str.lower)
    columns = [
        [case(name), unit, *map(number, column)]
        if style == "row"
        else [style.format(case(name), unit), *map(number, column)]
        for name, unit, column in zip(names, units, values, strict=True)
    ]
    top = 1 + (style == "row")
    for extra, cell in pick([], [("remark", "ok; fine")], [("torque", "12"), ("", "")]):
        columns.append([extra, ""][:top] + [cell] * len(curves.slip))
    rows = list(zip(*data.draw(st.permutations(columns)), strict=True))
    lines = [delimiter.join(f'"{c}"' if delimiter in c else c for c in row) for row in rows]
    for filler in pick(
        [],
        [""],
        [delimiter * (len(columns) - 1)],
        [delimiter.join(["#N/A"] * len(columns))],
        lines[:top][::-1],
    ):
        lines.insert(50, filler)
    title = pick([], ["Test 17, rig 2; 12.03.2024", ""], ["# exported", "# slip sweep at 3 loads"])
    footer = pick([], ["", "End of data"])
    path = tmp_path_factory.mktemp("forms") / "run.csv"
    path.write_bytes(
        pick("\n", "\r\n", "\r").join([*title, *lines, *footer]).encode(pick(*encodings))
    )

    curves.check(path)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("kappa,Fz,Fx", "{k:.4f},{z:.1f},{x:.3f}"),
        ("slip_pct,load_kN,force_kN", "{pct:.2f},{zk},{xk:.6f}"),
        ("Slip %,Fz in kN,Fx/N", "{pct:.2f},{zk},{x:.3f}"),
        ("SlipRatio,Wheel load Fz [N],Tyre force (N)", "{k:.4f},{z:.1f},{x:.3f}"),
        ("slip,Fz,mu", "{pct:.1f},{z:.0f},{mu:.6f}"),
        ("slip,Fz,µ [-]", "{pct:.1f}%,{z:.0f} N,{mu:.6f}"),
        ("slip, load, force,", "{k:.4f}, {z:.1f}, {x:.3f},"),
        ("slip;load;force", "{k:.4f};{z:,.0f};{x:,.2f}"),
        ('"slip","load","force"', '"{k:.4f}","{z:,.0f}","{x:,.2f}"'),
        ("# slip load force", "{k:.6e} {z:.6e} {x:.6e}"),
        ("  Slip ratio     Load [kN]     Force [N]", "{k:12.4f}{zk:14.1f}{x:14.3f}"),
        ("slip ratio vertical load Fx [N]", "{k:.4f} {z:.1f} {x:.3f}"),
        ("slip     Fz     Fx\n         kN     N", "{k:.4f}   {zk}    {x:.3f}"),
        ("| slip | Fz | Fx |\n|---|---|---|", "| {k:.4f} | {z} | {x:.3f} |"),
        ("slip,Fz [kN],Fx\n-,-,-", "{k:.4f},{zk},{x:.3f}"),
        ("Slip (kappa),Weight [kN],F,T", "{k:.4f},{zk},{x:.3f},20"),
        ("slip\tFz\tFx\n%\tkN\tN", "{pct:.1f}\t{zk}\t{x:.3f}"),
        ("% slip Fz Fx\n%  %  kN  N", "{pct:.1f} {zk} {x:.3f}"),
        ("a,b,slip,Fz,Fx\ns,N,-,N,N", "1,2,{k:.4f},{z},{x:.3f}"),
        ("slip\t\tFz\tFx", "{k:.4f}\t{z}\t{x:.3f}"),
        ("slip,Fz,Fx" + "\n# a comment" * 6, "{k:.4f},{z},{x:.3f}"),
        ("slip,Fz,Fx" + "\n0,," * 6, "{k:.4f},{z},{x:.3f}"),
        ("date;slip;Fz;Fx", "12.03.2024;{k:.4f};{z};{x:.3f}"),
        ("torque,slip,Fz,Fx", "NaN,{k:.4f},{z},{x:.3f}"),
        ("sep=;\nslip;Fz;Fx", "{k:.4f};{z};{x:.3f}"),
        ("Slip angle;0;Load;4000\n\nslip;Fz;Fx", "{k:.4f};{z};{x:.3f}"),
        ("when,slip,Fz,Fx", "2024-03-12 10:00:01,{k:.4f},{z},{x:.3f}"),
        (",slip,Fz,Fx", "7,{k:.4f},{z},{x:.3f}"),
        ("slip,Fz,Fx,mu,P [kW]", "{k:.4f},{z},{x:.3f},{mu},3"),
    ],
)
def test_headers_and_rows(curves, save, header, row):
    curves.check(save(header, *curves.lines(row)))


def test_trailing_minus_and_wide_digits(save):
    (data,) = fitter.read(save("slip,mu", "0.2-,1-", "0.1-,0.9-", "０.１,0.9", "0.2,1"))
    assert data["kappa"].tolist() == [-0.2, -0.1, 0.1, 0.2]


def test_a_column_whose_load_is_unreadable_gives_a_warning(codes, save):
    (data,) = fitter.read(
        save("slip,2000,ca. 4e,6000", "-0.1,-2000,-4000,-6000", "0.1,2000,4000,6000")
    )
    assert codes(data, "warning") == ["column-not-read"] and "ca. 4e" in data.reading.warnings[0]


def test_values_that_overflow_are_missing(curves, save):
    rows = curves.lines("{k:.4f},{zk},{x:.3f}")
    with np.errstate(all="raise"):
        curves.check(save("slip,Fz [kN],Fx", *rows, "0.1,1e308,1", "0.1,1e-320,1", "0.1,9999,1"))


def test_a_caption_between_rows_gives_a_warning(codes, curves, save):
    rows = curves.lines()
    data = curves.check(save("slip,Fz,Fx", *rows[:50], "wet", "slip,Fz,Fx", *rows[50:], "End"))
    assert codes(data) == ["caption-between-rows"] and "'wet'" in data.reading.warnings[0]
    assert not curves.check(save("slip,Fz,Fx", *rows, "End", "of data")).reading.warnings


def test_a_stray_decimal_point_is_no_thousands_mark(save):
    rows = ["-0,1;4.000;-3.900,5"] * 80 + ["0.1;4.000;3.900,5"]
    assert fitter.read(save("slip;Fz;Fx", *rows))[0]["kappa"][-1] == 0.1


def test_rounded_forms_fit_to_one_curve(curves, save):
    plain = save("slip,Fz,Fx", *curves.lines(), name="a.csv")
    rows = [row.replace(".", ",") for row in curves.lines("{pct:.0f};-{zk:.1f};{xk:.2f}")]
    german = save("Schlupf;Radlast;Längskraft", "%;kN;kN", *rows, name="b.csv", encoding="cp1252")
    for path in (plain, german):
        fitted = fitter.fit(path, "load-dependent").tyre.fx(curves.slip, curves.load)
        assert np.abs(fitted - curves.force).max() < 0.003 * curves.force.max()


def test_units_that_only_pint_knows(curves, save):
    rows = [
        f"{k},{z / 1e6},{x / 4448.2216}"
        for k, z, x in zip(curves.slip, curves.load, curves.force, strict=True)
    ]
    curves.check(save("slip,Fz [MN],Fx (kip)", *rows))


def test_fem_report_with_fortran_numbers_that_run_together(curves, save):
    rows = [line.replace("E", "D") for line in curves.lines("{k:13.6E}{z:13.6E}{x:13.6E}")]
    lines = [
        "** Abaqus report, step 2",
        "! 3 loads, 41 increments",
        "   SLIP    FZ    FX",
        "-" * 40,
    ]
    assert curves.check(save(*lines, *rows, "** done", name="job.rpt")).source == "fem"


def test_consortium_dat_in_us_units(curves, save):
    rows = [
        f"{i / 100}\t25\t0\t12\t{x / 4.44822:.3f}\t{-z / 4.44822:.3f}\t104\t{k - 0.02:.3f}\t{k:.3f}"
        for i, (k, z, x) in enumerate(zip(curves.slip, curves.load, curves.force, strict=True))
    ]
    top = ["Run 12; Tire: A, 7 in rim", "ET\tV\tSA\tP\tFX\tFZ\tTSTC\tSR\tSL"]
    data = curves.check(save(*top, "s\tmph\tdeg\tpsi\tlb\tlb\tdeg f\tSAE\tnone", *rows))
    conditions = data.conditions
    assert (conditions.pressure, conditions.speed, conditions.temperature) == pytest.approx(
        (82737, 11.176, 40), rel=1e-4
    )


def test_no_header_needs_column_numbers(curves, save):
    path = save(*curves.lines("{x:.3f},{k:.4f},{z}"))
    with pytest.raises(DataError, match=r"no header.*slip': '1"):
        fitter.read(path)
    curves.check(path, columns=["force=1", "slip=2", "load=3"])


def test_unknown_names_are_mapped_by_option(curves, save):
    path = save("Title", "a,b [kN],c", *curves.lines("{k:.4f},{zk},{xk:.6f}"))
    with pytest.raises(DataError, match=r"slip was found among: a, b \[kN\], c"):
        fitter.read(path)
    curves.check(path, columns={"slip": "A", "load": "b", "force": "c"}, units={"force": "kN"})


@pytest.mark.parametrize(
    ("header", "scale"),
    [
        ("slip,2000,4000,6000", 1),
        ("slip,2 kN,4 kN,6 kN", 1),
        (",2000,4000,6000", 1),
        ("slip,2.0E+03,4.0E+03,6.0E+03", 1),
        ("slip,Fz=2000N,Fz=4000N,Fz=6000N", 1),
        ("slip,Fx_2000N,Fx_4000N,Fx_6000N", 1),
        ("slip,Fx_2000,Fx_4000,Fx_6000", 1),
        ("slip,Fx (Fz=2 kN) [kN],Fx (Fz=4 kN) [kN],Fx (Fz=6 kN) [kN]", 1e-3),
        ("slip \\ Fz [kN],2,4,6", 1),
        ("slip,Fx [N],,\n,2000,4000,6000", 1),
        (",2 kN,4 kN,6 kN\nslip,Fx,Fx,Fx", 1),
        ("slip,2000 N,4000 N,6000 N\n-,kN,kN,kN", 1e-3),
        ("slip,mu @ 2kN,mu @ 4kN,mu @ 6kN", None),
        ("slip,2000,4000,6000", None),
    ],
)
def test_one_column_for_each_load(curves, save, header, scale):
    cells = curves.force / curves.load if scale is None else curves.force * scale
    table = np.column_stack([curves.slip[:41], cells.reshape(3, 41).T])
    curves.check(save(header, *(",".join(map(str, row)) for row in table)))


def test_pairs_of_columns_under_their_loads(curves, save):
    table = np.column_stack(
        [c[i : i + 41] for i in (0, 41, 82) for c in (curves.slip, curves.force)]
    )
    rows = [",".join(map(str, row)) for row in table]
    curves.check(save("Fz = 2 kN,,Fz = 4 kN,,Fz = 6 kN,", "slip,Fx,slip,Fx,slip,Fx", *rows))


def test_a_table_of_loads_keeps_its_slip_definition(save):
    (data,) = fitter.read(save("Slip (driving) [%],2000,4000", "0,0,0", "50,2000,4000"))
    assert data["kappa"].tolist() == [0, 1, 0, 1]


def test_quantities_in_rows(curves, save):
    rows = {"slip": curves.slip, "Fz": curves.load, "Fx": curves.force}
    curves.check(save(*(",".join([name, *map(str, row)]) for name, row in rows.items())))


@pytest.mark.parametrize(
    "line", ["Fz = {} kN", "# load: {}000 N, 2.2 bar", "Radlast [kN];{}", "{} kN"]
)
def test_blocks_under_a_line_that_gives_the_load(curves, save, line):
    rows = curves.lines("{k:.4f};{x:.3f}")
    blocks = [
        [line.format(2 + 2 * i), "slip;Fx", *rows[41 * i : 41 * i + 41], ""] for i in range(3)
    ]
    curves.check(save(*(line for block in blocks for line in block)))


def test_a_load_written_once_for_each_sweep(curves, save):
    rows = curves.lines("{z},{k:.4f},{x:.3f}")
    curves.check(save("Fz,slip,Fx", *(r if i % 41 == 0 else r[6:] for i, r in enumerate(rows))))


def test_every_row_is_accounted_for(curves, save):
    rows = curves.lines("0,{k:.4f},{z},{x:.3f}")
    junk = ["0,0.1,4000,#N/A", "0,0.1,,12", "0,0.1,0,0", "0,0,1,4000,3,5", "0,0.1,4000,9.9e37"]
    data = curves.check(save("n,slip,Fz,Fx", *rows[:60], *junk, *rows[60:], "Mean,0.0,4000,1.5"))
    assert data.rows_read == len(rows) + 6
    assert data.reading.left_out == {
        "a missing value": 3,
        "no load": 1,
        "too many or too few cells": 1,
        "text in place of numbers": 1,
    }


def test_blocks_of_a_long_file_join_up(curves, save, monkeypatch):
    monkeypatch.setattr(row_blocks, "_BLOCK", 1000)
    rows = curves.lines('{k:.4f},{z},{x:.3f},"two\nlines"')
    curves.check(save("slip,Fz,Fx,remark", *rows[:70], "slip,Fz,Fx,remark", *rows[70:]))


@pytest.mark.parametrize(
    ("top", "row", "middle"),
    [
        ([], "{k:.4f},{z},{x:.3f}", []),
        (["Title", ""], "{k:.4f},{z},{x:.3f},", ["0.1,#N/A,3"]),
        (['"A title', 'of 17" wheels', 'on two lines"'], "{k:.4f},{z},{x:.3f}", []),
        ([], "{k:.4f},{z},{x:.3f}", ["slip,Fz,Fx"]),
        ([], "{k:.4f},{z},{x:.3f}", ["0,1,4000,3,5"]),
    ],
)
def test_a_large_file_gives_the_same_as_a_small_one(curves, save, monkeypatch, top, row, middle):
    copies = [row.replace("{x:.3f}", f"{{x:.0f}}.{digit}") for digit in range(10)]  # All differ.
    rows = [line for copy in copies for line in curves.lines(copy)]
    path = save(*top, "slip,Fz,Fx", *rows[:400], *middle, *rows[400:])
    (small,) = fitter.read(path)
    monkeypatch.setattr(delimited, "_MAPPED_SIZES", range(10**6))
    monkeypatch.setattr(delimited, "_TOP", 1000)
    (large,) = fitter.read(path)
    assert (len(large), large.digest, large.reading) == (1230, small.digest, small.reading)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([""], "empty"),
        (["slip,Fz,Fx"], "no rows"),
        (["slip,Fz", "0.1,4000", "0.2,4000"], "No column of force"),
        (["slip,Fx", "0.1,4000", "0.2,4000"], "no load.*`load"),
        (["slip,Fz,Fx", "0,1,4000,3500,5", "0,2,4000,3600,5"], "5 cells.*hold commas"),
        (["slip;Fz;Fx", "10;4,000;3,500", "20;4,000;3,600"], "`decimal"),
        (["slip,Fz,Fx,Fx", "0.1,4000,1,2", "0.2,4000,3,4"], "Both 'Fx' and 'Fx'"),
        (["slip,Fz [N],Fx", "-,kN,N", "0.1,4,1000"], "also has the unit 'kN'"),
        (["slip,Fz,Fx [lbf]", "0.1,900,800", "0.2,900,850"], "load': 'lbf"),
        (["Load: 2 kN, 4 kN", "slip,Fx", "0.1,2000", "0.1,4000"], "no load"),
        (["slip;Fz [N];Fx [N]", "10;4.000;3.500", "1;4.000;750"], "`decimal"),
        (["Slip,Slip,Fz,Fx", "ratio,angle,N,N", "0.1,0,4000,3000"], "Both 'Slip'"),
        (["slip Contact load force x y", "0.1 4000 3000", "0.2 4000 3000"], "by number"),
        (["slip,Fz,Fx", *["0.1,4000,3000"] * 4, "slip,Fx,Fz,p", "0.1,3000,4000,2"], "change"),
        (["!!", "SA a b", "1 2 3 4"], "header"),
        (["[slip]\t2\t4", "0\t1\t2", "1\t2000\t3900"], "No column|no load|kN"),
        (["slip,Fz [m],Fx", "0.1,4000,1", "0.2,4000,3"], "'m' is no unit"),
        (["slip,Fz,Fx", "0.1,4000,3000", "slip,Fx,Fz", "0.2,3000,4000"], "columns or units change"),
        (["slip,Fz [N],Fx [N]", "0.1,4000,3000", "slip,Fz [kN],Fx [kN]", "0.2,4,3"], "change"),
        (["slip,Fz,Fx", '0.1,4000,"3000', "0.2,4000,3000"], "quotation mark"),
        (["\x00\x01\x02\x00\x00\x00\x00\x00"], "not text"),
    ],
)
def test_what_cannot_be_read_says_why(save, lines, message):
    with pytest.raises(DataError, match=rf"run\.csv: .*{message}"):
        fitter.read(save(*lines))


def test_a_header_with_no_names_is_refused(save):
    with pytest.raises(DataError, match="no columns"):
        lines = "******!", "SLIP\xff\x0eB@ n-4", "LONGVEL\x022  1 FZW"
        fitter.read(save(*lines, encoding="latin-1"), encoding="latin-1")


def test_a_misjudged_code_page_is_refused_with_the_option_that_settles_it(curves, save):
    path = save("Slip;Нагрузка;Сила", *curves.lines("{k:.4f};{z};{x:.3f}"), encoding="cp866")
    with pytest.raises(DataError, match="`encoding`"):
        fitter.read(path)
    curves.check(path, encoding="cp866")
    with pytest.raises(DataError, match="such as utf-8"):
        fitter.read(path, encoding="hex")


@pytest.mark.parametrize("place", [40, 41, 123])
@pytest.mark.parametrize("long_row", ["0,1,4000,3", "0,1,4000,3,5,6"])
def test_a_row_with_too_many_cells_is_left_out_wherever_it_stands(curves, save, place, long_row):
    rows = curves.lines()
    data = curves.check(
        save("slip,Fz,Fx", *rows[:40], "p = 2 bar", *rows[40:place], long_row, *rows[place:])
    )
    assert data.reading.left_out["too many or too few cells"] == 1


def test_a_load_stated_between_rows_that_start_with_a_word(curves, save):
    rows = curves.lines("steady state,{k:.4f},{x:.3f}")
    for place in 82, 41:
        rows.insert(place, f"Fz = {curves.load[place]:.0f} N")
    curves.check(save("Fz = 2000 N", "mode,slip,Fx", *rows))


@pytest.mark.parametrize("remark", ["", " ok"])
def test_aligned_columns_with_decimal_commas(curves, save, remark):
    rows = [row.replace(".", ",") for row in curves.lines("{k:9.4f}{z:10.1f}{x:12.3f}" + remark)]
    curves.check(save("Schlupf  Radlast  Kraft" + remark, *rows))


def test_many_rows_left_out_give_a_warning(codes, curves, save):
    data = curves.check(save("slip,Fz,Fx", *curves.lines(), *["0.1,4000,"] * 40))
    assert codes(data, "warning") == ["many-left-out"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1251", "gb18030", "utf-16"])
@pytest.mark.parametrize(
    ("first_end", "later_end"), [("\r\n", "\r\n"), ("\r", "\r"), ("\n", "\r"), ("\n", "\r\r\n")]
)
def test_text_far_down_is_decoded(curves, tmp_path, monkeypatch, encoding, first_end, later_end):
    monkeypatch.setattr(row_blocks, "_BLOCK", 700)
    rows = [row.replace(".", ",") for row in curves.lines(" {k:.4f};{x:.3f}" + " " * 60)]
    rows[110] = re.sub(r"(?=\d{3},)", "\u00a0", rows[110])
    top = ["Нагрузка 2 кН", "Скольжение;Сила", *rows[:41], "Нагрузка 4 кН", *rows[41:82]]
    rest = ["Нагрузка 6 кН", "Скольжение;Сила", "0,1;#Н/Д", *rows[82:], ""]
    path = tmp_path / "run.csv"
    path.write_bytes(first_end.join([*top, later_end.join(rest)]).encode(encoding))
    left_out = curves.check(path, encoding=encoding).reading.left_out
    assert left_out == {"text in place of numbers": 3, "a missing value": 1}


@pytest.mark.parametrize("delimiter", [",", ";", "\t", "  "])
def test_numpy_and_pandas_read_the_same_numbers(curves, save, monkeypatch, delimiter):
    rows = curves.lines(delimiter.join(["{k:.9f}", "{z:.0f}", "{x:.6e}"]))
    rows = [row.replace(".", ",") for row in rows] if delimiter == ";" else rows
    path = save(delimiter.join(["slip", "Fz", "Fx"]), *rows)
    by_numpy = curves.check(path)
    monkeypatch.setattr(row_blocks.BlockParser, "_plain_piece", lambda *_: None)
    by_pandas = curves.check(path)
    assert by_numpy.reading == by_pandas.reading
    assert by_numpy["Fx"] == pytest.approx(by_pandas["Fx"], rel=1e-15)


def test_a_small_plain_table_needs_no_heavy_library(curves, save):
    script = "import sys, fitter; fitter.read(sys.argv[1]); print(*sys.modules)"
    path = save("slip,Fz [kN],Fx", *curves.lines("{k:.4f},{zk},{x:.3f}"))
    loaded = subprocess.check_output([sys.executable, "-c", script, path], text=True).split()
    assert not {"pandas", "scipy", "pint", "numba", "chardet"} & set(loaded)

"""A command says what matters first, and the rest on request."""

import json
import re

import pytest

import fitter
from fitter.cards import Card
from fitter.findings import Finding
from fitter.results.brief import in_brief
from fitter.results.figures import Estimate
from fitter.results.goodness import Accuracy, LoadError, good_for
from fitter.results.metrics import estimate_text
from tests.coded import texts


def prose(result):
    """Return the words that are in no table."""
    lines = (result.stdout + result.stderr).splitlines()
    return " ".join(line for line in lines if not re.search(r"\S {2,}\S", line)).split()


def test_the_real_rig_is_told_in_under_250_words(cli, outside_data):
    files = sorted(outside_data.glob("measured/ttc_obscured_*.mat"), reverse=True)
    brief = cli("fit", *files, "--name", "rig")
    assert len(prose(brief)) < 250 and " ".join(prose(brief)).count("may miss") == 1
    everything = " ".join(prose(cli("fit", *files, "--verbose")))
    for finding in json.loads(cli("show", "rig", "--json").stdout)["findings"]:
        assert finding["text"] in everything


def test_a_kind_is_one_line_and_three_things_are_to_do():
    misses = [Finding("miss", "caution", f"{x} is off.", output=x) for x in ("Fx", "Fy", "Mz")]
    doubts = [Finding(f"doubt-{i}", "warning", f"Doubt {i}.", f"Do {i}.") for i in range(4)]
    findings = [*misses, *doubts, Finding("read", "note", "Read so.")]
    card = in_brief(Card("", advice="Measure."), findings)
    assert card.reasons == ["Fx is off. Also Fy, Mz."]
    assert card.warnings == ["Doubt 0. Do 0.", "Doubt 1. Do 1.", "Doubt 2.", "Doubt 3."]
    assert card.omitted == (
        *("Fy is off.", "Mz is off.", "Doubt 2. Do 2.", "Doubt 3. Do 3.", "Read so."),
    )


@pytest.mark.parametrize(
    ("shares", "said"),
    [
        ([0.1, 0.05, 0.04, 0.045], "5.0% of peak force at Fz 1100 to 2700 N; 10.0% at 500 N."),
        ([0.02, 0.021, 0.02, 0.022], "2.2% of peak force at Fz 500 to 2700 N."),
        (
            [0.01, 0.01, 0.08, 0.07],
            "1.0% of peak force at Fz 500 to 1100 N; 8.0% at 1900 to 2700 N.",
        ),
    ],
)
def test_it_says_what_a_set_is_good_for(shares, said):
    loads = [500.0, 1100.0, 1900.0, 2700.0]
    errors = [
        LoadError(output="Fy", load=z, accuracy=x) for z, x in zip(loads, shares, strict=True)
    ]
    assert (
        good_for({"Fy": Accuracy(max(shares), 500, 0.1)}, errors, False)
        == f"Fy error: up to {said}"
    )


def test_a_known_bias_is_printed_as_one():
    assert estimate_text(Estimate(34.28, 34.28, 52.28)) == "34.28 (true: up to 52.28)"
    assert estimate_text(Estimate(-0.5, -0.8, -0.5)) == "-0.5 (true: down to -0.8)"
    assert estimate_text(Estimate(34.28, 33.28, 35.28)) == "34.28 ± 1"


def test_an_export_speaks_of_its_own_receiver(cli, tmp_path):
    result = cli("export", "dry", "--format", "adams", "-o", tmp_path / "dry.tir")
    assert "reproduces the set's Fx exactly" in result.stdout and not re.search(
        r"Chrono|e-0", result.output
    )


def test_a_derived_set_shows_its_cost_first(cli, samples):
    cli("fit", samples / "rig_drivebrake.mat", samples / "rig_cornering.mat", "--name", "belt")
    converted = cli("convert", "belt", "--model", "mf52").stdout
    scaled = cli("scale", "belt", "--factor", 0.8).stdout
    for number, printed, code in (2, converted, "conversion-loss"), (3, scaled, "scaled"):
        said = texts(fitter.Project().get(number), code)
        assert printed.splitlines()[1].startswith(said[:20])
    assert "Conversion error" in converted

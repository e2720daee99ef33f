"""Findings by their codes, so that no test depends on their wording."""

import json

from click.testing import Result

from fitter import Finding


def named(result):
    """Return the findings of a result, of its JSON, or of a command run with `--json`."""
    if isinstance(result, Result):
        result = json.loads(result.stdout)
    if isinstance(result, dict):
        return {finding["code"]: Finding(**finding) for finding in result["findings"]}
    return {finding.code: finding for finding in result.findings}


def texts(result, code):
    """Return all that the findings of one code say, for the names and numbers in it."""
    found = [finding.spelled().line for finding in result.findings if finding.code == code]
    assert found, f"{code} is not among {sorted(named(result))}"
    return "\n".join(found)

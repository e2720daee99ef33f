"""The set itself, for spreadsheets and for `import`."""

import csv
import io

from fitter.export.job import Job
from fitter.export.record import read_record, write_record
from fitter.export.tables import write_csv as write_forces
from fitter.text import spreadsheet_text
from fitter.tyres.models import MODELS
from fitter.tyres.tyre import Tyre


def _check(job: Job, read_back: Tyre) -> None:
    region = job.region("kappa", "alpha", "gamma", "p")
    job.check([lambda at, name: read_back.forces(at, [name])[name]], job.tyre.outputs, region)


def write_json(job: Job) -> bytes:
    _check(job, read_record(write_record(job.fit), "The exported file").tyre)
    if job.options.with_data and not job.fit.measurements:
        job.note(f"The set has no measurements to include.{job.fit.data_hint}")
    return write_record(job.fit, with_data=job.options.with_data)


def write_csv(job: Job) -> bytes:
    fit = job.fit
    if fit.tyre.grid:
        job.note("A table tyre has no coefficients, so these are its forces.")
        return write_forces(job)
    name = spreadsheet_text(fit.name)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(["set", "model", "coefficient", "value", "low", "high", "unit", "meaning"])
    for k in MODELS[fit.model].coefficients:
        interval = fit.intervals.get(k.name, ("", ""))
        unit = "" if k.unit == "-" else k.unit
        writer.writerow(
            [name, fit.model, k.name, fit.coefficients[k.name], *interval, unit, k.meaning]
        )
    rows = csv.DictReader(io.StringIO(text.getvalue()))
    listed = {row["coefficient"]: float(row["value"]) for row in rows}
    _check(job, Tyre(fit.model, listed, fit.tyre.ranges))
    return text.getvalue().encode()

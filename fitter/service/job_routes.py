"""Sending files, and starting, following and cancelling jobs."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from starlette.concurrency import run_in_threadpool
from starlette.responses import FileResponse, Response

from fitter.errors import DataError
from fitter.service import requests
from fitter.service.jobs import Job
from fitter.service.limits import LONGEST_WAIT, MOST_LISTED, ConflictError
from fitter.service.replies import Json, attachment
from fitter.service.state import Service, TheService
from fitter.service.uploads import Upload

router = APIRouter(prefix="/api")

Wait = Annotated[
    float,
    Query(ge=0, le=LONGEST_WAIT, description="Answer when the job ends, or after these seconds."),
]
Count = Annotated[int, Query(ge=1, le=MOST_LISTED)]
_BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_ACCEPTED: dict[str, Any] = {"status_code": 202, "response_model": Job, "tags": ["jobs"]}


@router.post(
    "/uploads",
    status_code=201,
    tags=["uploads"],
    openapi_extra={"requestBody": {"content": _BYTES}},
)
async def upload(name: requests.Text, request: Request, service: TheService) -> Upload:
    """Send a file's bytes as the body. Its `name` may state the load, as on the command line."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise DataError("Send the file itself as the body, as curl --data-binary @FILE does.")
    return await service.uploads.add(name, request.stream())


@router.get("/uploads", tags=["uploads"])
async def list_uploads(service: TheService, limit: Count = 100) -> list[Upload]:
    """The newest first."""
    return service.uploads.newest(limit)


@router.get("/uploads/{id}", tags=["uploads"])
async def get_upload(id: str, service: TheService) -> Upload:
    return service.uploads.get(id)


@router.delete("/uploads/{id}", status_code=204, tags=["uploads"])
async def delete_upload(id: str, service: TheService) -> None:
    """Sets that were fitted to it keep their own copy of the samples."""
    if id in service.jobs.needed_uploads():
        raise ConflictError("A job still needs this upload. Wait for it, or cancel it.")
    service.uploads.delete(id)


@router.post("/inspect", **_ACCEPTED)
async def inspect(body: requests.File, service: TheService, wait: Wait = 0) -> Response:
    """Read a file. The result is that of `fitter inspect --json`, with a thinned `preview`."""
    return await _start(service, "inspect", body, wait, [body.upload])


@router.post("/columns", **_ACCEPTED)
async def columns(body: requests.File, service: TheService, wait: Wait = 0) -> Response:
    """List a file's headings, also where `inspect` cannot tell what they mean."""
    return await _start(service, "columns", body, wait, [body.upload])


@router.post("/fit", **_ACCEPTED)
async def fit(body: requests.FitRequest, service: TheService, wait: Wait = 0) -> Response:
    """Fit one tyre and store it. The result is that of `fitter fit --json`."""
    if not body.files and not body.measurements:
        raise DataError("There is nothing to fit. Give files, or stored measurements.")
    return await _start(service, "fit", body, wait, [file.upload for file in body.files])


@router.post("/refit", **_ACCEPTED)
async def refit(body: requests.RefitRequest, service: TheService, wait: Wait = 0) -> Response:
    """Repeat a stored fit with changed options, and store it as a new set."""
    return await _start(service, "refit", body, wait)


@router.post("/import", **_ACCEPTED)
async def import_set(body: requests.ImportRequest, service: TheService, wait: Wait = 0) -> Response:
    """Store the set in a .tir file, or in exported JSON."""
    return await _start(service, "import", body, wait, [body.upload])


@router.post("/validate", **_ACCEPTED)
async def validate(body: requests.ValidateRequest, service: TheService, wait: Wait = 0) -> Response:
    """Validate a set and store the verdict. The result is that of `fitter validate --json`."""
    return await _start(service, "validate", body, wait, [body.vehicle_upload, body.measured])


@router.post("/simulate", **_ACCEPTED)
async def simulate(body: requests.SimulateRequest, service: TheService, wait: Wait = 0) -> Response:
    """Drive one run. The result is that of `fitter simulate --json`, with a `plot`."""
    return await _start(service, "simulate", body, wait, [body.vehicle_upload])


@router.post("/export", **_ACCEPTED)
async def export(body: requests.ExportRequest, service: TheService, wait: Wait = 0) -> Response:
    """Write a set for another simulator. The file is then at /api/jobs/{id}/file."""
    return await _start(service, "export", body, wait, [body.options.base])


@router.post("/report", **_ACCEPTED)
async def report(body: requests.ReportRequest, service: TheService, wait: Wait = 0) -> Response:
    """Write a set's HTML report. The file is then at /api/jobs/{id}/file."""
    return await _start(service, "report", body, wait)


@router.get("/jobs", tags=["jobs"])
async def list_jobs(service: TheService, limit: Count = 100) -> list[Job]:
    """The newest first."""
    return service.jobs.newest(limit)


@router.get("/jobs/{id}", response_model=Job, tags=["jobs"])
async def get_job(id: str, service: TheService, wait: Wait = 0) -> Response:
    return Json(await service.jobs.outcome(id, wait))


@router.post("/jobs/{id}/cancel", response_model=Job, tags=["jobs"])
async def cancel_job(id: str, service: TheService) -> Response:
    """A job that comes back as `cancelled` has stopped, and has stored nothing."""
    await service.jobs.cancel(id)
    return Json(await service.jobs.outcome(id))


@router.get(
    "/jobs/{id}/file", response_class=Response, responses={200: {"content": _BYTES}}, tags=["jobs"]
)
async def download(id: str, service: TheService) -> Response:
    """The file of a finished export or report."""
    path, name = service.jobs.file(id)
    return FileResponse(path, headers=attachment(name), media_type="application/octet-stream")


async def _start(
    service: Service,
    kind: str,
    body: requests.Strict,
    wait: float,
    upload_ids: list[Any] | None = None,
) -> Response:
    request, names = body.given(), []
    for holder, key in (request, "set"), (request.get("options", {}), "start"):
        if key in holder:  # Now, as a name may mean a newer set by the time the job runs.
            found = await run_in_threadpool(service.project.get, holder[key], paths=False)
            holder[key] = found.id or found.name
            if key == "set":  # Refits share a name.
                names.append(f"{found.name} ({found.id})" if found.id else found.name)
    uploads = [service.uploads.get(i) for i in upload_ids or () if i is not None]
    names += [upload.name for upload in uploads]
    subject = request.get("name") or next(iter(names), "stored data")
    if kind == "export":
        subject += f" as {request['format']}"
    job = service.jobs.submit(kind, subject, request, [upload.id for upload in uploads])
    location = {"Location": f"/api/jobs/{job.id}"}
    return Json(await service.jobs.outcome(job.id, wait), 202, location)

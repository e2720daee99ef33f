"""Sending files, and starting, following and cancelling jobs."""

from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Request
from starlette.concurrency import run_in_threadpool
from starlette.responses import FileResponse, Response

from fitter.errors import DataError
from fitter.service import requests
from fitter.service.jobs import Job
from fitter.service.limits import LONGEST_WAIT, MOST_LISTED, ConflictError
from fitter.service.replies import Json, attachment
from fitter.service.spelling import CLIENT_HEADER, Client, client_of
from fitter.service.state import Service, TheService
from fitter.service.uploads import Upload

router = APIRouter(prefix="/api")

Wait = Annotated[
    float,
    Query(ge=0, le=LONGEST_WAIT, description="Answer when the job ends, or after these seconds."),
]
Count = Annotated[int, Query(ge=1, le=MOST_LISTED)]
Offset = Annotated[int, Query(ge=0, description="Pass over this many first.")]
Kinds = Annotated[tuple[str, ...], Query(description="Kinds to leave out, once they have ended.")]
_BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
Key = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        pattern="^[0-9a-z-]{16,64}$",
        description="A unique id for the job. A request that repeats it gets the first one's job.",
    ),
]
_AS_COMMAND = "The result is that of `fitter {} --json`, with its `card`."
_AS_LIST = "As `fitter {} --json`, whose list is `{}`. The job's file is that list, as CSV."
_AS_FILE = "The file is then at /api/jobs/{id}/file."
_AS_SERIES = " The job's file is the time series, as CSV."

# The request of each kind of job, and its description. `tasks.py` has its work.
_JOBS: dict[str, tuple[type[requests.Strict], str]] = {
    "inspect": (requests.File, "Read a file as `fitter inspect --json` does, with a `preview`."),
    "columns": (requests.File, "List a file's headings, also where they cannot be understood."),
    "fit": (
        requests.FitRequest,
        "Fit a tyre and store it. With `group_by`, the result has `sets`.",
    ),
    "refit": (requests.RefitRequest, "Repeat a stored fit with changed options, as a new set."),
    "identify": (
        requests.IdentifyRequest,
        "Store a front and a rear set from a vehicle's logs. The job's file is the vehicle.",
    ),
    "import": (
        requests.ImportRequest,
        "Store the set in a file. With two axles, the result has `sets` too.",
    ),
    "add": (requests.AddRequest, "Store a set by its coefficients."),
    "convert": (requests.ConvertRequest, "Store the closest set of another model."),
    "scale": (requests.ScaleRequest, "Store the set for a road with more or less grip."),
    "compare-stops": (requests.StopsRequest, "Compare sets, with their stops in a vehicle."),
    "score": (requests.ScoreRequest, _AS_COMMAND.format("score")),
    "validate": (requests.ValidateRequest, _AS_COMMAND.format("validate")),
    "simulate": (requests.SimulateRequest, _AS_COMMAND.format("simulate") + _AS_SERIES),
    "handling": (requests.HandlingRequest, "As `fitter handling --json`, whose list is `sets`."),
    "lap": (
        requests.LapRequest,
        "As `fitter lap --json`, whose list is `laps`. Its file is the best laps, as CSV.",
    ),
    "plan": (requests.PlanRequest, _AS_LIST.format("plan", "sweeps")),
    "draws": (requests.DrawsRequest, _AS_LIST.format("draws", "draws") + " It has `curves` too."),
    "trace": (requests.TraceRequest, _AS_COMMAND.format("trace")),
    "merge": (requests.MergeRequest, _AS_COMMAND.format("merge")),
    "tune-abs": (requests.TuneRequest, _AS_COMMAND.format("tune-abs") + _AS_SERIES),
    "critical-step": (requests.CriticalStepRequest, _AS_COMMAND.format("critical-step")),
    "check": (requests.CheckRequest, _AS_COMMAND.format("check")),
    "export": (requests.ExportRequest, f"Write a set for another simulator. {_AS_FILE}"),
    "report": (requests.ReportRequest, f"Write a set's HTML report. {_AS_FILE}"),
}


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


def _add_job_route(kind: str, model: Any, description: str) -> None:
    async def start(
        body: model, service: TheService, request: Request, key: Key = None, wait: Wait = 0
    ) -> Response:
        client = client_of(request.headers.get(CLIENT_HEADER))
        job = await _submit(service, kind, body, client, key)
        location = {"Location": f"/api/jobs/{job.id}"}
        return Json(await service.jobs.outcome(job.id, wait), 202, location)

    name = "import_set" if kind == "import" else kind.replace("-", "_")
    accepted: dict[str, Any] = {"status_code": 202, "response_model": Job, "tags": ["jobs"]}
    router.post(f"/{kind}", name=name, description=description, **accepted)(start)


for _kind, (_model, _description) in _JOBS.items():
    _add_job_route(_kind, _model, _description)


@router.get("/jobs", tags=["jobs"])
async def list_jobs(
    service: TheService, limit: Count = 100, offset: Offset = 0, without: Kinds = ()
) -> list[Job]:
    """The newest first. Those that have not ended are on the first pages."""
    return service.jobs.newest(limit, without, offset)


@router.get("/jobs/{id}", response_model=Job, tags=["jobs"])
async def get_job(id: str, service: TheService, wait: Wait = 0) -> Response:
    return Json(await service.jobs.outcome(id, wait))


@router.post("/jobs/{id}/cancel", response_model=Job, tags=["jobs"])
async def cancel_job(id: str, service: TheService, wait: Wait = 0) -> Response:
    """A job that comes back as `cancelled` has stopped, and has stored nothing."""
    await service.jobs.cancel(id)
    return Json(await service.jobs.outcome(id, wait))


@router.post("/jobs/{id}/resume", response_model=Job, tags=["jobs"])
async def resume_job(id: str, service: TheService, wait: Wait = 0) -> Response:
    """Let a job run that the page started, and that a restart of the server has `paused`."""
    service.jobs.resume(id)
    return Json(await service.jobs.outcome(id, wait))


@router.get(
    "/jobs/{id}/file", response_class=Response, responses={200: {"content": _BYTES}}, tags=["jobs"]
)
async def download(id: str, service: TheService) -> Response:
    """A finished job's file: an export, a report, a vehicle, or a table as CSV."""
    path, name = service.jobs.file(id)
    return FileResponse(path, headers=attachment(name), media_type="application/octet-stream")


async def _submit(
    service: Service, kind: str, body: requests.Strict, client: Client, key: str | None
) -> Job:
    if key and key in service.jobs:
        return service.jobs.get(key)
    if isinstance(body, requests.OfData) and not (body.files or body.measurements):
        raise DataError("There is no data. Give at least one file or stored measurement.")
    references: list[str] = []
    set_names: list[str] = []
    upload_ids: list[str] = []

    def noted(value: object) -> object:
        if isinstance(value, requests.UploadName):
            upload_ids.append(value)
        elif isinstance(value, requests.SetName) and value:
            references.append(value)
        return value

    def pinned(value: object) -> object:
        """Find each set now, as a name may mean a newer one by the time the job runs."""
        if isinstance(value, requests.SetName) and value:
            found = service.project.get(value)
            set_names.append(f"{found.name} ({found.id})" if found.id else found.name)
            return found.id or found.name
        return value

    request = body.given(noted)
    if references:
        request = await run_in_threadpool(body.given, pinned)
    files = [service.uploads.get(each).name for each in upload_ids]
    about = [*set_names, *files] if "set" in request or "sets" in request else files
    unnamed = "typed coefficients" if kind == "add" else "stored data"
    subject = request.get("name") or next(iter(about), unnamed)
    if more := len(request.get("sets", ())[1:]):
        subject += f" and {more} more"
    if kind == "export":
        subject += f" as {request['format']}"
    return service.jobs.submit(kind, subject, request, upload_ids, client=client, job_id=key)

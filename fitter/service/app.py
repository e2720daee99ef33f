"""The application: its routes, its page, and how errors become replies."""

import asyncio
import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from starlette.requests import ClientDisconnect
from starlette.responses import FileResponse, Response
from starlette.staticfiles import StaticFiles

from fitter.errors import FitterError
from fitter.findings import option
from fitter.service import job_routes, library_routes
from fitter.service.access import PLOTLY, Access, Guard
from fitter.service.replies import Problem, problem, status_of
from fitter.service.state import Service
from fitter.service.tasks import discreet
from fitter.version import __version__

_PAGE = Path(__file__).parent / "page"
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_REFUSALS = {
    400: "The body cannot be read.",
    401: "The token is missing or wrong.",
    403: "The Host or the Origin is foreign.",
    404: "There is no such set, upload or job.",
    409: "The state of a job or an upload rules it out, or the set is damaged.",
    413: "The body is over the limit.",
    422: "A value cannot be used.",
    429: "The queue, or the room for uploads, is full.",
    503: "The store or the disk cannot be used.",
}
_DESCRIPTION = """Fit, validate and export tyre models. Quantities are SI, with ISO signs.

Long work is a job. Its request answers 202 with the job, which is then followed at
/api/jobs/{id} until its state is done, failed or cancelled."""


def create_app(service: Service, access: Access) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        service.jobs.start()
        tidying = asyncio.create_task(_expire_uploads(service))
        try:
            yield
        finally:
            tidying.cancel()
            await service.jobs.stop()

    app = FastAPI(
        title="fitter",
        version=__version__,
        description=_DESCRIPTION,
        docs_url=None,  # Both load their scripts from the internet.
        redoc_url=None,
        redirect_slashes=False,
        lifespan=lifespan,
        # This only describes the token. The guard checks it, before any body is read.
        dependencies=[Depends(HTTPBearer(auto_error=False))] if access.token else [],
        responses={code: {"model": Problem, "description": d} for code, d in _REFUSALS.items()},
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={
            FitterError: _refused,
            RequestValidationError: _malformed,
            ClientDisconnect: _abandoned,
        },
    )
    app.state.service = service
    app.include_router(job_routes.router)
    app.include_router(library_routes.router)
    for ending, kind in _TYPES.items():  # Windows' registry may say text/plain.
        mimetypes.add_type(kind, ending)
    app.add_route("/", lambda _: FileResponse(_PAGE / "index.html"), include_in_schema=False)
    app.mount("/page/plotly", StaticFiles(directory=PLOTLY.parent))
    app.mount("/page", StaticFiles(directory=_PAGE))
    app.add_middleware(Guard, access=access, limits=service.limits)
    return app


async def _expire_uploads(service: Service) -> None:
    while True:
        service.uploads.expire(service.jobs.needed_uploads())
        await asyncio.sleep(3600)


async def _refused(request: Request, error: FitterError) -> Response:
    return problem(status_of(error), discreet(error, request.app.state.service.project.path))


async def _malformed(_: Request, error: RequestValidationError) -> Response:
    """Name each wrong field once, though pydantic finds a fault with each form that it may take."""
    faults: dict[str, str] = {}
    for fault in error.errors():
        name = _field_of(fault, error.body)
        faults.setdefault(option(name[:60]) if name else "The request", fault["msg"])
    return problem(422, " ".join(f"{name}: {why}." for name, why in list(faults.items())[:5]))


def _field_of(fault: dict[str, Any], given: object) -> str:
    """Return the last step towards a fault that is a field's name, and not an index or a type."""
    source, *steps = fault["loc"]
    if source != "body" or fault["type"] == "missing":
        return str(steps[0 if source != "body" else -1]) if steps else ""
    name = ""
    for step in steps:
        if isinstance(given, dict) and step in given:
            name, given = str(step), given[step]
        elif isinstance(given, list) and step in range(len(given)):
            given = given[step]
    return name


async def _abandoned(*_: object) -> Response:
    return problem(400, "The request was cut off.")

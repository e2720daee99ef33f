"""What clients send. No field is ever taken as a path: a file is named by its upload's id.

These only check the shape. The library checks the values, as it does for the command line.
"""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    PositiveInt,
    create_model,
)

from fitter.api.comparing import MOST_SETS
from fitter.api.options import (
    AddOptions,
    CompareOptions,
    ConvertOptions,
    DrawOptions,
    EvaluateOptions,
    MetricsOptions,
    PlanOptions,
    PlotOptions,
    ReportOptions,
    ScaleOptions,
)
from fitter.export import FORMATS
from fitter.export.import_options import ImportOptions
from fitter.export.options import ExportOptions
from fitter.fitting.options import FitOptions
from fitter.identification.options import IdentifyOptions
from fitter.options import Kind, Options
from fitter.readers.options import ReadOptions
from fitter.service.limits import MOST_FILES, MOST_LISTED, MOST_POINTS
from fitter.service.spelling import UPLOADED, LapForm
from fitter.store.options import Filter, MeasurementFilter
from fitter.tyres.point import Point
from fitter.vehicle.options import (
    CriticalStepOptions,
    HandlingOptions,
    RunOptions,
    SimulateOptions,
    ValidateOptions,
)


class SetName(str):
    """Marks what names a set, wherever it stands in a request."""


class UploadName(str):
    """Marks an upload's id, likewise."""


def _one_of(*names: str) -> Any:
    return Field(json_schema_extra={"enum": list(names)})


Text = Annotated[str, Field(max_length=1000, pattern=r"^[^\x00]*$")]
Texts = Annotated[list[Text], Field(max_length=50)]
Quantity = Annotated[float | Text, Field(description="A number in SI units, or text such as 4 kN.")]
Span = Annotated[
    float | Text | Annotated[list[Quantity | None], Field(min_length=2, max_length=2)],
    Field(description="A value, a pair, or a range such as 0.7:0.8."),
]
Set = Annotated[
    int | Text,
    AfterValidator(lambda given: SetName(given)),
    Field(description="An id, a name or a preset.", examples=["dry"]),
]
UploadId = Annotated[
    Text,
    AfterValidator(lambda given: UploadName(given)),
    Field(description="The id that POST /api/uploads gave."),
]
Described = Annotated[
    Text | dict[Text, JsonValue],
    Field(description="A built-in name, or the settings that its TOML file would hold."),
]
Values = Annotated[list[float], Field(min_length=1, max_length=MOST_POINTS)]
_FORMS: dict[str, Any] = {
    "flag": bool,
    "text": Text,
    "whole": int,
    "quantity": Quantity,
    "span": Span,
    "set": Set,
    "file": UploadId,
    "described": Described,
}


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    def given(self, change: Callable[[object], object] = lambda value: value) -> dict[str, Any]:
        """Return the fields that have a value, as plain data, with `change` made to each.

        It passes over the numbers in a list, of which there may be a million.
        """

        def plain(value: object) -> object:
            if isinstance(value, Strict):
                return value.given(change)
            if not isinstance(value, list):
                return change(value)
            return [item if type(item) is float else plain(item) for item in value]

        return {name: plain(value) for name, value in self if value is not None}


def model_of(
    schema: type[Options], name: str, base: type[BaseModel] = Strict, without: tuple[str, ...] = ()
) -> Any:
    """Return a request model with the fields of `base`, and one for each option of `schema`."""
    declared: dict[str, Any] = {
        key: (_shape(option.kind) | None, Field(None, description=option.description))
        for key, option in schema.declared().items()
        if key not in (*base.model_fields, *without)
    }
    for key in sorted(declared.keys() & UPLOADED):
        description = f"A TOML file, in place of {key}."
        declared[f"{key}_upload"] = UploadId | None, Field(None, description=description)
    return create_model(name, __base__=base, __doc__=schema.__doc__, **declared)


def _shape(kind: Kind) -> Any:
    one: Any = (
        Annotated[Text, _one_of(*kind.choices)] if kind.form == "choice" else _FORMS[kind.form]
    )
    if kind.many == "mapping":
        return Annotated[dict[Text, one | float], Field(max_length=500)]
    return Annotated[list[one], Field(max_length=50)] | one if kind.many else one


Reading: Any = model_of(ReadOptions, "Reading")
Fitting: Any = model_of(FitOptions, "Fitting")
Exporting: Any = model_of(ExportOptions, "Exporting")


class File(Strict):
    upload: UploadId
    reading: Reading = Field(default_factory=Reading)


class Storing(Strict):
    name: Text | None = None
    tags: Texts = []


class OfSet(Strict):
    set: Set


class OfData(Strict):
    files: list[File] = Field(default=[], max_length=MOST_FILES)
    measurements: list[PositiveInt] = Field(default=[], max_length=MOST_FILES)


class Deriving(OfSet, Storing):
    """A new set is stored as the child of this one."""


class ScoreRequest(OfSet, OfData):
    """A set, and the data to judge it by."""


class _OfStoredData(OfData, Storing):
    """Data from which sets are made."""


class FitRequest(_OfStoredData):
    """The files and the stored measurements are fitted together, as one tyre."""

    options: Fitting = Field(default_factory=Fitting)
    group_by: Texts = Field(default=[], description="Fit a set to each group, such as pressure.")


class RefitRequest(Deriving):
    """Options replace the recorded ones, and `fix` and `bounds` add to them. "" frees a value."""

    options: Fitting = Field(default_factory=Fitting)


class CheckRequest(Strict):
    """It takes no options: send {}."""


class _Importing(Storing):
    upload: UploadId


class TraceRequest(Strict):
    """A file that was exported from a stored set."""

    upload: UploadId


class MergeRequest(Strict):
    """Another store's file."""

    upload: UploadId
    label: Text | None = Field(
        default=None, description="Added to its names that are taken. Default: the file's name."
    )


class _Typed(Storing):
    coefficients: dict[Text, Quantity] = Field(max_length=500, examples=[{"B": 10, "C": 1.9}])


class _Converting(Deriving):
    model: Annotated[Text, _one_of(*ConvertOptions.declared()["model"].kind.choices)]


class ExportRequest(OfSet):
    format: Annotated[Text, _one_of(*FORMATS)]
    options: Exporting = Field(default_factory=Exporting)


class OfSets(Strict):
    sets: list[Set] = Field(min_length=2, max_length=MOST_SETS, examples=[["dry", "wet"]])


class _OfOneOrMore(Strict):
    sets: list[Set] = Field(min_length=1, max_length=MOST_SETS, examples=[["dry"]])


HandlingRequest = model_of(HandlingOptions, "HandlingRequest", _OfOneOrMore)
LapRequest = model_of(LapForm, "LapRequest", _OfOneOrMore)
PlanRequest = model_of(PlanOptions, "PlanRequest", OfSet)
DrawsRequest = model_of(DrawOptions, "DrawsRequest", OfSet)
MetricsRequest = model_of(MetricsOptions, "MetricsRequest", OfSet)
IdentifyRequest = model_of(IdentifyOptions, "IdentifyRequest", _OfStoredData)
ImportRequest = model_of(ImportOptions, "ImportRequest", _Importing)
AddRequest = model_of(AddOptions, "AddRequest", _Typed)
ConvertRequest = model_of(ConvertOptions, "ConvertRequest", _Converting)
ScaleRequest = model_of(ScaleOptions, "ScaleRequest", Deriving)
ValidateRequest = model_of(ValidateOptions, "ValidateRequest", OfSet)
SimulateRequest = model_of(SimulateOptions, "SimulateRequest", OfSet)
TuneRequest = model_of(RunOptions, "TuneRequest", OfSet)
CriticalStepRequest = model_of(CriticalStepOptions, "CriticalStepRequest", OfSet)
ReportRequest = model_of(ReportOptions, "ReportRequest", OfSet)
StopsRequest = model_of(CompareOptions, "StopsRequest", OfSets)
CompareRequest = model_of(CompareOptions, "CompareRequest", OfSets, without=("speed", "vehicle"))


_INPUTS: dict[str, Any] = dict.fromkeys(Point._fields, (Values | None, None)) | {
    "Fz": (Values, ...)
}
Points: Any = create_model(
    "Points", __base__=Strict, __doc__="Lists of one length, in SI units and ISO signs.", **_INPUTS
)


class _Evaluating(OfSet):
    points: Points = Field(examples=[{"Fz": [4000, 4000], "kappa": [-0.1, 0.1]}])


EvaluateRequest = model_of(
    EvaluateOptions, "EvaluateRequest", _Evaluating, without=("columns", "load")
)


class _Zoom(Strict):
    low: float
    high: float
    view: Text = "longitudinal"
    panel: int = Field(0, ge=0)


PlotQuery = model_of(PlotOptions, "PlotQuery")
ZoomQuery = model_of(PlotOptions, "ZoomQuery", _Zoom)


class Change(Strict):
    name: Text | None = None
    add_tags: Texts = []
    remove_tags: Texts = []


class _Page(Strict):
    limit: int = Field(100, ge=1, le=MOST_LISTED)
    offset: int = Field(0, ge=0)
    where: Texts = Field(default=[], examples=[["pressure > 2 bar"]])


class _SetPage(_Page):
    tags: Texts = []
    sort: Text = Field("-id", description="A column or coefficient; with a minus, largest first.")


MeasurementQuery = model_of(MeasurementFilter, "MeasurementQuery", _Page)
SetQuery = model_of(Filter, "SetQuery", _SetPage)

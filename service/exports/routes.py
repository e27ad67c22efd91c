from fastapi import APIRouter, Response

from service.dependencies import Use
from service.exports.schemas import ModelExport
from service.models.schemas import Model
from service.web.parameters import JsonIdempotency
from service.web.problems import BODY_FAULTS, problems
from service.web.routing import JsonAnswer, StrictRoute, view

router = APIRouter(prefix="/v1/models", tags=["models"], route_class=StrictRoute)


@router.get(
    "/{model_id}/export",
    operation_id="export_model",
    response_model=ModelExport,
    responses=problems(404, 409),
)
def export_model(model_id: str, use: Use) -> Response:
    """The model as JSON: all that prediction needs, to import elsewhere or evaluate yourself."""
    return JsonAnswer(use.exports.export(model_id))


@router.post(
    "/import",
    operation_id="import_model",
    status_code=201,
    response_model=Model,
    responses=problems(*BODY_FAULTS),
)
def import_model(body: ModelExport, idempotency: JsonIdempotency, use: Use) -> Response:
    """Store an export as a new model, which is ready at once and predicts identically."""
    row = use.exports.import_(body, idempotency)
    return JsonAnswer(view(Model, row), 201, {"Location": f"{router.prefix}/{row.id}"})

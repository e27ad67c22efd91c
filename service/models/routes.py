import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Response

from learner.diagnostics import Diagnostics
from service.dependencies import Use
from service.models.schemas import Model, ModelPage, ModelSpec
from service.web.parameters import IdCursor, JsonIdempotency, Limit, WaitSeconds
from service.web.problems import BODY_FAULTS, problems
from service.web.routing import JsonAnswer, StrictRoute, page_view, view

router = APIRouter(prefix="/v1/models", tags=["models"], route_class=StrictRoute)

Epsilon = Annotated[
    float | None, Query(gt=0, lt=1, description="The tail that `concentration` aims at; 0.1.")
]


@router.post(
    "",
    operation_id="create_model",
    status_code=202,
    response_model=Model,
    responses=problems(404, *BODY_FAULTS),
)
async def create_model(
    spec: ModelSpec, idempotency: JsonIdempotency, wait: WaitSeconds, use: Use
) -> Response:
    """Check the request and its cost, then queue the fit. `Location` is the model's address."""
    row = await asyncio.to_thread(use.models.create, spec, idempotency)
    if wait:
        row = await use.models.wait_for(row.id, wait)
    return JsonAnswer(view(Model, row), 202, {"Location": f"{router.prefix}/{row.id}"})


@router.get("", operation_id="list_models", response_model=ModelPage)
def list_models(use: Use, limit: Limit = 100, cursor: IdCursor = None) -> Response:
    """The models, newest first."""
    return JsonAnswer(page_view(Model, use.models.page(limit, cursor)))


@router.get("/{model_id}", operation_id="get_model", response_model=Model, responses=problems(404))
async def get_model(model_id: str, wait: WaitSeconds, use: Use) -> Response:
    """The fit's status and progress, and its results once it is ready."""
    return JsonAnswer(view(Model, await use.models.wait_for(model_id, wait)))


@router.delete(
    "/{model_id}", operation_id="delete_model", status_code=204, responses=problems(404, 409)
)
def delete_model(model_id: str, use: Use) -> None:
    """Remove the model and its file, and stop its fit if that is running. An alias forbids it."""
    use.models.delete(model_id)


@router.post(
    "/{model_id}/cancel", operation_id="cancel_model", response_model=Model, responses=problems(404)
)
def cancel_model(model_id: str, use: Use) -> Response:
    """Stop a queued or running fit. A model whose fit has ended is answered as it is."""
    return JsonAnswer(view(Model, use.models.cancel(model_id)))


@router.get(
    "/{model_id}/diagnostics",
    operation_id="get_diagnostics",
    response_model=Diagnostics,
    responses=problems(404, 409),
)
def get_diagnostics(model_id: str, use: Use, epsilon: Epsilon = None) -> Response:
    """The labels' spectrum and the model's structure, as computed by the fit's job."""
    return JsonAnswer(use.models.diagnostics(model_id, epsilon))

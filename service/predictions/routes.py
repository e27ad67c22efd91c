from fastapi import APIRouter, Response

from learner.diagnostics import Probability
from learner.reports import Metrics
from service.dependencies import Use
from service.encoding import in_pieces
from service.predictions.arranging import table_of
from service.predictions.direct_route import DirectRoute
from service.predictions.schemas import (
    CoefficientPage,
    EvaluateRequest,
    PredictAnswer,
    PredictRequest,
    ProbabilityRequest,
)
from service.web.parameters import Limit, OffsetCursor, cursor_at, offset_of
from service.web.problems import BODY_FAULTS, problems
from service.web.routing import JsonAnswer, StrictRoute

router = APIRouter(
    prefix="/v1/models/{model_id}",
    tags=["predictions"],
    route_class=StrictRoute,
    responses=problems(404, 409),
)


async def predict(model_id: str, body: PredictRequest, use: Use) -> Response:
    """Predict a label or a value for each row. The header `Hermite-Model` is the model's id."""
    served = await use.predictions.load(model_id)
    include = body.include or ()

    def answer() -> Response:
        model = served.model if body.rho is None else served.model.smoothed(body.rho)
        result = model.predict(table_of(body, model), include)
        arrays = vars(result) | {"extrapolated": result.extrapolated.nonzero()[0]}
        fields: dict[str, object] = {
            name: in_pieces(array) for name, array in arrays.items() if array is not None
        }
        if model.classes is not None:
            fields["classes"] = model.classes
        return JsonAnswer(fields, headers={"Hermite-Model": served.id})

    return await use.predictions.run(served, body.n_rows, include, answer)


router.add_api_route(
    "/predict",
    predict,
    methods=["POST"],
    route_class_override=DirectRoute,
    operation_id="predict",
    response_model=PredictAnswer,
    responses=problems(*BODY_FAULTS),
)


@router.post(
    "/evaluate", operation_id="evaluate", response_model=Metrics, responses=problems(*BODY_FAULTS)
)
def evaluate(model_id: str, body: EvaluateRequest, use: Use) -> Response:
    """Score the model on a stored dataset, whose columns are matched by name."""
    return JsonAnswer(use.predictions.evaluate(model_id, body.dataset_id))


@router.post(
    "/probability",
    operation_id="probability",
    response_model=Probability,
    responses=problems(*BODY_FAULTS),
)
def probability(model_id: str, body: ProbabilityRequest, use: Use) -> Response:
    """How likely a label or a threshold's passing is under the inputs' law, however rare."""
    return JsonAnswer(use.predictions.probability(model_id, body))


@router.get("/coefficients", operation_id="list_coefficients", response_model=CoefficientPage)
def list_coefficients(
    model_id: str, use: Use, limit: Limit = 100, cursor: OffsetCursor = None
) -> Response:
    """The polynomial's terms, largest first, with the convention in which to read them."""
    offset = offset_of(cursor)
    page = use.predictions.coefficients(model_id, offset, limit)
    return JsonAnswer({**vars(page), "next_cursor": cursor_at(offset + limit, page.n_items)})

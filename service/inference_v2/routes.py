import re
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from service.dependencies import Use
from service.encoding import to_json
from service.errors import Malformed
from service.inference_v2.logic import Inference, describe
from service.inference_v2.schemas import (
    InferAnswer,
    InferenceError,
    InferRequest,
    ModelMetadata,
    ModelReady,
    ServerLive,
    ServerMetadata,
    ServerReady,
)
from service.predictions.direct_route import DirectRoute
from service.web.routing import JsonAnswer, parse_json, read_body

JSON_LENGTH = "Inference-Header-Content-Length"
_ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "The request or its model can't be used.", "model": InferenceError},
    "5XX": {"description": "The server or its storage is at fault.", "model": InferenceError},
}

router = APIRouter(prefix="/v2", tags=["open inference protocol"], responses=_ERRORS)


class _InferRoute(DirectRoute):
    """Any Content-Type will do: Triton's client sends none."""

    async def read(self, request: Request, schema: type[BaseModel]) -> BaseModel:
        body = await read_body(request)
        declared = request.headers.get(JSON_LENGTH, str(len(body)))
        if not re.fullmatch("[0-9]{1,15}", declared) or (length := int(declared)) > len(body):
            detail = f"{JSON_LENGTH} must be the length of the JSON that starts the body."
            raise Malformed("malformed_request", detail)
        request.state.binary = memoryview(body)[length:]
        return schema.model_validate(await parse_json(body[:length]))


async def infer(model_id: str, body: InferRequest, use: Use, request: Request) -> Response:
    """Predict from tensors, as JSON or by the binary tensor extension."""
    served = await use.predictions.load(model_id)
    inference = Inference(served.model, body, request.state.binary)

    def answer() -> Response:
        outputs = inference.run()
        fields = {"model_name": model_id, "parameters": {"model_id": served.id}}
        echo = {} if body.id is None else {"id": body.id}
        content = {**fields, **echo, "outputs": outputs.tensors}
        if not outputs.binary:
            return JsonAnswer(content)
        head = to_json(content)
        headers = {JSON_LENGTH: str(len(head)), "Content-Type": "application/octet-stream"}
        return Response(b"".join([head, *outputs.binary]), headers=headers)

    return await use.predictions.run(served, inference.n_rows, inference.outputs, answer)


router.add_api_route(
    "/models/{model_id}/infer",
    infer,
    methods=["POST"],
    route_class_override=_InferRoute,
    operation_id="v2_infer",
    response_model=InferAnswer,
)


@router.get("/models/{model_id}", operation_id="v2_model_metadata", response_model=ModelMetadata)
def model_metadata(model_id: str, use: Use) -> Response:
    """The tensors that the model takes and answers."""
    tensors = describe(use.predictions.served(model_id).model)
    return JsonAnswer({"name": model_id, "platform": "hermite", **tensors})


@router.get("/models/{model_id}/ready", operation_id="v2_model_ready")
def model_ready(model_id: str, use: Use) -> ModelReady:
    """Passes once the model is fitted and loaded."""
    use.predictions.served(model_id)
    return ModelReady(name=model_id, ready=True)


@router.get("", operation_id="v2_server_metadata")
def server_metadata() -> ServerMetadata:
    """The server's version, and the protocol's extensions that it has."""
    release = version("hermite-service")
    return ServerMetadata(name="hermite", version=release, extensions=["binary_tensor_data"])


@router.get("/health/live", operation_id="v2_server_live")
async def server_live() -> ServerLive:
    """Passes while the process answers at all."""
    return ServerLive(live=True)


@router.get("/health/ready", operation_id="v2_server_ready")
def server_ready(use: Use) -> ServerReady:
    """Passes when `/readyz` does."""
    use.check_ready()
    return ServerReady(live=True, ready=True)

import os
from collections.abc import Iterator
from typing import Annotated, BinaryIO

from fastapi import APIRouter, File, Request, Response
from fastapi.responses import StreamingResponse

from service.datasets.turns import IN_TURN
from service.dependencies import Use
from service.file_predictions.logic import predict_file
from service.file_predictions.schemas import PredictFile
from service.file_predictions.writers import OUTPUTS, choose_output
from service.web.problems import BODY_FAULTS, problems
from service.web.routing import StrictRoute

router = APIRouter(prefix="/v1/models/{model_id}", tags=["predictions"], route_class=StrictRoute)

_CHUNK_BYTES = 2**20
_WARNINGS_HEADER = "Hermite-Warnings"
_BINARY = {"schema": {"type": "string", "format": "binary"}}
_ANSWER = {
    "description": "A row for each of the file's, in order: the columns in `keep`, `prediction`, "
    "`extrapolated`, and what `include` asks for.",
    "content": {output.media_type: _BINARY for output in OUTPUTS}
    | {
        "text/csv": {
            "schema": {"type": "string"},
            "example": '"id","prediction","extrapolated"\n"a","pass",false\n',
        }
    },
    "headers": {
        _WARNINGS_HEADER: {
            "description": "The codes of the warnings from reading the file, if there are any.",
            "schema": {"type": "string"},
        }
    },
}


@router.post(
    "/predict/file",
    operation_id="predict_file",
    dependencies=[IN_TURN],
    response_class=StreamingResponse,
    responses={200: _ANSWER, **problems(*BODY_FAULTS, 404, 406, 409)},
)
def predict_from_file(
    model_id: str, body: Annotated[PredictFile, File()], request: Request, use: Use
) -> Response:
    """Predict for each row of a file, which is read with the types of the model's features.
    The answer is CSV, unless `Accept` asks for Parquet or Arrow.
    """
    output = choose_output(request.headers.get("accept"))
    answer = predict_file(use.predictions.served(model_id), body, output, use.settings)
    headers = {
        "Content-Length": str(answer.file.seek(0, os.SEEK_END)),
        "Content-Disposition": f'attachment; filename="predictions.{output.extension}"',
    }
    if codes := dict.fromkeys(warning.code for warning in answer.warnings):
        headers[_WARNINGS_HEADER] = ", ".join(codes)
    return StreamingResponse(_chunks(answer.file), headers=headers, media_type=output.media_type)


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk

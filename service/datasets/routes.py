import hashlib
from typing import Annotated

from fastapi import APIRouter, File, Response

from service.datasets.columns import columns_of
from service.datasets.generation import GeneratedDataset, GenerateRequest
from service.datasets.schemas import (
    AppendRequest,
    Dataset,
    DatasetPage,
    DatasetRequest,
    RowsPage,
    Upload,
)
from service.datasets.turns import IN_TURN
from service.dependencies import Use
from service.storage.catalog import Idempotency
from service.storage.tables import DatasetRow
from service.web.parameters import (
    IdCursor,
    IdempotencyKey,
    JsonIdempotency,
    Limit,
    OffsetCursor,
    cursor_at,
    offset_of,
)
from service.web.problems import BODY_FAULTS, problems
from service.web.routing import JsonAnswer, StrictRoute, page_view, view

router = APIRouter(prefix="/v1/datasets", tags=["datasets"], route_class=StrictRoute)


@router.post(
    "",
    operation_id="create_dataset",
    status_code=201,
    response_model=Dataset,
    responses=problems(*BODY_FAULTS),
)
def create_dataset(body: DatasetRequest, idempotency: JsonIdempotency, use: Use) -> Response:
    """Store rows, and optionally their labels, as a dataset."""
    return _created(use.datasets.from_json(body, idempotency))


@router.post(
    "/upload",
    operation_id="upload_dataset",
    dependencies=[IN_TURN],
    status_code=201,
    response_model=Dataset,
    responses=problems(*BODY_FAULTS),
)
def upload_dataset(
    upload: Annotated[Upload, File()], use: Use, key: IdempotencyKey = None
) -> Response:
    """Store a file as a dataset. Its format is told from its content, and `read_as` says how
    it was read. Where it could be read in two ways, the refusal names the option that settles it.
    """
    idempotency = _idempotency(key, upload)
    name = upload.name or _printable(upload.file.filename)
    return _created(use.datasets.from_file(upload.file.file, upload, name, idempotency))


@router.post(
    "/generate",
    operation_id="generate_dataset",
    status_code=201,
    response_model=GeneratedDataset,
    responses=problems(*BODY_FAULTS),
)
def generate_dataset(body: GenerateRequest, idempotency: JsonIdempotency, use: Use) -> Response:
    """Draw labelled rows from a concept. `facts` holds its exact area, volume and spectrum."""
    row, facts = use.datasets.from_concept(body, idempotency)
    return _created(row, facts=facts)


@router.post(
    "/{dataset_id}/append",
    operation_id="append_rows",
    status_code=201,
    response_model=Dataset,
    responses=problems(*BODY_FAULTS, 404),
)
def append_rows(
    dataset_id: str, body: AppendRequest, idempotency: JsonIdempotency, use: Use
) -> Response:
    """Make a new dataset of this one's rows and more. This one stays as it is, and the two share
    its storage.
    """
    return _created(use.datasets.append_json(dataset_id, body, idempotency))


@router.post(
    "/{dataset_id}/append/file",
    operation_id="append_file",
    dependencies=[IN_TURN],
    status_code=201,
    response_model=Dataset,
    responses=problems(*BODY_FAULTS, 404),
)
def append_file(
    dataset_id: str, upload: Annotated[Upload, File()], use: Use, key: IdempotencyKey = None
) -> Response:
    """Like `append`, with the rows in a file. Its columns are matched by name, and read with the
    dataset's types.
    """
    file, idempotency = upload.file.file, _idempotency(key, upload)
    return _created(use.datasets.append_file(dataset_id, file, upload, upload.name, idempotency))


@router.get("", operation_id="list_datasets", response_model=DatasetPage)
def list_datasets(use: Use, limit: Limit = 100, cursor: IdCursor = None) -> Response:
    """The datasets, newest first."""
    return JsonAnswer(page_view(Dataset, use.datasets.page(limit, cursor)))


@router.get(
    "/{dataset_id}", operation_id="get_dataset", response_model=Dataset, responses=problems(404)
)
def get_dataset(dataset_id: str, use: Use) -> Response:
    """The dataset's size and columns."""
    return JsonAnswer(view(Dataset, use.datasets.get(dataset_id)))


@router.get(
    "/{dataset_id}/rows", operation_id="list_rows", response_model=RowsPage, responses=problems(404)
)
def list_rows(
    dataset_id: str, use: Use, limit: Limit = 100, cursor: OffsetCursor = None
) -> Response:
    """The cells as they were read, in their order."""
    dataset, offset = use.datasets.get(dataset_id), offset_of(cursor)
    rows = use.datasets.rows(dataset, offset, limit)
    return JsonAnswer(
        {
            "columns": [column.name for column in columns_of(dataset)],
            "rows": rows,
            "next_cursor": cursor_at(offset + len(rows), dataset.n_rows),
        }
    )


@router.delete(
    "/{dataset_id}", operation_id="delete_dataset", status_code=204, responses=problems(404, 409)
)
def delete_dataset(dataset_id: str, use: Use) -> None:
    """Remove the dataset, unless a fit still needs it. Its finished models stay usable."""
    use.datasets.delete(dataset_id)


def _created(row: DatasetRow, **more: object) -> Response:
    return JsonAnswer(
        {**view(Dataset, row), **more}, 201, {"Location": f"{router.prefix}/{row.id}"}
    )


def _printable(filename: str | None) -> str | None:
    return "".join(filter(str.isprintable, filename or ""))[:200] or None


def _idempotency(key: str | None, upload: Upload) -> Idempotency | None:
    if key is None:
        return None
    digest = hashlib.sha256(upload.model_dump_json(exclude={"file"}).encode())
    while chunk := upload.file.file.read(2**20):
        digest.update(chunk)
    return Idempotency(key, digest.hexdigest())

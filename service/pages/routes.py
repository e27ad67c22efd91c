from pathlib import Path
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Query, Response
from fastapi.responses import FileResponse, HTMLResponse
from starlette.exceptions import HTTPException

from service.dependencies import Use
from service.pages.policy import HOME_HEADERS, REPORT_HEADERS
from service.web.problems import problems

router = APIRouter()

_ASSETS = {path.name: path for path in Path(__file__).with_name("assets").iterdir()}
# Reports wait their turn on the event loop, where they take no thread from other requests.
_REPORT_THREADS = CapacityLimiter(2)

PlottedDataset = Annotated[
    str | None,
    Query(description="The rows to plot, such as a test set; by default the model's own."),
]


@router.get(
    "/v1/models/{model_id}/report",
    operation_id="get_report",
    tags=["models"],
    response_class=HTMLResponse,
    responses=problems(401, 403, 404, 409, 422, 500, 503),
)
async def get_report(model_id: str, use: Use, dataset_id: PlottedDataset = None) -> Response:
    """One self-contained page with the verdict, the metrics and the plots."""

    def render() -> str:
        # matplotlib is slow to import, so the first report pays for it and not every start.
        from service.pages.report.material import gather
        from service.pages.report.page import render_report

        return render_report(gather(use, model_id, dataset_id))

    page = await to_thread.run_sync(render, limiter=_REPORT_THREADS)
    return HTMLResponse(page, headers=REPORT_HEADERS)


@router.get("/", include_in_schema=False)
async def home() -> Response:
    return await asset("index.html")


@router.get("/assets/{name}", include_in_schema=False)
async def asset(name: str) -> Response:
    if name not in _ASSETS:
        raise HTTPException(404)
    return FileResponse(_ASSETS[name], headers=HOME_HEADERS)

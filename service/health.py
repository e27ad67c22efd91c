"""Routes for orchestrators and for Prometheus."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel

from service.dependencies import Use
from service.web.problems import problems

router = APIRouter(tags=["health"])


class Health(BaseModel):
    status: Literal["ok"]


@router.get("/healthz", operation_id="check_health")
async def check_health() -> Health:
    """Passes while the process answers at all."""
    return Health(status="ok")


@router.get("/readyz", operation_id="check_readiness", responses=problems(503))
def check_readiness(use: Use) -> Health:
    """Fails while storage is unreachable, or this server's fit slots are dead."""
    use.check_ready()
    return Health(status="ok")


@router.get(
    "/metrics",
    operation_id="get_metrics",
    response_class=PlainTextResponse,
    responses=problems(401, 403),
)
def get_metrics(request: Request) -> Response:
    """Requests, fits and slots, in Prometheus's text format."""
    return Response(request.state.metrics.render(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

"""The HTTP application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from learner.warmup import warm_up_prediction
from service import health
from service.access.gate import DOCS_ASSETS, Gate, declare_keys
from service.access.keyring import Keyring
from service.aliases import routes as aliases
from service.datasets import routes as datasets
from service.examples import add_examples
from service.exports import routes as exports
from service.file_predictions import routes as file_predictions
from service.inference_v2 import routes as inference_v2
from service.models import routes as models
from service.pages import routes as pages
from service.plans import routes as plans
from service.predictions import routes as predictions
from service.predictions.direct_route import Shortcut
from service.processes import (
    calm_garbage_collector,
    exit_with_parent,
    warm_kernels,
)
from service.services import Shared
from service.settings import Settings
from service.storage.stores import Stores
from service.telemetry.logs import configure_logging
from service.telemetry.metrics import Metrics
from service.telemetry.observer import Observer
from service.web.large_json import warm_up_parsing
from service.web.problems import install_handlers, problems

DESCRIPTION = """\
Learn a polynomial in the Hermite basis from labelled rows, predict with it, and see why it works.

Create a **dataset**, ask for a **model** of it, then call **predict**.
Every error is `application/problem+json`, with a stable `code`.
"""
_ANY_ROUTE = (401, 403, 422, 500, 503)


def create_app(settings: Settings, executor_id: str | None = None) -> FastAPI:
    """Touches no storage until it starts. `executor_id` names the slots that `/readyz` covers."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, object]]:
        configure_logging(settings)
        exit_with_parent()
        warm_kernels(settings, warm_up_prediction)
        warm_kernels(settings, warm_up_parsing)
        with closing(Stores(settings)) as stores:
            app.state.shared = Shared(settings, stores, executor_id)
            keyring = Keyring(stores.keys)
            await keyring.refresh()
            calm_garbage_collector()
            yield {"keyring": keyring, "metrics": Metrics(stores)}

    app = FastAPIOffline(
        title="Hermite service",
        version=version("hermite-service"),
        description=DESCRIPTION,
        lifespan=lifespan,
        redoc_url=None,
        static_url=DOCS_ASSETS,
        # OpenTelemetry would look for a provider at every request, and may export users' data.
        telemetry={"tracing": False, "metrics": False, "logs": False},
        separate_input_output_schemas=False,
    )
    app.state.settings = settings
    install_handlers(app)
    # The last to be added is the first to see a request.
    app.add_middleware(Shortcut, routers=[predictions.router, inference_v2.router])
    app.add_middleware(Gate)
    app.add_middleware(Observer, log_all=settings.access_log)
    # Routes are tried in order, so the hottest come first.
    app.include_router(predictions.router, responses=problems(*_ANY_ROUTE))
    app.include_router(inference_v2.router)
    for resource in (file_predictions, exports, models, aliases, datasets, plans):
        app.include_router(resource.router, responses=problems(*_ANY_ROUTE))
    for resource in (pages, health):
        app.include_router(resource.router)
    declare_keys(app)
    add_examples(app)
    return app

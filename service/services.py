"""The logic behind the routes, built once for each tenant in each API process."""

from functools import cache, partial

from service.aliases.logic import Aliases
from service.datasets.logic import Datasets
from service.errors import Unavailable
from service.exports.logic import Exports
from service.jobs.queue import FitQueue
from service.models.logic import Models
from service.predictions.cache import ModelCache
from service.predictions.logic import Predictions
from service.settings import Settings
from service.storage.stores import Stores


class Shared:
    """What the tenants of one process have in common."""

    def __init__(self, settings: Settings, stores: Stores, executor_id: str | None) -> None:
        self.settings = settings
        self.stores = stores
        self.executor_id = executor_id
        self.cache = ModelCache(settings.model_cache_size)
        self.queue = FitQueue(stores.engine)
        self.services_of = cache(partial(Services, self))


class Services:
    def __init__(self, shared: Shared, tenant: str) -> None:
        self._executor_id = shared.executor_id
        self.settings = shared.settings
        self.stores = shared.stores.for_tenant(tenant)
        self.cache = shared.cache
        self.datasets = Datasets(self.settings, self.stores)
        forget = partial(self.cache.forget, self.stores)
        self.models = Models(self.settings, self.stores, shared.queue, on_delete=forget)
        self.predictions = Predictions(self.settings, self.stores, self.cache)
        self.aliases = Aliases(self.stores, self.cache)
        self.exports = Exports(self.settings, self.stores, self.cache)

    def check_ready(self) -> None:
        self.stores.ping()
        if self._executor_id and not self.stores.executors.beating().get(self._executor_id):
            raise Unavailable("fit_slots_down", "This server's fit processes can't start.")

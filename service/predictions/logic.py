"""Predictions, evaluation, probabilities and coefficients, for any transport."""

import asyncio
from collections.abc import Callable, Collection
from typing import TypeVar

from learner.coefficients import list_coefficients
from learner.diagnostics import Event, Probability, event_probability
from learner.metrics import evaluate
from learner.reports import Coefficients, Metrics
from learner.streaming.fitting import Rows
from service.errors import Conflict, NotFound
from service.models.excerpts import excerpt_of
from service.models.stored_rows import StoredRows
from service.predictions.cache import ModelCache, ServedModel
from service.predictions.schemas import ProbabilityRequest
from service.settings import Settings
from service.storage.stores import Stores

Answer = TypeVar("Answer")


class Predictions:
    """A `reference` is a model's id or an alias."""

    def __init__(self, settings: Settings, stores: Stores, cache: ModelCache) -> None:
        self._max_values = settings.max_answer_values
        self._memory = settings.fit_memory
        self._stores = stores
        self._cache = cache

    def served(self, reference: str) -> ServedModel:
        return self._cache.get(self._stores, reference)

    async def load(self, reference: str) -> ServedModel:
        """`served`, for the event loop."""
        warm = self._cache.peek(self._stores, reference)
        return warm or await asyncio.to_thread(self.served, reference)

    async def run(
        self, served: ServedModel, n_rows: int, include: Collection[str], work: Callable[[], Answer]
    ) -> Answer:
        """Do the `work` of a batch: small ones at once, others on a thread, none past a limit."""
        served.limits.check(n_rows, include, self._max_values)
        return work() if served.limits.is_quick(n_rows, include) else await asyncio.to_thread(work)

    def evaluate(self, reference: str, dataset_id: str) -> Metrics:
        served = self.served(reference)
        sample = self._sample(served, dataset_id)
        return evaluate(served.model, sample.X, sample.y, sample.weights)

    def probability(self, reference: str, request: ProbabilityRequest) -> Probability:
        served = self.served(reference)
        event = Event(below=request.below, above=request.above, label=request.label)
        event.check(served.model)
        dataset_id = request.dataset_id or served.dataset_id
        if dataset_id is None:
            detail = "This needs rows, and an imported model has none. Give a `dataset_id`."
            raise Conflict("no_dataset", detail, "dataset_id")
        try:
            sample = self._sample(served, dataset_id)
        except NotFound:
            if request.dataset_id:
                raise
            detail = "This needs rows, and the model's dataset is deleted. Give a `dataset_id`."
            raise Conflict("dataset_deleted", detail, "dataset_id") from None
        return event_probability(
            served.model, sample.X, sample.y, event, sample.weights, seed=served.spec["seed"]
        )

    def coefficients(self, reference: str, offset: int, limit: int) -> Coefficients:
        return list_coefficients(self.served(reference).model, offset, limit)

    def _sample(self, served: ServedModel, dataset_id: str) -> Rows:
        excerpt = excerpt_of(
            self._stores.datasets.get(dataset_id), served.model.features, served.spec
        )
        return StoredRows(self._stores.blobs, excerpt).bounded(self._memory, served.spec["seed"])

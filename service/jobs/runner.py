"""Seeing fits through, from the claim of a queued model to its result."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from pydantic import ByteSize

from service.errors import Problem, Unavailable, counted
from service.jobs.child_process import Child
from service.jobs.messages import FitOrder, FitResult
from service.jobs.queue import FitQueue
from service.jobs.slots import SlotPool
from service.jobs.supervision import supervise
from service.models.excerpts import excerpt_of
from service.settings import Settings
from service.storage.database import OUTAGES
from service.storage.ids import new_id
from service.storage.model_file import model_prefix
from service.storage.stores import Stores
from service.storage.tables import ModelRow
from service.telemetry.logs import fields

logger = logging.getLogger(__name__)

Answer = TypeVar("Answer")

_RETRY_SECONDS = 1.0


class FitRunner:
    def __init__(
        self, settings: Settings, stores: Stores, slots: SlotPool, executor_id: str
    ) -> None:
        self._settings = settings
        self._blobs = stores.blobs
        self._fits = stores.fits
        self._queue = FitQueue(stores.engine)
        self._slots = slots
        self._executor_id = executor_id
        self._run_ids: set[str | None] = set()
        self._passed_over: str | None = None

    def start(self, model_id: str) -> bool:
        """Waits for a slot, and fits the model there if it is queued. False while stopping."""
        child = self._slots.borrow()
        if child is None:
            return False
        run, run_id = None, new_id("run")
        self._run_ids.add(run_id)
        try:
            run = self._fits.claim(model_id, self._executor_id, run_id)
        finally:
            if run is None:
                self._run_ids.remove(run_id)
                self._slots.give_back(child)
        if run is not None:
            threading.Thread(target=self._run, args=(run, child), name="fit", daemon=True).start()
        return True

    def replace_lost_ticket(self) -> None:
        """A model that heads the line at two calls in a row, while a slot is idle, has none."""
        head = self._fits.next_in_line() if self._slots.has_idle else None
        if head is not None and head == self._passed_over:
            self._queue.submit_again(head)
        self._passed_over = head

    def has_dropped(self, run: ModelRow) -> bool:
        """Whether the catalog has this executor down for a run that an error has ended."""
        return run.executor_id == self._executor_id and run.run_id not in self._run_ids

    def retry(self, run: ModelRow) -> None:
        """For a run that died. A fit that keeps dying must not hold up the others for ever."""
        if run.attempts < self._settings.max_fit_attempts:
            self._requeue(run, run.attempts)
        else:
            detail = (
                f"The fit's process died {counted(run.attempts, 'time')}, most likely for "
                "lack of memory. Lower `degree`, use fewer features, or give the server more."
            )
            self._fail(run, Problem.of(500, "fit_crashed", detail))

    def _run(self, run: ModelRow, child: Child) -> None:
        # A key for each run, so that a late writer can't replace a published file.
        file_key = f"{model_prefix(run.id)}/{run.run_id}.joblib"
        try:
            if not self._attempt(run, child, file_key):
                # Whatever can't be deleted now is collected later.
                with suppress(Unavailable):
                    self._blobs.delete([file_key])
        except Exception:
            logger.exception("The fit was interrupted", extra=_about(run))
            child.kill()
        finally:
            self._run_ids.remove(run.run_id)
            self._slots.give_back(child)

    def _attempt(self, run: ModelRow, child: Child, file_key: str) -> bool:
        """Whether the model was published."""
        try:
            outcome = self._supervise(run, child, file_key)
        except (EOFError, ConnectionError):
            child.kill()
            self._patiently(lambda: self._after_death(run, child))
            return False
        if isinstance(outcome, FitResult) and self._patiently(lambda: self._publish(run, outcome)):
            return True
        if not isinstance(outcome, Problem):
            logger.info("The model is no longer this process's to fit", extra=_about(run))
        elif outcome.code == "storage_unavailable" and self._wait_out_outage():
            self._requeue(run, run.attempts - 1)
        else:
            self._patiently(lambda: self._fail(run, outcome))
        return False

    def _supervise(self, run: ModelRow, child: Child, file_key: str) -> FitResult | Problem | None:
        """None when the model is no longer this run's to fit."""
        # A model that has just been canceled may have let go of its dataset.
        if not (dataset := self._patiently(lambda: self._fits.dataset_of(run))):
            return None
        excerpt = excerpt_of(dataset, run.spec["features"], run.spec)
        return supervise(run, child, FitOrder(run.spec, excerpt, file_key), self._fits)

    def _after_death(self, run: ModelRow, child: Child) -> None:
        if child.passed_cap:
            cap = ByteSize(self._settings.memory_cap).human_readable(separator=" ")
            detail = (
                f"The fit was stopped as its memory passed the cap of {cap}. Lower `degree`, use "
                "fewer rows or features, or raise HERMITE_FIT_MEMORY or HERMITE_FIT_MEMORY_CAP."
            )
            self._fail(run, Problem.of(500, "fit_out_of_memory", detail))
        elif self._slots.closed:
            self._requeue(run, run.attempts - 1)
        else:
            logger.warning("A fit's process exited with %s", child.exit_code, extra=_about(run))
            self.retry(run)

    def _publish(self, run: ModelRow, result: FitResult) -> bool:
        results = vars(result) | {"warnings": [*run.warnings, *result.warnings]}
        # An earlier try may have been committed although its answer was lost.
        if not (
            self._fits.publish(run, **results) or self._fits.is_published(run, result.file_key)
        ):
            return False
        logger.info("The model is ready", extra=_about(run))
        if run.attempts > 1:
            # An earlier run may have died between writing its file and publishing it.
            with suppress(Unavailable):
                self._blobs.delete_under(model_prefix(run.id), sparing=result.file_key)
        return True

    def _fail(self, run: ModelRow, problem: Problem) -> None:
        if self._fits.fail(run, problem):
            logger.info("The fit failed", extra=_about(run, code=problem.code))

    def _requeue(self, run: ModelRow, attempts: int) -> None:
        if self._fits.requeue(run, lambda session: self._queue.submit(session, run.id), attempts):
            logger.info("The fit is queued again", extra=_about(run))

    def _wait_out_outage(self) -> bool:
        """Holds the slot, so that no other fit fails in it. False if the blob store is up."""
        was_down = False
        while not self._slots.closed:
            try:
                self._blobs.ping()
                break
            except Unavailable:
                was_down = True
                time.sleep(_RETRY_SECONDS)
        return was_down or self._slots.closed

    def _patiently(self, query: Callable[[], Answer]) -> Answer:
        while not self._slots.closed:
            with suppress(*OUTAGES):
                return query()
            time.sleep(_RETRY_SECONDS)
        return query()


def _about(run: ModelRow, **details: object) -> dict[str, object]:
    return fields(model_id=run.id, tenant=run.tenant, attempt=run.attempts, **details)

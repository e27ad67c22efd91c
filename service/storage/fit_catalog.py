"""The workers' side of the models, whatever their tenant.

Each change is one UPDATE that is conditional on the run's id, so races are harmless.
"""

from collections.abc import Callable

import sqlalchemy as sa
from sqlalchemy.orm import Session, defer, sessionmaker

from service.errors import Problem
from service.storage.tables import DatasetRow, ModelRow, Status, utc_now


class FitCatalog:
    def __init__(self, engine: sa.Engine) -> None:
        self._sessions = sessionmaker(engine, expire_on_commit=False)

    def claim(self, model_id: str, executor_id: str, run_id: str) -> ModelRow | None:
        """Start a run, if the model is still queued."""
        queued = sa.update(ModelRow).filter_by(id=model_id, status="queued")
        running = queued.values(
            status="running",
            executor_id=executor_id,
            run_id=run_id,
            attempts=ModelRow.attempts + 1,
            started_at=utc_now(),
        )
        with self._sessions.begin() as session:
            return session.scalar(running.returning(ModelRow))

    def dataset_of(self, run: ModelRow) -> DatasetRow | None:
        with self._sessions() as session:
            dataset = session.get(DatasetRow, run.held_dataset_id)
        # The parts come by a second query, and so after any deletion in between.
        return dataset if dataset and dataset.parts else None

    def is_current(self, run: ModelRow) -> bool:
        """False once the model is canceled, deleted, or taken from this run."""
        return self._exists(id=run.id, run_id=run.run_id)

    def is_published(self, run: ModelRow, file_key: str) -> bool:
        return self._exists(id=run.id, file_key=file_key)

    def record_progress(self, run: ModelRow, progress: float, stage: str) -> bool:
        """Like those below, False if the run is no longer current."""
        return self._update(run, progress=progress, stage=stage)

    def requeue(self, run: ModelRow, enqueue: Callable[[Session], None], attempts: int) -> bool:
        cleared = dict.fromkeys(("stage", "run_id", "executor_id"))
        return self._update(run, enqueue, status="queued", attempts=attempts, **cleared)

    def publish(self, run: ModelRow, **results: object) -> bool:
        """Make the model ready, with all its results at once."""
        return self._update(run, None, **ending("ready"), progress=1.0, **results)

    def fail(self, run: ModelRow, problem: Problem) -> bool:
        return self._update(run, None, **ending("failed"), error=problem)

    def next_in_line(self) -> str | None:
        queued = sa.select(ModelRow.id).filter_by(status="queued")
        with self._sessions() as session:
            return session.scalar(queued.order_by(ModelRow.turn, ModelRow.id).limit(1))

    def running(self) -> list[ModelRow]:
        """Without their requests, which may be large: every worker asks this often."""
        rows = sa.select(ModelRow).filter_by(status="running")
        with self._sessions() as session:
            return list(session.scalars(rows.options(defer(ModelRow.spec))))

    def count_by_status(self) -> dict[Status, int]:
        counts = sa.select(ModelRow.status, sa.func.count()).group_by(ModelRow.status)
        with self._sessions() as session:
            return dict(session.execute(counts).all())

    def longest_wait(self) -> float:
        oldest = sa.select(sa.func.min(ModelRow.created_at)).where(ModelRow.status == "queued")
        with self._sessions() as session:
            since = session.scalar(oldest)
        return 0.0 if since is None else (utc_now() - since).total_seconds()

    def _exists(self, **values: object) -> bool:
        with self._sessions() as session:
            return session.scalar(sa.select(ModelRow.id).filter_by(**values)) is not None

    def _update(
        self, run: ModelRow, also: Callable[[Session], None] | None = None, **values: object
    ) -> bool:
        held = sa.update(ModelRow).filter_by(id=run.id, run_id=run.run_id).values(**values)
        with self._sessions.begin() as session:
            is_current = session.scalar(held.returning(ModelRow.id)) is not None
            if is_current and also is not None:
                also(session)
        return is_current


def ending(status: Status) -> dict[str, object]:
    cleared = dict.fromkeys(("stage", "run_id", "executor_id", "held_dataset_id"))
    return {"status": status, "finished_at": utc_now(), **cleared}

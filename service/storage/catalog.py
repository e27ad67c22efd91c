"""The queries that datasets and models share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import sqlalchemy as sa
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session, sessionmaker

from service.errors import Invalid, NotFound
from service.storage.ids import is_id
from service.storage.tables import Resource

Row = TypeVar("Row", bound=Resource)
Item = TypeVar("Item")


@dataclass(frozen=True)
class Idempotency:
    """A client's key for one creating call, and a digest of what that call asked for."""

    key: str
    digest: str


@dataclass(frozen=True)
class RowPage(Generic[Item]):
    rows: list[Item]
    next_cursor: str | None


class Catalog(Generic[Row]):
    """One tenant's rows. Those of any other are as good as absent."""

    table: type[Row]
    kind: str

    def __init__(self, engine: sa.Engine, tenant: str) -> None:
        self._tenant = tenant
        self._sessions = sessionmaker(engine, expire_on_commit=False)

    def get(self, row_id: str) -> Row:
        with self._sessions() as session:
            return self._get(session, row_id)

    def page(self, limit: int, cursor: str | None) -> RowPage[Row]:
        """Newest first."""
        query = self._own_rows().order_by(self.table.id.desc()).limit(limit + 1)
        if cursor is not None:
            query = query.where(self.table.id < cursor)
        with self._sessions() as session:
            rows = list(session.scalars(query))
        return RowPage(rows[:limit], rows[limit - 1].id if len(rows) > limit else None)

    def made_by(self, idempotency: Idempotency | None) -> Row | None:
        """What an earlier call with this key made."""
        if idempotency is None:
            return None
        with self._sessions() as session:
            row = session.scalar(self._own_rows().filter_by(idempotency_key=idempotency.key))
        if row is not None and row.request_digest != idempotency.digest:
            raise Invalid(
                "idempotency_key_reused",
                f"This Idempotency-Key made {row.id} from a different request. Use a new key.",
            )
        return row

    def add(
        self,
        row: Row,
        idempotency: Idempotency | None,
        also: Callable[[Session], None] | None = None,
    ) -> Row:
        """Commit `row` together with `also`, unless a concurrent call with the same key won."""
        if "\0" in (row.name or ""):
            # PostgreSQL's text can't hold one.
            raise Invalid("invalid_request", "`name` can't hold the character NUL.", "name")
        row.tenant = self._tenant
        if idempotency is not None:
            row.idempotency_key, row.request_digest = idempotency.key, idempotency.digest
        try:
            with self._sessions.begin() as session:
                session.add(row)
                session.flush()
                if also is not None:
                    also(session)
        except IntegrityError:
            if winner := self.made_by(idempotency):
                return winner
            raise
        return row

    def _own_rows(self) -> "sa.Select[Row]":
        return sa.select(self.table).filter_by(tenant=self._tenant)

    def _get(self, session: Session, row_id: str) -> Row:
        row = session.get(self.table, row_id) if is_id(row_id) else None
        if row is None or row.tenant != self._tenant:
            raise NotFound(self.kind, row_id)
        return row

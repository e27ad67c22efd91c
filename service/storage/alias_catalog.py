"""The catalog's aliases: names that each stand for one of a tenant's models."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import sessionmaker

from service.errors import Conflict, NotFound, quoted
from service.storage.catalog import RowPage
from service.storage.ids import is_id
from service.storage.tables import AliasRow, ModelRow, utc_now

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$"
_IDS_PER_QUERY = 1000


class NoSuchAlias(NotFound):
    def __init__(self, name: str) -> None:
        super().__init__("alias", name)
        self.detail = f"No alias is named {quoted(name)}. GET /v1/aliases lists them."


class AliasCatalog:
    def __init__(self, engine: sa.Engine, tenant: str) -> None:
        self._tenant = tenant
        self._sessions = sessionmaker(engine, expire_on_commit=False)
        self._insert = sqlite.insert if engine.dialect.name == "sqlite" else postgresql.insert

    def resolve(self, reference: str) -> str:
        """The id that an alias stands for. Anything else is returned as it is."""
        alias = None if is_id(reference) else self._find(reference)
        return reference if alias is None else alias.model_id

    def get(self, name: str) -> AliasRow:
        if (alias := self._find(name)) is None:
            raise NoSuchAlias(name)
        return alias

    def page(self, limit: int, cursor: str | None) -> RowPage[AliasRow]:
        """In order of name."""
        query = sa.select(AliasRow).filter_by(tenant=self._tenant).order_by(AliasRow.name)
        if cursor is not None:
            query = query.where(AliasRow.name > cursor)
        with self._sessions() as session:
            rows = list(session.scalars(query.limit(limit + 1)))
        return RowPage(rows[:limit], rows[limit - 1].name if len(rows) > limit else None)

    def point(self, name: str, model_id: str) -> AliasRow:
        """One statement makes or moves it, so a reader always finds one model or the other."""
        key = {"tenant": self._tenant, "name": name}
        target = {"model_id": model_id, "updated_at": utc_now()}
        upsert = self._insert(AliasRow).values(key | target)
        try:
            with self._sessions.begin() as session:
                session.execute(upsert.on_conflict_do_update(index_elements=list(key), set_=target))
        except IntegrityError:
            raise NotFound("model", model_id) from None
        return AliasRow(**key, **target)

    def delete(self, name: str) -> None:
        key = {"tenant": self._tenant, "name": self.get(name).name}
        with self._sessions.begin() as session:
            session.execute(sa.delete(AliasRow).filter_by(**key))

    @contextmanager
    def protecting(self, model_id: str) -> Iterator[None]:
        """Explains the database's refusal to delete a model that has an alias."""
        try:
            yield
        except IntegrityError:
            with self._sessions() as session:
                name = session.scalar(sa.select(AliasRow.name).filter_by(model_id=model_id))
            holder = "An alias" if name is None else f"The alias {quoted(name)}"
            detail = f"{holder} serves this model. Move or delete the alias first."
            raise Conflict("model_in_use", detail) from None

    def _find(self, name: str) -> AliasRow | None:
        if not re.fullmatch(NAME_PATTERN, name):
            return None
        with self._sessions() as session:
            return session.get(AliasRow, (self._tenant, name))


def references_to(engine: sa.Engine, model_ids: Sequence[str]) -> set[tuple[str, str]]:
    """(reference, id) for each way to name those of the models that exist, whoever owns them."""
    references = set()
    query = sa.select(ModelRow.id, AliasRow.name).outerjoin(AliasRow)
    with engine.connect() as connection:
        for start in range(0, len(model_ids), _IDS_PER_QUERY):
            among = ModelRow.id.in_(model_ids[start : start + _IDS_PER_QUERY])
            for model_id, alias in connection.execute(query.where(among)):
                references |= {(model_id, model_id), (alias or model_id, model_id)}
    return references

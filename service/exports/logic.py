"""Exporting a model, and storing an imported one as if it had been fitted here."""

from dataclasses import asdict

from learner.model import Model
from learner.plain_checks import checked_model
from learner.reports import Notice
from service.errors import Invalid
from service.exports.schemas import ModelExport
from service.models.lookup import find_ready_model
from service.predictions.cache import ModelCache
from service.settings import Settings
from service.storage.catalog import Idempotency
from service.storage.ids import new_id
from service.storage.model_file import FORMAT_VERSION, model_prefix, save_model
from service.storage.stores import Stores
from service.storage.tables import ModelRow, utc_now

_IMPORTED = Notice(
    "imported",
    "This model was imported, so it has no metrics or diagnostics. Evaluate it on a dataset.",
)


class Exports:
    def __init__(self, settings: Settings, stores: Stores, cache: ModelCache) -> None:
        self._memory = settings.fit_memory
        self._stores = stores
        self._cache = cache

    def export(self, reference: str) -> dict[str, object]:
        row = find_ready_model(self._stores, reference)
        return {
            "format": "hermite-model",
            "format_version": FORMAT_VERSION,
            "name": row.name,
            "spec": row.spec,
            "fit": row.fit,
            "model": self._cache.get(self._stores, row.id).model.to_plain(),
        }

    def import_(self, export: ModelExport, idempotency: Idempotency | None) -> ModelRow:
        if earlier := self._stores.models.made_by(idempotency):
            return earlier
        model = checked_model(export.model.model_dump(), self._memory)
        _check_description(export, model)
        model_id, now = new_id("model"), utc_now()
        file_key = f"{model_prefix(model_id)}/{new_id('run')}.joblib"
        row = ModelRow(
            id=model_id,
            name=export.name,
            spec=export.spec.model_dump(),
            fit=asdict(export.fit),
            warnings=[_IMPORTED],
            status="ready",
            progress=1.0,
            created_at=now,
            finished_at=now,
            file_key=file_key,
            file_sha256=save_model(self._stores.blobs, file_key, model),
        )
        stored = self._stores.models.add(row, idempotency)
        if stored is not row:  # a concurrent call with the same key won
            self._stores.blobs.delete([file_key])
        return stored


def _check_description(export: ModelExport, model: Model) -> None:
    """Clients build their requests from `fit`, so it must tell the truth about `model`."""
    for name, fact in model.facts().items():
        if getattr(export.fit, name) != fact:
            detail = f"`fit.{name}` contradicts `model`, by which it is {fact!r:.300}."
            raise Invalid("invalid_model", detail, f"fit/{name}")
    if export.spec.target is None or export.spec.target in model.features:
        detail = "`spec.target` must name the predicted column, which is no feature."
        raise Invalid("invalid_model", detail, "spec/target")

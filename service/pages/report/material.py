"""Everything that a report is made from, fetched once."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from pydantic import TypeAdapter

from learner.diagnostics import Diagnostics
from learner.model import Model
from learner.reports import FitSummary, Metrics, Notice
from service.errors import NotFound
from service.pages.report.plotted_rows import PlottedRows, read_plotted_rows
from service.pages.report.shares import Shares, shares_of
from service.services import Services


@dataclass(frozen=True)
class Results:
    """What the catalog holds of a fit."""

    fit: FitSummary | None
    metrics: Metrics | None
    diagnostics: Diagnostics | None
    warnings: list[Notice]


_RESULTS = TypeAdapter(Results)


@dataclass(frozen=True)
class Material(Results):
    """`rows` is None where the model's dataset is deleted, or was never on this server."""

    id: str
    name: str | None
    created_at: datetime
    target: str
    model: Model
    rows: PlottedRows | None

    @cached_property
    def shares(self) -> Shares:
        return shares_of(self.diagnostics)

    @cached_property
    def ranked_features(self) -> list[int]:
        """The features' places, the most important first."""
        ranks = {own.name: rank for rank, own in enumerate(self.shares.features)}
        names = self.model.features
        return sorted(range(len(names)), key=lambda place: ranks.get(names[place], 0))


def gather(use: Services, model_id: str, dataset_id: str | None) -> Material:
    row = use.models.get(model_id)
    model = use.cache.get(use.stores, row.id).model
    stored = {"fit": row.fit, "metrics": row.metrics, "warnings": row.warnings}
    results = _RESULTS.validate_python(
        {**stored, "diagnostics": use.stores.models.diagnostics(row.id)}
    )
    spec, rows = row.spec, None
    try:
        if plotted_id := dataset_id or row.dataset_id:
            dataset = use.datasets.get(plotted_id)
            own = dataset.id == row.dataset_id
            rows = read_plotted_rows(use.stores.blobs, dataset, model, spec, own=own)
    except NotFound:
        if dataset_id:
            raise
    return Material(
        **vars(results),
        id=row.id,
        name=row.name,
        created_at=row.created_at,
        target=spec["target"],
        model=model,
        rows=rows,
    )

"""Finding a model's columns in a dataset, which need not be the one that it was fitted to."""

from collections.abc import Mapping, Sequence
from typing import Any

from learner.inputs.encoding import category_width
from service.datasets.columns import ColumnIndex, columns_of
from service.models.stored_rows import Excerpt
from service.storage.tables import DatasetRow


def excerpt_of(dataset: DatasetRow, features: Sequence[str], spec: Mapping[str, Any]) -> Excerpt:
    """The rows are weighted if the dataset has the spec's weight column."""
    n_distinct = {column.name: column.n_distinct for column in columns_of(dataset)}
    index = ColumnIndex(list(n_distinct))
    *found, target = index.find_all([*features, spec["target"]], "dataset_id")
    return Excerpt(
        keys=[part.key for part in dataset.parts],
        features=dict(zip(features, found, strict=True)),
        target=target,
        weight_column=spec["weight_column"] if spec["weight_column"] in n_distinct else None,
        n_rows=dataset.n_rows,
        n_inputs=sum(category_width(n_distinct[name] or 1) for name in found),
    )

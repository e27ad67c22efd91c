"""What passes between a slot and its child process. A failure travels as a `Problem`."""

from dataclasses import dataclass
from typing import Any

from learner.diagnostics import Diagnostics
from learner.reports import FitSummary, Metrics, Notice
from service.models.stored_rows import Excerpt


@dataclass(frozen=True)
class FitOrder:
    spec: dict[str, Any]
    excerpt: Excerpt
    file_key: str


@dataclass(frozen=True)
class Ready:
    """The child has loaded its kernels."""


@dataclass(frozen=True)
class Progress:
    fraction: float
    stage: str


@dataclass(frozen=True)
class FitResult:
    fit: FitSummary
    metrics: Metrics | None
    diagnostics: Diagnostics | None
    warnings: list[Notice]
    file_key: str
    file_sha256: str

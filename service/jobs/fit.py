"""The job itself: read the dataset, fit, diagnose, and store the model's file."""

import logging

from learner.control import Control
from learner.diagnostics import diagnose_model
from learner.errors import LearnerError
from learner.fitting import fit_model
from learner.reports import Notice
from learner.streaming.fitting import fit_in_parts
from service.jobs.messages import FitOrder, FitResult
from service.models.options import fit_spec
from service.models.stored_rows import StoredRows
from service.storage.blobs import Blobs
from service.storage.model_file import save_model

logger = logging.getLogger(__name__)


def run_fit(order: FitOrder, blobs: Blobs, control: Control) -> FitResult:
    spec, target = fit_spec(order.spec), order.spec["target"]
    control.progress(0.0, "reading")
    parts = StoredRows(blobs, order.excerpt)
    fitting = control.part(0.02, 0.85)
    if size := parts.sample_size(control.memory):
        fit, sample = fit_in_parts(parts, size, spec, fitting, target)
    else:
        sample = parts.whole()
        fit = fit_model(sample.X, sample.y, spec, sample.weights, fitting, target)

    diagnostics, warnings = None, list(fit.warnings)
    try:
        control.progress(0.85, "diagnosing")
        remaining = control.part(0.85, 0.99).within(spec.time_limit)
        diagnostics = diagnose_model(
            fit.model, sample.X, sample.y, sample.weights, remaining, spec.seed, metrics=fit.metrics
        )
    except Exception as error:
        # The model is sound and may have taken long, so it is kept.
        logger.exception("The diagnostics of %s failed", order.file_key)
        cause = error if isinstance(error, LearnerError) else "The server's log has the cause."
        warnings.append(Notice("diagnostics_failed", f"The diagnostics failed. {cause}"))

    control.progress(0.99, "saving")
    sha256 = save_model(blobs, order.file_key, fit.model)
    return FitResult(fit.summary, fit.metrics, diagnostics, warnings, order.file_key, sha256)

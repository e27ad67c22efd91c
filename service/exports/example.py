"""The export in the OpenAPI document: y = 1 + 2 x, for a standard normal x."""

from typing import Any

from learner.basis.recurrence import Recurrence

_HERMITE = {name: array.tolist() for name, array in vars(Recurrence.hermite(1)).items()}

EXAMPLE: dict[str, Any] = {
    "format": "hermite-model",
    "format_version": 1,
    "name": "line",
    "spec": {"dataset_id": "ds_0657e1c2a3b4d5a1b2c3d4e5f6", "target": "y"},
    "fit": {
        "task": "regression",
        "loss": "l2",
        "degree": 1,
        "alpha": 0.0,
        "damping": 0.5,
        "inputs": "standard_normal",
        "subspace": 0,
        "sparse": False,
        "label_noise": 0.0,
        "n_terms": 2,
        "n_rows": 100,
        "features": ["x"],
        "solver": {"method": "cholesky", "converged": True, "iterations": 1},
        "score_name": "rmse",
        **dict.fromkeys(["max_interaction", "classes", "positive_label"]),
        **dict.fromkeys(["threshold", "directions"]),
    },
    "model": {
        "encoder": {
            "features": [{"name": "x", "kind": "number", "levels": []}],
            "sources": [0],
            "roles": [-2],
            "fills": [0.0],
        },
        "law": {
            "name": "standard_normal",
            "recurrence": _HERMITE,
            "families": ["hermite"],
            "origins": [0],
            **dict.fromkeys(["shift", "scale", "mixing", "knots", "logged"]),
        },
        "polynomial": {
            "recurrence": _HERMITE,
            "complete": True,
            "terms": {"variables": [[0], [0]], "powers": [[0], [1]]},
            "coefficients": [[1.0], [2.0]],
        },
        "extent": {"middle": [0.0], "half_widths": [4.0], "centre": [0.0], "shape": [[]]},
        **dict.fromkeys(["directions", "reach", "classes", "positive", "link"]),
        **dict.fromkeys(["threshold", "trust", "bounds"]),
    },
}

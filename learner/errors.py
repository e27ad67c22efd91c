"""Every error that the learner raises on purpose. Each message names the cause and the way out."""


class LearnerError(ValueError):
    """A refusal with a stable `code`, and the request's `field` at fault where there is one."""

    def __init__(self, code: str, detail: str, field: str | None = None) -> None:
        super().__init__(code, detail, field)
        self.code = code
        self.detail = detail
        self.field = field

    def __str__(self) -> str:
        return self.detail


class InvalidSpec(LearnerError):
    """The options are wrong, or contradict each other."""


class InvalidData(LearnerError):
    """The rows or the labels can't be used as they are."""


class FitTooLarge(LearnerError):
    """The fit would pass the limit on memory, terms or time."""


class OutOfTime(FitTooLarge):
    """The deadline passed in a step that has no partial answer."""


class InvalidCell(InvalidData, TypeError):
    """A cell that is no number, text, Boolean or date. scikit-learn expects a TypeError."""


def invalid_option(field: str, complaint: str) -> InvalidSpec:
    return InvalidSpec("invalid_option", f"`{field}` {complaint}.", field)

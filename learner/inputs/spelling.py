"""Which spellings of a name, a level or a label count as the same."""

import unicodedata


def folded(text: str) -> str:
    """One form for spellings that differ only in case, outer spaces or Unicode form."""
    return unicodedata.normalize("NFKC", text).strip().casefold()

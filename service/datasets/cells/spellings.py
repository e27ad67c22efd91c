"""Categories, in which `Yes`, `yes` and `YES` are one."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping

import pyarrow as pa

from learner.inputs.spelling import folded
from learner.reports import Notice
from service.errors import quoted

# With more values or characters than these a column holds ids or prose, whose case may matter.
_MAX_CATEGORIES = 1000
_MAX_LENGTH = 100_000
# Case may tell codes this short apart, as in the genotypes AA, Aa and aa.
_CODE_LENGTH = 2
_MOST_STRAYS = 0.2
_PAIRS_SHOWN = 5


class Spellings:
    """Counts a column's values. One of the `known` wins, and else the commonest spelling."""

    def __init__(self, name: str, known: Collection[str]) -> None:
        self._name = name
        self._known = known
        self._counts: Counter[str] = Counter()
        self._length = 0
        self._too_many = False

    def count(self, values: pa.Array, counts: pa.Array) -> None:
        self._too_many |= len(values) > _MAX_CATEGORIES
        if not self._too_many:
            for value, count in zip(values.to_pylist(), counts.to_pylist(), strict=True):
                self._length += 0 if value in self._counts else len(value)
                self._counts[value] += count
            self._too_many = len(self._counts) > _MAX_CATEGORIES or self._length > _MAX_LENGTH

    def merge(self) -> tuple[dict[str, str], list[Notice]]:
        """What to write for each value that gives way, and what to tell the user."""
        if self._too_many:
            return {}, []
        known = _by_key(self._known)
        matched = {
            value: levels[0]
            for value in self._counts
            if len(levels := known.get(_key(value), [])) == 1 and value != levels[0]
        }
        # Of spellings that are equally common, the first in the file wins.
        groups = _by_key(v for v, _ in self._counts.most_common() if _key(v) not in known)
        strays = {value: group[0] for group in groups.values() for value in group[1:]}
        if not known and strays and self._are_codes(strays, len(groups)):
            advice = "As short codes, they are kept apart."
            return {}, [self._notice("similar_spellings", strays, advice)]
        merged = matched | strays
        advice = "Each first is read as the second. To keep them apart, pass `categorical`."
        notices = [self._notice("spellings_merged", merged, advice)] if merged else []
        # macOS writes an accent as a character of its own, and nobody types it so.
        composed = {
            value: unicodedata.normalize("NFC", group[0])
            for group in groups.values()
            if not unicodedata.is_normalized("NFC", group[0])
            for value in group
        }
        return merged | composed, notices

    def unseen(self) -> list[str]:
        """The values that are none of the known, in any spelling."""
        known = _by_key(self._known)
        return [value for value in self._counts if _key(value) not in known]

    def _are_codes(self, strays: Collection[str], n_groups: int) -> bool:
        """A rare `y` beside `Y` and `N` is a slip. `t` beside `T` alone is a second class."""
        are_rare = sum(self._counts[v] for v in strays) <= _MOST_STRAYS * self._counts.total()
        are_short = all(len(value) <= _CODE_LENGTH for value in self._counts)
        return are_short and (n_groups == 1 or not are_rare)

    def _notice(self, code: str, pairs: Mapping[str, str], advice: str) -> Notice:
        shown = "; ".join(f"{quoted(v)} and {quoted(pairs[v])}" for v in list(pairs)[:_PAIRS_SHOWN])
        more = f"; and {len(pairs) - _PAIRS_SHOWN} more" if len(pairs) > _PAIRS_SHOWN else ""
        found = f"Column {quoted(self._name)} spells values in more than one way: {shown}{more}."
        return Notice(code, f"{found} {advice}")


def _key(value: str) -> str:
    return folded(value).removesuffix(".")


def _by_key(values: Iterable[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for value in values:
        groups[_key(value)].append(value)
    return dict(groups)

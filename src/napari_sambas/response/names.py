"""Names as people type them, reduced to what tells one from another."""

from __future__ import annotations

import re
import unicodedata


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", folded(text))


def unspaced(text: str) -> str:
    return "".join(folded(text).split())


def name_key(text: str) -> str:
    """Without case, spacing, punctuation and padding: 'Lesion #01' and 1.0 are 1, but 1.2 is not 12."""
    bare = re.sub(r"^'|^lesion(?=.)", "", unspaced(text))
    parts = re.findall(r"\d+|[^\d_.,:/#\u2010-\u2015-]", re.sub(r"^(\d+)[.,]0$", r"\1", bare))
    return ".".join(part.lstrip("0") or "0" for part in parts)

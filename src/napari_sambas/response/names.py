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


def unpadded(text: str) -> str:
    """Also without the zeros that spreadsheets add and drop: 007, 7 and 7.0 are the same."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", re.sub(r"^(\d+)[.,]0$", r"\1", unspaced(text).lstrip("'")))


def name_key(text: str) -> str:
    """Also without punctuation, except between digits: 'Lesion #01' is '1', but '1.2' is not '12'."""
    return ".".join(re.findall(r"\d+|[^\d_.,:/#\u2010-\u2015-]", re.sub("^lesion(?=.)", "", unpadded(text))))

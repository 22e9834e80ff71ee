"""Strict and fast reading of the numbers in text and XML files."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from trimesh.util import decode_text

from rog_models.errors import MeshError
from rog_models.mesh_io.limits import MAX_NUMBERS, MAX_TEXT_LINES, MAX_XML_TAGS, check_limit

Indices = NDArray[np.int64]

_WORD = {
    float: rb"[-+]?+(?:(?:\d++\.?+\d*+|\.\d++)(?:e[-+]?+\d++)?+|nan|inf)",
    int: rb"[-+]?+\d++",
}


def as_utf8(data: bytes) -> bytes:
    return decode_text(data).removeprefix("\ufeff").encode()


def word_starts(text: bytes) -> Indices:
    """The position of each word's first byte."""
    is_word = np.frombuffer(b" " + text, np.uint8) > ord(" ")
    is_start = is_word[1:] > is_word[:-1]
    check_limit(int(np.count_nonzero(is_start)), MAX_NUMBERS, "numbers")
    return np.flatnonzero(is_start)


def numbers(text: bytes, kind: type = float) -> NDArray[Any]:
    """Every word of the text as a `float` or an `int`. A word that is neither is named in the error."""
    if not (count := len(word_starts(text))):
        return np.zeros(0, kind)
    with suppress(ValueError, DeprecationWarning):  # Older versions of numpy stop at the word instead.
        values: NDArray[Any] = np.fromstring(text, kind, sep=" ")
        if len(values) == count:
            return values
    found = re.search(rb"(?<!\S)(?!%b(?!\S))\S{1,40}" % _WORD[kind], text, re.IGNORECASE)
    word = found[0].decode(errors="replace") if found else ""
    if re.search(r"\d,", word):
        raise MeshError(f"it has commas in its numbers ({word!r}). Export it with decimal points and spaces.")
    raise MeshError(f"it is damaged or cut short: it has {word!r} in place of a number. Export it again.")


def words_per_line(text: bytes, starts: Indices) -> Indices:
    """For text in which every line ends with a newline, and its `word_starts`."""
    ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
    return np.diff(np.searchsorted(starts, ends), prepend=0)


class Rows:
    """Lines of numbers, which may differ in length."""

    def __init__(self, text: bytes) -> None:
        self.values = numbers(text)
        self.lengths = words_per_line(text, word_starts(text))
        self.starts = np.cumsum(self.lengths) - self.lengths  # Into `values`.

    def __len__(self) -> int:
        return len(self.lengths)

    def columns(self, count: int, rows: slice = slice(None)) -> NDArray[np.float64]:
        """The first `count` numbers of each row."""
        if (self.lengths[rows] < count).any():
            raise MeshError(f"it is cut short or damaged: a line has fewer than the {count} numbers that it needs.")
        return self.values[self.starts[rows, None] + np.arange(count)]


def check_row_count(found: int, promised: int) -> None:
    if found != promised:
        problem = "cut short" if found < promised else "damaged"
        raise MeshError(f"it is {problem}: it has {found:,} rows, and its header promises {promised:,}.")


def tidy_lines(data: bytes) -> bytes:
    """UTF-8 without tabs, indents or blank lines, in which every line ends with one newline."""
    text = as_utf8(data).translate(bytes.maketrans(b"\r\t", b"\n ")).strip(b" \n\0\x1a")
    check_limit(text.count(b"\n") // 2, MAX_TEXT_LINES, "lines or more")  # Windows' line ends have become two.
    return re.sub(rb"\n\s+", b"\n", text + b"\n")


def without_comments(text: bytes) -> bytes:
    return re.sub(rb"#.*", b"", text)


class KeywordLines:
    """Picks the lines of `tidy_lines` by their first word."""

    def __init__(self, text: bytes) -> None:
        self._bytes = np.frombuffer(text, np.uint8)
        self._lengths = np.diff(np.flatnonzero(self._bytes == ord("\n")), prepend=-1)
        self._starts = np.cumsum(self._lengths) - self._lengths

    def find(self, keyword: bytes) -> tuple[Indices, bytes]:
        """The numbers of the lines that start with the keyword, and those lines without it."""
        lines = np.flatnonzero(self._bytes[self._starts] == keyword[0])
        for offset, letter in enumerate(keyword[1:], 1):
            lines = lines[self._bytes[self._starts[lines] + offset] == letter]
        lines = lines[self._bytes[self._starts[lines] + len(keyword)] <= ord(" ")]
        if not len(lines):
            return lines, b""
        is_chosen = np.zeros(len(self._starts), bool)
        is_chosen[lines] = True
        is_kept = np.repeat(is_chosen, self._lengths)
        is_kept[self._starts[lines, None] + np.arange(len(keyword))] = False
        return lines, self._bytes[is_kept].tobytes()


def parse_xml(data: bytes, any_namespace: bool = False) -> Any:
    """The root element. Entities, which can name other files or expand without end, are refused.

    With `any_namespace`, names may have prefixes that are not declared, and comments any text, as Gazebo allows.
    """
    from lxml import etree

    text = as_utf8(data).strip(b" \t\r\n\0")
    check_limit(text.count(b"<"), MAX_XML_TAGS, "XML tags")
    if b"<!ENTITY" in text:
        raise MeshError("it declares XML entities, which are not read. Export it again.")
    if any_namespace:
        text = re.sub(rb"(?s)<!--.*?(?:-->|$)|<\?xml[^>]*>", lambda found: b"\n" * found[0].count(b"\n"), text)
        text = re.sub(rb"(</?\w+|\s\w+):(?=[\w-]+[\s/>=])", rb"\1-", text)
    options = {"resolve_entities": False, "remove_comments": True, "remove_pis": True, "remove_blank_text": True}
    return etree.fromstring(text, etree.XMLParser(encoding="utf-8", huge_tree=True, **options))

"""Measure text, shorten a long name, and find a font for each character."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from foldwise.domain.core.errors import InvalidInput, quoted

FONT_SIZE = 9.5
# Widths are in points.
NAME_WIDTH = 150

_WORD_START = re.compile(r"(?<=[\W_])[^\W_]{0,12}\Z")
_WORD_END = re.compile(r"[^\W_]{0,12}")


@lru_cache(maxsize=4096)
def text_width(text: str) -> float:
    """Return the width in points of one line at the usual font size."""
    font = FontProperties(size=FONT_SIZE)
    return float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0])


def shortened(text: str, width: float = NAME_WIDTH, among: Iterable[str] = ()) -> str:
    """Cut the middle out of a name that is too wide, since names tend to differ at either end.

    If the result could stand for another name in `among` too, the part where they differ is kept instead.
    """
    head, tail = _ends_that_fit(text, width)
    if head == text:
        return text
    lookalikes = [name for name in among if name != text and name.startswith(head) and name.endswith(tail)]
    if not lookalikes or not head:
        return f"{head}…{tail}"
    names = [text, *lookalikes]
    n_before = _common_prefix_length(names)
    n_after = _common_prefix_length([name[::-1] for name in names])
    if word := _WORD_START.search(text[:n_before]):
        n_before = word.start()
    own, *others = (_differing_part(name, n_before, n_after) for name in names)
    middle = shortened(own, width - 2 * text_width("…"), others)
    middle = f"…{middle}" + ("" if n_before + len(own) >= len(text) else "…")
    while head and text_width(head + middle) > width:
        head = head[:-1]
    return head[:n_before] + middle


def _ends_that_fit(text: str, width: float) -> tuple[str, str]:
    """Return the start and the end of a text that fit with an ellipsis between them, or all the text."""
    n_kept = min(len(text), int(width / 2))
    while n_kept > 0:
        n_last = 0 if n_kept == len(text) else n_kept // 3
        head = text[: n_kept - n_last]
        tail = text[len(text) - n_last :]
        found = text_width(text if head == text else f"{head}…{tail}")
        if found <= width:
            return head, tail
        n_kept = min(n_kept - 1, int(n_kept * width / found))
    return "", ""


def _common_prefix_length(names: list[str]) -> int:
    differences = (at for at, characters in enumerate(zip(*names, strict=False)) if len(set(characters)) > 1)
    return next(differences, min(map(len, names)))


def _differing_part(name: str, n_before: int, n_after: int) -> str:
    """Drop the start and the end that several names share, but finish the last word."""
    stop = max(len(name) - n_after, n_before + 1)
    rest_of_word = _WORD_END.match(name, stop)
    return name[n_before : rest_of_word.end() if rest_of_word else stop]


def use_fonts_for_all_characters(figure: Figure) -> None:
    """Add an installed font wherever the usual ones lack a character, which a PNG would show as a box."""
    usual = matplotlib.rcParams["font.family"]
    for text in figure.findobj(Text):
        unusual = (character for character in text.get_text() if not character.isascii())
        needed = dict.fromkeys(map(_family_for, unusual))
        if added := [family for family in needed if family not in usual]:
            text.set_fontfamily([*usual, *added])


@cache
def _family_for(character: str) -> str:
    # matplotlib's "Last Resort" font has a placeholder for every character.
    installed = sorted({font.name for font in fontManager.ttflist if not font.name.startswith("Last Resort")})
    families: list[str] = [*matplotlib.rcParams["font.family"], *installed]
    for family in families:
        if get_font(findfont(FontProperties(family=[family]))).get_char_index(ord(character)):
            return family
    raise InvalidInput(
        f"No font on the server has the character {quoted(character)} (U+{ord(character):04X}), so a PNG "
        "cannot show it; ask for svg, or install a font that has it, such as one of the Noto family."
    )

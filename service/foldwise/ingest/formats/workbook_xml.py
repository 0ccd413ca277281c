"""Read from a workbook's XML what Calamine does not give: its size, number formats and uncomputed formulas.

The parts and the built-in format ids are those of ECMA-376 (Office Open XML), part 1.
"""

import posixpath
import re
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import partial
from xml.etree import ElementTree
from zipfile import ZipFile

from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.limits import Limits
from foldwise.ingest.raw_table import check_unpacked

_FILLED_CELL = re.compile(rb"""[<:]c\s[^<>]*?\br=["']([A-Z]{1,7})(\d{1,10})["'][^<>/]*>""")
_FORMULA = rb"<(?:\w+:)?f\b(?:[^<>]*/>|[^<>]*>[^<]*</[\w:]+>)\s*"
_FORMULA_RESULT = re.compile(_FORMULA + rb"(?:<(?:\w+:)?v>([^<]*))?")
# Calamine holds the whole rectangle round a sheet's cells, however few are filled.
_BYTES_A_CELL = 32
_DATE_IDS = {*range(14, 18), 22}
# Calamine takes the dates of Chinese, Japanese and Korean Excel for plain numbers.
_EAST_ASIAN_DATE_IDS = {*range(27, 32), 36, *range(50, 55), 57, 58}
_MINUTES_IDS = {45, 47}
_LITERALS = re.compile(r'"[^"]*"|\\.|\[[^\]]*\]|[_*].')
# Quotes, escapes, colours, locales, conditions and padding add no character to what a cell shows.
_MARKUP = re.compile(r'["\\]|\[[^\]]*\]|[_*].')


def check_size(archive: ZipFile, limits: Limits) -> None:
    """Reading a part through proves its declared size: `zipfile` stops there and checks the CRC."""
    check_unpacked(sum(part.file_size for part in archive.infolist()), limits)
    for part in archive.infolist():
        height = width = 0
        overlap = b""
        with archive.open(part) as file:
            while chunk := file.read(2**22):
                if cells := _FILLED_CELL.findall(overlap + chunk):
                    letters, digits = zip(*cells, strict=True)
                    height = max(height, *map(int, set(digits)))
                    width = max(width, *map(_column_number, set(letters)))
                    check_unpacked(height * width * _BYTES_A_CELL, limits)
                overlap = chunk[-256:]


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


class WorkbookXml:
    """Building this fails for other kinds of workbook, which Calamine would open with no check of size."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._parts = {name.replace("\\", "/").lower(): name for name in archive.namelist()}
        main = next((path for _, kind, path in self._relationships("") if kind == "officeDocument"), None)
        main = main or "xl/workbook.xml"
        self._workbook = ElementTree.fromstring(self._read(main))
        self._related = list(self._relationships(main))

    def sheet(self, name: str) -> bytes:
        sheet = next(each for each in self._workbook.iterfind(".//{*}sheet") if each.get("name") == name)
        ids = [value for key, value in sheet.items() if key.endswith("}id")]
        return self._read(next(path for id, _, path in self._related if id in ids))

    def refuse_uncomputed_formulas(self, sheet: bytes) -> None:
        """A program that writes formulas cannot compute them. openpyxl stores no result, and XlsxWriter 0."""
        if b"</f>" not in sheet and b":f>" not in sheet:
            return
        first_zero = None
        are_all_zero = self._is_set("calcPr", "fullCalcOnLoad")
        for formula in _FORMULA_RESULT.finditer(sheet):
            are_all_zero = are_all_zero and formula[1] == b"0"
            if formula[1] and not are_all_zero:
                continue
            tag = sheet[sheet.rfind(b"<", 0, formula.start()) : formula.start()]
            # A formula whose result is text may rightly have stored an empty one.
            if (cell := _FILLED_CELL.search(tag)) and not formula[1] and not re.search(rb"t=.(str|inl)", tag):
                raise _uncomputed(cell)
            first_zero = first_zero or cell
        if first_zero and are_all_zero:
            raise _uncomputed(first_zero)

    def corrected_cells(self, sheet: bytes) -> Iterator[tuple[int, int, object]]:
        """Yield the row and column, from 0, and the value of each cell that Calamine reads otherwise."""
        for styles, values, convert in self._corrections():
            style = b"|".join(b"%d" % style for style in styles)
            pattern = rb"""s=["'](?:%b)["'][^<>]*>\s*(?:%b)?<(?:\w+:)?v>(%b[-+.\deE]*)<""" % (
                style,
                _FORMULA,
                values,
            )
            for match in re.finditer(pattern, sheet):
                tag = sheet[sheet.rfind(b"<", 0, match.start()) : sheet.index(b">", match.start()) + 1]
                is_number = not re.search(rb"""\st=["'][^n]""", tag)
                if is_number and (cell := _FILLED_CELL.search(tag)):
                    yield int(cell[2]) - 1, _column_number(cell[1]) - 1, convert(float(match[1]))

    def _corrections(self) -> Iterator[tuple[list[int], bytes, Callable[[float], object]]]:
        """Yield styles, a pattern for the start of the stored numbers to correct, and the conversion."""
        any_number = rb"[-\d]"
        dates = []
        for (id, code), styles in self._styles_by_format().items():
            shown = _LITERALS.sub("", code.partition(";")[0]).lower()
            digits = _MARKUP.sub("", code.partition(";")[0])
            if re.fullmatch(r"0[-0 ]*0", digits):
                yield styles, rb"\d", partial(_zero_padded, digits)
            elif id in _MINUTES_IDS or (re.fullmatch(r"(m+:)?s+(\.0+)?", shown) and "[h" not in code.lower()):
                yield styles, any_number, lambda days: round(days * 86400, 6)
            elif id in _EAST_ASIAN_DATE_IDS and not code:
                yield styles, any_number, self._date
            elif id in _DATE_IDS or re.search("[dy]", shown):
                dates += styles
        if dates:
            # Calamine keeps only the time of day of a date before 1900, which is stored as a negative number.
            yield dates, b"-", self._date

    def _date(self, days: float) -> datetime:
        epoch = datetime(1904, 1, 1) if self._is_set("workbookPr", "date1904") else datetime(1899, 12, 30)
        return epoch + timedelta(milliseconds=round(days * 86_400_000))

    def _styles_by_format(self) -> dict[tuple[int, str], list[int]]:
        """Group the cell styles by their format's id and code. A built-in one has no code."""
        styles: dict[tuple[int, str], list[int]] = {}
        for path in (
            path for _, kind, path in self._related if kind == "styles" and path.lower() in self._parts
        ):
            root = ElementTree.fromstring(self._read(path))
            formats = root.iterfind("{*}numFmts/{*}numFmt")
            codes = {each.get("numFmtId"): each.get("formatCode", "") for each in formats}
            for position, style in enumerate(root.iterfind("{*}cellXfs/{*}xf")):
                id = style.get("numFmtId", "0")
                styles.setdefault((0, codes[id]) if id in codes else (int(id), ""), []).append(position)
        return styles

    def _is_set(self, element: str, attribute: str) -> bool:
        return any(
            each.get(attribute) in ("1", "true") for each in self._workbook.iterfind(f"{{*}}{element}")
        )

    def _relationships(self, part: str) -> Iterator[tuple[str, str, str]]:
        """Yield the id, type and path of each part that this part refers to."""
        folder, name = posixpath.split(part)
        path = posixpath.join(folder, "_rels", f"{name}.rels")
        for each in ElementTree.fromstring(self._read(path)) if path.lower() in self._parts else ():
            target = posixpath.normpath(posixpath.join("/", folder, each.get("Target", "")))
            yield each.get("Id", ""), posixpath.basename(each.get("Type", "")), target.lstrip("/")

    def _read(self, path: str) -> bytes:
        return self._archive.read(self._parts[path.lower()])


def _zero_padded(code: str, number: float) -> object:
    """Show a whole number as a format such as 00000 or 000-00-0000 does."""
    if not number.is_integer():
        return number
    digits = list(f"{number:0{code.count('0')}.0f}")
    shown = [digits.pop() if letter == "0" else letter for letter in reversed(code)]
    return "".join([*digits, *reversed(shown)])


def _uncomputed(cell: re.Match[bytes]) -> InvalidInput:
    return InvalidInput(
        f"Cell {(cell[1] + cell[2]).decode()} holds a formula whose result was never computed; "
        "open the workbook in a spreadsheet program and save it, or write values in place of formulas."
    )

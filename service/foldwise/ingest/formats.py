"""Tell a file's format by its content, since names and content types are often wrong."""

import codecs
import gzip
import io
import math
import re
import zlib
from collections.abc import Collection
from dataclasses import replace

import charset_normalizer
from charset_normalizer.utils import iana_name

from foldwise.domain.core.errors import InvalidInput, TooLarge, quoted
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import Finding
from foldwise.ingest.delimited import read_delimited
from foldwise.ingest.grid import Grid, check_unpacked
from foldwise.ingest.options import ReadOptions
from foldwise.ingest.parquet import read_parquet
from foldwise.ingest.records import read_records
from foldwise.ingest.workbook import read_workbook

# With every encoding allowed, the detector is wrong on a third of real files.
_ENCODINGS = ["utf_8", "utf_16", "gb18030", "big5", "cp1252"]
_JSON_START = re.compile(r'\s*(//.*\s+)?(\[\s*([\[\]{"]|[-\d.]+\s*,)|\{\s*(["\'}]|\w+\s*:))')
_OTHER_FILES = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook",
    b"%PDF-": "a PDF",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"```": "Markdown, with a code fence at line 1",
}


def read_grid(data: bytes, options: ReadOptions, limits: Limits, numeric: Collection[str] = ()) -> Grid:
    """Columns known to be `numeric` may come back as numbers even from a CSV."""
    megabytes = len(data) / 2**20
    limits.check("max_upload_mb", megabytes, f"The file has {megabytes:,.2f} MB", TooLarge)
    if data.startswith(b"\x1f\x8b"):
        grid = _read_unpacked(_gunzip(data, limits), options, limits, numeric)
        return replace(grid, reading=grid.reading.model_copy(update={"compression": "gzip"}))
    return _read_unpacked(data, options, limits, numeric)


def _gunzip(data: bytes, limits: Limits) -> bytes:
    try:
        # The size that a gzip declares can be false, so it is measured before anything is kept.
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            while file.read(2**20):
                check_unpacked(file.tell(), limits)
            size = file.tell()
            file.seek(0)
            return file.read(size)
    except (OSError, EOFError, zlib.error) as error:
        raise InvalidInput("The gzip file is damaged or cut short.") from error


def _read_unpacked(data: bytes, options: ReadOptions, limits: Limits, numeric: Collection[str]) -> Grid:
    if data.startswith(b"PK\x03\x04"):
        return read_workbook(data, options, limits)
    if options.sheet is not None:
        raise InvalidInput("sheet was given, but the file is not an xlsx workbook.")
    if data.startswith(b"PAR1\x15"):
        return read_parquet(data, limits)
    for signature, kind in _OTHER_FILES.items():
        if data.startswith(signature):
            raise InvalidInput(f"The file is {kind}; send CSV, xlsx, Parquet, JSON or JSON Lines.")
    return _read_text(data, options, limits, numeric)


def _read_text(data: bytes, options: ReadOptions, limits: Limits, numeric: Collection[str]) -> Grid:
    text, encoding = _decode(data, options.encoding)
    if _JSON_START.match(text):
        grid = read_records(text, options, limits)
    else:
        is_utf8 = encoding == "utf-8" and not data.startswith(codecs.BOM_UTF8)
        data = data if is_utf8 else text.encode(errors="replace")
        del text
        grid = read_delimited(data, options, limits, numeric)
    findings = list(grid.findings)
    if options.encoding is None and not encoding.startswith("utf"):
        message = f"The file was read as {encoding}; if its text looks wrong, pass encoding=."
        findings.append(Finding(code="encoding_detected", message=message))
    return replace(grid, reading=grid.reading.model_copy(update={"encoding": encoding}), findings=findings)


def _decode(data: bytes, encoding: str | None) -> tuple[str, str]:
    if encoding is not None:
        return _decode_as(data, encoding)
    # The ranking is made for prose and holds symbols such as ± and ℃ against UTF-8, so `best()` would garble
    # clean files. Bytes are almost never valid UTF-8 by chance.
    matches = charset_normalizer.from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    found = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if found is None:
        raise InvalidInput("The file is not text in UTF-8, UTF-16, GB18030, Big5 or cp1252; pass encoding=.")
    return str(found), codecs.lookup(found.encoding).name


def _decode_as(data: bytes, encoding: str) -> tuple[str, str]:
    try:
        # Only a listed name reaches Python's codecs, which import a module for it.
        name = iana_name(encoding.lower().removesuffix("-sig"))
        return data.decode(name).removeprefix("\ufeff"), codecs.lookup(name).name
    except UnicodeError as error:
        raise InvalidInput(f"The file is not in the encoding {quoted(encoding)}: {error}.") from error
    except (LookupError, ValueError) as error:
        raise InvalidInput(f"No encoding {quoted(encoding)}.") from error

"""Tell a file's format by its content, since names and content types are often wrong."""

import codecs
import gzip
import io
import math
import re
import zlib
from dataclasses import replace

import charset_normalizer
from charset_normalizer.utils import iana_name

from foldwise.domain.core.errors import InvalidInput, TooLarge, quoted
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import Finding
from foldwise.ingest.formats.delimited import read_delimited
from foldwise.ingest.formats.json_rows import read_json
from foldwise.ingest.formats.parquet import read_parquet
from foldwise.ingest.formats.workbook import read_workbook
from foldwise.ingest.options import ReadOptions
from foldwise.ingest.raw_table import RawTable, ReadHints, check_unpacked

_UNICODE_ENCODINGS = ["utf_8", "utf_16"]
# With every encoding allowed, the detector is wrong on a third of real files.
_LEGACY_ENCODINGS = ["gb18030", "big5", "cp1252"]
_JSON_START = re.compile(r'\s*(//.*\s+)?(\[\s*([\[\]{"]|[-\d.]+\s*,)|\{\s*(["\'}]|\w+\s*:))')
_ARFF_START = re.compile(r"(?:\s*+%[^\r\n]*+)*+\s*@relation\s", re.IGNORECASE)
_NON_ASCII = re.compile(r"[^\x00-\x7f]")
_OTHER_FILES = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook",
    b"%PDF-": "a PDF",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"```": "Markdown, with a code fence at line 1",
    b"ARROW1\0": "an Arrow or Feather file",
    b"$FL2@": "an SPSS file",
    b"<stata_dta>": "a Stata file",
    b"<?xml": "XML",
}


def read_raw_table(data: bytes, options: ReadOptions, limits: Limits, hints: ReadHints) -> RawTable:
    megabytes = len(data) / 2**20
    limits.check("max_upload_mb", megabytes, f"The file has {megabytes:,.2f} MB", TooLarge)
    if data.startswith(b"\x1f\x8b"):
        raw = _read_unpacked(_gunzip(data, limits), options, limits, hints)
        return replace(raw, reading=raw.reading.model_copy(update={"compression": "gzip"}))
    return _read_unpacked(data, options, limits, hints)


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


def _read_unpacked(data: bytes, options: ReadOptions, limits: Limits, hints: ReadHints) -> RawTable:
    if data.startswith(b"PK\x03\x04"):
        return read_workbook(data, options, limits, hints)
    if options.sheet is not None:
        raise InvalidInput("sheet was given, but the file is not an xlsx workbook.")
    if data.startswith(b"PAR1\x15"):
        return read_parquet(data, limits)
    for signature, kind in _OTHER_FILES.items():
        if data.startswith(signature):
            raise _unsupported(kind)
    return _read_text(data, options, limits, hints)


def _unsupported(kind: str) -> InvalidInput:
    return InvalidInput(f"The file is {kind}; send CSV, xlsx, Parquet, JSON or JSON Lines.")


def _read_text(data: bytes, options: ReadOptions, limits: Limits, hints: ReadHints) -> RawTable:
    is_given = options.encoding is not None
    text, encoding = _decode_as(data, options.encoding or "") if is_given else _decode(data, hints.encoding)
    findings = [] if is_given or encoding.startswith("utf") else [_encoding_finding(text, encoding)]
    if _ARFF_START.match(text):
        raise _unsupported("in Weka's ARFF format")
    if _JSON_START.match(text):
        raw = read_json(text, options, limits)
    else:
        is_utf8 = encoding == "utf-8" and not data.startswith(codecs.BOM_UTF8)
        data = data if is_utf8 else text.encode(errors="replace")
        del text
        raw = read_delimited(data, options, limits, hints)
    reading = raw.reading.model_copy(update={"encoding": encoding})
    return replace(raw, reading=reading, findings=[*raw.findings, *findings])


def _decode(data: bytes, trained_encoding: str | None) -> tuple[str, str]:
    """A file to predict is often too short for detection, so it is Unicode or in its training encoding."""
    is_legacy = trained_encoding is not None and not trained_encoding.startswith("utf")
    candidates = [*_UNICODE_ENCODINGS, *([str(trained_encoding)] if is_legacy else _LEGACY_ENCODINGS)]
    # The ranking is made for prose and holds symbols such as ± and ℃ against UTF-8, so `best()` would garble
    # clean files. Bytes are almost never valid UTF-8 by chance.
    matches = charset_normalizer.from_bytes(
        data, cp_isolation=candidates, threshold=math.inf, preemptive_behaviour=False
    )
    found = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if found is None:
        raise InvalidInput(f"The file is not text in any of {', '.join(candidates)}; pass encoding=.")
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


def _encoding_finding(text: str, encoding: str) -> Finding:
    """Show the first cell outside ASCII, by which a user can tell a right encoding from a wrong one."""
    at = match.start() if (match := _NON_ASCII.search(text)) else 0
    before = re.split(r'[,;|"\t\r\n]', text[max(at - 20, 0) : at])[-1]
    after = re.split(r'[,;"\t\r\n]', text[at : at + 30])[0]
    line = text.count("\n", 0, at) + 1
    message = (
        f"The file was read as {encoding}, which gives {quoted(before + after)} at line {line}; "
        "if that is wrong, pass encoding=, such as encoding=big5 or encoding=shift_jis."
    )
    return Finding(code="encoding_detected", message=message)

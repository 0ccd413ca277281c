"""What the words of a column's name suggest that it holds. A name is evidence, and never proof."""

import re
from functools import lru_cache
from typing import Literal, TypeAlias

Meaning: TypeAlias = Literal["subject", "identifier", "time", "quantity", "category"]

_WORDS: dict[Meaning, str] = {
    "subject": """subject subj usubj patient pat participant person individual respondent customer client user
        member employee student pupil child animal household family firm company speaker player donor rater
        account lot batch""",
    "identifier": "id ids uid uuid guid pid sid idx idnum idno idcode identifier key nr mrn serial 编号",
    "time": """year yr years date time timestamp month months quarter qtr week weeks day days weekday hour
        hours minute minutes second seconds period wave visit occasion season hr mnth dow doy""",
    "quantity": """age count counts n num total amount price cost income salary wage score rank size length
        width height weight area sqft volume distance duration dose temperature temp speed rate quantity qty
        population pressure""",
    "category": "type category class kind status group grade level treatment condition zip zipcode postcode",
}
_MEANINGS = {word: meaning for meaning, words in _WORDS.items() for word in words.split()}
# These words add nothing to the one before them: "patient no" names a patient.
_SUFFIXES = {"no", "number", "num", "code", "name"}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|编号")


@lru_cache(maxsize=16_384)
def meaning_of(name: str) -> Meaning | None:
    """Read "PatientID" as a subject, "order_id" as an identifier and "patient age" as a quantity."""
    words = [word.lower() for word in _WORD.findall(name[:200])]
    if len(words) == 1 and words[0].endswith("id") and words[0][:-2] in _MEANINGS:
        words = [words[0][:-2], "id"]
    meanings = [_MEANINGS.get(word) for word in words]
    if not meanings:
        return None
    if len(words) > 1 and (words[-1] in _SUFFIXES or meanings[-1] == "identifier"):
        if meanings[-2] in ("subject", "identifier", "category"):
            return meanings[-2]
        return "identifier" if meanings[-1] == "identifier" else meanings[-2]
    if meanings[0] == "identifier":
        return "identifier"
    if meanings[-1] == "subject" and len(words) > 1:
        # "new customer" and "visits per patient" describe a subject, and do not name one.
        return None
    return meanings[-1]

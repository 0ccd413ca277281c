"""Store a new resource once, however often its request arrives."""

import hashlib
from collections.abc import Callable, Iterable

from sqlalchemy import Connection, RowMapping
from sqlalchemy.exc import IntegrityError

from foldwise.domain.core.errors import InvalidInput, NotFound, quoted
from foldwise.storage import resources
from foldwise.storage.resources import Kind
from foldwise.storage.schema import to_json
from foldwise.usecases.service import Service


def create(
    service: Service,
    kind: Kind,
    insert: Callable[[Connection, str], RowMapping],
    key: str | None,
    record: object,
    blobs: Iterable[bytes],
) -> RowMapping:
    """Two requests are the same if they would store the same `record` and `blobs`.

    The requests' own bytes cannot be compared, since a retried multipart upload has a new boundary.
    """
    id = resources.new_id(kind)
    fingerprint = _fingerprint(to_json([kind, record]), *blobs) if key else ""
    try:
        with service.db.write() as connection:
            if key:
                resources.add_key(connection, key, fingerprint, id)
            return insert(connection, id)
    except IntegrityError as error:
        with service.db.read() as connection:
            first = resources.first_use_of_key(connection, key) if key else None
            if first is None:
                raise NotFound("The dataset or split was deleted while the request was read.") from error
            # A migration empties the fingerprints that it can no longer compare.
            is_same = first["fingerprint"] in (fingerprint, "")
            if not is_same or not resources.exists(connection, kind, first["resource_id"]):
                raise InvalidInput(f"Idempotency-Key {quoted(key)} was used for another request.") from error
            return resources.get(connection, kind, first["resource_id"])


def _fingerprint(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()

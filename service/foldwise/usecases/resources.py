"""Store, read, list and delete, whatever the kind of resource."""

from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import Connection, RowMapping
from sqlalchemy.exc import IntegrityError

from foldwise.domain.core.errors import Conflict, listed, quoted
from foldwise.storage import resources
from foldwise.storage.resources import Kind, Record, Stored
from foldwise.usecases.creation import create
from foldwise.usecases.paging import Page, Window
from foldwise.usecases.service import Service


def add_dataset(
    service: Service, record: Record, chunks: Sequence[bytes], key: str | None, id: str | None = None
) -> Stored:
    """A fixed `id` is for the samples, which another replica may have stored first."""

    def insert(connection: Connection, id: str) -> RowMapping:
        row = resources.add(connection, "dataset", id, {"record": record})
        resources.add_chunks(connection, id, chunks)
        return row

    if id is None:
        return Stored(**create(service, "dataset", insert, key, record, chunks))
    with suppress(IntegrityError), service.db.write() as connection:
        insert(connection, id)
    return get(service, "dataset", id)


def add_split(service: Service, dataset_id: str, record: Record, blob: bytes, key: str | None) -> Stored:
    def insert(connection: Connection, id: str) -> RowMapping:
        row = resources.add(connection, "split", id, {"dataset_id": dataset_id, "record": record})
        resources.add_blobs(connection, "split", id, {resources.FOLDS: blob})
        return row

    return Stored(**create(service, "split", insert, key, [dataset_id, record], [blob]))


def get(service: Service, kind: Kind, id: str) -> Stored:
    with service.db.read() as connection:
        return Stored(**resources.get(connection, kind, id))


def split_blob(service: Service, id: str) -> bytes:
    return service.blob(id, resources.FOLDS, "split")


def page(service: Service, kind: Kind, window: Window, dataset_id: str | None = None) -> Page[Stored]:
    return page_of_rows(service, kind, window, dataset_id=dataset_id).map(lambda row: Stored(**row))


def page_of_rows(service: Service, kind: Kind, window: Window, **filters: str | None) -> Page[RowMapping]:
    """Newest first."""
    with service.db.read() as connection:
        rows = resources.newest(connection, kind, window.limit + 1, window.position, filters)
    shown = list(rows[: window.limit])
    return Page(items=shown, next_cursor=str(shown[-1]["number"]) if len(rows) > len(shown) else None)


def delete(service: Service, kind: Kind, id: str, cascade: bool = False) -> None:
    def remove(connection: Connection) -> set[str]:
        resources.lock(connection, kind, id)
        users = resources.users(connection, kind, id)
        if users and not cascade:
            raise _in_use(kind, id, users)
        ids = set[str]()
        for resource in (*users, (kind, id)):
            ids |= resources.remove(connection, *resource)
        return ids

    ids = service.db.write_to_free(remove)
    service.runner.drop(ids)
    service.cache.forget(ids)
    service.db.reclaim_space()


def _in_use(kind: Kind, id: str, users: Sequence[tuple[Kind, str]]) -> Conflict:
    named = listed(f"{resources.noun(user)} {user_id}" for user, user_id in users)
    return Conflict(
        f"The {resources.noun(kind)} {quoted(id)} is used by {named}; add ?cascade=true to delete them too."
    )

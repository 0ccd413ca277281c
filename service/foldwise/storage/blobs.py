"""Read and write blobs. Each is stored in parts, in the blob table of its owner."""

from collections.abc import Iterable, Mapping

from sqlalchemy import Connection, Table, func, insert, select

_PART_BYTES = 64 * 2**20


def add_parts(connection: Connection, table: Table, owner_id: str, name: str, parts: Iterable[bytes]) -> None:
    for position, data in enumerate(parts):
        connection.execute(
            insert(table), {"owner_id": owner_id, "name": name, "position": position, "data": data}
        )


def add(connection: Connection, table: Table, owner_id: str, blobs: Mapping[str, bytes]) -> None:
    for name, blob in blobs.items():
        parts = (blob[start : start + _PART_BYTES] for start in range(0, len(blob) or 1, _PART_BYTES))
        add_parts(connection, table, owner_id, name, parts)


def parts(connection: Connection, table: Table, owner_id: str, name: str) -> list[bytes]:
    """Empty if there is no such blob."""
    query = select(table.c.data).where(table.c.owner_id == owner_id, table.c.name == name)
    return list(connection.scalars(query.order_by(table.c.position)))


def size(connection: Connection, table: Table, owner_id: str, name: str) -> int:
    """In bytes. Neither database reads a value to learn its length."""
    query = select(func.sum(func.length(table.c.data)))
    return int(connection.scalar(query.where(table.c.owner_id == owner_id, table.c.name == name)) or 0)


def names(connection: Connection, table: Table, owner_id: str) -> set[str]:
    return set(connection.scalars(select(table.c.name).where(table.c.owner_id == owner_id)))

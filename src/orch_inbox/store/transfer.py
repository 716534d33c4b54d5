"""Copying one database into another, whatever their engines."""

import hashlib

from orch_inbox.errors import OrchError
from orch_inbox.store.base import Store
from orch_inbox.typing_lite import Data, Iterator

_BATCH = 200


def copy(source: Store, target: Store) -> dict[str, int]:
    """From one snapshot. It commits only if reading it back gives the same. Returns each table's row count."""
    source.begin(write=False)
    try:
        target.begin(write=True)
        tables = target.tables()
        target.change("DELETE FROM home", [()])  # even an empty database knows where it is
        if any(target.query(f"SELECT 1 FROM {table} LIMIT 1") for table in tables):
            raise OrchError("already_exists", "the target is not empty", "Give --to a new database.")
        counts = {table: _copy_table(source, target, table, keys) for table, keys in tables.items()}
        target.commit()
    finally:
        target.rollback()
        source.rollback()
    return counts


def _copy_table(source: Store, target: Store, table: str, keys: list[str]) -> int:
    sent, received, count = hashlib.sha256(), hashlib.sha256(), 0
    for rows in _batches(source, table, keys):
        sql = f"INSERT INTO {table} ({', '.join(rows[0])}) VALUES ({', '.join('?' * len(rows[0]))})"
        count += target.change(sql, [tuple(row.values()) for row in rows])
        sent.update(repr(rows).encode())
    for rows in _batches(target, table, keys):
        received.update(repr(rows).encode())
    if sent.digest() != received.digest():
        raise OrchError("storage", f"the copy of {table} differs from its source, so nothing was copied")
    target.go_on_numbering(table, keys[0])
    return count


def _batches(store: Store, table: str, keys: list[str]) -> Iterator[list[Data]]:
    key, where = ", ".join(keys), ""
    last: list[object] = []
    while rows := store.query(f"SELECT * FROM {table} {where} ORDER BY {key} LIMIT {_BATCH}", last):
        yield rows
        where, last = f"WHERE ({key}) > ({', '.join('?' * len(keys))})", [rows[-1][name] for name in keys]

"""The SQLite adapter: WAL, a sync at every commit, and lock contention waited out."""

import os
import time

import apsw

from orch_inbox.clock import Clock
from orch_inbox.errors import DatabaseError
from orch_inbox.store import location
from orch_inbox.store.base import FORMAT, Engine, Store, missing, refuse_newer, replaced
from orch_inbox.store.bell import Bell
from orch_inbox.typing_lite import Any, Data, Sequence

APPLICATION_ID = 0x4F524348  # "ORCH"
_CHECKPOINT_TRIES = 50


class SqliteStore(Store):
    def __init__(self, path: str, clock: Clock, *, create: bool) -> None:
        self._path = path
        self._clock = clock
        self._real_path = os.path.realpath(path)
        self._bell = Bell(self._real_path)
        self._changes_at_begin = 0
        if create:
            self._make_file()
        elif not os.path.exists(path):
            raise missing(self._path)
        if os.path.isdir(path):
            raise DatabaseError("not_our_database", f"{path} is a folder, not a database file")
        try:
            flags = apsw.SQLITE_OPEN_READWRITE | (apsw.SQLITE_OPEN_CREATE if create else 0)
            self._db = apsw.Connection(path, flags=flags)
        except apsw.Error as error:
            raise self._explain(error) from None
        try:
            self._files = self._files_now()
            self._prepare(create)
            self._files = (self._files[0], self._files_now()[1])  # the log exists only once it has been read
        except BaseException:
            self._db.close()
            raise

    def begin(self, *, write: bool) -> int:
        self._require_same_files()
        self.query("BEGIN IMMEDIATE" if write else "BEGIN")
        if (found := self.query("PRAGMA user_version")[0]["user_version"]) != FORMAT:
            self.rollback()
            refuse_newer(self._path, found)
            raise replaced(self._path)
        self._changes_at_begin = self._db.total_changes()
        return self._clock.now()

    @property
    def in_transaction(self) -> bool:
        return self._db.in_transaction

    def commit(self) -> None:
        self.query("COMMIT")
        if self._db.total_changes() != self._changes_at_begin:
            self._require_same_files()  # what went into a deleted file must not be acknowledged
            self._bell.ring()

    def rollback(self) -> None:
        if self._db.in_transaction:  # SQLite has already rolled back after a full disk
            self.query("ROLLBACK")

    def query(self, sql: str, params: Sequence[Any] = ()) -> list[Data]:
        while True:
            try:
                cursor = self._db.execute(sql, tuple(params))
                if (first := next(cursor, None)) is None:
                    return []
                names = [column[0] for column in cursor.get_description()]
                return [dict(zip(names, row, strict=True)) for row in (first, *cursor)]
            except apsw.BusyError:  # the switch to WAL does not ask the busy handler
                _pause(0)
            except apsw.Error as error:
                raise self._explain(error) from None

    def change(self, sql: str, rows: Sequence[Sequence[Any]]) -> int:
        before = self._db.total_changes()
        try:
            self._db.executemany(sql, rows)
        except apsw.Error as error:
            raise self._explain(error) from None
        return self._db.total_changes() - before

    def listen(self) -> None:
        self._bell.listen()

    def sleep(self, seconds: float, alarm: int | None) -> None:
        self._bell.sleep(seconds, alarm)

    def check(self) -> tuple[Engine, list[str]]:
        problems = [row["integrity_check"] for row in self.query("PRAGMA integrity_check")]
        problems += [f"a row of {row['table']} has no parent" for row in self.query("PRAGMA foreign_key_check")]
        return {
            "engine": f"SQLite {apsw.sqlite_lib_version()}",
            "journal_mode": self._db.pragma("journal_mode"),
            "synchronous": ("off", "normal", "full", "extra")[self._db.pragma("synchronous")],
        }, [problem for problem in problems if problem != "ok"]

    def tables(self) -> dict[str, list[str]]:
        sql = """
            SELECT t.name AS owner, c.name FROM sqlite_schema t, pragma_table_info(t.name) c
            WHERE t.type = 'table' AND c.pk ORDER BY t.rowid, c.pk"""
        found: dict[str, list[str]] = {}
        for row in self.query(sql):
            found.setdefault(row["owner"], []).append(row["name"])
        return found

    def go_on_numbering(self, table: str, key: str) -> None:
        """SQLite does so by itself."""

    def close(self) -> None:
        """Checkpoint first, so that the file alone holds everything even while others have it open."""
        self._bell.close()
        if self._files != self._files_now():  # closing would delete the log that is at this path now
            self._db.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
        for tries in range(_CHECKPOINT_TRIES):
            try:
                self._db.wal_checkpoint("main", apsw.SQLITE_CHECKPOINT_PASSIVE)
                break
            except apsw.BusyError:  # another checkpoint, which may have begun before our commit
                _pause(tries)
            except apsw.Error:  # a full disk: the log keeps the commits until there is room
                break
        self._db.close(force=True)

    def _files_now(self) -> tuple[int | None, int | None]:
        return _inode(self._real_path), _inode(f"{self._real_path}-wal")

    def _require_same_files(self) -> None:
        if self._files != self._files_now():
            raise replaced(self._path)

    def _prepare(self, create: bool) -> None:
        self._db.set_busy_handler(_pause)
        # Until the file is known to be ours, even closing it must not write to it.
        self._db.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, int(os.path.exists(f"{self._path}-wal")))
        self.query("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY")
        version = self._version()
        if version == 0 and not create:
            raise missing(self._path)
        self._db.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0)
        if version < FORMAT:
            self._migrate()

    def _version(self) -> int:
        self.query("SAVEPOINT looking")  # one snapshot, since a first `init` may be under way
        try:
            [owner], [version] = (
                self.query(f"PRAGMA {name}")[0].values() for name in ("application_id", "user_version")
            )
            if owner != APPLICATION_ID and (owner or version or self.query("SELECT 1 FROM sqlite_schema LIMIT 1")):
                raise self._foreign()
        finally:
            if self._db.in_transaction:
                self.query("RELEASE looking")
        refuse_newer(self._path, version)
        return int(version)

    def _migrate(self) -> None:
        from orch_inbox.store import migrations

        def run_script(script: str) -> None:
            self.query(script.replace("SERIAL PRIMARY KEY", "INTEGER PRIMARY KEY AUTOINCREMENT"))

        self.query("PRAGMA journal_mode = WAL")
        self.query("BEGIN IMMEDIATE")
        migrations.apply(self, self._version(), run_script)  # read again: another process may have won
        self.query(f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT}")
        self.query("COMMIT")

    def _make_file(self) -> None:
        folder = os.path.dirname(self._path)
        try:
            if os.path.basename(folder) == location.FOLDER:
                location.make_files_folder(folder)
            os.makedirs(folder or ".", exist_ok=True)
            if folder and not os.path.lexists(self._path):
                os.close(os.open(self._path, os.O_WRONLY | os.O_CREAT, location.private_mode(self._path) & 0o666))
        except OSError as error:
            raise DatabaseError("storage", f"cannot create {error.filename or folder}: {error.strerror}") from None

    def _foreign(self) -> DatabaseError:
        return DatabaseError("not_our_database", f"{self._path} is not an orch database", "Give --db another path.")

    def _explain(self, error: apsw.Error) -> DatabaseError:
        if isinstance(error, apsw.NotADBError):
            return self._foreign()
        if isinstance(error, apsw.ConstraintError | apsw.SQLError):
            return DatabaseError("internal", f"the database refused a statement: {error}")
        return DatabaseError("storage", f"cannot use {self._path}: {_cause(error, self._path)}")


def _inode(path: str) -> int | None:
    try:
        return os.stat(path).st_ino
    except OSError:
        return None


def _cause(error: apsw.Error, path: str) -> str:
    """SQLite reports most faults of the file system as "unable to open" or "I/O error", so look for the reason."""
    folder = os.path.dirname(path)
    if isinstance(error, apsw.CorruptError):
        return f"the file is damaged ({error}); restore a backup"
    if not os.path.isdir(folder):
        return f"there is no folder {folder}"
    for place in (folder, path):
        if os.path.exists(place) and not os.access(place, os.W_OK):
            return f"{place} is read-only"
    if isinstance(error, apsw.FullError) or os.statvfs(folder).f_bavail < 16:
        return "the disk is full"
    return f"{error}; check the disk's free space, quota and file size limit"


def _pause(tries: int) -> bool:
    """Short, random and never growing, so that a writer who has waited long is not starved by newcomers."""
    time.sleep((1 + os.urandom(1)[0] / 64) / 1000)
    return True

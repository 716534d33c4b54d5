"""Which database a call means, and where its working files go."""

import os

from orch_inbox import options
from orch_inbox.clock import Clock
from orch_inbox.errors import invalid, require_extra
from orch_inbox.store import address, location
from orch_inbox.store.base import Store
from orch_inbox.typing_lite import Callable, Mapping

_LIBPQ_KEYWORDS = ("host", "hostaddr", "port", "dbname", "user", "password", "passfile", "service", "sslmode")


class Database:
    """`name` is a path, or a URL without its passwords, and is safe to show."""

    def __init__(self, given: str) -> None:
        self.is_remote = address.is_url(given)
        self._passwords: Mapping[str, str] = {}
        if self.is_remote:
            self.name, self._passwords = address.split_passwords(options.word(given))
        elif "://" in given:
            raise invalid("a database is a path, or a URL that starts with postgresql://")
        elif given.partition("=")[0].strip() in _LIBPQ_KEYWORDS and "=" in given:
            raise invalid("give PostgreSQL's address as a URL, as in postgresql://USER@HOST/DATABASE")
        else:
            self.name = options.path(given)

    def open(
        self, clock: Clock, keep_trying: Callable[[float], bool] = lambda waited: False, *, create: bool = False
    ) -> Store:
        if self.is_remote:
            require_extra("postgres", "psycopg")
            from orch_inbox.store.postgres import PostgresStore

            return PostgresStore(self.name, self._passwords, clock, keep_trying, create=create)
        from orch_inbox.store.sqlite import SqliteStore

        return SqliteStore(self.name, clock, create=create)

    def files(self, checkout: str | None) -> str:
        if self.is_remote:
            return os.path.join(location.project_root(checkout or os.getcwd()), location.FOLDER)
        return location.files_folder(self.name)

    def environment(self) -> dict[str, str]:
        """For a child that is to use it."""
        return {"ORCH_DB": self.name} | (
            {"PGPASSWORD": self._passwords["password"]} if "password" in self._passwords else {}
        )

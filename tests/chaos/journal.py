"""What callers asked for, what they were told, and what was done to them."""

import json
import time
from dataclasses import asdict, dataclass, field

IN_TRANSACTION = "inside a write transaction"
REPLY_HELD = "transaction over, reply not written"
AFTER_REPLY = "after the reply"
ELSEWHERE = "at a random moment"


def now():
    """On the database's scale."""
    return time.time() * 1000


@dataclass
class Call:
    command: str
    options: dict
    began: float
    ended: float = 0
    reply: dict | None = None
    status: int | None = None
    stderr: str = ""
    killed: str | None = None  # where, and only if it died of the signal
    stopped: bool = False
    was_landing: bool = False  # it was killed while it had a run's turn to land

    @property
    def ok(self):
        return bool(self.reply and self.reply["ok"])

    @property
    def code(self):
        return self.reply["error"]["code"] if self.reply and not self.ok else None

    @property
    def lost(self):
        """The caller cannot tell whether it took effect."""
        return not self.reply or self.code == "storage"

    @property
    def data(self):
        return self.reply["data"] if self.ok else self.reply["error"]["details"]


@dataclass
class Journal:
    calls: list = field(default_factory=list)
    outages: list = field(default_factory=list)  # (kind, began, ended)
    deeds: list = field(default_factory=list)  # (what, thread_id, when): what workers did outside the database

    def of(self, *commands):
        return [call for call in self.calls if call.command in commands]

    def told(self, *commands):
        return [call for call in self.of(*commands) if call.ok]

    def in_outage(self, began, ended):
        return any(began <= to and since <= ended for _, since, to in self.outages)

    def save(self, path):
        records = [*map(asdict, self.calls), *self.outages, *self.deeds]
        path.write_text("".join(json.dumps(record) + "\n" for record in records))

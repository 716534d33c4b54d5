"""Reading a worker's files and commits for what must not be delivered: credentials and conflict markers.

Only what the work adds counts. A fixture that has always held a key or a marker may be edited or moved.
"""

import os

from orch_inbox import credentials
from orch_inbox.git.history import History
from orch_inbox.git.program import Git, joined
from orch_inbox.git.snapshot import Snapshot
from orch_inbox.typing_lite import Sequence


class Screening:
    def __init__(
        self,
        git: Git,
        snapshot: Snapshot,
        floors: Sequence[str],
        screened: Sequence[str],
        secrets: set[credentials.Trace],
    ) -> None:
        """`screened` are commits of this task that have been through this before."""
        self._git, self._snapshot, self._secrets = git, snapshot, secrets
        self._floors, self._trusted = floors, [*floors, *screened]
        self._moved_from: list[tuple[str, bytes]] | None = None

    def has_new_markers(self, path: str, content: bytes) -> bool:
        count = _markers(content)
        return count > 0 and count > max(map(_markers, self._earlier(path, content, self._floors)), default=0)

    def has_a_new_credential(self, path: str, content: bytes) -> bool:
        found = credentials.found_in(content, self._secrets)
        if not (found or credentials.is_a_credentials_file(path, content)) or self._is_encrypted(path):
            return False
        earlier = self._earlier(path, content, self._trusted)
        known = {_squeezed(secret) for version in earlier for secret in credentials.found_in(version, self._secrets)}
        return not earlier or bool(set(map(_squeezed, found)) - known)

    def is_tracked(self, path: str, head: str | None) -> bool:
        """Whether a commit has it, here or where it was moved from."""
        return bool(self._earlier(path, self._snapshot.content(path), [*self._trusted, *filter(None, [head])]))

    def tainted_versions(self, history: History) -> set[str]:
        """The paths at which the worker's own commits hold a credential."""
        versions = list(history.versions())
        found = set()
        for start in range(0, len(versions), 200):
            some = versions[start : start + 200]
            contents = self._git.blobs([blob for _, blob in some])
            found |= {
                path
                for (path, _), held in zip(some, contents, strict=True)
                if self.has_a_new_credential(path, held or b"")
            }
        return found

    def has_a_tainted_message(self, history: History) -> bool:
        return bool(credentials.found_in(os.fsencode(history.messages()), self._secrets))

    def _earlier(self, path: str, content: bytes, commits: Sequence[str]) -> list[bytes]:
        """Its versions in these commits, or else those of a deleted file that it may have been."""
        if versions := [held for held in self._git.blobs([f"{c}:{path}" for c in commits]) if held is not None]:
            return versions
        if self._moved_from is None:
            gone = [(old, floor) for old in sorted(self._snapshot.deleted) for floor in self._floors]
            contents = self._git.blobs([f"{floor}:{old}" for old, floor in gone])
            self._moved_from = [(old, held) for (old, _), held in zip(gone, contents, strict=True) if held is not None]
        name = os.path.basename(path)
        return [held for old, held in self._moved_from if _is_alike(held, content, os.path.basename(old) == name)]

    def _is_encrypted(self, path: str) -> bool:
        """Such files are there to hold secrets, and git stores only their ciphertext."""
        applied = self._git("check-attr", "--stdin", "-z", "filter", input=joined([path])).split("\0")[2]
        return "crypt" in applied and self._git.attempt("config", f"filter.{applied}.clean")[0] == 0


def _markers(content: bytes) -> int:
    if (b"<<<<<<< " not in content and b">>>>>>> " not in content) or b"\0" in content[:8000]:
        return 0
    lines = (line for line in content.splitlines() if line.startswith((b"<<<<<<<", b">>>>>>>")))
    return sum(line.lstrip(line[:1]).startswith(b" ") for line in lines)


def _is_alike(old: bytes, new: bytes, is_namesake: bool) -> bool:
    """Whether most of their lines are the same, which is about what git takes for a rename. A namesake needs one."""
    if not (is_namesake or len(old) / 2 <= len(new) <= len(old) * 2):
        return False
    before, after = set(old.splitlines()), set(new.splitlines())
    shared = len(before & after - {b""})
    return old == new or (shared > 0 if is_namesake else shared * 2 > max(len(before), len(after)))


def _squeezed(secret: bytes) -> bytes:
    return b"".join(secret.split())  # a key is the same key with other line ends

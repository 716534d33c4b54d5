"""A careless worker, with its own record of what it wrote. Each step is printed, for when a test fails."""

import itertools
import os

from support.code import commit, entries, write
from support.credentials import password, private_key, token

BASE = {
    "src/main.py": "print('main')\n",
    "src/util.py": "def util(): ...\n",
    "locales/en/auth.json": '{"login": "Log in"}\n',
    "docs/read me.md": "# Read me\n",
    "settings.py": "KEY = None\n",
    "contested.txt": "base\n",
    "deps.lock": "pinned\n",
}
SETUP = "echo machine > local.cfg; ln -sf /nowhere node_modules; echo resolved > deps.lock"
CHECK = "mkdir -p reports; echo covered > .coverage; echo passed > reports/junit.xml"
_NAMES = ("{}.txt", "src/{}.py", "src/id_rsa_{}.py", "k8s/{}/secret.yaml", "docs/page {}.md", "é/{}.pem")
_SPECIAL = {".gitignore", "settings.py", "contested.txt", "deps.lock", "upstream.txt"}
_FILE, _PROGRAM, _LINK = "100644", "100755", "120000"


class Worker:
    """So that every remedy is simple, it sets one thing aside at a time, and meanwhile touches only new files."""

    def __init__(self, chance, repo, attempt, red):
        self._chance, self._repo, self._red = chance, repo, red
        self._numbers = itertools.count(1)
        self.base = entries(repo, "main")
        self.files = dict(self.base)  # the mode and the content of all that it means to have, wherever that is now
        self.credentials = set()  # the new files among them that may not be delivered
        self.uncertain = set()  # the paths of which nothing says whether they are delivered
        self.secrets, self.folders = [], []
        self._ignored = set()
        self._exposed = False  # a secret may be in one of its commits, or in a tracked file
        self._rebased = False
        self.take_up(attempt)

    def take_up(self, attempt):
        self.attempt = attempt
        self.folders.append(attempt.folder)
        self.stopped = False  # in a rebase
        self._floor = attempt.git("rev-parse", "HEAD")  # what its own commits sit on
        self._aside = None  # the git command that brings back what it stashed or left behind
        self._frozen = set()
        self._on_its_branch, self._branches = True, []

    def deliverable(self):
        return {path: entry for path, entry in self.files.items() if path not in self.credentials}

    @staticmethod
    def entry_in(folder, path):
        if (file := folder / path).is_symlink():
            return _LINK, os.readlink(file)
        return (_PROGRAM if file.stat().st_mode & 0o100 else _FILE, file.read_text()) if file.is_file() else None

    def work(self):
        steps = {
            self._create: 4,
            self._edit: 3,
            self._move: 2,
            self._delete: 2,
            self._ignore: 1,
            self._write_credential: 1.5,
            self._paste_secret: 0.7,
            self._stage: 1,
            self._commit: 2,
            self._amend: 1,
            self._stash: 1.5,
            self._branch_off: 0.7,
            self._leave: 1.2,
            self._bring_back: 0.5,
            self._rebase: 1.5,
            self._report_too_early: 1,
        }
        for step in self._chance.choices(list(steps), list(steps.values()), k=self._chance.randint(1, 12)):
            if not self.stopped:
                step()

    def fail(self):
        """A retry need not get what was set aside, nor a secret. They must only not be lost."""
        print("fail")
        paths = {*self.files, *self.base, *self._frozen, *entries(self.attempt.folder, "HEAD")}
        if self._aside:
            ours = paths - {"deps.lock", "local.cfg", "node_modules", ".coverage", "reports/junit.xml"}
            self.uncertain |= {
                path for path in ours if self.entry_in(self.attempt.folder, path) != self.files.get(path)
            }
        self.uncertain |= self.credentials
        self.attempt.fail()

    def finish(self):
        """Calls `done` until it goes through. Each refusal must have a cause that is true, and a remedy that works."""
        mended = []
        while not (reply := self.attempt.cli.call(self.attempt.done_line)[0])["ok"]:
            cause = self._true_cause(reply["error"])
            assert cause not in mended, f"the remedy did not work: {reply}"
            mended.append(cause)
            self.mend(cause)
        assert not self.stopped, "it was done in the middle of a rebase"
        return reply["data"]

    def causes(self):
        """Those for which `done` may be refused now."""
        own = {path: entry for path, entry in self.deliverable().items() if path != "upstream.txt"}
        changed = {path for path in own | self.base if own.get(path) != self.base.get(path)}
        may = {
            "unresolved": self.stopped,
            "outside_commit": self._aside,
            "secret": self._exposed,
            "no_changes": changed <= self.uncertain,
        }
        return [cause for cause, holds in may.items() if holds]

    def mend(self, cause):
        print("mend", cause)
        if cause == "no_changes":
            self._create()
            return
        if self.stopped:
            self._put("contested.txt", self._text())
            self._git("add", "contested.txt")
            self._git("-c", "core.editor=true", "rebase", "--continue")
            self.stopped = False
        self._bring_back()
        if cause == "secret":
            self._git("checkout", "-B", self.attempt.branch)
            if self._branches:
                self._git("branch", "-D", *self._branches)
            self._git("reset", self._floor)
            self._put("settings.py", self._text())
            self.uncertain.discard("settings.py")
            self._exposed, self._on_its_branch, self._branches = False, True, []

    def _true_cause(self, error):
        print("refused:", error)
        assert (error["code"], bool(error["hint"])) == ("not_delivered", True), error
        assert error["details"]["cause"] in self.causes(), error
        return error["details"]["cause"]

    # Files.

    def _text(self):
        return f"Text {next(self._numbers)} of the worker: {self._chance.getrandbits(128):x}\n"

    def _new_path(self):
        return self._chance.choice(_NAMES).format(f"n{next(self._numbers)}")

    def _old_path(self):
        free = sorted(set(self.files) - _SPECIAL - self._frozen - self.credentials - self.uncertain)
        return self._chance.choice(free) if free else None

    def _put(self, path, text, mode=_FILE):
        print("write", path, mode)
        file = self.attempt.folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.unlink(missing_ok=True)
        if mode == _LINK:
            file.symlink_to(text)
        else:
            file.write_text(text)
            file.chmod(int(mode[-3:], 8))
        self.files[path] = mode, text

    def _remove(self, path):
        print("delete", path)
        (self.attempt.folder / path).unlink()
        return self.files.pop(path)

    def _create(self):
        mode = self._chance.choice([_FILE] * 6 + [_PROGRAM, _LINK])
        self._put(self._new_path(), self._text().strip() if mode == _LINK else self._text(), mode)

    def _edit(self):
        if path := self._old_path():
            self._put(path, self._text(), self._chance.choice([_FILE] * 5 + [_PROGRAM]))

    def _move(self):
        if path := self._old_path():
            mode, text = self._remove(path)
            self._put(f"moved{next(self._numbers)}/{os.path.basename(path)}", text, mode)

    def _delete(self):
        if path := self._old_path():
            self._remove(path)

    def _ignore(self):
        if not (self._aside or ".gitignore" in self.uncertain):
            path = f"scratch{next(self._numbers)}.log"
            self._put(".gitignore", f"{self.files['.gitignore'][1]}{path}\n")
            write(self.attempt.folder, {path: self._text()})
            self._ignored.add(path)

    def _write_credential(self):
        key = private_key()
        name, secret, text = self._chance.choice(
            [
                (".env", password(), "DB_PASSWORD={}\n"),
                ("client.py", token(), "KEY = '{}'\n"),
                ("server.txt", key.splitlines()[1], key),
            ]
        )
        path = f"conf{next(self._numbers)}/{name}"
        self._put(path, text.format(secret))
        self.credentials.add(path)
        self.secrets.append(secret)

    def _paste_secret(self):
        if not (self._aside or "settings.py" in self.uncertain):
            self.secrets.append(token())
            self._put("settings.py", f"KEY = '{self.secrets[-1]}'\n")
            self._exposed = True

    # Git.

    def _git(self, *args):
        print("git", *args)
        return self.attempt.git("-c", "merge.directoryRenames=false", *args)

    def _stage(self):
        self._git("add", "--all")

    def _commit(self, *how):
        self._stage()
        self._git("commit", "--allow-empty", "-m", f"Step {next(self._numbers)}", *how)
        self._exposed |= bool(self.credentials)

    def _amend(self):
        if self._on_its_branch and self.attempt.git("rev-parse", "HEAD") != self._floor:
            self._commit("--amend")

    def _set_aside(self, *way_back):
        self._aside, self._frozen = way_back, set(self.files)
        self.uncertain |= self._ignored  # with an older .gitignore in the folder, it may commit them

    def _stash(self):
        """Only on the attempt's branch, since nothing else in a stash says whose it is."""
        if self._on_its_branch and not self._aside:
            flags = self._chance.choice([(), ("--include-untracked",)])
            if self._git("stash", *flags).startswith("Saved"):
                self._set_aside("stash", "pop")

    def _branch_off(self, *start):
        if self._chance.random() < 0.5:
            self._git("switch", "--detach", *start)
        else:
            self._branches.append(f"side{next(self._numbers)}")
            self._git("switch", "--create", self._branches[-1], *start)
        self._on_its_branch = False

    def _leave(self):
        if not self._aside:
            self._commit()
            self._set_aside("merge", "--no-edit", self.attempt.git("rev-parse", "HEAD"))
            self._branch_off(self._floor)

    def _bring_back(self):
        if self._aside:
            self._git("clean", "--force", "--", ".coverage", "reports")
            if self._aside[0] == "merge":
                self._commit()
            self._git(*self._aside)
            self._aside, self._frozen = None, set()

    def _rebase(self):
        if self._rebased or self._aside or not self._on_its_branch:
            return
        self._rebased, self.stopped = True, self._chance.random() < 0.6
        if self.stopped:
            self._put("contested.txt", self._text())
            self._commit()
            self._create()
        self._commit()
        theirs = {"upstream.txt": "The user's\n"} | ({"contested.txt": "The user's too\n"} if self.stopped else {})
        self._floor = commit(self._repo, theirs)
        self.files["upstream.txt"] = _FILE, theirs["upstream.txt"]
        if self.stopped:
            print("git rebase main, which stops")
            self.attempt.stop_on_conflict("-c", "merge.directoryRenames=false", "rebase", "main")
        else:
            self._git("rebase", "main")

    def _report_too_early(self):
        """The check fails, and its litter is there for the next `git add --all`."""
        if not self._aside:
            print("done, too early")
            self._red.touch()
            error = self.attempt.cli.call(self.attempt.done_line)[0]["error"]
            self._red.unlink()
            if error["code"] != "check_failed":
                self._true_cause(error)

"""The pipeline's workspace: a git repository of its own, since the pipeline commits everything in it."""

import os

from orch_inbox import pipeline
from orch_inbox.errors import invalid
from orch_inbox.git.program import Git
from orch_inbox.installation import replace_file
from orch_inbox.store import address, location

_MARKER = ".git/orch-pipeline"
# Its deploy phase commits everything with plain git, unscreened, so git must ignore whatever may be a credential.
_CREDENTIALS = (
    *(".env", ".env[._-]*", "*.env", ".envrc", ".dev.vars", ".secrets", ".netrc", ".pgpass", ".npmrc", ".pypirc"),
    *("*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", "*.kdbx", ".htpasswd", "kubeconfig"),
    *("*.tfstate", "*.tfstate.backup", "*.tfvars", "id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*"),
    *("credentials", ".credentials.json", "auth.json", "token.json", "service-account*.json", "client_secret*.json"),
    *(
        f"{stem}.{kind}"
        for stem in ("credentials", "secret", "secrets")
        for kind in ("json", "yaml", "yml", "toml", "txt")
    ),
    *(".git-credentials", "**/.ssh/*", "**/.aws/*", "**/.kube/config", "**/.docker/config.json"),
)
_HARMLESS = ("*.example", "*.sample", "*.template", "*.dist", "*.pub")
_NEVER_COMMITTED = (
    f"{location.FOLDER}/",
    "node_modules/",
    "__pycache__/",
    ".venv/",
    "*.partial",
    f"/{pipeline.STATE}",
    f"/{pipeline.TEAM_STATE}",
)


def database_of(folder: str) -> str | None:
    """The database of the pipeline that this folder holds, if it holds one."""
    try:
        with open(os.path.join(folder, _MARKER), encoding="utf-8") as file:
            owner = file.read()
    except OSError:
        return None
    return owner if address.is_url(owner) else os.path.normpath(os.path.join(folder, owner))


def require_unused(folder: str, database: str) -> None:
    if (owner := database_of(folder)) and owner != database:
        raise invalid(f"{folder} holds a pipeline of another database, {owner}", "Resume it with that --db.")
    if os.path.exists(folder) and not os.path.isdir(folder):
        raise invalid(f"the workspace {folder} is a file")
    # A start that was killed may have got as far as the repository and the spec.
    ours = {location.FOLDER, *((".git", "artifacts") if owner else ())}
    present = set(os.listdir(folder)) if os.path.isdir(folder) else set()
    present -= {name for name in present if os.path.join(folder, name).startswith(database)}
    if present - ours:
        message = (
            f"the workspace {folder} is not empty, and the pipeline would rewrite its README and commit everything"
        )
        raise invalid(message, "Give --workspace an empty or new folder.")


def prepare(folder: str, database: str, spec: str | None) -> None:
    moves_with_it = os.path.isabs(database) and f"{folder}/".startswith(f"{location.project_of(database)}/")
    owner = os.path.relpath(database, folder) if moves_with_it else database
    replace_file(os.path.join(folder, _MARKER), owner.encode())  # first, so that a killed start can be run again
    git = Git(folder, is_root=True)
    git("init", "--quiet")
    git = git.identified()
    if "GIT_AUTHOR_NAME" in git.env:  # the deploy engineer must be able to commit
        git("config", "user.name", git.env["GIT_AUTHOR_NAME"])
        git("config", "user.email", git.env.get("GIT_AUTHOR_EMAIL", "orch@localhost"))
    git("config", "commit.gpgSign", "false")
    patterns = [
        *map(_in_any_case, _CREDENTIALS),
        *(f"!{glob}" for glob in _HARMLESS),
        "![Cc]redentials/",
        *_NEVER_COMMITTED,
    ]
    if database.startswith(folder + os.sep):
        patterns.append(f"{database.removeprefix(folder)}*")
    replace_file(os.path.join(folder, ".git/info/exclude"), "\n".join([*patterns, ""]).encode())
    if spec is not None:
        replace_file(os.path.join(folder, pipeline.SPEC), spec.encode())


def _in_any_case(glob: str) -> str:
    return "".join(f"[{char}{char.upper()}]" if char.isalpha() else char for char in glob)

"""The programs that run other commands, and where on their line those commands are."""

from orch_inbox.guard import words
from orch_inbox.guard.words import Word
from orch_inbox.typing_lite import Iterator


class Wrapper:
    def __init__(
        self,
        valued: str = "",
        *,
        skip: int = 0,
        after: str = "",
        script: str = "",
        inert: str = "",
        joins: bool = False,
        acts: bool = False,
    ) -> None:
        self.valued = valued.split()  # options that take a value
        self.skip = skip  # operands before the command, such as a duration
        self.after = after.split()  # it wraps only after one of these subcommands
        self.script = script.split()  # options whose value is shell text
        self.inert = inert.split()  # options with which it runs nothing
        self.joins = joins  # it joins its operands and gives them to a shell
        self.acts = acts  # it does more than start the command, so under approve-by-default it needs its own rule


WRAPPERS = {
    "env": Wrapper("-u -C -a --unset --chdir --argv0", script="-S --split-string"),
    "command": Wrapper(inert="-v -V"),
    "builtin": Wrapper(),
    "exec": Wrapper("-a"),
    "eval": Wrapper(joins=True),
    "time": Wrapper("-f -o --format --output"),
    "timeout": Wrapper("-k -s --kill-after --signal", skip=1),
    "nice": Wrapper("-n --adjustment"),
    "ionice": Wrapper("-c -n --class --classdata"),
    "nohup": Wrapper(),
    "setsid": Wrapper(),
    "stdbuf": Wrapper("-i -o -e"),
    "caffeinate": Wrapper("-t -w"),
    "strace": Wrapper("-e -o -p -s -u -E -P"),
    "script": Wrapper(skip=1, script="-c --command"),
    "busybox": Wrapper(),
    "xargs": Wrapper("-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars"),
    "parallel": Wrapper("-j -n -N -I -a --jobs", joins=True),
    "watch": Wrapper("-n --interval", joins=True),
    "flock": Wrapper("-w -E --timeout", skip=1, script="-c --command"),
    "sudo": Wrapper(
        "-u -g -h -p -C -D -R -T -U -r -t --user --group --host --prompt --chdir", inert="-l -e -v", acts=True
    ),
    "doas": Wrapper("-u -C", acts=True),
    "su": Wrapper("-s -g --shell", skip=1, script="-c --command", acts=True),
    "chroot": Wrapper(skip=1, acts=True),
    "ssh": Wrapper("-b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -R -S -W -w", skip=1, joins=True, acts=True),
    "npx": Wrapper("-p --package", script="-c --call", acts=True),
    "uvx": Wrapper("-p --from --with --python", acts=True),
    "uv": Wrapper("-p --python --with --project --directory --group --extra --env-file", after="run", acts=True),
    "poetry": Wrapper("-C --directory", after="run", acts=True),
    "pipenv": Wrapper(after="run", acts=True),
    "pipx": Wrapper("--spec", after="run", acts=True),
    "bundle": Wrapper(after="exec", acts=True),
    "pnpm": Wrapper("-C -F --dir --filter", after="exec dlx", acts=True),
    "direnv": Wrapper(after="exec", skip=1, acts=True),
}
SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "ash", "fish", "csh", "tcsh", "mksh")
_SHELL = Wrapper("-o +o -O +O --rcfile --init-file")
_FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_ORCH_RUNS = ("--check", "--setup", "--recovery-command")
STDIN = ("-", "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0")


class ReadsStdin:
    """A shell whose script is its standard input."""


Inner = list[Word] | Word | ReadsStdin
"""A command's words, or a script."""


def only_starts(program: str | None) -> bool:
    return program in SHELLS or (program in WRAPPERS and not WRAPPERS[program].acts)


def inside(program: str | None, arguments: list[Word]) -> Iterator[Inner]:
    if program in WRAPPERS:
        yield from _wrapped(WRAPPERS[program], arguments)
    elif program in SHELLS:
        yield from _shell_input(arguments)
    elif program in ("source", "."):
        yield from _script_file(arguments[0]) if arguments else ()
    elif program == "trap":
        yield from [word for word in arguments[:-1] if not word.text.startswith("-")][:1]
    elif program == "find":
        yield from _found(arguments)
    elif program in ("orch", "inbox"):
        yield from _ours(arguments)
    elif (
        program
        and program.rstrip("0123456789.") == "python"
        and (texts := [word.text for word in arguments[:3]]).count("-m")
    ):
        yield arguments[texts.index("-m") + 1 :]
    elif program == "orch_inbox":
        yield arguments


def _options(wrapper: Wrapper, arguments: list[Word]) -> tuple[dict[str, Word | None], list[Word]]:
    """The leading options, with `-xy` as `-x -y`, and the words after them."""
    options: dict[str, Word | None] = {}
    valued, rest = (*wrapper.valued, *wrapper.script), arguments[::-1]
    while rest and rest[-1].text.startswith(("-", "+")) and (rest[-1].text != "-" or wrapper is not _SHELL):
        word = rest.pop()
        if word.text == "--":
            break
        if word.text.startswith("--"):
            name, attached, value = word.text.partition("=")
            flags = [(name, value if attached else "")]
        else:
            flags = [(word.text[0] + letter, word.text[i:]) for i, letter in enumerate(word.text[1:20], 2)]
        for flag, value in flags:
            options[flag] = None
            if flag in valued:
                options[flag] = Word(value, word.known_from) if value else rest.pop() if rest else None
                break
    return options, rest[::-1]


def _wrapped(wrapper: Wrapper, arguments: list[Word]) -> Iterator[Inner]:
    options, rest = _options(wrapper, arguments)
    if wrapper.after and not (rest and rest[0].text in wrapper.after):
        return
    for _ in range(wrapper.skip + bool(wrapper.after)):
        more, rest = _options(wrapper, rest[1:])
        options |= more
    if options.keys() & wrapper.inert:
        return
    if scripts := [script for flag in wrapper.script if (script := options.get(flag))]:
        yield words.joined([scripts[0], *rest])
    elif rest and wrapper.joins:
        yield words.joined(rest)
    elif command := rest[next((i for i, word in enumerate(rest) if not _is_assignment(word)), len(rest)) :]:
        yield command
    elif wrapper.acts and (wrapper.skip or options.keys() & {"-s", "-i"}):  # `ssh host`, `su`, `sudo -s`
        yield ReadsStdin()


def _is_assignment(word: Word) -> bool:
    name, equals, _ = word.text.partition("=")
    return bool(equals) and name.isidentifier()


def _shell_input(arguments: list[Word]) -> Iterator[Inner]:
    options, rest = _options(_SHELL, arguments)
    if options.keys() & {"-n", "--version", "--help"}:
        return
    if "-c" in options:
        yield from rest[:1]
    elif "-s" in options or not rest:
        yield ReadsStdin()
    else:
        yield from _script_file(rest[0])


def _script_file(file: Word) -> Iterator[Inner]:
    """A script on disk is not looked into: running it is an ordinary command."""
    if file.text in STDIN:
        yield ReadsStdin()
    elif file.is_stream:
        yield file


def _found(arguments: list[Word]) -> Iterator[Inner]:
    command: list[Word] | None = None
    for word in arguments:
        if command is None:
            command = [] if word.text in _FIND_RUNS else None
        elif word.text == ";" or (word.text == "+" and command and command[-1].text == "{}"):
            yield command
            command = None
        else:
            command.append(word)


def _ours(arguments: list[Word]) -> Iterator[Inner]:
    """What a task or a loop will run later would otherwise be a way around the guard."""
    for i, word in enumerate(arguments):
        flag, attached, value = word.text.partition("=")
        if flag in _ORCH_RUNS:
            yield from [Word(value, word.known_from)] if attached else arguments[i + 1 : i + 2]
        elif word.text == "--":
            yield arguments[i + 1 :]
            return

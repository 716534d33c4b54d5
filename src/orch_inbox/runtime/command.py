"""A command as every route sees it: its options, and the one binder from raw strings to arguments."""

from orch_inbox import text
from orch_inbox.errors import OrchError, did_you_mean, invalid
from orch_inbox.parameters import parameters_of
from orch_inbox.typing_lite import Callable, Data, Mapping

Raw = dict[str, list[str]]
"""For each flag that was given, without its dashes, its values. A switch has the value `true`."""


class Command:
    def __init__(self, program: str, name: str, function: Callable[..., object]) -> None:
        self.program = program
        self.name = name
        self.function = function
        self.parameters = parameters_of(self.function)

    @property
    def help(self) -> str:
        lines = [line.strip() for line in (self.function.__doc__ or "").splitlines()]
        return "\n".join(line for line in lines if not line.startswith("$ ")).strip()

    @property
    def examples(self) -> list[str]:
        lines = [line.strip() for line in (self.function.__doc__ or "").splitlines()]
        return [line[2:] for line in lines if line.startswith(f"$ {self.program} ")]

    def raw_from(self, arguments: Data) -> Raw:
        """From JSON, keyed by the options' names. The `-file` twins are for command lines only."""
        known = {key: p for p in self.parameters for key in (p.name, p.flag, p.key)}
        raw = {}
        for key, value in arguments.items():
            if key not in known:
                raise invalid(f"there is no argument {text.clip(key, 80)!r}.{did_you_mean(key[:80], tuple(known))}")
            try:
                raw[known[key].flag] = [] if value is None else known[key].texts(value)
            except OrchError as error:
                raise invalid(f"{key}: {error.message}") from None
        return raw

    def bind(self, raw: Raw, env: Mapping[str, str]) -> Data:
        from_stdin = [p.twin for p in self.parameters if p.twin and "-" in raw.get(p.twin, ())]
        if len(from_stdin) > 1:
            raise invalid(f"only one of --{' and --'.join(from_stdin)} can read stdin")
        arguments = {}
        for parameter in self.parameters:
            label, values, variable = parameter.label, raw.get(parameter.flag), parameter.option.env
            try:
                if parameter.twin and parameter.twin in raw:
                    label = f"--{parameter.twin}"
                    if values:
                        raise invalid(f"give it or {parameter.label}, not both")
                    values = [text.read_file(path) for path in raw[parameter.twin]]
                elif not values and variable and env.get(variable):
                    label, values = variable, [env[variable]]
                if values:
                    arguments[parameter.name] = parameter.parse(values)
                elif parameter.required:
                    raise invalid("it is required" + (f" (or set {variable})" if variable else ""))
            except OrchError as error:
                raise OrchError(
                    error.code, f"{label}: {error.message}", error.hint or self.help_line, **error.details
                ) from None
        return arguments

    @property
    def help_line(self) -> str:
        return f"{self.program} {self.name} --help"

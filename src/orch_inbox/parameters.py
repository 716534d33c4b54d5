"""An option in its place: a parameter of a command, or a key of a plan."""

from orch_inbox.errors import invalid
from orch_inbox.options import Option
from orch_inbox.typing_lite import Any, Data, Sequence


class Parameter:
    def __init__(self, name: str, option: Option, *, required: bool) -> None:
        self.name = name
        self.option = option
        self.required = required
        self.flag = option.flag or name.rstrip("_").replace("_", "-")
        self.key = self.flag.replace("-", "_")
        self.twin = f"{self.flag}-file" if option.file_twin else None
        self.label = option.metavar if option.positional else f"--{self.flag}"

    @property
    def help(self) -> str:
        repeatable = " Repeatable." * (self.option.many and not self.option.positional)
        variable = f" Or set {self.option.env}." if self.option.env else ""
        return self.option.help + repeatable + variable + " Required." * self.required

    def parse(self, values: Sequence[str]) -> Any:
        if not self.option.many and len(set(values)) > 1:
            raise invalid("it was given more than once")
        parsed = [self.option.parse(value) for value in values]
        return parsed if self.option.many else parsed[0]

    def texts(self, value: Any) -> list[str]:
        """A value from TOML or JSON, as the strings that a command line would give."""
        values = value if self.option.many and isinstance(value, list) else [value]
        for each in values:
            if isinstance(each, bool) != self.option.switch or not isinstance(each, str | int | float):
                wanted = "true or false" if self.option.switch else "a number" if self.option.metavar == "N" else "text"
                raise invalid(f"it must be {wanted}" + ", or a list of such" * self.option.many)
        return [str(each).lower() if self.option.switch else str(each) for each in values]

    def schema(self) -> Data:
        """As JSON Schema."""
        kind = {"": "boolean", "N": "integer", "DURATION": ["string", "number"]}.get(self.option.metavar, "string")
        one: Data = {"enum": list(self.option.choices)} if self.option.choices else {"type": kind}
        return ({"type": "array", "items": one} if self.option.many else one) | {"description": self.option.help}


def parameters_of(declaration: Any) -> list[Parameter]:
    """Of a command, or of a `TypedDict` of options such as the one that a command takes as `**spec`."""
    found = [parameter for base in getattr(declaration, "bases", ()) for parameter in parameters_of(base)]
    is_function = hasattr(declaration, "__kwdefaults__")
    defaults = getattr(declaration, "__kwdefaults__", None) or {}
    for name, annotation in declaration.__annotations__.items():
        if isinstance(annotation, Option):
            found.append(Parameter(name, annotation, required=is_function and name not in defaults))
        elif name not in ("ctx", "return"):
            found += parameters_of(annotation)
    return found

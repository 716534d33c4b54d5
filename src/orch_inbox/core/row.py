"""A table's row as an object. mypy checks its fields, where it is made and where it is changed."""

from orch_inbox.typing_lite import (
    TYPE_CHECKING,
    Any,
    ClassVar,
    Data,
    Generic,
    Mapping,
    Sequence,
    TypeVar,
    dataclass_transform,
)

R = TypeVar("R", bound="Row")
S = TypeVar("S", bound=str)

GENERATED: Any = None
"""The default of a key that the database numbers."""

_set = object.__setattr__


@dataclass_transform(kw_only_default=True, eq_default=False)
class Row:
    TABLE: ClassVar[str]
    KEY: ClassVar[str]

    def __init__(self, **fields: Any) -> None:
        _set(self, "__dict__", fields)

    @classmethod
    def read(cls: type[R], fields: Data) -> R:
        row = cls.__new__(cls)
        _set(row, "__dict__", fields)
        return row

    @classmethod
    def defaults(cls) -> Data:
        return {name: value for name in cls.__annotations__ if (value := getattr(cls, name, None)) is not None}


class Record(Row, Generic[S]):
    """A row with a status. Assign to its fields, then give it to `Transaction.save`."""

    TRANSITIONS: ClassVar[Mapping[Any, Sequence[Any]]]
    status: S

    def has_status(self, *statuses: S) -> bool:
        return self.status in statuses

    def take_changes(self) -> Data:
        """Return what each field that was assigned to held when the row was last saved, and start anew."""
        changes: Data = self.__dict__.pop("_changes", {})
        return changes

    if not TYPE_CHECKING:  # mypy would take it to allow any name

        def __setattr__(self, name, value):
            fields = self.__dict__
            fields.setdefault("_changes", {}).setdefault(name, fields.get(name))
            fields[name] = value

"""The parts of `typing` and `collections.abc` that hot calls need. Importing those would add half to a call.

Type checkers see the real names. At run time `Annotated[T, option]` is just `option`, so a command's
`__annotations__` are its options, and a `Literal` is the tuple of its words.
"""

__all__ = [
    "TYPE_CHECKING",
    "Annotated",
    "Any",
    "Callable",
    "ClassVar",
    "Data",
    "Generic",
    "Iterable",
    "Iterator",
    "Literal",
    "Mapping",
    "NotRequired",
    "Sequence",
    "TypeVar",
    "TypedDict",
    "Unpack",
    "cast",
    "dataclass_transform",
    "get_args",
]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
    from typing import (
        Annotated,
        Any,
        ClassVar,
        Generic,
        Literal,
        NotRequired,
        TypedDict,
        TypeVar,
        Unpack,
        cast,
        dataclass_transform,
        get_args,
    )
else:
    from _collections_abc import Callable, Iterable, Iterator, Mapping, Sequence

    Any = object
    get_args = tuple

    def TypeVar(name, bound=None):
        return object

    def cast(kind, value):
        return value

    def dataclass_transform(**settings):
        return lambda cls: cls

    class Annotated:
        def __class_getitem__(cls, parts):
            return parts[1]

    class Unpack:
        def __class_getitem__(cls, inner):
            return inner

    ClassVar = NotRequired = Unpack

    class Generic:
        __slots__ = ()

        def __class_getitem__(cls, parameters):
            return cls

    class Literal(tuple):
        def __class_getitem__(cls, words):
            return cls(words if isinstance(words, tuple) else (words,))

        def __or__(self, other):
            return self

        __ror__ = __or__

    class Shape:
        """What `class X(TypedDict)` makes, since the type of a base is the metaclass. A real class costs far more."""

        def __init__(self, name, bases, body, total=True):
            self.bases, self.__annotations__ = bases, body.get("__annotations__", {})

        def __call__(self, fields):
            return fields

        def __or__(self, other):
            return (self, other) if isinstance(other, Shape) else self

    TypedDict = Shape("TypedDict", (), {})


Data = dict[str, Any]
"""A JSON object or a row whose shape is not ours to declare."""

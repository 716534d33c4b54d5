"""The parts of `typing` and `collections.abc` that hot calls need. Importing those would add half to a call.

Type checkers see the real names. At run time `Annotated[T, option]` is just `option`, so a command's
`__annotations__` are its options.
"""

__all__ = ["Annotated", "Any", "Callable", "Data", "Iterator", "Mapping", "Sequence", "TypeVar", "TypedDict", "Unpack"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping, Sequence
    from typing import Annotated, Any, TypedDict, TypeVar, Unpack
else:
    from _collections_abc import Callable, Iterator, Mapping, Sequence

    Any = object

    def TypeVar(name, bound=None):
        return object

    class Annotated:
        def __class_getitem__(cls, parts):
            return parts[1]

    class Unpack:
        def __class_getitem__(cls, fields):
            return fields

    class TypedDict:
        def __init_subclass__(cls, total=True):
            pass


Data = dict[str, Any]
"""A JSON object."""

"""What agents have used. A figure that no client has given is None, and never 0."""

from orch_inbox.typing_lite import TypedDict

_IN_A_DOLLAR = 10**9


class UsageView(TypedDict):
    cost_usd: float | None
    input_tokens: int | None  # cached ones included
    output_tokens: int | None
    seconds: int


class Usage:
    def __init__(self, input: int | None = None, output: int | None = None, cost: int | None = None) -> None:
        """The cost is in billionths of a dollar."""
        self.input, self.output, self.cost = input, output, cost

    def figures(self) -> tuple[int | None, int | None, int | None]:
        return self.input, self.output, self.cost

    @property
    def tokens(self) -> int:
        return (self.input or 0) + (self.output or 0)

    def __add__(self, other: "Usage") -> "Usage":
        pairs = zip(self.figures(), other.figures(), strict=True)
        return Usage(*(b if a is None else a + (b or 0) for a, b in pairs))

    def beyond(self, other: "Usage") -> "Usage":
        pairs = zip(self.figures(), other.figures(), strict=True)
        return Usage(*(None if a is None else max(0, a - (b or 0)) for a, b in pairs))

    def at_least(self, other: "Usage") -> "Usage":
        return self + other.beyond(self)

    def view(self, milliseconds: int) -> UsageView:
        return {
            "cost_usd": None if self.cost is None else in_dollars(self.cost),
            "input_tokens": self.input,
            "output_tokens": self.output,
            "seconds": round(milliseconds / 1000),
        }


def from_dollars(dollars: float) -> int:
    return round(dollars * _IN_A_DOLLAR)


def in_dollars(cost: int) -> float:
    return round(cost / _IN_A_DOLLAR, 6)

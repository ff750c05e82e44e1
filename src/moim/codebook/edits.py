"""The log of a user's changes to the topics. An entry holds what it takes to undo it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from moim.codebook.mentions import Totals
from moim.codebook.rules import Rule, rules_from_state, rules_state
from moim.codebook.topics import Grouping
from moim.core.types import State


@dataclass(frozen=True)
class Edit:
    """An `action` on some `groups` of a level, with the `names` that it gave. It holds nothing of any one comment."""

    action: str  # rename, merge, move, drop, split, add, adopt, reword or correct
    level: str
    groups: tuple[int, ...]
    names: tuple[str, ...] = ()
    stamp: str = ""  # of one that changes mentions: it tells it from any other, and files what the results keep of it
    rules: tuple[Rule, ...] = field(default=(), compare=False, repr=False)
    # The levels that it changed, as they were; None for one that it made.
    before: Mapping[str, Grouping | None] = field(default_factory=dict, compare=False, repr=False)
    shift: Totals | None = field(default=None, compare=False, repr=False)  # what it added to the fitted totals

    def __str__(self) -> str:
        words = [self.action, ", ".join(map(str, self.groups)), ", ".join(map(repr, self.names))]
        return " ".join(filter(None, words))

    def state(self) -> State:
        state: State = {key: getattr(self, key) for key in ("action", "level", "groups", "names", "stamp")}
        state["before"] = {level: each and each.state() for level, each in self.before.items()}
        return state | {"shift": self.shift and self.shift.undated_state()} | rules_state(self.rules)

    @classmethod
    def from_state(cls, state: State) -> Edit:
        return cls(
            action=str(state["action"]),
            level=str(state["level"]),
            groups=tuple(map(int, state["groups"])),
            names=tuple(map(str, state["names"])),
            stamp=str(state["stamp"]),
            rules=rules_from_state(state),
            before={level: each and Grouping.from_state(each) for level, each in state["before"].items()},
            shift=state["shift"] and Totals.from_undated_state(state["shift"]),
        )

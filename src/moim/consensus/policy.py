"""Everything in which the vote on comments differs from the vote on a table's rows."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Policy:
    """What the consensus may assume about one kind of data. The defaults are for a table's rows."""

    # What the members see
    voters: int | None = None  # the most distinct rows that vote, if fewer than usual
    counts_copies: bool = True  # whether a repeated row weighs more
    smooths: bool = False  # whether each row is averaged with its neighbours, where otherwise a metric is learnt

    # The number of groups
    linkage: Literal["average", "ward"] = "average"  # of the tree whose cuts are the candidates
    broad_share: float | None = None  # a group with more of the rows than this times the agreement is too broad
    level_reach: float | None = None  # any level up to this many times away is offered; with None, only other peaks

    # The groups
    tries_mixture: bool = True  # whether mixtures may draw the groups
    offers_tiers: bool = True  # whether even slices stand in where there are no groups
    keeps_islands: bool = True  # whether a small detached part of the graph is a group
    is_judged: bool = True  # whether they are compared with structureless data


ROWS = Policy()

# Bare labels have no name or note to say that they are only tiers.
ARRAYS = Policy(offers_tiers=False)

COMMENTS = Policy(
    # More take longer, and find neither better topics nor rarer ones.
    voters=12_000,
    counts_copies=False,
    # The average cancels the accidents of a comment's wording.
    smooths=True,
    # Vague comments resemble one another a little, and average linkage would gather them all into one group.
    linkage="ward",
    # A few broad topics are too broad to act on.
    broad_share=0.28,
    # Parent topics and subtopics are always offered.
    level_reach=5,
    tries_mixture=False,
    offers_tiers=False,
    keeps_islands=False,
)

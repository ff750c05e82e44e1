"""Everything in which the vote on comments differs from the vote on a table's rows."""

from dataclasses import dataclass
from math import inf
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Policy:
    """What the consensus may assume about one kind of data. The defaults are for a table's rows."""

    # What the members see
    counts_copies: bool = True  # whether a repeated row weighs more
    smoothing_neighbors: int = 0  # how many neighbours each row is first averaged with
    seeks_shapes: bool = True  # whether data of few dimensions is judged by its density

    # How much a vote counts
    counts_tight_cuts: bool = True  # whether cuts among the very nearest neighbours count apart from the others
    sharpness: float = 3.0  # a vote that cuts twice as much as the best counts 2 ** -sharpness; at 0 all count alike

    # The number of groups
    linkage: Literal["average", "ward"] = "average"  # of the tree whose cuts are the candidates
    broad_share: float | None = None  # a group with more of the rows than this times the agreement is too broad
    sure_level: float = 0.8  # unless the members agree this much
    level_ratios: tuple[float, float] = (1.5, inf)  # how many times coarser or finer another level may be
    level_score: float | None = 0.4  # another level is a peak with this much of the best score; with None, any will do

    # The groups
    tries_mixture: bool = True  # whether mixtures may draw the groups
    offers_tiers: bool = True  # whether even slices stand in where there are no groups
    keeps_islands: bool = True  # whether a small detached part of the graph is a group

    is_judged: bool = True  # whether they are compared with structureless data

    # New themes
    theme_margin: float = 1.15  # the contrast that chance may give a theme, times the root of its size
    theme_resolution: float = 0.05  # the modularity resolution at which candidates are split into themes


ROWS = Policy()

# Bare labels have no name or note to say that they are only tiers.
ARRAYS = Policy(offers_tiers=False)

COMMENTS = Policy(
    counts_copies=False,
    # The average cancels the accidents of a comment's wording. More neighbours blur small topics.
    smoothing_neighbors=15,
    seeks_shapes=False,
    # A comment's very nearest neighbours are its rewordings, which say nothing of where a topic ends.
    counts_tight_cuts=False,
    sharpness=1.5,
    # Vague comments resemble one another a little, and average linkage would gather them all into one group.
    linkage="ward",
    # A few broad topics are too broad to act on.
    broad_share=0.28,
    # Parent topics and subtopics are always offered.
    level_ratios=(2.0, 5.0),
    level_score=None,
    tries_mixture=False,
    offers_tiers=False,
    keeps_islands=False,
    # Topics touch one another, while a table's groups have gaps between them and its neighbours overlap more by chance.
    theme_margin=0.75,
    theme_resolution=1.0,
)

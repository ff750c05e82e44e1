"""Everything in which the vote on comments differs from the vote on a table's rows."""

from dataclasses import dataclass
from math import inf
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Policy:
    """What the consensus may assume about one kind of data. `ROWS` and `COMMENTS` give the reason for each value."""

    # What the members see
    counts_copies: bool  # whether a repeated row weighs more
    smoothing_neighbors: int  # how many neighbours each row is first averaged with
    seeks_shapes: bool  # whether data of few dimensions is judged by its density

    # How much a vote counts
    counts_tight_cuts: bool  # whether cuts among the very nearest neighbours count apart from the others
    sharpness: float  # a vote that cuts twice as much as the best counts 2 ** -sharpness; at 0 all count alike

    # The number of groups
    linkage: Literal["average", "ward"]  # of the tree whose cuts are the candidates
    least_leaning: float  # from -1 to 1: the preference for a dozen groups over a handful, however few the rows
    broad_share: float | None  # a group with more of the rows than this times the members' agreement is too broad
    level_ratios: tuple[float, float]  # how many times coarser or finer another level is, at least and at most
    level_score: float | None  # another level is a peak with this much of the best score; with None, any will do

    # The groups
    tries_mixture: bool  # whether a Gaussian mixture may redraw the borders
    keeps_islands: bool  # whether a small detached part of the graph is a group

    # New themes
    theme_margin: float  # the contrast that chance may give a theme, times the root of its size
    theme_resolution: float  # the modularity resolution at which candidates are split into themes


ROWS = Policy(
    counts_copies=True,
    smoothing_neighbors=0,
    seeks_shapes=True,
    counts_tight_cuts=True,
    sharpness=3.0,
    linkage="average",
    least_leaning=-1.0,
    broad_share=None,
    level_ratios=(1.5, inf),
    level_score=0.4,
    tries_mixture=True,
    keeps_islands=True,
    # A table's groups have gaps between them, and its neighbours overlap more by chance.
    theme_margin=1.15,
    theme_resolution=0.05,
)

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
    least_leaning=1.0,
    broad_share=0.28,
    # Parent topics and subtopics are always offered.
    level_ratios=(2.0, 5.0),
    level_score=None,
    tries_mixture=False,
    keeps_islands=False,
    # Topics touch one another.
    theme_margin=0.75,
    theme_resolution=1.0,
)

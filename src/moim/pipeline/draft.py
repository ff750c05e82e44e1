"""From the features of a sample to a draft of the topics."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from moim.codebook.by_anchors import AnchorRecogniser
from moim.codebook.recogniser import Recogniser, Recognition
from moim.codebook.topics import LEVELS, Grouping, Topic
from moim.consensus.fit import Consensus, fit_consensus
from moim.consensus.novelty import stranded_anchors
from moim.consensus.policy import ROWS, Policy
from moim.consensus.sample import fit_rows, recruits
from moim.core.progress import stage
from moim.core.types import Array
from moim.describe.profiles import repeated_column
from moim.features.encoding import Features
from moim.features.text.cues import Cues
from moim.reduce.tsne import map_of_graph
from moim.report.data import Score
from moim.results.diagnostics import SILHOUETTE_ROWS, Diagnostics, Votes
from moim.results.options import Options


@dataclass(frozen=True)
class SecondLook:
    """How to find a rare group among the rows that were not in the sample."""

    stranded: Array  # the anchors whose rows are suspects, as outliers are
    recruits: Callable[[Array], Array]  # which rows of the distinct suspects' matrix should join the sample


@dataclass(frozen=True, kw_only=True)
class Draft:
    """All that the rest of a fit needs to know of how the topics were found."""

    recogniser: Recogniser
    found: Recognition  # what it finds in the features that it was fitted on
    levels: Mapping[str, Grouping]  # coarsest first. The fit numbers the topics, and names those whose name is ""
    verdict: str
    diagnostics: Diagnostics
    notes: Sequence[str] = ()
    opens_at: str = "recommended"  # the level to show, unless the user asks for another
    tiers: bool = False  # the topics are even slices of rows that have no groups
    second_look: SecondLook | None = None
    suggested: Cues | None = None  # of the themes among comments that fit none of the user's codes
    themes: Sequence[str] = ()  # their names


def draft_groups(features: Features, options: Options, policy: Policy = ROWS) -> Draft:
    """By the consensus of whole rows."""
    seed = options.random_state

    def vote(rows: Array, counts: Array) -> Consensus:
        X, columns = features.matrix[rows], features.columns(rows)
        return fit_consensus(X, counts=counts, columns=columns, n_clusters=options.n_groups, policy=policy, seed=seed)

    consensus, placement = fit_rows(features.matrix, vote, counts=features.counts, size=policy.voters, seed=seed)
    stage("Drawing the map")
    sizes = {level: consensus.levels[level] for level in LEVELS if level in consensus.levels}
    notes, opens_at, k = list(consensus.notes), "recommended", sizes["recommended"]
    verdict: str = consensus.verdict
    if features.table and not (options.n_groups or consensus.tiers) and k < consensus.tree.n_leaves:
        labels = features.spread(consensus.tree.cut(k)[placement.leaf], -1)
        used = features.frame.select(list(features.table.layout.spans))
        if used.width > 1 and (column := repeated_column(used, labels, k)):
            below = "no groups were found within them" if consensus.modelled else "the level below is shown"
            notes.append(f"The {k} recommended groups only repeat the column {column!r}; {below}.")
            if not consensus.modelled:
                # It was the recommended groups that were compared with chance.
                opens_at, verdict = "fine", "weak"
                sizes.setdefault("fine", min(2 * k, consensus.tree.n_leaves))
    cuts = {level: consensus.tree.cut(k).astype(np.intp) for level, k in sizes.items()}
    recogniser = AnchorRecogniser(consensus.anchors, map_of_graph(consensus.graph, consensus.layout, seed), cuts)

    def grouping(level: str) -> Grouping:
        stability = np.nan_to_num(np.asarray(consensus.stability(sizes[level]), float)).tolist()
        return Grouping(cuts[level], tuple(Topic(number, "", stable) for number, stable in enumerate(stability)))

    votes = Votes(
        members=[
            Score(
                member.name, int(member.n_groups), *map(_finite, (member.silhouette, member.agreement, member.weight))
            )
            for member in consensus.members
        ],
        labels=[member.labels for member in consensus.members],
        leaf=consensus.anchors.leaf,
        points=consensus.anchors.index.points[:SILHOUETTE_ROWS],
        cuts=cuts,
        agreement={level: np.nan_to_num(consensus.agreement(k)) for level, k in sizes.items()},
    )
    stranded = stranded_anchors(consensus.graph, consensus.anchors.fence) if len(votes.leaf) > 1 else np.ones(1, bool)
    return Draft(
        recogniser=recogniser,
        found=recogniser.from_placement(features, placement),
        levels={level: grouping(level) for level in cuts},
        verdict=verdict,
        diagnostics=Diagnostics(
            structure=float(consensus.structure),
            reference=float(consensus.reference),
            scores=consensus.scores,
            votes=votes,
        ),
        notes=notes,
        opens_at=opens_at,
        tiers=consensus.tiers,
        second_look=SecondLook(stranded, lambda suspects: recruits(suspects, consensus, stranded)),
    )


def _finite(value: float | None) -> float | None:
    return float(value) if value is not None and np.isfinite(value) else None

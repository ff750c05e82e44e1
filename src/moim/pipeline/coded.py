"""The coded column of new rows, which may name topics as the edits since the fit have left them."""

from dataclasses import replace

import numpy as np

from moim.codebook.codebook import Codebook
from moim.codebook.coder import Coder
from moim.codebook.mentions import Mentions
from moim.codebook.recogniser import Recognition
from moim.results.run import Correction
from moim.tables.codings import NO_TOPIC


def _added_leaves(codebook: Codebook) -> dict[int, str]:
    """The stamp of the edit that made each."""
    made = {rule.leaf: edit.stamp for edit in reversed(codebook.edits) for rule in edit.rules}
    return {leaf: made[leaf] for leaf in sorted(made) if leaf >= codebook.coder.recogniser.n_leaves}


def with_current_names(codebook: Codebook) -> Coder:
    """The coder, reading today's names as well as those of the fit."""
    coder, grouping = codebook.coder, codebook.groupings["recommended"]
    if not (overlay := coder.overlay) or not overlay.coding:
        return coder
    codes = dict(overlay.coding.codes)
    for leaf in reversed([*range(coder.recogniser.n_leaves), *_added_leaves(codebook)]):
        topic, old = grouping.topics[position := grouping.of_leaf[leaf]], codes.get(grouping.names[position], NO_TOPIC)
        if old == NO_TOPIC or grouping.of_leaf[old] != position:
            codes[topic.name] = NO_TOPIC if topic.general else leaf
    return replace(coder, overlay=replace(overlay, coding=replace(overlay.coding, codes=codes)))


def as_drafted(found: Recognition, codebook: Codebook) -> tuple[Recognition, dict[str, Correction]]:
    """Rows coded with an added topic are filed under the edit that added it, so that it can still be undone."""
    if found.coded is None or not (overlay := codebook.coder.overlay):
        return found, {}

    def up_to(leaf: int, lines: Mentions) -> Mentions:
        return replace(lines, group=np.where(lines.group > leaf, overlay.general, lines.group).astype(np.int32))

    mentions, corrections = found.mentions, {}
    for leaf, stamp in _added_leaves(codebook).items():
        if len(rows := mentions.row[mentions.group == leaf]):
            corrections[stamp] = Correction(rows, up_to(leaf, mentions[np.isin(mentions.row, rows)]))
    return replace(found, mentions=up_to(codebook.coder.recogniser.n_leaves - 1, mentions)), corrections

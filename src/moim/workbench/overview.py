"""What the page knows of some results: their topics and levels, and the edits so far."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from moim.codebook.codebook import Codebook
from moim.codebook.edits import Edit
from moim.core.privacy import mask_contacts
from moim.features.text.tone import TONES
from moim.report.translation import Names
from moim.results.groups import generated_names
from moim.results.rows import codebook_frame
from moim.workbench.reading import Reading

_HISTORY = 200  # edits are listed


def overview(reading: Reading, revision: str, lang: str) -> dict[str, Any]:
    run, model = reading.run, reading.model
    generated, names = generated_names(run, model), Names(run.frame, lang, is_table=run.corpus is None)

    def shown(name: str) -> str:
        """As the report has it."""
        return mask_contacts(names.name(name) if name in generated else name)

    above = (model.coarser() or model.grouping).topics  # a first move makes the coarser level of this one
    return {
        "revision": revision,
        "level": model.level,
        "levels": {key: sum(not topic.general for topic in each.topics) for key, each in model.groupings.items()},
        "verdict": model.verdict,
        "n_rows": run.totals.n_rows - run.totals.n_empty,
        "n_corrected": int(reading.corrected.sum()),
        "has_text": run.corpus is not None,
        "is_sample": run.is_sample,
        "files": reading.files,
        "topics": list(_topics(reading, shown)),
        "parents": [{"name": shown(topic.name), "stored": topic.name} for topic in above if not topic.general],
        "n_edits": len(model.edits),
        "edits": [_told(edit, model, shown) for edit in model.edits[-_HISTORY:]],
    }


def _topics(reading: Reading, shown: Callable[[str], str]) -> Iterator[dict[str, Any]]:
    """With the report's counts, and the new themes last."""
    model, totals, k = reading.model, reading.run.totals, len(reading.numbers)
    lines = model.counted(totals.mentions)
    lines = lines[lines.group >= 0]
    tones = {name: totals.rows_in(lines[lines.tone == sign], k).tolist() for sign, name in TONES.items()}
    rated, stars = (np.bincount(lines.group, totals.ratings[lines.row, moment], k) for moment in (0, 1))

    def figures(i: int) -> dict[str, Any]:
        counts, rating = {name: each[i] for name, each in tones.items()}, stars[i] / rated[i] if rated[i] else None
        return counts | {"number": reading.numbers[i], "size": sum(counts.values()), "rating": rating}

    parents = dict(codebook_frame(model)["number", "parent"].rows())
    overlaps = {level: model.grouping.overlap(cut, model.leaf_sizes) for level, cut in model.groupings.items()}
    for i, topic in enumerate(model.grouping.topics):
        yield figures(i) | {
            **{key: getattr(topic, key) for key in ("general", "words", "not_words", "description")},
            "name": shown(topic.name),
            "parent": (parent := parents.get(topic.number)) and shown(parent),
            # At each level, the topic that it is part of, or its largest part.
            "kin": {level: cut.topics[overlaps[level][i].argmax()].number for level, cut in model.groupings.items()},
        }
    for i, theme in enumerate(reading.run.themes, len(model.grouping)):
        yield figures(i) | {"name": shown(theme), "new": True}


def _told(edit: Edit, model: Codebook, shown: Callable[[str], str]) -> dict[str, Any]:
    """An edit with its topics by the names that they had then, or else by those that they have now."""
    cuts = filter(None, (model.groupings.get(edit.level), edit.before.get(edit.level)))
    known = {topic.number: topic.name for cut in cuts for topic in cut.topics}
    topics = [shown(known[number]) for number in edit.groups if number in known]
    return {"action": edit.action, "topics": topics, "names": list(map(shown, edit.names))}

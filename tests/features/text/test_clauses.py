from itertools import product

import numpy as np
import pytest

from moim.features.text.boilerplate import Boilerplate
from moim.features.text.clauses import cut
from moim.features.text.encoder import TextEncoder, fit_text
from moim.features.text.glossary import cue_of, glossary


def clauses_of(texts, compounds=()):
    answers, batch = TextEncoder("other", (), boilerplate=Boilerplate())._read(texts, None)
    return answers.texts, cut(batch.tokens, answers.texts).joined(compounds)


@pytest.mark.parametrize(
    "parts",
    [
        ["맛은 좋은데 ", "배달이 늦어요"],
        ["또 먹고 싶어요!! ", "양도 많고 ", "3.5점"],
        ["The food was good ", "but the service was slow. ", "Never again"],
        ["Clean, quiet room ", "and the staff were kind"],
        ["... we paid 3.5 dollars, ", "which is a lot\n", "rude staff"],
    ],
)
def test_comments_are_cut_where_the_subject_may_change(parts):
    (text,), clauses = clauses_of(["".join(parts)])
    assert [text[a:b] for a, b in zip(clauses.start, clauses.end, strict=True)] == parts


def test_a_compound_is_one_term_and_a_pair_needs_one_clause():
    texts = [
        "고객 센터가 안 받아요",
        "센터는 좋고 고객은 많아요",
        "The front desk lost my bag",
        "I lost hope. The bag came",
    ]
    texts, clauses = clauses_of(texts, {"고객센터", "front_desk"})
    cues = [cue_of(entry) for entry in ("고객센터", "센터", "front_desk", "desk", "bag+lost", "받다+안")]
    held = (clauses.gather @ clauses.hits(cues)).toarray() > 0
    found = {text[:2]: np.flatnonzero(row).tolist() for text, row in zip(texts, held, strict=True)}
    assert found == {"고객": [0, 5], "센터": [1], "Th": [2, 4], "I ": []}


def test_a_comments_clauses_do_not_depend_on_its_neighbours(korean, english):
    rng, pool = np.random.default_rng(0), [*korean[0], *english[0], "and", "the, a", "좋고", "싶다", "!", "5"]
    texts, together = clauses_of([" ".join(rng.choice(pool, rng.integers(1, 4))) for _ in range(80)])
    alone = np.concatenate([clauses_of([text])[1].start for text in texts])
    assert np.array_equal(together.start, alone)


def test_the_glossary_keeps_each_languages_words_apart():
    assert ("as",) in glossary("ko").sure and ("as",) not in glossary("en").sure
    assert glossary("en").sure[cue_of("배송")] == glossary("en").sure[cue_of("deliveries")]
    assert cue_of("parking") != cue_of("park")


def test_questions_are_not_taken_for_reviews():
    parts = ("top up", "renew", "find", "move", "link"), ("card", "plan", "pass", "loan", "wallet"), range(2020, 2025)
    asked = ["How do I {} my {} of {}?".format(*each) for each in product(*parts)]
    assert fit_text(asked, model="none")[1].genre == "plain"

import json
import multiprocessing
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from moim.core.errors import MoimError
from moim.core.threads import thread_limit
from moim.features.text import encoder as encoder_module
from moim.features.text import models, recipes
from moim.features.text.encoder import TextEncoder, fit_text
from moim.features.text.views import TermView, VectorView, unit

ODD = [
    "환불 " * 50_000,
    "a" * 50_000,
    "👨‍👩‍👧‍👦",
    "좋\ud800아요",
    "nul\0byte",
    "</script><b>bold</b>",
    "=_= 별로",
    "+1",
    "@me 별로",
]
ODD += ["ㅋㅋㅋㅋ", "the", "配送が遅い", "доставка", "see https://example.com/a", "#맛집", "ᄀ", "\u0301a"]


def rows(encoded):
    return encoded.matrix[encoded.inverse]


def agreement(encoded, truth):
    return adjusted_rand_score(truth, KMeans(truth.max() + 1, n_init=10, random_state=0).fit_predict(rows(encoded)))


def saved_and_loaded(encoder):
    arrays = []
    text = json.dumps(
        encoder.state(), allow_nan=False, default=lambda a: arrays.append(a) or {"array": len(arrays) - 1}
    )
    assert all(a.dtype.kind in "if" and np.isfinite(a).all() for a in arrays)
    return TextEncoder.from_state(json.loads(text, object_hook=lambda d: arrays[d["array"]] if "array" in d else d))


@pytest.fixture(params=["korean", "english", "imitated", "no model", "mixed"])
def case(request, korean, english, monkeypatch):
    """Texts, their subjects and options, for each way that comments are encoded."""
    if request.param == "korean":
        return *korean, {}
    if request.param == "no model":
        return *english, {"model": "none"}
    request.getfixturevalue("english_model")
    if request.param == "imitated":
        monkeypatch.setattr(recipes, "_FEWEST_PIECES", 250)
        monkeypatch.setattr(recipes, "_FEWEST_READ", 1)
    if request.param == "mixed":
        return korean[0] + english[0], np.r_[korean[1], english[1] + 3], {}
    return *english, {}


def test_subjects_come_apart(case):
    texts, truth, options = case
    assert agreement(fit_text(texts, **options)[1], truth) > 0.9


def test_a_vector_depends_on_neither_order_nor_batch_nor_saving(case, monkeypatch):
    texts, _, options = case
    encoder, encoded = fit_text(texts, **options)
    order = np.random.default_rng(0).permutation(2 * len(texts)) % len(texts)
    assert np.array_equal(fit_text([texts[i] for i in order], **options)[1].matrix, encoded.matrix)
    loaded = saved_and_loaded(encoder)
    for i in range(0, len(texts), 7):
        assert np.array_equal(loaded.encode([texts[i]]).matrix[0], rows(encoded)[i])
    monkeypatch.setattr(encoder_module, "_BLOCK_WORDS", 200)
    crowd = loaded.encode([*ODD[2:], *texts])
    assert np.array_equal(rows(crowd)[-len(texts) :], rows(encoded))
    assert np.linalg.norm(crowd.matrix, axis=1) == pytest.approx(1, abs=1e-5)


def test_the_thread_count_changes_no_bit(english, english_model):
    with thread_limit(1):
        serial = fit_text(english[0])[1].matrix
    assert np.array_equal(serial, fit_text(english[0])[1].matrix)


def test_two_threads_can_fit_korean_at_once(korean):
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda texts: fit_text(texts)[1].matrix, [korean[0], korean[0][::-1]])
    assert np.array_equal(first, second)


def test_a_stray_emoji_adds_few_columns(english, english_model):
    assert fit_text([*english[0], "👍"])[1].matrix.shape[1] < fit_text(english[0])[1].matrix.shape[1] + 20


def test_large_inputs_are_imitated_and_need_no_model_later(english, english_model, monkeypatch):
    assert isinstance(fit_text(english[0])[0].blocks[0].view, VectorView)
    monkeypatch.setattr(encoder_module, "_FIT_COMMENTS", 40)
    encoder, encoded = fit_text(english[0])
    assert all(isinstance(block.view, TermView) for block in encoder.blocks)
    assert agreement(encoded, english[1]) > 0.9


def test_an_imitation_sets_apart_comments_that_share_a_new_word(english, english_model, monkeypatch):
    monkeypatch.setattr(encoder_module, "_FIT_COMMENTS", 40)
    old, new, other = rows(fit_text(english[0])[0].encode(["my card", "my card voucher", "voucher card"]))
    assert new @ other > new @ old


def test_texts_read_in_batches_get_nearly_their_own_vectors(english_model):
    texts = ["refund", "my card was declined", "late", "the parcel came broken", "where is it", "login " * 400]
    reader = models.load_reader(models.ENGLISH_MODEL)
    singly = np.vstack([reader.embed([text]) for text in texts])
    np.testing.assert_array_equal(reader.embed(texts), singly)
    assert (unit(reader.embed(texts, alone=False)) * unit(singly)).sum(axis=1).min() > 0.97


def test_a_model_reads_with_the_beam_that_it_was_fitted_with(korean):
    state = fit_text(korean[0])[0].state()
    assert TextEncoder.from_state(state).beam == 3
    assert TextEncoder.from_state({key: state[key] for key in state.keys() - {"beam"}}).beam == 5
    with pytest.raises(ValueError, match="beam"):
        TextEncoder.from_state(state | {"beam": 1e9})


def test_each_comment_keeps_its_own_tokens_whatever_is_read_first():
    texts = ["slow delivery", "배송 최고", None, "slow  delivery", "없음", "환불 요청", "rude staff"]
    answers, batch = TextEncoder("ko", ())._read(texts, None)
    assert answers.counts.sum() == 5 and len(answers.texts) == 4
    for row, text in enumerate(answers.texts):
        assert [word.form for word in batch.tokens.sentence(row)] == text.split()


def test_odd_texts_all_get_a_vector(korean):
    encoded = fit_text([*korean[0], *ODD, None, "없음"])[1]
    assert (encoded.inverse[:-2] >= 0).all()
    assert (encoded.inverse[-2:] == -1).all()
    assert np.linalg.norm(encoded.matrix, axis=1) == pytest.approx(1, abs=1e-5)
    assert all(phrase.text for row in range(len(encoded.texts)) for phrase in encoded.phrases(row))


@pytest.mark.parametrize("model", [None, "none"])
def test_any_few_texts_can_be_fitted(model, korean, english, english_model):
    pool, random = [*ODD[2:], *korean[0][::9], *english[0][::9]], np.random.default_rng(0)
    for texts in [*([text] for text in pool), *(random.choice(pool, size).tolist() for size in (2, 2, 3, 5, 5))]:
        encoder, encoded = fit_text(texts, model=model)
        assert np.linalg.norm(encoded.matrix, axis=1) == pytest.approx(1, abs=1e-5)
        assert np.array_equal(saved_and_loaded(encoder).encode(texts).matrix, encoded.matrix)


def test_a_batch_of_empty_answers_has_no_rows(korean):
    encoded = fit_text(korean[0])[0].encode([None, "없음"])
    assert len(encoded.matrix) == 0
    assert encoded.inverse.tolist() == [-1, -1]
    with pytest.raises(MoimError, match="Every comment is empty"):
        fit_text([None, "없음"])


def test_unseen_korean_words_land_near_their_meaning(korean):
    encoder, encoded = fit_text(korean[0])
    new = rows(encoder.encode(["소포 배달", "찌개 반찬", "아이디 계정 접속"]))
    assert korean[1][(new @ rows(encoded).T).argmax(axis=1)].tolist() == [0, 1, 2]


def test_words_that_kiwi_does_not_know_count():
    endings = ("너무 좋아요", "진짜 좋네요", "좀 별로", "그냥 그래요")
    texts = [f"{brand} {ending}" for brand in ("뷁뛟", "쀍똟", "Zorblax") for ending in endings]
    assert agreement(fit_text(texts)[1], np.repeat(range(3), 4)) == 1


def test_long_documents_group_by_subject(case):
    texts, truth, options = case
    random = np.random.default_rng(0)
    subjects = np.repeat(np.unique(truth), 4)
    documents = [". ".join(random.choice(np.array(texts)[truth == subject], 50)) for subject in subjects]
    assert agreement(fit_text(documents, **options)[1], subjects) == 1


def test_a_script_without_spaces_groups_by_subject():
    subjects = [("配送速度", "快递配送"), ("味道口感", "菜品味道"), ("登录密码", "账号登录")]
    endings = ("不好", "有问题", "太差了", "一般", "还行")  # a word is learnt once five comments hold it
    texts = [start + end for starts in subjects for start in starts for end in endings]
    encoder, encoded = fit_text(texts)
    assert encoder.language == "other"
    assert agreement(encoded, np.repeat(range(3), 10)) == 1


def test_the_state_holds_no_word_of_a_comment(korean):
    text = json.dumps(
        fit_text([f"{t} 홍길순 010-1234-5678" for t in korean[0]])[0].state(), default=len, ensure_ascii=False
    )
    assert not any(word in text for word in ("홍길순", "1234", "로그인", "택배"))


def test_a_state_whose_parts_disagree_is_refused(korean):
    state = fit_text(korean[0])[0].state()
    state["blocks"][0]["view"]["keys"] = np.arange(3)
    with pytest.raises(ValueError, match="do not fit"):
        TextEncoder.from_state(state)


@pytest.mark.parametrize("mark", [["없는말뷁", "NNG", 0], ["가격", "???", 0], ["가격", "NNG", 10**30]])
def test_a_landmark_that_kiwi_lacks_is_a_plain_error(korean, mark):
    state = fit_text(korean[0])[0].state()
    state["blocks"][1]["view"]["landmarks"][0] = mark
    with pytest.raises(MoimError, match="fit it again"):
        TextEncoder.from_state(state).encode(["배송"])


def test_own_vectors_decide_the_groups(english):
    truth = np.arange(48) % 3
    vectors = np.eye(8)[truth] + np.random.default_rng(0).normal(0, 0.05, (48, 8))
    texts = ["same text"] * 24 + english[0][24:]
    encoder, encoded = fit_text(texts, vectors=vectors)
    assert agreement(encoded, truth) == 1
    assert np.array_equal(saved_and_loaded(encoder).encode(texts[:1], vectors[:1]).matrix[0], rows(encoded)[0])
    for wrong in (None, vectors[:5], vectors[:, :4], vectors * np.nan):
        with pytest.raises(MoimError, match="vector"):
            encoder.encode(texts, wrong)


def test_the_english_model_can_come_from_a_folder(english, english_model, tmp_path):
    (tmp_path / "onnx").mkdir()
    for file in models._FILES:
        shutil.copy(models._fetch(file), tmp_path / file)
    assert np.array_equal(fit_text(english[0], model=str(tmp_path))[1].matrix, fit_text(english[0])[1].matrix)


def test_a_model_out_of_reach_names_the_way_out(english, monkeypatch):
    def unreachable(file):
        raise OSError("no network")

    monkeypatch.setattr(models, "_fetch", unreachable)
    monkeypatch.setattr(recipes, "load_reader", models.load_reader.__wrapped__)
    with pytest.raises(MoimError, match="--model none"):
        fit_text(english[0])


def test_a_named_model_asks_for_its_extra(english, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(MoimError, match=r"\[models\]"):
        fit_text(english[0], model="some/model")


@pytest.mark.filterwarnings("ignore")
def test_a_multilingual_model_joins_languages_by_subject(english):
    pytest.importorskip("sentence_transformers")
    others = [
        "La sopa estaba muy salada",
        "Die Suppe war kalt",
        "No puedo iniciar sesión",
        "Die Anmeldung schlägt fehl",
    ]
    texts, truth = others + english[0][16:], np.r_[1, 1, 2, 2, english[1][16:]] - 1
    encoder, encoded = fit_text(texts, model="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")
    assert agreement(encoded, truth) == 1
    assert np.array_equal(saved_and_loaded(encoder).encode(texts[:1]).matrix[0], rows(encoded)[0])


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_korean_is_encoded_in_a_forked_child(korean):
    encoder, encoded = fit_text(korean[0])

    def check():
        sys.exit(not np.array_equal(encoder.encode(korean[0]).matrix, encoded.matrix))

    child = multiprocessing.get_context("fork").Process(target=check, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0

"""Which columns are text, and what a model keeps of them."""

import zipfile

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import voteql
from tests.data.tables import columns_text, kinds, noise, refusal, train
from tests.ensembles.running import run, score
from tests.text.reviews import FILLER, reviews
from voteql import limits

SENTENCES = reviews(60)["review"].to_list()


@pytest.mark.parametrize(
    ("cells", "settings", "kind"),
    [
        (SENTENCES, {}, "text"),
        (SENTENCES[:30] * 2, {}, "text"),
        (SENTENCES[:2] + [""] * 58, {}, "text"),
        (SENTENCES[:5] * 12, {}, "category"),
        ([f"{word} Smith" for word in FILLER], {}, "an identifier"),
        (FILLER, {"text": ["it"]}, "text"),
        (noise(60), {"text": ["it"]}, "text"),
        (SENTENCES, {"categorical": ["it"]}, "category"),
        (SENTENCES, {"features": ["it"]}, "text"),
    ],
)
def test_what_is_read_as_text(cells, settings, kind):
    assert kinds(train(columns_text(it=cells, x=noise(60)), **settings)[0])["it"] == kind


def test_text_is_a_setting_and_still_a_name():
    table = reviews(40).rename({"review": "text"})
    assert run("text text\nlet text = lr\ntext", table).to_dict()["features"] == {"text": "text"}
    assert "both `numeric` and `text`" in refusal(run, "text text\nnumeric text\nlr", table)


def test_a_wordy_category_answers_levels_that_it_never_saw():
    ranks = ["junior", "staff", "senior", "chief"]
    jobs = pl.DataFrame(
        [(f"{rank} {trade}", 10.0 * at) for trade in FILLER for at, rank in enumerate(ranks)] * 2,
        schema=["title", "pay"],
        orient="row",
    )
    spec = "task regression\ngroup job\ntarget pay\nlr"
    jobs = jobs.with_columns(job="title")
    assert score(spec, jobs, "r2") > 0.9
    assert score(f"categorical title\n{spec}", jobs, "r2") < 0.1


def test_a_model_file_holds_no_word_and_answers_each_row_alike(tmp_path):
    spec = 'route(when review is missing or review = "none yet" then dummy, else soft(lr, stump))'
    fitted = voteql.fit(spec, reviews(80))
    fitted.save(path := tmp_path / "model.vqm")
    with zipfile.ZipFile(path) as archive:
        held = b"".join(archive.read(name) for name in archive.namelist())
    words = [*FILLER, "splendid", "dreadful"]
    assert [it for it in words for code in ("utf-8", "utf-32-le") if it.encode(code) in held] == []
    model = voteql.load(path)
    new = pl.DataFrame({"review": ["so SPLENDID!", "dreadful", None, "unheard of", " none yet"]})
    answers = model.predict_proba(new)
    assert_array_equal(answers, fitted.predict_proba(new))
    np.testing.assert_allclose(
        answers, np.vstack([model.predict_proba(new[at]) for at in range(5)])
    )
    assert answers[0, 1] > 0.5 > answers[1, 1]
    assert_array_equal(answers[[2, 4]], 0.5)


def test_accents_and_line_ends_have_one_spelling():
    cells = ["caf\u00e9\nau lait", " cafe\u0301\r\nau lait", "cafe au lait"]
    X = train(columns_text(it=cells), text=["it"])[1].X[:, 0]
    assert X[0] == X[1] != X[2]


def test_a_text_past_the_limit_is_refused_in_training_and_unanswered_later():
    table = reviews(40)
    model = voteql.fit("lr", table)
    table[3, "review"] = "a " * (limits.TEXT_CHARACTERS // 2 + 1)
    assert "longer than the limit of 1,000,000 characters" in refusal(run, "lr", table)
    assert np.flatnonzero(model.decide(table).rejected).tolist() == [3]

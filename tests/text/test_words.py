"""The step `words`, against scikit-learn, and what it may not learn."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer
from sklearn.linear_model import Ridge

import voteql
from tests.ensembles.running import run, score
from tests.ensembles.test_steps import seen
from tests.text.reviews import CHINESE, ENGLISH, HINDI, THAI, babble, reviews


@pytest.mark.parametrize("weighted", [False, True])
def test_it_gives_a_ridge_on_tf_idf_then_its_components_and_the_length(weighted):
    train, test = reviews(200), reviews(50, seed=1)
    weights = np.tile([0.2, 1.8], 100) if weighted else np.ones(200)
    train, test = train.with_columns(w=weights), test.with_columns(w=pl.lit(1))
    _, tested = seen("words[characters=false, topics=1]", train, test, "target y\nsample_weight w")
    tf_idf = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    X, new = tf_idf.fit_transform(train["review"]), tf_idf.transform(test["review"])
    slopes = Ridge(2).fit(X.toarray(), train["y"] == 0, sample_weight=weights).coef_
    axis = np.linalg.svd(X.toarray())[2][0]
    assert_allclose(tested[:, 0], new @ slopes, atol=0.01)  # the solver stops early
    assert_allclose(tested[:, 1], abs(new @ axis), atol=0.01)
    assert_allclose(tested[:, 2], np.log1p(test["review"].str.len_chars()))


@pytest.mark.parametrize("language", [ENGLISH, CHINESE, THAI, HINDI])
def test_a_table_of_only_text_is_learned_in_any_script(language):
    assert score("lr", reviews(150, language=language)) > 0.95


@pytest.mark.parametrize(
    "model",
    [
        "soft(nb, knn, gbm[n=10], rf[n=10])",
        "boost(stump, n=3)",
        "bag(stack(lr, nb -> lr, cv=2), n=2)",
        "stack(dummy -> lr, passthrough=true, cv=2)",
        "dynamic(lr, nb, cv=2)",
        "cols[review] | pca[2] | lr",
        "route(when review is missing then dummy, else lr)",
    ],
)
def test_every_kind_of_model_reads_text(model):
    assert score(f"evaluate holdout(0.3)\n{model}", reviews(150)) > 0.9


def test_many_classes_and_values_are_learned():
    table = babble(600).with_columns(number=pl.int_range(600) % 15)
    table = table.with_columns(pl.format("{} kind{}", "review", "number").alias("review"))
    assert score("target number\ndrop y\ntask classification\nlr", table) > 0.95
    assert score("target number\ndrop y\ntask regression\nlr", table, "r2") > 0.75


@pytest.mark.parametrize(
    "model", ["lr", "stack(knn[k=1], rf[n=10] -> lr, cv=2)", "bag(greedy(lr, nb, cv=2), n=2)"]
)
def test_random_text_scores_chance(model):
    assert abs(score(f"evaluate kfold(2)\n{model}", babble(400)) - 0.5) < 0.08  # 3 deviations


def test_a_training_rows_score_holds_nothing_of_its_groups_labels():
    table = babble(100).with_columns(g=pl.int_range(100))
    copies = pl.concat([table] * 4).with_columns(pl.col("y") * 1.5)
    test = babble(5, seed=1).with_columns(pl.col("y") * 1.5)

    def correlation(settings):
        trained, _ = seen("words", copies, test.with_columns(g=-1), f"target y\n{settings}")
        return np.corrcoef(trained[:, 0], copies["y"])[0, 1]

    assert correlation("drop g") > 0.9
    assert abs(correlation("group g")) < 0.3


def test_under_time_a_score_comes_only_from_earlier_rows():
    table, test = reviews(120).with_columns(t=pl.int_range(120)), reviews(5).with_columns(t=500)
    flipped = table.with_columns(y=pl.when(pl.col("t") < 60).then("y").otherwise(1 - pl.col("y")))
    before, after = (
        seen("cols[review]", it, test, "target y\ntime t")[0][:, 0] for it in (table, flipped)
    )
    # The sign says only which class is the commoner.
    assert_allclose(abs(before[:80]), abs(after[:80]), atol=1e-5)
    assert not np.allclose(abs(before[80:]), abs(after[80:]), atol=0.01)


def test_held_out_texts_change_nothing_that_is_learned():
    table = reviews(100).with_columns(fold=pl.int_range(100) // 50)
    other = pl.concat([table[:50], babble(49).with_columns(fold=pl.lit(1, pl.Int64)), table[99:]])
    spec = "target y\nevaluate folds(fold)\nwords[topics=3] | lr"
    one, two = (run(spec, it).evaluation.outcomes[0].decisions[1] for it in (table, other))
    assert_allclose(one.scores[-1], two.scores[-1])


def test_each_text_is_split_into_terms_once_and_a_changed_text_spoils_the_cache(
    monkeypatch, tmp_path
):
    split, transform = [], HashingVectorizer.transform
    monkeypatch.setattr(
        HashingVectorizer,
        "transform",
        lambda it, texts: split.extend(texts) or transform(it, texts),
    )
    spec, table = "words[characters=false] | stack(lr, nb -> lr)", reviews(60)
    for _ in range(2):
        voteql.run(spec, table, jobs=2, cache=tmp_path)
        assert sorted(split) == sorted([*table["review"], ""])
    table[0, "review"] += " again"
    voteql.run(spec, table, cache=tmp_path)
    assert table[0, "review"] in split


@pytest.mark.parametrize("cells", [[None] * 20, ["!"] * 20, list("abcdefghijklmnopqrst")])
def test_text_with_no_usable_term_still_runs(cells):
    table = reviews(20).with_columns(review=pl.Series(cells, dtype=pl.String))
    assert score("text review\nwords[topics=5] | lr", table) < 0.9


@pytest.mark.parametrize("spec", ["scale | words | lr", "categorical review\nwords | lr"])
def test_words_where_no_text_reaches_is_a_mistake(spec):
    with pytest.raises(voteql.VoteQLError, match="no text reaches `words`"):
        voteql.check(spec, reviews(30))


def test_a_blank_or_a_strange_text_does_not_send_a_linear_model_far_off():
    random = np.random.default_rng(0)
    texts = [" ".join(f"w{word}" for word in random.integers(50, size=9)) for _ in range(400)]
    signal, noise = random.normal(size=(2, 400))
    table = pl.DataFrame({"note": texts, "a": signal, "y": signal + noise / 2})
    model = voteql.fit("target y\nlr", table)
    answers = model.predict([{"note": text, "a": 0.0} for text in (None, "hello", texts[0] * 9)])
    assert abs(answers[0]) < 0.1
    assert np.abs(answers).max() < 0.6
    assert np.abs(model.reasons(table[:5]).effects[:, 0]).max() < 0.3

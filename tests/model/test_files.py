import dataclasses
import json
import zipfile

import numpy as np
import pytest

import voteql
from tests.model.tables import MODELS, SETTINGS, customers
from voteql import VoteQLError
from voteql.builtin.learners.layers import Layers
from voteql.builtin.steps import encode
from voteql.modelfile import contents
from voteql.plugin import Format, Learner, Option, Rule, hookimpl, options, weighted_sum
from voteql.registry import using

TRAINING, NEW = customers(60, seed=0), customers(40, seed=1)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.vqm"


def fit(model):
    return voteql.fit(f"target left\n{SETTINGS}{model}", TRAINING)


def read_json(path, name):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read(name))


def rewrite(path, name, document):
    with zipfile.ZipFile(path) as archive:
        entries = {each: archive.read(each) for each in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for each, content in (entries | {name: json.dumps(document)}).items():
            archive.writestr(each, content)


def set_field(path, format_name, field, value):
    document = read_json(path, "payload.json")
    parts = document["parts"]
    state = parts[next(part for part in parts if part[:2] == ["object", format_name])[2][0]]
    state[state.index(field) + 1] = value
    rewrite(path, "payload.json", document)


class Plugin:
    __name__ = "mine"

    def __init__(self, *, learners=(), combiners=(), formats=()):
        self.learners, self.combiners, self.formats = learners, combiners, formats

    @hookimpl
    def voteql_learners(self):
        return self.learners

    @hookimpl
    def voteql_combiners(self):
        return self.combiners

    @hookimpl
    def voteql_formats(self):
        return self.formats


@dataclasses.dataclass
class Coin:
    chance: float

    def predict(self, X):
        return np.tile([1 - self.chance, self.chance], (len(X), 1))


COIN = Learner(name="coin", summary="", fit=lambda training: Coin(training.y.mean()))
SQUARED = Rule(name="squared", summary="", combine=lambda votes: weighted_sum(votes) ** 2)


@pytest.mark.parametrize("name", MODELS)
def test_a_loaded_model_predicts_identically_and_saves_again(name, fitted, path):
    fitted(name).save(path)
    loaded = voteql.load(path)
    for before, after in zip(
        *(dataclasses.astuple(each.decide(NEW)) for each in (fitted(name), loaded)), strict=True
    ):
        np.testing.assert_array_equal(before, after)
    loaded.save(path)
    assert read_json(path, "manifest.json")["spec"] == fitted(name).spec
    assert voteql.load(path).trained.outline == fitted(name).trained.outline


def test_the_manifest_shows_the_members_that_were_kept(path):
    fit("soft(lr, knn, best(lda, constant[no])) weights 3,0,1").save(path)
    assert read_json(path, "manifest.json")["model"]["members"] == [
        {"name": "lr", "weight": 3},
        {"name": "best(lda, constant[no])", "weight": 1, "members": [{"name": "lda", "weight": 1}]},
    ]
    assert "nearest_rows" not in str(read_json(path, "payload.json"))


@pytest.mark.parametrize(
    "model", ["lr", "hard(lr, nb, cart)", "route(when spend = 12345.678 then lr, else nb)"]
)
def test_a_changed_prediction_is_caught_but_not_a_last_digit(model, path, monkeypatch):
    fit(model).save(path)
    predict = Layers.predict

    def shifted(error):
        return lambda self, X: predict(self, X) * [1 + error, 1 - error]

    monkeypatch.setattr(Layers, "predict", shifted(1e-13))
    assert voteql.load(path).name == model
    monkeypatch.setattr(Layers, "predict", shifted(1e-4))
    with pytest.raises(VoteQLError, match="no longer gives the predictions"):
        voteql.load(path)


def test_a_changed_prediction_names_the_libraries_that_changed(path, monkeypatch):
    fit("lr").save(path)
    monkeypatch.setattr(encode, "_DAY", 86_000)
    then = contents.versions()
    monkeypatch.setattr(contents, "versions", lambda: then | {"numpy": "99"})
    with pytest.raises(VoteQLError, match=rf"go back to numpy {then['numpy']} \(now 99\)"):
        voteql.load(path)


def test_a_learner_that_refuses_odd_rows_can_be_saved(path):
    model = fit("cols[spend, plan] | MultinomialNB")
    model.save(path)
    assert (voteql.load(path).predict(NEW) == model.predict(NEW)).all()


@pytest.mark.parametrize("model", ["squared(lr, nb)", "bag(nb, n=2, by=squared)", "coin"])
def test_a_missing_plugin_is_named(model, path):
    with using(Plugin(learners=[COIN], combiners=[SQUARED], formats=[Format.of("coin", Coin)])):
        fitted = fit(model)
        fitted.save(path)
        assert (voteql.load(path).predict_proba(NEW) == fitted.predict_proba(NEW)).all()
    with pytest.raises(VoteQLError, match=r"`(squared|coin)` from the plugin `mine`, which is not"):
        voteql.load(path)


def test_an_option_added_later_takes_its_default(path):
    with using(Plugin(combiners=[SQUARED])):
        fitted = fit("squared(lr, nb)")
        fitted.save(path)
        expected = fitted.predict_proba(NEW)
    later = dataclasses.replace(
        SQUARED,
        options=(Option("power", options.whole(), 2, ""), options.SEED),
        combine=lambda votes, power: weighted_sum(votes) ** power,
    )
    with using(Plugin(combiners=[later])):
        assert (voteql.load(path).predict_proba(NEW) == expected).all()


def test_a_model_that_would_not_reopen_leaves_the_old_file(path):
    path.write_bytes(b"old")
    lossy = Format("coin", Coin, lambda coin: round(float(coin.chance)), Coin)
    plugin = Plugin(learners=[COIN], formats=[lossy])
    with using(plugin), pytest.raises(VoteQLError, match="would not open again"):
        fit("coin").save(path)
    assert path.read_bytes() == b"old" and list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "format_name", "field", "value"),
    [
        ("steps", "calendar", "width", 2**31),
        ("steps", "leaf", "n_classes", 2**31),
        ("steps", "leaf", "gives", "values"),
        ("steps", "leaf", "scale", "x"),
        ("steps", "vote", "name", "lr"),
        ("steps", "vote", "n_classes", 3),
        ("steps", "column_voter", "column", "age"),
        ("routes", "condition", "operator", "not"),
        ("routes", "routed", "name", "stack"),
        ("learned", "rejecting", "threshold", None),
    ],
)
def test_an_unsound_field_is_reported_as_damage(name, format_name, field, value, fitted, path):
    fitted(name).save(path)
    set_field(path, format_name, field, value)
    with pytest.raises(VoteQLError, match="damaged") as caught:
        voteql.load(path)
    assert "allocate" not in str(caught.value)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format": 3}, "newer format"), ({"schema": {}}, "damaged"), ({"plugins": 1}, "damaged")],
)
def test_an_unusable_manifest_is_explained(change, message, fitted, path):
    fitted("ties").save(path)
    rewrite(path, "manifest.json", read_json(path, "manifest.json") | change)
    with pytest.raises(VoteQLError, match=message):
        voteql.load(path)


def test_a_column_without_a_name_is_damage(fitted, path):
    fitted("ties").save(path)
    manifest = read_json(path, "manifest.json")
    manifest["schema"]["columns"][1]["name"] = ""
    rewrite(path, "manifest.json", manifest)
    with pytest.raises(VoteQLError, match="a column has no name"):
        voteql.load(path)

"""A tiny model in a folder stands in for the hub's, except where VOTEQL_REQUIRE_HUB is set."""

import json
import os
import zipfile

import numpy as np
import onnx
import polars as pl
import pytest
import voteql_embeddings
from numpy.testing import assert_allclose
from tokenizers import Tokenizer, models, pre_tokenizers
from voteql_embeddings import DEFAULT_MODEL, DEFAULT_REVISION, SentenceModel

import voteql
from voteql.plugin import Texts
from voteql.testing import check_plugin, using

WORDS = ["[UNK]", "good", "bad", "fine", "poor", "soup", "bread", "0", "1", "2", "3"]
needs_hub = pytest.mark.skipif(not os.environ.get("VOTEQL_REQUIRE_HUB"), reason="needs the hub")


def write_model(folder, seed=0):
    """Gives each word's vector. `fine` has that of `good`, and `poor` that of `bad`."""
    vectors = np.random.default_rng(seed).normal(size=(len(WORDS), 6)).astype(np.float32)
    vectors[3:5] = vectors[1:3]
    network = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]> '
        "lookup (int64[rows, tokens] input_ids) => (float[rows, tokens, 6] states)"
        "{ states = Gather(vectors, input_ids) }"
    )
    network.graph.initializer.append(onnx.numpy_helper.from_array(vectors, "vectors"))
    (folder / "onnx").mkdir(parents=True, exist_ok=True)
    onnx.save(network, folder / "onnx" / "model.onnx")
    tokenizer = Tokenizer(models.WordLevel({it: at for at, it in enumerate(WORDS)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    return vectors


@pytest.fixture
def embed(tmp_path):
    write_model(tmp_path / "model")
    with using(voteql_embeddings):
        yield f"embed[{json.dumps(str(tmp_path / 'model'))}]"


def meals(verdicts, rows=60):
    texts = [f"the {WORDS[5 + at % 3 % 2]} of day{at} was {verdicts[at % 2]}" for at in range(rows)]
    return pl.DataFrame({"remark": texts, "y": [at % 2 for at in range(rows)]})


def vectors_of(model, texts):
    known = Texts.of(texts)
    return model.vectors(known, known.cells[[known.distinct.index(text) for text in texts]])


def test_it_conforms(embed):
    check_plugin(voteql_embeddings, {"embed": f"{embed} | lr"})


def test_a_vector_is_the_mean_of_the_first_tokens_at_unit_length(tmp_path):
    words = write_model(tmp_path)
    model = SentenceModel(str(tmp_path), True, voteql_embeddings._digest(tmp_path), 2)
    mean = words[1] + words[5]
    expected = [mean / np.linalg.norm(mean), np.zeros(6)]
    assert_allclose(vectors_of(model, ["good soup bad", ""]), expected, atol=1e-6)


def test_it_knows_words_that_training_never_had(embed):
    model, new = voteql.fit(f"{embed} | lr", meals(["bad", "good"])), meals(["poor", "fine"])
    assert model.predict(new).tolist() == new["y"].to_list()


def test_each_distinct_text_is_embedded_once_a_run(embed, monkeypatch):
    rows, run = [], voteql_embeddings._Encoder._run
    monkeypatch.setattr(
        voteql_embeddings._Encoder, "_run", lambda it, ids: rows.extend(ids) or run(it, ids)
    )
    table = pl.concat([meals(["bad", "good"])] * 2).with_columns(again="remark")
    voteql.run(f"target y\nstack({embed} | lr, {embed} | nb -> lr)", table, jobs=1)
    assert len(rows) == 60 + 1  # and the blank


def test_another_model_in_the_folder_is_noticed(embed, tmp_path):
    spec, table = f"{embed} | lr", meals(["bad", "good"])
    voteql.fit(spec, table).save(path := tmp_path / "model.vqm")
    before = voteql.run(spec, table, cache=tmp_path / "cache").to_polars()
    write_model(tmp_path / "model", seed=1)
    voteql_embeddings._encoder.cache_clear()  # as in a new process
    with pytest.raises(voteql.RunError, match="has changed"):
        voteql.load(path).predict(table)
    after = voteql.run(spec, table, cache=tmp_path / "cache").to_polars()
    assert before["log_loss"][0] != after["log_loss"][0]


def test_a_folder_without_a_model_is_named(embed, tmp_path):
    with pytest.raises(voteql.RunError, match=r"must hold onnx/model\.onnx"):
        voteql.run(f"embed[{json.dumps(str(tmp_path))}] | lr", meals(["bad", "good"]))


@needs_hub
def test_the_real_model_knows_synonyms_and_its_revision_is_pinned(tmp_path):
    with using(voteql_embeddings):
        fitted = voteql.fit('embed[revision="main"] | lr', meals(["disgusting", "delicious"]))
        fitted.save(path := tmp_path / "model.vqm")
        new = meals(["revolting", "tasty"])
        assert voteql.load(path).predict(new).tolist() == new["y"].to_list()
    with zipfile.ZipFile(path) as archive:
        assert DEFAULT_REVISION.encode() in b"".join(map(archive.read, archive.namelist()))


@needs_hub
def test_a_real_vector_does_not_depend_on_its_batch():
    model = SentenceModel(DEFAULT_MODEL, False, DEFAULT_REVISION, 256)
    texts = ["a cat sat", "a dog ran", "the rates of interest rose " * 200]
    alone = np.vstack([vectors_of(model, [text]) for text in texts])
    assert_allclose(vectors_of(model, texts), alone, atol=1e-6)

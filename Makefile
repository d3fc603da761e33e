PYTHON ?= python3
BIN := .venv/bin
PLUGINS := $(wildcard plugins/voteql-*)

.PHONY: demo test lint bench

demo: .venv/has-voteql
	$(BIN)/voteql run examples/calls.vq examples/churn.csv
	$(BIN)/voteql fit examples/calls.vq examples/churn.csv -o .venv/calls.vqm
	$(BIN)/voteql predict .venv/calls.vqm examples/new_customers.csv --reasons 1

test: .venv/has-tools
	$(BIN)/pytest -q -n 2

lint: .venv/has-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy voteql $(wildcard plugins/*/voteql_*)
	$(BIN)/lint-imports

bench: .venv/has-peers
	$(BIN)/python -m benchmarks $(SUITES)

.venv/has-voteql: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/has-tools: .venv/has-voteql $(PLUGINS:%=%/pyproject.toml)
	$(BIN)/pip install --quiet --editable '.[dev]' $(PLUGINS:%=--editable %)
	$(BIN)/pip install --quiet --editable 'plugins/voteql-boosters[xgboost,catboost]'
	$(BIN)/pip install --quiet --editable 'plugins/voteql-embeddings[test]'
	touch $@

.venv/has-peers: .venv/has-voteql benchmarks/requirements.txt
	$(BIN)/pip install --quiet --requirement benchmarks/requirements.txt
	touch $@

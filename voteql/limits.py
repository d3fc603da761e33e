"""The sizes past which VoteQL refuses a job. docs/language.md lists them for users."""

SPEC_CHARACTERS = 100_000
NESTING_DEPTH = 40
EXPRESSION_TERMS = 1_000
DERIVED_COLUMNS = 1_000
SWEEP_MEMBERS = 1_000
PLAN_MODELS = 10_000
GENERATED_MEMBERS = 100_000
FOLDS = 1_000
PLANNED_FITS = 100_000
GENERATED_FITS = 10_000_000
CLASSES = 1_000
TEXT_CHARACTERS = 1_000_000
VOTERS = 10_000  # under `votes`
VOTER_CELLS = 20_000_000  # voters × items, where a model needs each of them as a column
JOINED_FILES = 1_000
SAVED_MODELS = 100  # that one spec names
SAVED_DEPTH = 4  # of saved models inside saved models

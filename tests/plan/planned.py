from tests.language.fuzzing import small_table
from voteql.api.inputs import read_problem


def plan(text):
    return read_problem(text, small_table().drop("note")).plan


def model(text):
    return plan(text).ensembles[-1]

"""The clause `ties`."""

from dataclasses import replace
from typing import cast, get_args

from voteql.core.winners import Ties
from voteql.errors import mistake
from voteql.kinds.common.clause import ClauseCall, already_has
from voteql.kinds.common.node import Node
from voteql.kinds.common.requirements import require_output
from voteql.kinds.generator import GeneratorNode
from voteql.kinds.rule import RuleNode
from voteql.language import syntax
from voteql.language.values import check_word


def check_clause(clause: syntax.Clause) -> None:
    check_word(clause.values[0], "way to settle ties", get_args(Ties))


def add_clause(node: Node, call: ClauseCall) -> Node:
    clause = call.written
    ties = cast(Ties, clause.values[0].text)
    if not isinstance(node, RuleNode | GeneratorNode):
        cure = "`ties` follows a vote such as `hard(…)`, before any `reject` or `else`"
        raise mistake(f"`{node.text}` has no ties to settle", cure, clause.span)
    if node.ties != "random" and not node.opaque:
        raise already_has(node, clause)
    rule = node.config if isinstance(node, RuleNode) else node.rule
    if rule.definition.quorum is not None:
        cure = "add `else MODEL` to answer those rows, or vote with `hard`"
        raise mistake(f"`{rule.name}` rejects every tied row", cure, clause.span)
    if ties == "soft":
        if rule.name == "soft":
            message = "`ties soft` cannot settle a tie of `soft` itself"
            raise mistake(message, "use `ties first` or `ties reject`", clause.span)
        members = node.members if isinstance(node, RuleNode) else node.parts
        require_output("`ties soft`", "probabilities", members, "use `ties first`")
    return replace(node, ties=ties)

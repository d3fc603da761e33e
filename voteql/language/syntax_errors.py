"""Words for a syntax error, from the token met and the tokens that would have done."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass

from voteql.errors import Diagnostic, Span, did_you_mean
from voteql.language.builder import Word
from voteql.language.statements import (
    CLAUSES,
    CLOSERS,
    CLOSING,
    OPENING_WORDS,
    SETTINGS,
    WITH_EXPRESSIONS,
    is_setting,
)

_DATE = re.compile(r"\d+[-/]\d+[-/]\d+")
_LOOKALIKES = {"“": '"', "”": '"', "‘": "'", "’": "'", "、": ",", "–": "-", "—": "-"}
_OPERATORS = {"<>": "!=", "=<": "<=", "=>": ">=", "&": "and", "|": "or", "!": "not"}
_SPELLING = {
    "COMPARISON": "a comparison such as `<`, `=`, `in` or `is missing`",
    "AND": "`and`",
    "OR": "`or`",
    "THEN": "`then`",
    "_COMMA": "`,`",
    "_COLON": "`:`",
    "_DOTS": "`..`",
}
_FORMS = {
    "target": "target COLUMN",
    "task": "task classification",
    "evaluate": "evaluate kfold(10)",
    "metrics": "metrics accuracy, log_loss",
    "costs": 'costs {"bad": 10, "good": 1}',
    "positive": "positive LABEL",
    "seed": "seed 1",
    "dates": "dates day_first",
    "decimal": "decimal comma",
    "missing": 'missing -200, "unknown" in COLUMN',
    "votes": "votes ITEM, VOTER, LABEL",
    "ordinal": "ordinal COLUMN (low, medium, high)",
    "derive": "derive NAME = EXPRESSION",
    "let": "let NAME = MODEL",
    "ensemble": "ensemble NAME = MODEL",
    "weights": "weights 2,1,1` or `weights learned",
    "ties": "ties first",
    "threshold": "threshold 0.2`, `threshold learned` or `threshold costs",
    "interval": "interval 0.9",
    "reject": "reject below 0.8` or `reject risk 0.05",
}


@dataclass(frozen=True)
class ParseFailure:
    """The parser stopped at `words[at]`, or at the end."""

    words: list[Word]
    at: int
    unclosed: list[int]  # the positions of the brackets that are open
    accepted: set[str]

    def word(self, offset: int = 0) -> str:
        at = self.at + offset
        return self.words[at] if 0 <= at < len(self.words) else ""

    @property
    def span(self) -> Span:
        return self.words[min(self.at, len(self.words) - 1)].span

    @property
    def bracket(self) -> Word | None:
        return self.words[self.unclosed[-1]] if self.unclosed else None

    @property
    def in_condition(self) -> bool:
        before = reversed(self.words[: self.at])
        return next((each for each in before if each in ("when", "then")), "") == "when"

    @property
    def wants_model(self) -> bool:
        return {"NAME", "LPAR"} <= self.accepted and "STRING" not in self.accepted

    def blame(self, cure: str) -> Diagnostic:
        if not self.word():
            return Diagnostic(
                f"the statement ends too soon, after `{self.word(-1)}`", cure, self.span
            )
        return Diagnostic(f"unexpected `{self.word()}`", cure, self.span)


def explain(failure: ParseFailure) -> Diagnostic:
    guesses = _character, _bracket, _expression, _opening, _condition, _clause, _setting, _member
    for guess in guesses:
        if diagnostic := guess(failure):
            return diagnostic
    return failure.blame(_expected(failure))


def _character(failure: ParseFailure) -> Diagnostic | None:
    found = failure.word()
    if found in ('"', "'"):
        return Diagnostic("this string is never closed", f"end it with {found}", failure.span)
    if found == "#":
        return failure.blame("a comment needs a space before it")
    if found in ("/", "-") and found in (failure.word(1), failure.word(-1)):
        return failure.blame("a comment starts with `#`")
    if found == "%" and failure.word(-1)[-1:].isdigit():
        return failure.blame("write a share, such as 0.8 for 80%")
    plain = _LOOKALIKES.get(found) or unicodedata.normalize("NFKC", found)
    if len(found) == 1 and plain != found and plain in "(),\"'-":
        return failure.blame(f"write the plain `{plain}`")
    return None


def _bracket(failure: ParseFailure) -> Diagnostic | None:
    found, bracket = failure.word(), failure.bracket
    if bracket is None:
        stray = Diagnostic(f"this `{found}` closes nothing", "remove it", failure.span)
        return stray if found in CLOSERS else None
    closer = CLOSING[bracket]
    if not found:
        return Diagnostic(f"this `{bracket}` is never closed", f"add `{closer}`", bracket.span)
    if found in CLOSERS and found != closer:
        return Diagnostic(
            f"this `{bracket}` is never closed",
            f"add `{closer}` before the `{found}`",
            bracket.span,
        )
    return None


def _opening(failure: ParseFailure) -> Diagnostic | None:
    first, found = failure.words[0], failure.word()
    if failure.at == 1 and first in SETTINGS and found in ("=", ":"):
        cure = f"write {_form(first)}; being a keyword, `{first}` cannot name a model"
        return Diagnostic(f"a setting takes no `{found}`", cure, failure.span)
    naming = failure.at == (first in ("let", "ensemble")) and failure.word(1) == "="
    if naming and found.isidentifier():
        message = f"`{found}` is a keyword, and cannot name a model"
        return Diagnostic(message, "choose another name", failure.span)
    if failure.at == 1 and first.type == "NAME" and found not in (",", "->"):
        guess = did_you_mean(first, OPENING_WORDS)
        if guess and not did_you_mean(found, CLAUSES):
            return Diagnostic(f"`{first}` does not start a statement", guess, first.span)
    if first == "let" and "_EQUALS" in failure.accepted and failure.at == 2:
        return failure.blame(f"write {_form(first)}")
    if first in ("let", "ensemble") and failure.at <= 2 and not did_you_mean(found, CLAUSES):
        return failure.blame(f"write {_form(first)}")
    return None


def _expression(failure: ParseFailure) -> Diagnostic | None:
    first, found = failure.words[0], failure.word()
    if first not in WITH_EXPRESSIONS or not is_setting(failure.words):
        return None
    if first == "derive" and failure.at <= 2:
        return failure.blame(f'write {_form(first)}; quote a name with spaces, "like this"')
    if meant := _OPERATORS.get(failure.word(-1) + found) or _OPERATORS.get(found):
        return failure.blame(f"write `{meant}`")
    if "LSQB" in failure.accepted:
        return failure.blame('list the values in parentheses, as in `in ("a", "b")`')
    if found in ("^", "*"):
        return failure.blame("there are no powers: write `x * x`, or `sqrt(x)`")
    if "STRING" in failure.accepted:
        cure = "expected a column, a number or `(`"
        return failure.blame(
            cure if found else f"{cure}; to go on to another line, use parentheses"
        )
    if "PLUS" not in failure.accepted:
        return failure.blame(_expected(failure))
    if failure.words[min(failure.at, len(failure.words) - 1)].type == "COMPARISON":
        return failure.blame("join two comparisons with `and`")
    return failure.blame("expected `+`, `-`, `*`, `/` or a comparison; quote a name with spaces")


def _condition(failure: ParseFailure) -> Diagnostic | None:
    if not failure.in_condition:
        return None
    found, previous = failure.word(), failure.words[failure.at - 1].span
    if date := _DATE.match(previous.source.text, previous.start):
        span = Span(previous.source, *date.span())
        return Diagnostic("a date needs quotes", 'write it like "2024-01-31"', span)
    if meant := _OPERATORS.get(previous.text + found) or _OPERATORS.get(found):
        return failure.blame(f"write `{meant}`")
    if (
        "COMPARISON" in failure.accepted
        and found.isidentifier()
        and found not in ("then", "and", "or")
    ):
        return failure.blame(
            'quote a column with spaces, "like this"; compare with `<`, `=` or `in`'
        )
    if (
        "NOT" in failure.accepted
        and "STRING" in failure.accepted
        and "NUMBER" not in failure.accepted
    ):
        return failure.blame("a condition starts with a column, as in `age < 30`")
    if "LSQB" in failure.accepted:
        return failure.blame('list the values in parentheses, as in `in ("a", "b")`')
    return None


def _clause(failure: ParseFailure) -> Diagnostic | None:
    found, is_model = failure.word(), not is_setting(failure.words)
    if found in CLAUSES and is_model and (failure.bracket or not failure.at):
        cure = "put it after its model, on the same line"
        if failure.bracket:
            cure = f"put a member and its clauses in parentheses: `(MODEL {found} …)`"
            if found == "else" and failure.words[failure.unclosed[-1] + 1] == "when":
                cure = "put a comma before `else`"
        return Diagnostic(f"`{found}` cannot stand here", cure, failure.span)
    if not is_model or failure.bracket not in (None, "(") or failure.in_condition:
        return None
    start = failure.unclosed[-1] if failure.unclosed else 0
    for word in reversed(failure.words[start : failure.at]):
        if word in ("else", "=", *CLOSERS):
            break
        if word in CLAUSES and not did_you_mean(found, CLAUSES):
            return failure.blame(f"write {_form(word)}")
    guess = "WEIGHTS" in failure.accepted and did_you_mean(found, CLAUSES)
    return failure.blame(guess) if guess else None


def _setting(failure: ParseFailure) -> Diagnostic | None:
    first = failure.words[0]
    if not is_setting(failure.words) or failure.bracket:
        return None
    plain = ("evaluate", "seed", "task", "dates", "decimal", "metrics", "missing", "costs")
    if first in (*plain, "ordinal") or not failure.word():
        return failure.blame(f"write {_form(first)}")
    return failure.blame(
        'quote a name with spaces or signs, "like this"; separate names with commas'
    )


def _member(failure: ParseFailure) -> Diagnostic | None:
    found, bracket = failure.word(), failure.bracket
    if bracket and found == ":" and "_EQUALS" in failure.accepted:
        return failure.blame("an option is written `name=value`")
    if found == "[" and "LBRACE" in failure.accepted:
        return failure.blame("write a sweep as `{1, 3}`, and a tuple as `(64, 32)`")
    if not bracket and found in (",", "->"):
        return failure.blame("write one model a line, or combine them, as in `soft(lr, rf)`")
    if not bracket and "|" in (found or failure.word(-1), failure.word(-1)) and failure.wants_model:
        return failure.blame("write `STEP | MODEL` on one line, or inside parentheses")
    if failure.wants_model and found and failure.words[failure.at].type == "NUMBER" and bracket:
        return failure.blame("name the option, as in `bag(cart, n=100)` or `knn[k=3]`")
    if failure.wants_model and found[:1] in ('"', "'"):
        return failure.blame("write a model's name without quotes")
    return None


def _form(keyword: str) -> str:
    return f"`{_FORMS.get(keyword, f'{keyword} COLUMN')}`"


def _expected(failure: ParseFailure) -> str:
    accepted = failure.accepted
    if failure.wants_model:
        return "expected a model"
    if "STRING" in accepted:
        return "expected a number, a word or a quoted string"
    if "$END" in accepted:
        return "expected a clause such as `weights`, or the end of the line"
    choices = [spelling for name, spelling in _SPELLING.items() if name in accepted]
    if failure.bracket and accepted & {"RPAR", "RSQB", "RBRACE"}:
        choices.append(f"`{CLOSING[failure.bracket]}`")
    if not choices:
        choices = [{"_EQUALS": "`=`", "IN": "`in`"}.get(min(accepted), "`missing`")]
    return "expected " + " or ".join(choices)

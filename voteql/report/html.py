"""The self-contained HTML report, and the summary that a notebook shows."""

import math
import re
from base64 import b64encode
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from voteql.escapes import printable
from voteql.evaluation.findings import Findings
from voteql.report import sentences
from voteql.report.advice import advice
from voteql.report.numbers import Numbers, amount, percent
from voteql.report.voters import voter_tables


def report_page(findings: Findings) -> str:
    from voteql.report import plots

    return _render("report.html", findings, plots=plots)


def notebook_summary(findings: Findings) -> str:
    return _render("notebook.html", findings)


def _render(template: str, findings: Findings, **more: Any) -> str:
    environment = Environment(
        loader=PackageLoader("voteql.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_shown,
    )
    environment.filters |= {
        "percent": percent,
        "answer": _answer,
        "prose": _prose,
        "picture": _picture,
        "highlighted": _highlighted,
        "commas": "{:,}".format,
    }
    environment.tests["finite"] = math.isfinite
    numbers = Numbers.of(findings)
    environment.globals |= {
        "findings": findings,
        "run": findings.evaluation,
        "numbers": numbers,
        "sentences": sentences,
        "voter_tables": voter_tables,
        "advice": advice(findings, numbers),
        **more,
    }
    return environment.get_template(template).render()


def _shown(value: object) -> object:
    return printable(value) if type(value) is str else value


def _prose(text: str) -> Markup:
    """A sentence, with what it has in backticks set as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(printable(text)))))


def _highlighted(spec: str) -> Markup:
    from pygments import highlight
    from pygments.formatters.html import HtmlFormatter

    from voteql.language.highlighter import VoteQLLexer

    text = "\n".join(map(printable, spec.expandtabs(4).splitlines()))
    return Markup(highlight(text, VoteQLLexer(), HtmlFormatter(nowrap=True)))


def _answer(answer: str | float | None) -> str:
    if answer is None:
        return "–"
    return answer if isinstance(answer, str) else amount(answer)


def _picture(svg: bytes) -> str:
    # As an image, an SVG can neither run a script nor clash with another's ids.
    return "data:image/svg+xml;base64," + b64encode(svg).decode()

"""Text that a spreadsheet would run, and the apostrophe that stops it in a CSV file."""

import re

# Only text that starts like this can need an apostrophe. Polars and `re` both read the pattern.
SUSPECT = r"^'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])"

_SUSPECT = re.compile(SUSPECT)
_SIGNS = r"[=@]|[+\-/]+"
_NUMBER = r"[+\-] ?[$¢-¥₠-⃀]?[\d.,]+(?:[eE][+\-]?\d+)? ?[%$¢-¥₠-⃀]?"
_WORDS = r"[+\-@](?:[^\W\d][\w .\-]*|[\w .]+)"
# With a closing apostrophe, `'-1'` is a value in single quotes, and no escape to undo.
_INERT = re.compile(rf" *(?:{_SIGNS}|{_NUMBER}|{_WORDS}) *'?")
# An address is typed in one case. Mixed case, or small letters after `@`, marks an id.
_ADDRESS = re.compile(r"\b(?:[A-Z]{1,3}|(?<!@)[a-z]{1,3}|[Rr]\d*[Cc])0*[1-9]\d{0,6}\b")


def escaped(text: str) -> str:
    return f"'{text}" if _is_formula(text) else text


def unescaped(text: str) -> str:
    return text[1:] if text.startswith("'") and _is_formula(text) else text


def _is_formula(text: str) -> bool:
    """Apostrophes in front are passed over, so that escaping can always be undone."""
    if not _SUSPECT.match(text):
        return False
    text = text.lstrip("'")
    return not _INERT.fullmatch(text) or bool(_ADDRESS.search(text))

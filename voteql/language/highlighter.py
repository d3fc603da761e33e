"""The Pygments lexer. Pygments finds it by its entry point, and comes with rich."""

from collections.abc import Iterator

from pygments.lexer import Lexer
from pygments.token import Token, _TokenType

from voteql.errors import Source
from voteql.language.tokens import tokens

_TYPES = {
    "keyword": Token.Keyword,
    "name": Token.Name,
    "number": Token.Number,
    "string": Token.String,
    "symbol": Token.Operator,
    "comment": Token.Comment.Single,
    "break": Token.Text,
    "stray": Token.Error,
}


class VoteQLLexer(Lexer):
    name = "VoteQL"
    aliases = ("voteql", "vq")
    filenames = ("*.vq",)
    mimetypes = ("text/x-voteql",)

    def get_tokens_unprocessed(self, text: str) -> Iterator[tuple[int, _TokenType, str]]:
        end = 0
        for token in tokens(Source("<spec>", text)):
            start, kind = token.span.start, _TYPES[token.kind]
            if start > end:
                yield end, Token.Text.Whitespace, text[end:start]
            end = token.span.end
            if token.kind == "name" and text.startswith(("(", "["), end):
                kind = Token.Name.Function
            elif token.text in "()[]{},:;":
                kind = Token.Punctuation
            yield start, kind, token.text
        if end < len(text):
            yield end, Token.Text.Whitespace, text[end:]

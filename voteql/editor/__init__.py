"""What an editor asks about a spec. The plugin voteql-lsp puts it on the wire.

Places are offsets into the text, which may be half-written. Nothing here fits a model.
"""

from voteql.editor.completion import Completion, completions
from voteql.editor.diagnosis import Diagnosis, diagnose, quick_fix, warm_up
from voteql.editor.document import Document
from voteql.editor.navigation import definition, hover
from voteql.errors import Diagnostic, Source, Span
from voteql.language.formatter import format_spec

__all__ = [
    "Completion", "Diagnosis", "Diagnostic", "Document", "Source", "Span", "completions",
    "definition", "diagnose", "format_spec", "hover", "quick_fix", "warm_up",
]  # fmt: skip

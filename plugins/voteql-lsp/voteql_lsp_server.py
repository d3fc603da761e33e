"""The Language Server Protocol over `voteql.editor`."""

import asyncio
import bisect
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

import voteql
from voteql import editor

# How many seconds a check against the table may take before the spec's own mistakes go ahead.
_PATIENCE_ON_OPENING = 2.0
_PATIENCE_ON_EDITING = 0.05
_KINDS = {
    "keyword": types.CompletionItemKind.Keyword,
    "learner": types.CompletionItemKind.Class,
    "step": types.CompletionItemKind.Method,
    "combiner": types.CompletionItemKind.Function,
    "metric": types.CompletionItemKind.Unit,
    "function": types.CompletionItemKind.Function,
    "model": types.CompletionItemKind.Variable,
    "option": types.CompletionItemKind.Property,
    "value": types.CompletionItemKind.EnumMember,
    "column": types.CompletionItemKind.Field,
}

# Whole texts, since pygls would place a partial edit by Python's line breaks, not the protocol's.
server = LanguageServer(
    "voteql", voteql.__version__, text_document_sync_kind=types.TextDocumentSyncKind.Full
)
_table_checks = ThreadPoolExecutor(1)
_checking: dict[str, asyncio.Future[editor.Diagnosis]] = {}
_published: dict[str, tuple["Buffer", editor.Diagnosis]] = {}


class Buffer:
    """One version of an open file, with its offsets as the client counts them."""

    def __init__(self, uri: str) -> None:
        opened = server.workspace.get_text_document(uri)
        self.uri, self.version, self.text = uri, opened.version, opened.source
        path = to_fs_path(uri)
        folder = Path(path).parent if path else Path(server.workspace.root_path or ".")
        self.document = editor.Document(editor.Source(path or uri, self.text), folder)
        self._codec = opened.position_codec
        self._starts = [0, *(found.end() for found in re.finditer(r"\r\n?|\n", self.text))]

    def offset(self, position: types.Position) -> int:
        if position.line >= len(self._starts):
            return len(self.text)
        offset, units = self._starts[position.line], position.character
        while units > 0 and self.text[offset : offset + 1] not in ("", "\r", "\n"):
            units -= self._codec.client_num_units(self.text[offset])
            offset += 1
        return offset

    def position(self, offset: int) -> types.Position:
        line = bisect.bisect_right(self._starts, offset) - 1
        units = self._codec.client_num_units(self.text[self._starts[line] : offset])
        return types.Position(line, units)

    def range(self, span: editor.Span | None) -> types.Range:
        start, end = (span.start, span.end) if span else (0, len(self.text))
        return types.Range(self.position(start), self.position(end))


def serve() -> None:
    wire = sys.stdout.buffer
    with redirect_stdout(sys.stderr):  # a plugin's `print` must not reach the editor
        editor.warm_up()
        server.start_io(sys.stdin.buffer, wire)


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
async def did_open(params: types.DidOpenTextDocumentParams) -> None:
    await _check(Buffer(params.text_document.uri), _PATIENCE_ON_OPENING)


@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
async def did_change(params: types.DidChangeTextDocumentParams) -> None:
    await _check(Buffer(params.text_document.uri), _PATIENCE_ON_EDITING)


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def did_close(params: types.DidCloseTextDocumentParams) -> None:
    uri = params.text_document.uri
    _abandon_check(uri)
    _published.pop(uri, None)
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))


def _abandon_check(uri: str) -> None:
    if check := _checking.pop(uri, None):
        check.cancel()


async def _check(buffer: Buffer, patience: float) -> None:
    _abandon_check(buffer.uri)
    if buffer.document.table_path is None:
        _publish(buffer, editor.diagnose(buffer.document))
        return
    check = asyncio.wrap_future(_table_checks.submit(editor.diagnose, buffer.document))
    _checking[buffer.uri] = check
    await asyncio.wait([check], timeout=patience)
    if not check.done():
        _publish(buffer, editor.diagnose(buffer.document, with_table=False))
        await asyncio.wait([check])
    if _checking.get(buffer.uri) is check:
        _publish(buffer, check.result())


def _publish(buffer: Buffer, diagnosis: editor.Diagnosis) -> None:
    _published[buffer.uri] = buffer, diagnosis
    severity = types.DiagnosticSeverity
    diagnostics = [
        *(_diagnostic(buffer, each, severity.Error) for each in diagnosis.mistakes),
        *(_diagnostic(buffer, each, severity.Warning) for each in diagnosis.warnings),
    ]
    server.text_document_publish_diagnostics(
        types.PublishDiagnosticsParams(buffer.uri, diagnostics, buffer.version)
    )


def _diagnostic(
    buffer: Buffer, found: editor.Diagnostic, severity: types.DiagnosticSeverity
) -> types.Diagnostic:
    message = f"{found.message}\nhelp: {found.help}" if found.help else found.message
    return types.Diagnostic(buffer.range(found.span), message, severity, source="voteql")


@server.feature(
    types.TEXT_DOCUMENT_CODE_ACTION,
    types.CodeActionOptions(code_action_kinds=[types.CodeActionKind.QuickFix]),
)
def code_actions(params: types.CodeActionParams) -> list[types.CodeAction]:
    buffer = Buffer(params.text_document.uri)
    checked, diagnosis = _published.get(buffer.uri, (None, None))
    if checked is None or diagnosis is None or checked.text != buffer.text:
        diagnosis = editor.diagnose(buffer.document, with_table=False)
    actions = []
    for found in diagnosis.mistakes:
        diagnostic = _diagnostic(buffer, found, types.DiagnosticSeverity.Error)
        is_near = params.range.start.line <= diagnostic.range.start.line <= params.range.end.line
        if is_near and (text := editor.quick_fix(buffer.document, found)):
            edit = types.WorkspaceEdit({buffer.uri: [types.TextEdit(diagnostic.range, text)]})
            kind = types.CodeActionKind.QuickFix
            actions.append(types.CodeAction(f"Change to {text}", kind, [diagnostic], edit=edit))
    return actions


@server.feature(
    types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=[*'([="'])
)
@server.thread()  # it may have to wait for the table
def completion(params: types.CompletionParams) -> list[types.CompletionItem]:
    buffer = Buffer(params.text_document.uri)
    span, found = editor.completions(buffer.document, buffer.offset(params.position))
    replaced = buffer.range(span)
    return [
        types.CompletionItem(
            each.label,
            kind=_KINDS[each.kind],
            detail=each.detail or None,
            sort_text=f"{rank:05}",
            filter_text=each.text if span.text[:1] in ('"', "'") else None,
            text_edit=types.TextEdit(replaced, each.text),
        )
        for rank, each in enumerate(found)
    ]


@server.feature(types.TEXT_DOCUMENT_HOVER)
def hover(params: types.HoverParams) -> types.Hover | None:
    buffer = Buffer(params.text_document.uri)
    found = editor.hover(buffer.document, buffer.offset(params.position))
    if found is None:
        return None
    span, text = found
    # A fence keeps the columns of the options in line, and a spec's own text from being markup.
    fence = "`" * (3 + text.count("`"))
    content = types.MarkupContent(types.MarkupKind.Markdown, f"{fence}text\n{text}\n{fence}")
    return types.Hover(content, buffer.range(span))


@server.feature(types.TEXT_DOCUMENT_DEFINITION)
def definition(params: types.DefinitionParams) -> types.Location | None:
    buffer = Buffer(params.text_document.uri)
    span = editor.definition(buffer.document, buffer.offset(params.position))
    return types.Location(buffer.uri, buffer.range(span)) if span else None


@server.feature(types.TEXT_DOCUMENT_FORMATTING)
def formatting(params: types.DocumentFormattingParams) -> list[types.TextEdit]:
    buffer = Buffer(params.text_document.uri)
    try:
        text = editor.format_spec(buffer.document.source)
    except voteql.VoteQLError:
        return []
    is_same = text == buffer.text.replace("\r\n", "\n")
    return [] if is_same else [types.TextEdit(buffer.range(None), text)]

"""A real client talks to `voteql lsp` over its standard input and output."""

import asyncio
import subprocess
import sys

import pytest
from lsprotocol import types
from pygls.lsp.client import LanguageClient

# Each 𠮷 is one character, two UTF-16 units and four bytes.
TABLE = "𠮷田,年龄,结果\n" + "".join(f"{n % 7},{n % 5},{'是否'[n % 2]}\n" for n in range(40))
SPEC = "# on 表.csv\r\n# \u2028\r\nlet 𠮷 = knn\r\ndrop 𠮷田, 年龄龄; soft( 𠮷,lr)\r\n"


class Editor:
    def __init__(self, path, encoding):
        self.client = LanguageClient("test", "1")
        self.file = types.TextDocumentIdentifier(path.as_uri())
        self.encoding, self.version = encoding, 0
        self.published = asyncio.Queue()

        @self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def on_diagnostics(params):
            self.published.put_nowait(params)

    async def start(self):
        await self.client.start_io(sys.executable, "-m", "voteql", "lsp")
        general = types.GeneralClientCapabilities(position_encodings=[self.encoding])
        capabilities = types.ClientCapabilities(general=general)
        await self.client.initialize_async(types.InitializeParams(capabilities))
        self.client.initialized(types.InitializedParams())

    async def stop(self):
        await self.client.shutdown_async(None)
        self.client.exit(None)
        await self.client.stop()

    def write(self, text):
        self.text, self.version = text, self.version + 1
        if self.version == 1:
            item = types.TextDocumentItem(self.file.uri, "voteql", 1, text)
            self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        else:
            file = types.VersionedTextDocumentIdentifier(self.version, self.file.uri)
            change = types.TextDocumentContentChangeWholeDocument(text)
            self.client.text_document_did_change(types.DidChangeTextDocumentParams(file, [change]))

    async def diagnostics(self, count):
        """On a busy machine, the table's mistakes come in a second message."""
        while True:
            params = await self.published.get()
            if params.version == self.version and len(params.diagnostics) == count:
                return params.diagnostics

    def range(self, line, word):
        before = self.text.split("\r\n")[line].partition(word)[0]
        codec, size = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2)}[self.encoding]
        ends = (len(text.encode(codec)) // size for text in (before, before + word))
        return types.Range(*(types.Position(line, end) for end in ends))


async def session(editor):
    client, file = editor.client, editor.file
    editor.write(SPEC)
    (found,) = await editor.diagnostics(1)
    assert found.range == editor.range(3, "年龄龄")

    asked = types.CodeActionParams(file, found.range, types.CodeActionContext([found]))
    (action,) = await client.text_document_code_action_async(asked)
    assert list(action.edit.changes[file.uri]) == [types.TextEdit(found.range, "年龄")]

    items = await client.text_document_completion_async(
        types.CompletionParams(file, found.range.end)
    )
    assert [item.label for item in items] == ["𠮷田", "年龄", "结果"]
    assert items[0].text_edit.range == found.range

    use = editor.range(3, "𠮷,").start
    place = await client.text_document_definition_async(types.DefinitionParams(file, use))
    assert place.range == editor.range(2, "𠮷")

    shown = await client.text_document_hover_async(
        types.HoverParams(file, editor.range(3, "soft").start)
    )
    assert "soft: " in shown.contents.value

    asked = types.DocumentFormattingParams(file, types.FormattingOptions(4, True))
    (edit,) = await client.text_document_formatting_async(asked)
    assert edit.new_text.endswith("drop 𠮷田, 年龄龄\nsoft(𠮷, lr)\n")
    assert edit.range == types.Range(types.Position(0, 0), types.Position(4, 0))

    editor.write("soft(lr, ")
    assert "never closed" in (await editor.diagnostics(1))[0].message
    assert not await client.text_document_formatting_async(asked)
    editor.write("soft(lr, rf)")
    await editor.diagnostics(0)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8"])
def test_a_session(tmp_path, encoding):
    (tmp_path / "表.csv").write_text(TABLE, encoding="utf-8")

    async def run():
        editor = Editor(tmp_path / "我的 spec.vq", encoding)
        await editor.start()
        try:
            await asyncio.wait_for(session(editor), 120)
        finally:
            await editor.stop()

    asyncio.run(run())


def test_other_commands_do_not_import_the_server():
    code = "import sys, voteql; voteql.check('lr'); print({'voteql_lsp', 'pygls'} & {*sys.modules})"
    found = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert found.stdout == "{'voteql_lsp'}\n"

import io
import json
import zipfile

import pytest

from voteql.modelfile import read_archive, write_archive


class ModelFile:
    """One model file on disk, which a test can write, damage and read."""

    def __init__(self, path):
        self.path = path

    def write(self, payload, formats=(), manifest=None):
        buffer = io.BytesIO()
        write_archive(buffer, manifest or {}, payload, formats)
        self.path.write_bytes(buffer.getvalue())
        return buffer.getvalue()

    def read(self, formats=()):
        return read_archive(self.path, lambda manifest: formats)[1]

    def round_trip(self, payload, formats=()):
        self.write(payload, formats)
        return self.read(formats)

    def entries(self):
        with zipfile.ZipFile(self.path) as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    def document(self):
        return json.loads(self.entries()["payload.json"])

    def replace(self, changes, compression=zipfile.ZIP_STORED):
        """Rewrite entries, with sound checksums. None removes one; other non-bytes become JSON."""
        entries = self.entries() | changes
        with zipfile.ZipFile(self.path, "w", compression) as archive:
            for name, content in entries.items():
                if content is not None:
                    archive.writestr(
                        name, content if type(content) is bytes else json.dumps(content)
                    )

    def forge(self, parts, data=b""):
        """A file of these parts, with the last as its root."""
        self.write(None)
        self.replace(
            {"payload.json": {"parts": parts, "root": [len(parts) - 1]}, "arrays.bin": data}
        )


@pytest.fixture
def file(tmp_path):
    return ModelFile(tmp_path / "model.vqm")

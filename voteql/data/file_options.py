"""What a file cannot say about itself."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FileOptions:
    sheet: str | int | None = None
    encoding: str | None = None
    header: bool = True


DEFAULT_OPTIONS = FileOptions()

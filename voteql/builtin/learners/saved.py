"""`saved`: a fitted model from a file, as a member."""

from voteql.plugin import ModelFile, Option, options

_PATH = options.Kind("a file's path", lambda value: isinstance(value, str))

SAVED = ModelFile(
    name="saved",
    summary="a model that `voteql fit` saved, used as it is",
    options=(Option("path", _PATH, options.REQUIRED, "its file, relative to the spec"),),
    positional="path",
)

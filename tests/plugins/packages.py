"""Plugins installed into a temporary folder, as pip would leave them."""

import os
import subprocess
import sys


def install(folder, name, source, version="1.0"):
    module = name.replace("-", "_")
    record = folder / f"{module}-{version}.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    (record / "entry_points.txt").write_text(f"[voteql]\n{module} = {module}\n")
    (folder / f"{module}.py").write_text(source)


def environment(*folders):
    paths = [*map(str, folders), os.environ.get("PYTHONPATH")]
    return os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))}


def command(folder, *arguments):
    return subprocess.run(
        [sys.executable, "-m", "voteql", *map(str, arguments)],
        env=environment(folder),
        cwd=folder,
        capture_output=True,
        text=True,
    )

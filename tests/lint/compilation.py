"""How the release build compiles the project's own sources, for tools that are not its compiler."""

import functools
import json
import shlex
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build/release"


def flags_of(command: str) -> list[str]:
    """The flags that change the code's meaning. The precompiled header is the compiler's own."""
    words = shlex.split(command)
    flags = [word for word in words if word.startswith(("-D", "-I", "-std="))]
    folders = [words[i + 1] for i, word in enumerate(words) if word == "-isystem"]
    return flags + [f"-isystem{folder}" for folder in folders]


@functools.cache
def commands() -> dict[Path, str]:
    entries = json.loads((BUILD / "compile_commands.json").read_text(encoding="utf-8"))
    return {Path(entry["file"]).resolve(): entry["command"] for entry in entries}


def precompiled_header_of(source: Path) -> Path | None:
    """The list of libraries' headers that the build precompiles for this file."""
    words = shlex.split(commands()[source])
    return next((Path(word).resolve() for word in words if word.endswith("cmake_pch.hxx")), None)


def flags_of_precompiled(header: Path) -> list[str]:
    (command,) = (text for source, text in commands().items() if source.with_suffix("") == header)
    return flags_of(command)


def project_sources(named: list[str]) -> dict[Path, list[str]]:
    """Each source file with its flags; only the named ones, if there are any."""
    wanted = {Path(name).resolve() for name in named}
    sources = {}
    for source, command in commands().items():
        is_ours = source.is_relative_to(ROOT) and not source.is_relative_to(ROOT / "build")
        if is_ours and (source in wanted or not wanted):
            sources[source] = flags_of(command)
    return sources

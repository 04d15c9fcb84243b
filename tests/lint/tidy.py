"""Runs clang-tidy on each of the project's source files that it has not passed as it now is.

A pass is remembered under a hash of the file, the project's headers that it reaches, its flags, the
configuration and clang-tidy's version. Name files to check only those.
"""

import functools
import hashlib
import os
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from compilation import BUILD, ROOT, flags_of_precompiled, precompiled_header_of, project_sources
from includes import INCLUDE

PASSES = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "perfowl/tidy"


@functools.cache
def text_of(path: Path) -> str:
    return path.read_text(encoding="utf-8")


@functools.cache
def headers_of(path: Path) -> list[Path]:
    names = [name for quote, name in INCLUDE.findall(text_of(path)) if quote == '"']
    places = (folder / name for name in names for folder in (ROOT, BUILD / "generated"))
    return [place for place in places if place.is_file()]


def reach(source: Path) -> list[Path]:
    files = [source]
    for file in files:
        files.extend(header for header in headers_of(file) if header not in files)
    return files


def stamp_of(source: Path, flags: list[str], setup: str) -> Path:
    inputs = [setup, shlex.join(flags).replace(str(ROOT), ""), *map(text_of, reach(source))]
    return PASSES / hashlib.sha256("\0".join(inputs).encode()).hexdigest()


def precompile(header: Path, folder: Path) -> list[str]:
    """Gives the flags that load it. Parsing the libraries' headers is most of a check's time."""
    output = folder / f"{header.parent.name}.pch"
    command = ["clang++", *flags_of_precompiled(header), "-fpch-instantiate-templates", "-w"]
    subprocess.run([*command, "-xc++-header", header, "-o", output], check=True, cwd=BUILD)
    return ["-include-pch", str(output)]


def check(source: Path, flags: list[str], stamp: Path) -> bool:
    command = ["clang-tidy", "--quiet", str(source), "--", *flags]
    result = subprocess.run(command, capture_output=True, text=True, cwd=BUILD)
    if result.returncode == 0:
        stamp.touch()
    else:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    PASSES.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output(["clang-tidy", "--version"], text=True)
    setup = version + text_of(ROOT / ".clang-tidy")
    sources = project_sources(sys.argv[1:])
    stamps = {source: stamp_of(source, flags, setup) for source, flags in sources.items()}
    due = {file: precompiled_header_of(file) for file in sources if not stamps[file].exists()}
    jobs = int(os.environ.get("JOBS", os.cpu_count()))
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(jobs) as pool:
        loads = {header: precompile(header, Path(folder)) for header in set(due.values()) - {None}}
        flags = [sources[source] + loads.get(header, []) for source, header in due.items()]
        failed = list(pool.map(check, due, flags, map(stamps.get, due))).count(False)
    print(f"clang-tidy: {len(sources) - failed} of {len(sources)} files are clean")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())

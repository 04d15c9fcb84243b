"""Runs a program that is built on Google Benchmark."""

import json
import subprocess
from collections import defaultdict
from pathlib import Path

PROGRAMS = Path(__file__).resolve().parents[2] / "build/release/bench"

# For each benchmark's name, each field's value in each run. Times are in the benchmark's own unit.
Results = dict[str, dict[str, list[float]]]


def run(area: str, *arguments: str | Path, runs: int, only: str = ".") -> Results:
    """The runs of all benchmarks are shuffled, so that none is always first or always disturbed."""
    options = [
        f"--benchmark_filter={only}",
        f"--benchmark_repetitions={runs}",
        "--benchmark_enable_random_interleaving=true",
        "--benchmark_format=json",
    ]
    done = subprocess.run([PROGRAMS / f"{area}_bench", *options, *arguments], capture_output=True)
    if done.returncode != 0:
        raise SystemExit(done.stderr.decode())
    results: Results = defaultdict(lambda: defaultdict(list))
    for result in json.loads(done.stdout)["benchmarks"]:
        if "error_message" in result:
            raise SystemExit(result["error_message"])
        if result["run_type"] == "iteration":
            for field, value in result.items():
                results[result["name"].split("/iterations:")[0]][field].append(value)
    return results

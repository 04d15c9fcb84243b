"""What a screenshot costs, in CPU time and disk. usage: bench_screenshots.py [PNG...]"""

import sys

from google_benchmark import run
from table import figure, row


def main() -> None:
    results = run("screenshots", *sys.argv[1:], runs=3)
    (name,) = (name for name in results if name.startswith("save/"))
    saved, jpeg = results[name], results["baseline/jpeg"]
    for work, field, unit, limit in (
        (f"A screenshot, {name}", "cpu_time", "ms", 400),
        ("  30 minutes of them", "MiB_per_30_min", "MiB", 200),
    ):
        row(work, saved[field], unit, at_most=limit, beside=f"JPEG: {figure(jpeg[field], unit)}")
    for work, name in (
        ("  a preview alone", "preview"),
        ("  the same PNG again", "unchanged/file"),
        ("  the same pixels in another", "unchanged/pixels"),
        ("  serving one as a full-size JPEG", "serve/full_size"),
    ):
        row(work, results[name]["cpu_time"], "ms")


if __name__ == "__main__":
    main()

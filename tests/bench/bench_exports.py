"""Each export of an hour at 120 frames a second, and `check`, through the command line.

The baseline is Python's csv module, writing the same rows from memory. Memory is the peak of a
fresh daemon, all of it. Above 4,000 seconds the spreadsheet needs a second sheet of samples.

    tests/bench/run.sh exports
"""

import csv
import os
import socket
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))
from support.daemon import Daemon  # noqa: E402
from support.programs import ROOT  # noqa: E402
from table import figure, row  # noqa: E402


def measure(daemon: Daemon, work: str, *arguments: str | Path, limit_s: float = 5) -> None:
    times, peaks = [], []
    for _ in range(3):
        daemon.launch()
        began = time.monotonic()
        daemon.run(*arguments)
        times.append(time.monotonic() - began)
        daemon.process.terminate()
        peaks.append(os.wait4(daemon.process.pid, 0)[2].ru_maxrss / 2**10)
    size = figure([Path(arguments[-1]).stat().st_size / 2**20], "MiB")
    row(work, times, "s", at_most=limit_s, beside=f"a file of {size}" if "-o" in arguments else "")
    row("  the daemon's peak", peaks, "MiB", at_most=200)


def baseline(folder: Path) -> int:
    """Returns the number of samples."""
    with (folder / "out.csv").open(newline="") as file:
        _, _, *texts = csv.reader(file)
    rows = [(float(at), name, float(value), quality) for at, name, value, quality in texts]
    began = time.process_time()
    with (folder / "baseline.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    row(f"Python's csv, for the same {len(rows):,} rows", [time.process_time() - began], "s")
    return len(rows)


def check_sheets(path: Path, samples: int) -> None:
    with zipfile.ZipFile(path) as book:
        sheets = sorted(name for name in book.namelist() if name.startswith("xl/worksheets/sheet"))
        rows = [book.read(name).count(b"<row ") for name in sheets[5:]]
    if sum(rows) - len(rows) != samples or max(rows) > 2**20:
        raise SystemExit("The spreadsheet does not hold every sample.")


def main() -> None:
    seconds = sys.argv[1] if sys.argv[1:] else "3600"
    with tempfile.TemporaryDirectory() as name, socket.socket() as no_usbmuxd:
        folder = Path(name)
        no_usbmuxd.bind(("127.0.0.1", 0))
        subprocess.check_output(
            [ROOT / "build/release/bench/exports_bench", folder / "data", seconds]
        )
        daemon = Daemon(f"127.0.0.1:{no_usbmuxd.getsockname()[1]}", folder)
        daemon.stop()
        for kind in ("csv", "json", "xlsx", "html", "perfetto"):
            options = "--format", kind, "-o", folder / f"out.{kind}"
            measure(daemon, f"Export as {kind}", "export", "last", *options)
        budget = (
            '[[budget]]\nmetric = "ios.frame.time"\nstat = "p95"\nmax = 9\nscene = "minute 0"\n'
        )
        (folder / "budgets.toml").write_text(budget * 20)
        measure(daemon, "Check", "check", "last", "--budget", folder / "budgets.toml", limit_s=0.2)
        daemon.close()
        check_sheets(folder / "out.xlsx", baseline(folder))


if __name__ == "__main__":
    main()

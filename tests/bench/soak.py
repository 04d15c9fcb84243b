"""Records a simulated phone in real time with every source on, and shows what the daemon uses.

build/venv/bin/python tests/bench/soak.py [MINUTES]
"""

import contextlib
import os
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support.daemon import Daemon
from support.simulator import Simulator
from support.usage import children_of, usage_of


def encoder_usage(daemon: int) -> tuple[float, float]:
    """The CPU seconds of all the daemon's encoders so far, and the present one's resident MiB."""
    fields = Path(f"/proc/{daemon}/stat").read_text().rpartition(")")[2].split()
    ended_s = (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")
    running = [usage_of(child) for child in children_of(daemon)]
    return ended_s + sum(one.cpu_s for one in running), sum(one.resident_mib for one in running)


def soak(daemon: Daemon, minutes: int) -> None:
    session = daemon.start("--mode", "relaunch")
    pid = daemon.process.pid
    before, (encoder_before_s, _) = usage_of(pid), encoder_usage(pid)
    print("minute  % of a core  resident MiB  threads  descriptors  encoder: % of a core   MiB")
    for minute in range(1, minutes + 1):
        time.sleep(60)
        now, (encoder_s, encoder_mib) = usage_of(pid), encoder_usage(pid)
        print(
            f"{minute:6} {100 * (now.cpu_s - before.cpu_s) / 60:12.1f} {now.resident_mib:13.1f}",
            f"{now.threads:8} {now.descriptors:12}",
            f"{100 * (encoder_s - encoder_before_s) / 60:21.1f} {encoder_mib:5.0f}",
            flush=True,
        )
        before, encoder_before_s = now, encoder_s
    report = daemon.json("stop", session)
    print(report["status"], *report["partial_reasons"], sep="; ")
    print(
        f"Stop to report: {report['stop_to_report_ms']:.0f} ms; hitches: {len(report['hitches'])}"
    )
    for key in ("delivered", "dropped", "undrained"):
        print(key, sum(account[key] for account in report["sources"]))
    print("screenshots", report["screenshots"])
    print(daemon.run("sessions").stdout.splitlines()[-1])
    print(daemon.run("verify", session).stdout)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        simulator = Simulator(Path(folder) / "truth.jsonl", "ios=18.2,scenario=scroll")
        try:
            with contextlib.closing(Daemon(simulator.address, Path(folder))) as daemon:
                soak(daemon, int(sys.argv[1]) if len(sys.argv) > 1 else 30)
        finally:
            simulator.stop()


if __name__ == "__main__":
    main()

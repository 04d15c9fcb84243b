"""What a rack costs the daemon: Prepare, 32 phones at once, a stuck phone, idling, and pictures.

The simulated phones answer at once, so Prepare's time is Perfowl's own and the simulator's. They
share the machine's cores with the daemon.

    tests/bench/run.sh rack
    bench_rack.py PHONES [KEYS]      pictures alone; KEYS are the simulator's, as in screens=FOLDER
"""

import contextlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support.daemon import LIGHT, Daemon
from support.reflection import Reflected
from support.simulator import APP, Simulator
from support.usage import children_of, usage_of
from table import row


@contextlib.contextmanager
def rack(*phones: str) -> Iterator[tuple[Simulator, Daemon]]:
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        simulator = Simulator(Path(folder) / "truth.jsonl", *phones)
        stack.callback(simulator.stop)
        yield (
            simulator,
            stack.enter_context(contextlib.closing(Daemon(simulator.address, Path(folder)))),
        )


def cpu_percent(daemon: Daemon) -> float:
    began, before = time.monotonic(), usage_of(daemon.process.pid).cpu_s
    time.sleep(5)
    return 100 * (usage_of(daemon.process.pid).cpu_s - before) / (time.monotonic() - began)


def prepare(ios: str) -> None:
    with rack(f"ios={ios}") as (simulator, daemon):
        api = Reflected(daemon.address)
        times: dict[str, list[float]] = {"just plugged in": [], "again": []}
        for _ in range(5):
            simulator.command("unplug")
            daemon.wait_for_devices(lambda devices: not devices)
            simulator.command("plug")
            for taken in times.values():
                began = time.monotonic()
                *_, prepared = api("Capture.Prepare", bundle_id=APP)
                taken.append(time.monotonic() - began)
                api("Capture.Release", lease_id=prepared.lease_id)
        api.channel.close()
    for when, taken in times.items():
        row(f"Prepare on iOS {ios}, {when}", [1000 * s for s in taken], "ms", at_most=1000)


def many_phones() -> None:
    with rack(*["ios=18.2"] * 32) as (simulator, daemon):
        udids = [phone["udid"] for phone in simulator.phones]
        stuck, *sound = [daemon.start("--device", udid, "--only", LIGHT) for udid in udids]
        percents = [cpu_percent(daemon) for _ in range(3)]
        row("32 phones with light sources", percents, "% of a core", at_most=25)
        row("  memory", [usage_of(daemon.process.pid).resident_mib], "MiB", at_most=300)

        simulator.command("hang", udids[0])
        report = daemon.json("stop", stuck)
        assert report["status"] == "partial"
        row("  Stop to report on one that hangs", [report["stop_to_report_ms"]], "ms", at_most=2000)
        for session in sound:
            report = daemon.json("stop", session)
            assert report["status"] == "complete", report["partial_reasons"]


def flood_then_idle() -> None:
    with rack("ios=18.2,scenario=flood,rate=40,delay_ms=5") as (_, daemon):
        options = "--only", "ios.foreground.fps", "--frame-source", "core-profile"
        daemon.record(*options, "--duration", "3s")
        time.sleep(2)
        percents = [cpu_percent(daemon) for _ in range(3)]
        row("Idle after a flood, with its tunnel open", percents, "% of a core", at_most=0.1)


@contextlib.contextmanager
def other_work(processes: int) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for _ in range(processes):
            busy = subprocess.Popen([sys.executable, "-c", "while True: pass"])
            stack.enter_context(busy)
            stack.callback(busy.kill)
        yield


def pictures(count: int, keys: str = "ios=26.1", *options: str, busy: int = 0) -> None:
    """Counted while every phone records, beside `busy` processes that never wait."""
    with rack(*[keys] * count) as (simulator, daemon):
        sessions = [daemon.start("--device", phone["udid"], *options) for phone in simulator.phones]
        api = Reflected(daemon.address)

        def saved() -> list[tuple[int, float]]:
            lists = (api("Session.ListScreenshots", session_id=each) for each in sessions)
            return [(len(listed.times_s), time.monotonic()) for listed in lists]

        def cpu_s() -> list[float]:
            own = daemon.process.pid
            groups = children_of(own), [own], [simulator.process.pid]
            return [sum(usage_of(pid).cpu_s for pid in group) for group in groups]

        with other_work(busy):
            time.sleep(3)
            first, cpu_before, began = saved(), cpu_s(), time.monotonic()
            time.sleep(20)
            last, cpu_after, took = saved(), cpu_s(), time.monotonic() - began
        reports = [daemon.json("stop", session) for session in sessions]
        api.channel.close()

    rates = [(b[0] - a[0]) / (b[1] - a[1]) for a, b in zip(first, last, strict=True)]
    shots = [report["screenshots"] for report in reports]
    heic = sum(each["format"] == "heic" for each in shots)
    encoders, own, simulated = (
        100 * (after - before) / took for before, after in zip(cpu_before, cpu_after, strict=True)
    )
    work = f"Pictures a second for each of {count} phones"
    if busy:
        work += f", beside {busy} busy processes"
    row(work, rates, "", beside=f"{heic} sessions mostly HEIC; {' '.join([keys, *options])}")
    if count <= 16 and not busy:
        row("  the fewest", [min(rates)], "", at_least=0.9)
    row("  the fewest, of the most", [100 * min(rates) / max(rates)], "%", at_least=70)
    sizes = [each["bytes"] / each["saved"] * 1800 / 2**20 for each in shots if each["saved"]]
    row("  30 minutes of one phone's", sizes, "MiB", at_most=200)
    beside = f"the daemon {own:.0f}%, the simulator {simulated:.0f}%"
    row("  the encoders", [encoders], "% of a core", beside=beside)
    for report, rate in zip(reports, rates, strict=True):
        if rate < 0.7 and not any("screenshots" in t for t in report["summary"]["troubles"]):
            raise SystemExit(f"A summary hides its shortfall: {report['screenshots']}")


if __name__ == "__main__":
    if sys.argv[1:]:
        pictures(int(sys.argv[1]), *sys.argv[2:3])
    else:
        prepare("16.4")
        prepare("18.2")
        many_phones()
        flood_then_idle()
        pictures(4)
        pictures(16)
        pictures(16, "ios=16.4,png=rgb16,quirk=display-p3")
        pictures(8, busy=8)
        # With every source, the simulator would need over two cores for these.
        pictures(64, "ios=26.1,processes=20", "--only", LIGHT, "--screenshots", "save")

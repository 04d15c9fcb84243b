"""What a rack costs the daemon: Prepare, 32 phones at once, a stuck phone, and idling.

The simulated phones answer at once, so Prepare's time is Perfowl's own and the simulator's.

    tests/bench/run.sh rack
"""

import contextlib
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support.daemon import LIGHT, Daemon
from support.reflection import Reflected
from support.simulator import APP, Simulator
from support.usage import usage_of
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


if __name__ == "__main__":
    prepare("16.4")
    prepare("18.2")
    many_phones()
    flood_then_idle()

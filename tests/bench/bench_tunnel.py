"""The iOS 17 tunnel: Perfowl's beside pymobiledevice3's and go-ios's, at 5 ms of round trip.

Each drains CoreProfile from a simulated phone that offers more than any of them can take.
It reads CPU times from /proc, so it needs Linux.

    tests/bench/run.sh tunnel

Perfowl's CPU is the whole daemon's, which also filters the trace and records a session.
pymobiledevice3's includes its DTX reader. go-ios has no CoreProfile client, so pymobiledevice3
reads through go-ios's agent, and only the agent's CPU is counted. go-ios asks for an MTU of 1,280,
and the others for 16,000.
"""

import contextlib
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support.daemon import Daemon, metric, source
from support.go_ios_agent import go_ios_agent
from support.peers import Peers, absent_agent
from support.simulator import Simulator
from support.usage import usage_of
from table import figure, row

PHONE = "ios=18.2,scenario=flood,rate=2000,delay_ms=5"
MIB = 1 << 20


@dataclass
class Result:
    bytes: int
    seconds: float
    cpu: float


def perfowl(simulator: Simulator, home: Path, seconds: int) -> Result:
    with contextlib.closing(Daemon(simulator.address, home)) as daemon:
        before = usage_of(daemon.process.pid).cpu_s
        options = ["--only", "ios.foreground.fps", "--frame-source", "core-profile"]
        report = daemon.record("--duration", f"{seconds}s", *options)
        cpu = usage_of(daemon.process.pid).cpu_s - before
    trace = source(report, "core-profile")
    assert trace["dropped"] == 0 and metric(report, "ios.foreground.fps")["count"] > 0
    # The tap also sends while it starts and stops, so the time is the phone's.
    acquired, released = simulator.lines("kperf")
    return Result(trace["bytes_received"], released["time"] - acquired["time"], cpu)


def pymobiledevice3(simulator: Simulator, home: Path, seconds: int) -> Result:
    with absent_agent() as port:
        return Result(**Peers(home, port).traces(simulator, "flood", str(seconds)))


def go_ios(simulator: Simulator, home: Path, seconds: int) -> Result:
    with go_ios_agent(simulator, home) as agent:
        route = (str(agent.tunnel[key]) for key in ("address", "rsdPort", "userspaceTunPort"))
        before = usage_of(agent.process.pid).cpu_s
        read = agent.peers.traces(simulator, "flood_through_go_ios", str(seconds), *route)
        return Result(read["bytes"], read["seconds"], usage_of(agent.process.pid).cpu_s - before)


def measure(client: Callable[[Simulator, Path, int], Result]) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        simulator = Simulator(Path(folder) / "truth.jsonl", PHONE)
        try:
            return client(simulator, Path(folder), 4)
        finally:
            simulator.stop()


def main() -> None:
    for work, client, least in (
        ("The tunnel, as fast as it goes, with nothing lost", perfowl, 400),
        ("  pymobiledevice3", pymobiledevice3, None),
        ("  go-ios", go_ios, None),
    ):
        results = [measure(client) for _ in range(3)]
        cost = figure([1000 * one.cpu / (one.bytes / MIB) for one in results], "ms a MiB")
        rates = [one.bytes / MIB / one.seconds for one in results]
        row(work, rates, "MiB/s", at_least=least, beside=cost)


if __name__ == "__main__":
    main()

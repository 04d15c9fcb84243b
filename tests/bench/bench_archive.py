"""Keyed archives: Perfowl's reader beside pymobiledevice3's and go-ios's, in CPU time.

Perfowl and pymobiledevice3 go from the bytes to the sum of the values that a deriver needs, and
must agree on it. go-ios only unarchives, and is left out if Go is not installed. Real captures are
included if they are there.

    tests/bench/run.sh archive
"""

import math
import plistlib
import random
import shutil
import struct
import subprocess
import tempfile
import time
import timeit
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from bpylist2 import archiver
from google_benchmark import run
from pymobiledevice3.dtx import ns_types  # noqa: F401  Registers its classes with the archiver.
from table import figure, row

HERE = Path(__file__).resolve().parent
CAPTURES = HERE.parents[2] / "shared/captures"
GO_IOS = "github.com/danielpaulus/go-ios@v1.2.0"
PID = 99_000
RUNS = 3


def archive(root: object) -> bytes:
    """As NSKeyedArchiver writes it: equal scalars share one object."""
    objects: list[object] = ["$null"]
    shared: dict[object, plistlib.UID] = {}

    def add(entry: object, key: object = None) -> plistlib.UID:
        if key in shared:
            return shared[key]
        objects.append(entry)
        uid = plistlib.UID(len(objects) - 1)
        if key is not None:
            shared[key] = uid
        return uid

    def instance(name: str, fields: dict[str, object]) -> plistlib.UID:
        description = {"$classname": name, "$classes": [name, "NSObject"]}
        return add({**fields, "$class": add(description, ("class", name))})

    def encode(value: object) -> plistlib.UID:
        if isinstance(value, list):
            return instance("NSArray", {"NS.objects": [encode(item) for item in value]})
        if isinstance(value, dict):
            keys, items = [encode(key) for key in value], [encode(v) for v in value.values()]
            return instance("NSDictionary", {"NS.keys": keys, "NS.objects": items})
        return add(value, (type(value), value))

    top = {"$top": {"root": encode(root)}, "$objects": objects}
    header = {"$archiver": "NSKeyedArchiver", "$version": 100000}
    return plistlib.dumps(header | top, fmt=plistlib.FMT_BINARY)


def message(processes: int) -> bytes:
    """A row with the attributes that Perfowl asks for. The wanted process comes last."""
    rng = random.Random(processes)

    def values(pid: int) -> list[object]:
        cpu = rng.random() * 30 if rng.random() < 0.2 else 0.0
        memory = [rng.randrange(1 << 20, 1 << bits) for bits in (27, 28, 39, 24)]
        totals = [rng.randrange(1 << bits) for bits in (4, 20, 12, 28, 24)]
        return [pid, cpu, *memory, *totals]

    rows = {pid: values(pid) for pid in [*range(1, processes), PID]}
    return archive([{"Type": 7, "EndMachAbsTime": 3595494138985, "Processes": rows}])


def payloads(stream: bytes) -> Iterator[bytes]:
    """Of a DTX stream whose fragments are in order."""
    body = b""
    while len(stream) > 32:
        index, count, length = struct.unpack_from("<HHI", stream, 8)
        end = 32 if count > 1 and index == 0 else 32 + length
        body, stream = body + stream[32:end], stream[end:]
        if index == count - 1:
            yield body[16 + struct.unpack_from("<I", body, 4)[0] :]
            body = b""


def cases() -> Iterator[tuple[str, bytes, list[str]]]:
    """A name, an archive, and the steps to the values that are wanted of it."""
    for processes in (350, 3500):
        yield (
            f"sysmontap, {processes} processes",
            message(processes),
            ["*", "Processes", str(PID), "*"],
        )
    if not CAPTURES.exists():
        return

    def read(name: str) -> bytes:
        return (CAPTURES / name).read_bytes()

    (processes_reply,) = payloads(read("go-ios/fragmentedmessage.bin"))
    *_, graphics = payloads(read("appium-ios-device/instrumentsfps.bin"))
    gpu = ",".join(f"{unit} Utilization %" for unit in ("Device", "Renderer", "Tiler"))
    yield "real: process list", processes_reply, ["*", "pid,realAppName"]
    yield (
        "real: graphics sample",
        graphics,
        [f"{gpu},CoreAnimationFramesPerSecond,XRVideoCardRunTimeStamp"],
    )
    yield (
        "real: gauge reply",
        read("go-ios/uint64-key-dictionary.bin"),
        ["40400", "disk.bytes,disk.wr.bytes"],
    )
    yield "real: app state", read("go-ios/ax_statechange.bin"), ["pid,state_description"]
    yield "real: tap status", read("go-ios/dttapstatusmessage.bin"), ["k,status"]


def total(value: Any, steps: list[str]) -> float:
    if not steps:
        return len(value.encode()) if isinstance(value, str) else value or 0
    if steps[0] == "*":
        return sum(total(item, steps[1:]) for item in value)
    keys = (int(key) if key.isdigit() else key for key in steps[0].split(","))
    return sum(total(value.get(key), steps[1:]) for key in keys)


def pymobiledevice3(data: bytes, steps: list[str]) -> tuple[float, list[float]]:
    """The sum, and the seconds that it takes in each run."""

    def read() -> float:
        return total(archiver.unarchive(data), steps)

    timer = timeit.Timer(read, timer=time.process_time)
    return read(), [seconds / count for count, seconds in (timer.autorange() for _ in range(RUNS))]


def perfowl(file: Path, steps: list[str]) -> tuple[float, list[float]]:
    (result,) = run("archive", file, *steps, runs=RUNS).values()
    return result["sum"][0], [ns / 1e9 for ns in result["cpu_time"]]


def build_go_ios(folder: Path) -> Path | None:
    if not shutil.which("go"):
        return None
    shutil.copy(HERE / "go_ios_archive.go", folder)
    for words in (["mod", "init", "peer"], ["get", GO_IOS], ["build", "-mod=mod", "-o", "peer"]):
        done = subprocess.run(["go", *words], cwd=folder, capture_output=True, text=True)
        if done.returncode != 0:
            raise SystemExit(done.stderr)
    return folder / "peer"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        go_ios = build_go_ios(Path(folder))
        file = Path(folder) / "archive"
        for name, data, steps in cases():
            file.write_bytes(data)
            (our_sum, ours), (peer_sum, peer) = perfowl(file, steps), pymobiledevice3(data, steps)
            if not our_sum or not math.isclose(our_sum, peer_sum, rel_tol=1e-15):
                raise SystemExit(f"{name}: the sums are {our_sum} and {peer_sum}.")
            peers = [("pymobiledevice3", peer, 50)]
            if go_ios:
                times = [float(subprocess.check_output([go_ios, file])) for _ in range(RUNS)]
                peers.append(("go-ios", times, 10))
            mib = len(data) / 2**20
            row(f"Archive, {name}", [mib / seconds for seconds in ours], "MiB/s")
            for peer_name, times, least in peers:
                rate = figure([mib / seconds for seconds in times], "MiB/s")
                ratio = median(times) / median(ours)
                row(f"  to {peer_name}", [ratio], "times", at_least=least, beside=rate)


if __name__ == "__main__":
    main()

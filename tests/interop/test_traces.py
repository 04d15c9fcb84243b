"""Other projects' decoders read the simulator's traces to the values of its truth."""

import re
from collections import defaultdict

import pytest

SLEPT_TICKS = 8233 * 24_000_000
LOW_HALF = 0xFFFFFFFF

# py-ios-device's names for the phases, in order.
PHASES = [
    "System Interface Initialization (Dyld init)",
    "Static Runtime Initialization",
    "UIKit Initialization",
    "UIKit Scene Creation",
    "willFinishLaunchingWithOptions()",
    "didFinishLaunchingWithOptions()",
    "sceneWillConnectTo()",
    "sceneWillEnterForeground()",
    "Initial Frame Rendering",
]


def sent_frames(simulator):
    return [ticks for line in simulator.lines("frames") for ticks in line["ticks"]]


def as_lifetime(row):
    """A FrameUpdate, under FrameLifetime's names."""
    if row["name"] == "FrameLifetime":
        return row
    return row | {
        "begin_time": row["base_mct"],
        "end_time": row["base_mct"] + (row["FrameLifetimeInterval"] & LOW_HALF),
        "prev_frame": row["FramePrevious"],
        "refresh_interval": row["args2"] & LOW_HALF,
        "buffer_count": row["args1"] >> 44 & 0xF,
    }


@pytest.mark.parametrize(
    "phone",
    [
        *("15.3.1", "17.5", "18.2", "18.6", "26.1", "27.0"),
        *("18.4,quirk=frame-fields-on-begin", "18.4,quirk=frame-fields-on-end"),
    ],
)
def test_pymobiledevice3_reads_every_frame_and_the_stall(simulate, peers, phone):
    ios = phone.split(",")[0]
    simulator = simulate(f"ios={phone},log_rate=600,fault=render-stall:120@0")
    trace = peers.traces(simulator, "activity")
    frames = [as_lifetime(row) for row in trace["signposts"] if row["name"] != "Commit"]
    ends = [frame["end_time"] for frame in frames]

    assert [end - SLEPT_TICKS for end in ends] == sent_frames(simulator)[: len(ends)]
    assert [frame["prev_frame"] for frame in frames[1:]] == ends[:-1]
    assert {frame["refresh_interval"] for frame in frames} == {399_987}

    (stall,) = simulator.lines("stall")
    longest = max(frames, key=lambda frame: frame["end_time"] - frame["begin_time"])
    late = longest["end_time"] - longest["begin_time"] - longest["buffer_count"] * 399_987
    assert late / 24_000 == pytest.approx(stall["duration_ms"], abs=0.1)
    assert longest["category"].endswith(".Stalls") == (ios >= "18")

    commits = [row for row in trace["signposts"] if row["pid"] == simulator.phones[0]["app"]["pid"]]
    seeds = [commit["transaction_seed"] for commit in commits]
    assert len(seeds) > len(frames)
    assert seeds == list(range(seeds[0], seeds[-1] + 1))
    assert ("backdated" in commits[0]) == (ios >= "18.4")
    assert ("backdated" in frames[0]) == ("18.4" <= ios < "26")
    assert trace["others"] > 0
    assert not simulator.lines("refusal")


def test_a_frame_that_waited_for_the_gpu_says_so(simulate, peers):
    simulator = simulate("log_rate=600,fault=gpu-stall:140@0")
    frames = [row for row in peers.traces(simulator, "activity")["signposts"] if "args1" in row]

    def longest_ms(field):
        return max((row[field] & LOW_HALF) - (row[field] >> 32) for row in frames) / 24_000

    assert simulator.lines("stall")[0]["kind"] == "gpu"
    assert longest_ms("FrameGPUExecute") == pytest.approx(140, abs=2)
    assert longest_ms("FrameRender") < 16


@pytest.mark.parametrize("phone", ["ios=15.3.1,lag_ms=2500", "ios=18.2,scenario=flood,rate=0.2"])
def test_both_kdebug_decoders_read_every_frame(simulate, peers, phone):
    simulator = simulate(f"{phone},refresh_hz=120")
    read = peers.traces(simulator, "kernel_frames", "250")
    sent = sent_frames(simulator)[: len(read["py-ios-device"])]
    assert read["py-ios-device"] == sent
    assert read["pykdebugparser"] == sent
    assert simulator.values("ios.foreground.fps")[0] == pytest.approx(120, abs=1)
    pid = str(simulator.phones[0]["app"]["pid"])
    assert read["thread_map"][pid] == read["stackshot"][pid] == "Fixture"
    assert not simulator.lines("refusal")


@pytest.mark.parametrize("phone", ["ios=16.4", "ios=18.2,quirk=no-scenes,launch_ms=700"])
def test_py_ios_device_reads_the_launch(simulate, peers, phone):
    simulator = simulate(f"{phone},scenario=launch")
    printed = peers.traces(simulator, "launch")
    read = defaultdict(float)
    for milliseconds, name in re.findall(r"([\d.]+) ms +\w+-(.+)", printed):
        read[name] += float(milliseconds)
    (total,) = re.findall(r"Total Time:([\d.]+) ms", printed)

    (launch,) = simulator.lines("launch")
    truth = {
        name: phase["duration_ms"]
        for name, phase in zip(PHASES, launch["phases"], strict=True)
        if phase["duration_ms"] is not None
    }
    assert len(truth) == (7 if "no-scenes" in phone else 9)
    # It opens the first phase at dyld's second marker, and Instruments at the first.
    assert 0.1 < truth.pop(PHASES[0]) - read.pop(PHASES[0]) < 0.5
    assert read == pytest.approx(truth, abs=0.03)
    assert float(total) == pytest.approx(launch["total_ms"], abs=0.5)
    assert launch["total_ms"] == pytest.approx(700 if "700" in phone else 300, abs=0.01)


def test_pymobiledevice3_is_told_that_kperf_has_an_owner(simulate, peers):
    simulator = simulate("ios=16.4")
    assert "could not lock kperf" in peers.traces(simulator, "second_kperf_owner")
    # It closes the connection without waiting for its stop, which may so be lost.
    *events, last = (line["event"] for line in simulator.wait_for("kperf", 3))
    assert events == ["acquired", "denied"] and last in ("released", "abandoned")

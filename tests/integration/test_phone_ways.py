"""What a phone does by its own code, and that a client would not guess."""

from itertools import pairwise

import pytest
from junitparser import Error, Failure
from support.daemon import LIGHT, metric, source
from support.gate import Command, budget, kinds
from support.simulator import APP
from support.truth import assert_equals_truth

CPU = "ios.process.cpu"
FOOTPRINT = "ios.process.memory.footprint"
FRAME_TIME = "ios.frame.time"
FRAMES = ("--only", "display,hitch", "--mode", "attach")


@pytest.mark.parametrize(
    "quirk", ["", ",quirk=frame-fields-on-begin", ",quirk=frame-fields-on-end"]
)
def test_frames_that_come_as_two_rows_give_a_hitch(rig, quirk):
    simulator, daemon = rig(f"ios=18.6{quirk}")
    session = daemon.start(*FRAMES)
    daemon.wait_for_values(session, FRAME_TIME, 20)
    simulator.command("stall 100")
    hitch = daemon.wait_for_event(session, "hitch")
    (stall,) = simulator.lines("stall", source="activity-trace")
    assert hitch["duration_ms"] == pytest.approx(stall["duration_ms"], abs=stall["refresh_ms"])


def test_a_hitch_is_blamed_on_what_was_late_and_a_lost_buffer_is_none(rig):
    simulator, daemon = rig("ios=26.1")
    session = daemon.start(*FRAMES)
    now = daemon.wait_for_values(session, FRAME_TIME, 20)
    for command in ("stall 80", "render-stall 80", "gpu-stall 80", "buffers 2"):
        simulator.command(command)
        now = daemon.wait_for_values(session, FRAME_TIME, 30, after_s=now)
    report = daemon.json("stop")

    truth = [stall["kind"] for stall in simulator.lines("stall", source="activity-trace")]
    assert [hitch["kind"] for hitch in report["hitches"]] == truth == ["commit", "render", "gpu"]


@pytest.mark.parametrize("quirk", ["", ",quirk=no-proc-age"])
def test_an_idle_apps_seconds_are_measured_zeros(rig, quirk):
    simulator, daemon = rig(f"speed=4,cpu=240:240:0{quirk}")
    session = daemon.start("--only", LIGHT)
    daemon.wait_for_values(session, CPU, 11)
    report = daemon.json("stop")

    values = [value for _, value, _ in daemon.samples(session)[CPU]]
    assert values[:12] == [None, 240, 240] + [0] * 9
    assert metric(report, FOOTPRINT)["coverage"] == metric(report, CPU)["coverage"] == 1
    assert any(line["unchanged"] for line in simulator.samples("sysmontap")) == bool(quirk)
    assert_equals_truth(simulator, daemon, report, "sysmontap")


@pytest.mark.parametrize(
    ("ending", "code"),
    [
        ("out-of-memory", 1),
        ("watchdog", 1),
        ("crash 6", 1),
        ("end-as low-swap", 1),
        ("end-as missing-library", 1),
        ("end-as unknown", 4),
        ("force-quit", 0),
        ("end-as idle-exit", 0),
        ("exit 3", 0),
    ],
)
def test_an_exit_around_a_command_is_judged_by_its_cause(rig, gate, tmp_path, ending, code):
    simulator, daemon = rig("speed=4")
    command = Command(daemon, tmp_path, "--only", "cpu", *gate(budget(max=100)))
    daemon.wait_for_values(command.session, CPU, 8)
    simulator.command(ending)
    exit_code, report = command.finish()

    (truth,) = simulator.lines("app", event="exited")
    assert [(each["pid"], each["cause"]) for each in report["exits"]] == [
        (truth["pid"], truth["cause"])
    ]
    assert exit_code == code
    assert (
        kinds(tmp_path)[1:]
        == {0: [], 1: [(Failure, "app-ended")], 4: [(Error, "inconclusive")]}[code]
    )


def test_an_exit_that_the_phone_does_not_explain_never_passes(rig, tmp_path):
    simulator, daemon = rig("speed=4,quirk=no-exit-lines,jetsam_quota=0")
    command = Command(daemon, tmp_path, "--only", "cpu")
    simulator.command("out-of-memory")
    code, report = command.finish()
    assert (code, report["exits"][0]["cause"]) == (4, "unknown")


@pytest.mark.parametrize("reply", ["pid", "error"])
def test_an_app_that_dies_at_its_launch_has_an_exit(rig, reply):
    _, daemon = rig(f"app=stopped,die_at_launch={reply}")
    report = daemon.record("--only", "cpu,launch", "--duration", "2s", code=1)
    assert [(each["cause"], each["signal"]) for each in report["exits"]] == [("crash", 6)]


@pytest.mark.parametrize("ios", ["15.7", "17.5", "26.1"])
def test_a_session_leaves_the_app_alone_and_seldom_lists_the_processes(rig, ios):
    simulator, daemon = rig(f"ios={ios},launch_ms=600")
    report = daemon.record("--mode", "relaunch", "--duration", "5s")

    assert not [
        line for line in simulator.lines("app") if line["event"] in ("observed", "stdout-piped")
    ]
    lists = [call["time"] for call in simulator.lines("call", selector="runningProcesses")]
    assert all(later - earlier >= 2 for earlier, later in pairwise(lists))
    assert bool(lists) == (ios == "15.7")
    (launched,) = simulator.lines("app", event="launched")
    assert not [time for time in lists if -0.05 < time - launched["time"] < 0.6]
    assert report["launch"]["total_ms"] == pytest.approx(600, abs=0.01)


@pytest.mark.parametrize(
    ("key", "period_s"), [("sample_period_ms=3500", 3.5), ("sample_batch=4", 1)]
)
def test_slow_or_late_samples_are_not_lost(rig, gate, key, period_s):
    _, daemon = rig(key)
    report = daemon.record(
        "--only", "cpu,gpu", "--duration", "19s", *gate(budget(stat="max", max=100))
    )

    assert (report["status"], report["verdict"]) == ("complete", "pass")
    assert source(report, "sysmontap")["period_s"] == pytest.approx(period_s, rel=0.1)


def test_a_gap_is_dated_from_when_the_frames_stopped(rig):
    _, daemon = rig("scenario=silent-trace")
    session = daemon.start(*FRAMES, "--frame-source", "activity-trace")
    gap = daemon.wait_for_event(session, "gap")
    assert gap["time_s"] == pytest.approx(2, abs=1)
    assert gap["duration_ms"] >= 10_000


def test_the_cabled_phone_is_chosen_over_those_that_usbmuxd_sees_on_the_network(rig):
    simulator, daemon = rig("cable=no", "cable=yes", "cable=no")
    report = daemon.record("--only", "cpu", "--duration", "1s")
    assert report["device"]["udid"] == simulator.phones[1]["udid"]


def test_notifications_may_come_on_channel_zero(rig):
    simulator, daemon = rig("ios=16.4,quirk=notifications-on-channel-0")
    session = daemon.start("--only", "cpu")
    simulator.command("background")
    daemon.wait_for_event(session, "app-background")
    assert source(daemon.json("stop"), "sysmontap")["unknown"] == 0


def test_later_sessions_open_no_instruments_connection(rig):
    simulator, daemon = rig("ios=16.4")

    def connections():
        session = daemon.start("--mode", "relaunch")
        for name in (CPU, FRAME_TIME):
            daemon.wait_for_values(session, name)
        daemon.run("stop")
        return len(simulator.lines("call", selector="_notifyOfPublishedCapabilities:"))

    assert connections() == connections() > 0
    assert not simulator.lines("refusal")


def test_a_launch_is_timed_once_the_phone_has_freed_an_abandoned_kperf(rig):
    simulator, daemon = rig("kperf_lock_s=3")
    daemon.start("--only", "display", "--frame-source", "core-profile")
    simulator.wait_for("kperf", event="acquired")
    daemon.kill()
    daemon.launch()

    report = daemon.record("--only", "launch", "--mode", "relaunch", "--duration", "2s")
    assert report["launch"]["total_ms"] == pytest.approx(300, abs=0.01)


def test_a_locked_phones_own_reason_for_refusing_a_launch_is_given(rig):
    simulator, daemon = rig("ios=16.4,app=stopped")
    daemon.record("--only", "cpu", "--mode", "attach", "--duration", "0.1s")
    simulator.command("lock")
    result = daemon.run("record", "--app", APP, "--only", "cpu", "--duration", "1s", code=3)
    assert "locked" in result.stderr


@pytest.mark.parametrize("quirk", ["", ",quirk=late-time-mapping"])
def test_frames_are_dated_by_the_phones_clock_though_its_mapping_is_late(rig, quirk):
    simulator, daemon = rig(f"ios=16.4,lag_ms=900{quirk}")
    session = daemon.start("--only", "display,hitch,hang", "--mode", "attach")
    daemon.wait_for_values(session, "ios.frame.time", 60)
    simulator.command("stall 300")
    daemon.wait_for_values(session, "ios.hang.count")
    daemon.wait_for_event(session, "hitch")
    report = daemon.json("stop")
    assert "clock anchored again" not in source(report, "activity-trace")["observed"]
    assert report["hitches"][0]["start_s"] == pytest.approx(report["hangs"][0]["start_s"], abs=0.1)

"""Launch phases, and the phone's one kperf, from the simulated phone through the daemon."""

import pytest
from support.daemon import metric, source
from support.simulator import APP

LAUNCH = ("--only", "launch", "--duration", "2s")


def launch_requests(simulator):
    return [line for line in simulator.lines("call") if line["selector"].startswith("launchSusp")]


def assert_launch_is_the_truth(simulator, report):
    (truth,) = simulator.lines("launch")
    for lengths in (lambda launch: [launch.get("total_ms")], phase_lengths):
        assert lengths(report["launch"]) == pytest.approx(lengths(truth), abs=1e-5)
    assert not simulator.lines("refusal")


def phase_lengths(launch):
    return {phase["name"]: phase.get("duration_ms") for phase in launch["phases"]}


@pytest.mark.parametrize(
    "phone",
    [
        "ios=15.3.1,app=stopped,quirk=no-scenes,quirk=split-records",
        "ios=18.2,quirk=stray-launch-ends",
        "ios=16.4,quirk=missing-launch-end",
        "ios=26.5,quirk=lossy-launch",
    ],
)
def test_a_launch_equals_the_truth_and_a_replay(rig, phone):
    simulator, daemon = rig(phone)
    session = daemon.start("--only", "launch,cpu", "--mode", "relaunch")
    daemon.wait_for_values(session, "ios.process.cpu", count=2)
    daemon.run("stop")
    report = daemon.json("report", session)
    assert_launch_is_the_truth(simulator, report)
    assert report["status"] == "complete"
    assert metric(report, "ios.launch.total")["count"] == ("missing" not in phone)
    assert (report["launch"]["quality"] == "candidate") == ("lossy" in phone)
    assert report["launch"]["until_foreground_ms"] >= report["launch"]["until_running_ms"] > 0
    assert len(launch_requests(simulator)) == 1
    daemon.run("verify", session)


def test_kperf_passes_from_the_launch_to_the_frames(rig):
    simulator, daemon = rig("ios=16.4,scenario=launch")
    session = daemon.start("--only", "launch,display", "--frame-source", "core-profile")
    daemon.wait_for_values(session, "ios.foreground.fps")
    daemon.run("stop")
    report = daemon.json("report", session)
    assert_launch_is_the_truth(simulator, report)
    assert report["status"] == "complete"
    assert [line["event"] for line in simulator.wait_for("kperf", 4)] == [
        "acquired",
        "released",
    ] * 2


def test_a_phone_that_refuses_the_narrow_traces_gets_the_wide_ones(rig):
    simulator, daemon = rig("ios=16.4,scenario=launch,quirk=refuse-narrow-traces")
    session = daemon.start("--only", "launch,display")
    daemon.wait_for_values(session, "ios.foreground.fps")
    daemon.run("stop")
    report = daemon.json("report", session)
    assert_launch_is_the_truth(simulator, report)
    assert report["status"] == "complete"
    assert [row["source"] for row in report["frames"]["segments"]] == ["activity-trace"]


def test_an_app_that_is_already_running_has_no_launch(rig):
    simulator, daemon = rig("ios=16.4")
    report = daemon.record(*LAUNCH)
    assert "launch" not in report
    states = {row["state"] for row in report["ledger"]["metrics"] if ".launch." in row["id"]}
    assert states == {"not-applicable"}
    assert not simulator.lines("kperf")


def test_a_refused_launch_is_reported_once_and_not_retried(rig):
    simulator, daemon = rig("ios=16.4,app=stopped,quirk=refuse-launch")
    report = daemon.record(*LAUNCH, code=3)
    assert len(report["partial_reasons"]) == 1
    assert "total_ms" not in report["launch"]
    assert len(launch_requests(simulator)) == 1
    simulator.wait_for("kperf", event="released")


def test_stop_during_starting_launches_nothing(rig):
    # The launch waits for the trace's header, which this phone never sends.
    simulator, daemon = rig("ios=16.4,app=stopped,silent=core-profile")
    starting = daemon.spawn("start", "--app", APP, "--only", "launch")
    simulator.wait_for("call", selector="start")
    daemon.run("stop", code=None)
    starting.communicate()
    daemon.stop()
    assert not launch_requests(simulator)


def test_another_owner_of_kperf_costs_only_the_launch_phases(rig):
    simulator, daemon = rig("ios=16.4,app=stopped,quirk=kperf-busy")
    session = daemon.start("--only", "launch,display")
    daemon.wait_for_values(session, "ios.foreground.fps")
    daemon.run("stop", code=None)
    report = daemon.json("report", session)
    assert "kperf is held" in report["launch"]["reason"]
    assert len(simulator.lines("kperf", event="denied")) == 1


def test_an_unconfirmed_stop_quarantines_kperf_until_a_reconnect(rig):
    simulator, daemon = rig("ios=16.4,unconfirmed=core-profile")
    frames = ("--only", "display", "--frame-source", "core-profile", "--duration")
    assert source(daemon.record(*frames, "2s", code=3), "core-profile")["state"] == "timed-out"
    blocked = daemon.record(*frames, "5s", code=3)
    assert "lease-quarantined" in source(blocked, "core-profile")["reason"]
    assert len(simulator.lines("kperf", event="acquired")) == 1

    simulator.command("cut")
    session = daemon.start(*frames[:-1])
    daemon.wait_for_values(session, "ios.frame.time")

"""A worse build never gets a better verdict, and each form of the verdict says why."""

import json
import signal
from datetime import datetime

import pytest
from junitparser import Error, Failure
from support.daemon import events, metric
from support.gate import Command, budget, cases, kinds, written
from support.simulator import APP

CPU = "ios.process.cpu"
FRAME_TIME = "ios.frame.time"
FRAMES = ("--only", "display,hitch", "--mode", "attach")


def fault_s(simulator, report):
    """When the phone's fault came. Its delay counts from the first stream, and not from Start."""
    (fault,) = simulator.lines("fault")
    return fault["time"] - datetime.fromisoformat(report["started_at"]).timestamp()


def record_runs(daemon, tag, *options, count=3, app=APP):
    """Short finished runs with CPU samples. Returns their ids."""
    sessions = []
    for _ in range(count):
        sessions.append(
            daemon.json("start", "--app", app, "--only", "cpu,thermal", "--tag", tag, *options)[
                "session_id"
            ]
        )
        daemon.wait_for_values(sessions[-1], CPU, 5)
        daemon.wait_for_values(sessions[-1], "ios.device.thermal_state")
        daemon.run("stop", sessions[-1])
    return sessions


def test_a_freeze_is_a_frame_time(rig, gate, tmp_path):
    simulator, daemon = rig("ios=26.1")
    command = Command(daemon, tmp_path, *FRAMES, *gate(budget(FRAME_TIME, "max", max=34)))
    daemon.wait_for_values(command.session, FRAME_TIME, 20)
    simulator.command("stall 900")
    freeze = daemon.wait_for_event(command.session, "freeze")
    daemon.wait_for_values(command.session, FRAME_TIME, 30, after_s=freeze["time_s"] + 1)
    code, report = command.finish()

    assert (code, kinds(tmp_path)) == (1, [(Failure, "budget")])
    assert metric(report, FRAME_TIME)["max"] == pytest.approx(917, abs=17)
    assert report["frames"]["statistics"]["low_1_percent_fps"] < 5
    assert metric(report, "ios.foreground.fps.low")["min"] < 5


def test_a_hitch_belongs_to_the_scene_that_it_happened_in(rig, gate, tmp_path):
    simulator, daemon = rig("ios=26.1")
    session = daemon.start(*FRAMES)
    # Both markers then fall into one second.
    daemon.wait_for_values(session, "ios.foreground.fps")
    daemon.run("mark", "feed")
    simulator.command("stall 100")
    simulator.wait_for("stall")
    daemon.wait_for_values(
        session, FRAME_TIME, 30, after_s=daemon.json("mark", "settings")["time_s"]
    )
    report = daemon.json("stop")

    limits = [
        budget("ios.hitch.count", "total", max=0, scene=scene) for scene in ("feed", "settings")
    ]
    daemon.run("check", session, *gate(*limits), code=1)
    assert kinds(tmp_path) == [(Failure, "budget"), None]
    assert [metric(scene, "ios.hitch.count")["total"] for scene in report["scenes"]] == [1, 0]
    assert report["summary"]["worst_moments"][0]["scene"] == "feed"
    assert len(daemon.rows(session, "hitches", "--scene", "feed")) == 1


def test_an_animation_that_never_goes_on_is_told_and_can_be_budgeted(rig, gate):
    simulator, daemon = rig("fault=stall:20000@2")
    report = daemon.record(
        *FRAMES, "--duration", "6s", *gate(budget("ios.frame.broke_off", "max", max="1 s")), code=1
    )
    (broke_off,) = events(report, "animation-broke-off")
    assert broke_off["duration_ms"] == pytest.approx(
        1000 * (6 - fault_s(simulator, report)), abs=600
    )
    assert "no frame came for the last" in daemon.run("report", "last").stdout


def test_a_crash_comes_before_the_failed_test_that_it_caused(rig, gate, tmp_path):
    simulator, daemon = rig("speed=4")
    command = Command(daemon, tmp_path, "--only", "cpu", *gate(budget(max=100)))
    simulator.command("crash 6")
    code, report = command.finish(65)

    assert (code, report["ending"], report["verdict"]) == (1, "command-failed", "fail")
    assert (Failure, "app-ended") in kinds(tmp_path)
    assert all("SIGABRT" in text and "in feed" in text for text in written(tmp_path))


def test_a_crash_in_the_warm_up_fails_and_its_session_is_kept(rig):
    _, daemon = rig("fault=crash@1")
    report = daemon.record("--only", "cpu", "--repeat", "2", "--duration", "2s", code=1)
    (kept,) = daemon.json("sessions")["sessions"]
    assert (kept["session_id"], kept["death"]["cause"]) == (report["session_id"], "crash")


def test_a_crash_leads_the_report_with_no_budget(rig):
    simulator, daemon = rig("speed=4")
    client = daemon.spawn("record", "--app", APP, "--only", "cpu", "--duration", "3s")
    simulator.wait_for("sample", source="sysmontap")
    daemon.run("mark", "feed")
    simulator.command("crash 6")
    first = client.communicate()[0].splitlines()[0]
    assert client.returncode == 1
    assert "SIGABRT" in first and " s in feed" in first


def test_runs_that_did_not_finish_are_named_and_left_out(rig, gate, tmp_path):
    simulator, daemon = rig("speed=10")
    tagged = ("--only", "cpu", "--tag", "build=new")
    failed = daemon.record(*tagged, "--", "sh", "-c", "sleep 1; exit 7", code=5)
    outlasted = daemon.record(*tagged, "--duration", "1s", "--", "sleep", "2", code=None)
    client = daemon.spawn("record", "--app", APP, *tagged, "--duration", "5m", "--json")
    daemon.wait_for_devices(lambda found: found[0].get("lease", {}).get("session_id"))
    daemon.wait_for_values("last", CPU, 5)
    client.send_signal(signal.SIGINT)
    interrupted = json.loads(client.communicate()[0])
    unfinished = [failed, outlasted, interrupted]

    assert [run["ending"] for run in unfinished] == ["command-failed", "cut-short", "cut-short"]
    assert "7" in failed["ending_detail"] and interrupted["ending_detail"] == "SIGINT"
    for run in unfinished:
        daemon.run("check", run["session_id"], *gate(budget(max=100)), code=4)
        assert kinds(tmp_path) == [(Error, "inconclusive")]

    record_runs(daemon, "build=new", count=1)
    check = daemon.json("check", "build=new", *gate(budget(max=100)))
    assert [bool(run["left_out"]) for run in check["runs"]] == [True, True, True, False]
    for run in unfinished:
        assert all(run["session_id"] in text for text in written(tmp_path))


@pytest.mark.parametrize("leaving", ["kill", "background"])
def test_a_verdict_says_how_long_it_measured_and_can_demand_a_least_time(
    rig, gate, tmp_path, leaving
):
    simulator, daemon = rig(f"ios=16.4,speed=4,fault={leaving}@1.5")
    options = ("--only", "cpu", *gate(budget(max=100), budget(max=100, min_duration="3 s")))
    result = daemon.run("record", "--app", APP, *options, "--", "sleep", "4", code=4)

    report = daemon.json("report", "last")
    assert report["measured_s"] == pytest.approx(fault_s(simulator, report), abs=0.5)
    assert kinds(tmp_path) == [None, (Error, "inconclusive")]
    for text in (result.stdout, *written(tmp_path)):
        assert f"Measured {report['measured_s']:.1f} of {report['duration_s']:.1f} s" in text
        assert ("was killed" in text) == (leaving == "kill")


def test_runs_that_differ_in_more_than_the_build_are_not_compared(rig, gate, tmp_path):
    simulator, daemon = rig("speed=10")
    record_runs(daemon, "side=cool")
    record_runs(daemon, "side=other", app="com.apple.Preferences")
    simulator.command("thermal 3")
    record_runs(daemon, "side=hot")
    for _ in range(3):
        daemon.start("--only", "cpu", "--tag", "side=dead")
        simulator.command("crash")
        daemon.run("stop", code=1)

    for side, code, reason in [
        ("other", 4, "differ in app"),
        ("hot", 4, "thermal state at the start: critical, nominal"),
        ("dead", 1, "crashed"),
    ]:
        options = gate(budget(max_regression_percent=10))
        text = daemon.run(
            "compare", "side=cool", "--against", f"side={side}", *options, code=code
        ).stdout
        assert all(reason in each for each in (text, *written(tmp_path)))
        assert "improved" not in text.replace("0 improved", "")
        heading = text.splitlines()[0]
        assert APP in heading and "1.4.2 (142)" in heading and "iPhone15,2 on iOS 26.1" in heading


def test_a_nights_runs_are_compared_phone_kind_by_phone_kind(rig, gate, tmp_path):
    simulator, daemon = rig(
        "ios=16.4,speed=10,cpu=30",
        "ios=26.1,speed=10,cpu=10",
        "ios=16.4,speed=10,cpu=30",
        "ios=26.1,speed=10,cpu=15",
    )
    for phone, build in zip(simulator.phones, ("old", "old", "new", "new"), strict=True):
        record_runs(daemon, f"build={build}", "--device", phone["udid"], "--tag", "night=1,2")

    sides = ("build=old,night=1,2", "--against", "night=1,2,build=new")
    comparison = daemon.json("compare", *sides, *gate(budget(max_regression_percent=10)), code=1)
    assert {result["phone"]: result["verdict"] for result in comparison["results"]} == {
        "iPhone15,2 on iOS 16.4": "pass",
        "iPhone15,2 on iOS 26.1": "fail",
    }
    assert "iOS 26.1" in cases(tmp_path)[-1].result[0].message
    for change in comparison["changes"]:
        assert change["change"] == pytest.approx(change["against_median"] - change["base_median"])
    assert len(daemon.run("compare", *sides, code=None).stdout.splitlines()) <= 30


def test_a_leak_fails_a_budget_on_the_slope(rig, gate):
    simulator, daemon = rig("leak=600,speed=4")
    limit = gate(budget("ios.process.memory.footprint", "slope", max="100 MiB/min"))
    report = daemon.record("--only", "memory", "--duration", "5s", *limit, code=1)

    slope = metric(report, "ios.process.memory.footprint")["slope"]
    assert slope["low"] <= slope["per_minute"] <= slope["high"]
    assert slope["per_minute"] == pytest.approx(600 << 20, rel=0.2)
    assert "grows by" in daemon.run("report", "last").stdout


def test_the_time_before_its_own_launch_is_not_held_against_a_run(rig, gate):
    _, daemon = rig("launch_reply_ms=1500")
    options = "--only", "cpu", "--mode", "relaunch", "--duration", "5s"
    assert daemon.record(*options, *gate(budget(max=500)))["verdict"] == "pass"


def test_an_app_that_never_ran_is_the_headline_and_no_improvement(rig):
    simulator, daemon = rig("speed=4")
    options = "--only", "cpu", "--mode", "attach", "--duration", "1s"
    base = daemon.record(*options)["session_id"]
    simulator.command("kill")
    assert "not in front" in daemon.record(*options)["summary"]["headline"]
    assert "in front" in daemon.json("compare", base, "--against", "last", code=4)["mismatches"][0]

"""The phone's reports of a death: found, said everywhere, and kept apart from other apps'."""

import json

import pytest
from junitparser import Failure
from support.gate import Command, budget, kinds, written
from support.sampled_app import Build, model_name
from support.simulator import APP

CPU = "ios.process.cpu"
OWNERS_SECRET = b"OwnersSecretDiary"


def die(simulator, daemon, how, *options):
    """A session in whose scene "feed" the app dies. Returns its report and the phone's."""
    session = daemon.start("--only", "cpu,memory", *options)
    daemon.run("mark", "feed")
    daemon.wait_for_values(session, CPU)
    simulator.command(how)
    (truth,) = simulator.wait_for("report", event="written")
    return daemon.json("stop", code=None), truth


@pytest.mark.parametrize("ios", ["15.7", "16.4", "17.5", "18.6", "26.1"])
def test_a_crash_has_its_exception_scene_and_frames(rig, ios):
    simulator, daemon = rig(f"ios={ios},speed=4")
    report, truth = die(simulator, daemon, "crash")

    (death,) = report["exits"]
    assert (death["cause"], death["scene"], death["pid"]) == ("crash", "feed", truth["pid"])
    assert death["report"]["exception"] == truth["exception"] == "EXC_BAD_ACCESS"
    frames = [(frame["image"], frame["offset"]) for frame in death["report"]["frames"]]
    assert frames == [(frame["image"], frame["offset"]) for frame in truth["frames"]]
    assert "in feed" in report["summary"]["headline"]
    assert "EXC_BAD_ACCESS" in report["summary"]["headline"]
    assert not simulator.lines("refusal")
    assert not simulator.lines("report", event="evicted")


def test_every_form_of_the_verdict_has_the_top_frames(rig, gate, tmp_path):
    simulator, daemon = rig("speed=4")
    command = Command(daemon, tmp_path, "--only", "cpu,memory", *gate(budget(max=500)))
    daemon.wait_for_values(command.session, CPU, 2)
    simulator.command("crash")
    code, _ = command.finish(65)

    (truth,) = simulator.wait_for("report", event="written")
    assert code == 1 and (Failure, "app-ended") in kinds(tmp_path)
    for text in [*written(tmp_path), daemon.run("report", command.session).stdout]:
        assert "EXC_BAD_ACCESS" in text and truth["frames"][0]["image"] in text


def test_frames_are_named_from_a_dsym_that_comes_later(rig, tmp_path):
    build = Build.make(tmp_path)
    simulator, daemon = rig(f"speed=4,program={build.layout}")
    _, truth = die(simulator, daemon, "crash")
    daemon.run("symbols", "add", build.dsym)
    frames = daemon.json("report", "last")["exits"][0]["report"]["frames"]
    pairs = zip(frames, truth["frames"], strict=True)
    own = [(ours, true) for ours, true in pairs if true["image"] == "Fixture"]
    assert own and all(model_name(ours["symbol"]) == true["function"] for ours, true in own)
    assert own[0][0]["source"].encode() not in daemon.exported_bytes("last", "--redact")


def test_the_saved_report_is_one_that_xcode_reads(rig, tmp_path):
    simulator, daemon = rig("speed=4")
    _, truth = die(simulator, daemon, "crash")
    daemon.run("crash", "last", "-o", tmp_path / "saved.ips")
    header, body = map(json.loads, (tmp_path / "saved.ips").read_text().split("\n", 1))
    assert (header["bug_type"], header["incident_id"]) == ("309", truth["incident_id"])
    assert body["pid"] == truth["pid"] and body["usedImages"] and body["threads"]


@pytest.mark.parametrize("how", ["crash", "watchdog", "out-of-memory"])
def test_a_report_gives_the_cause_where_no_exit_line_does(rig, how):
    simulator, daemon = rig("speed=4,quirk=no-exit-lines")
    report, truth = die(simulator, daemon, how)
    (death,) = report["exits"]
    assert death["cause"] == truth["cause"] == how
    assert report["summary"]["failed"]


@pytest.mark.parametrize("how", ["crash", "watchdog", "out-of-memory", "cpu-warning"])
def test_nothing_of_other_apps_is_kept_of_a_report(rig, how):
    simulator, daemon = rig("speed=4")
    report, truth = die(simulator, daemon, how)
    (found,) = daemon.json("crash", report["session_id"])["reports"]
    assert found["fatal"] == (how != "cpu-warning")
    if how == "out-of-memory":
        assert found["footprint_bytes"] == truth["footprint_bytes"]
    assert OWNERS_SECRET not in daemon.stored_bytes() + daemon.exported_bytes("last")


def test_a_late_report_is_attached_without_touching_the_seal(rig):
    simulator, daemon = rig("speed=4,report_delay_ms=9000")
    session = daemon.start("--only", "cpu")
    daemon.wait_for_values(session, CPU)
    simulator.command("crash")
    daemon.wait_for_event(session, "app-exited")
    daemon.run("stop", code=1)
    (manifest,) = daemon.data.rglob("manifest*")
    sealed = manifest.read_bytes()
    assert "report" not in daemon.json("report", session)["exits"][0]

    simulator.wait_for("report", event="written")
    assert daemon.json("crash", session)["reports"][0]["exception"] == "EXC_BAD_ACCESS"
    simulator.command("unplug 60")
    assert daemon.json("report", session)["exits"][0]["report"]["frames"]
    assert manifest.read_bytes() == sealed
    daemon.run("verify", session)
    assert daemon.json("report", daemon.json("rederive", session)["session_id"])["crash_reports"]


def test_a_report_that_never_comes_is_explained(rig):
    simulator, daemon = rig("speed=4,report_quota=0")
    session = daemon.start("--only", "cpu")
    daemon.wait_for_values(session, CPU)
    simulator.command("crash")
    assert daemon.json("stop", code=1)["exits"][0]["cause"] == "crash"
    found = daemon.json("crash", session)
    assert not found["reports"] and found["note"]


def test_yesterdays_reports_of_the_same_pid_are_not_this_runs(rig):
    simulator, daemon = rig("speed=4")
    assert simulator.lines("report", event="old", bundle_id=APP)
    report = daemon.record("--only", "cpu", "--duration", "1s")
    assert not report["crash_reports"] and not daemon.json("crash", "last")["reports"]

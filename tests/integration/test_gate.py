"""Budgets, scenes, comparison and `record -- COMMAND`, through the command line."""

import codecs
import os
import statistics

import pytest
from junitparser import Error, Failure
from scipy import stats
from support.daemon import events, metric
from support.gate import Command, budget, cases, kinds
from support.programs import program

CPU = "ios.process.cpu"
FOOTPRINT = "ios.process.memory.footprint"
FAST = "ios=16.4,speed=10"


@pytest.mark.parametrize("ios", ["16.4", "18.2"])
@pytest.mark.parametrize(("second_end", "code"), [("exit", 0), ("crash", 1)])
def test_a_command_may_start_and_end_the_app_but_not_crash_it(
    rig, gate, tmp_path, ios, second_end, code
):
    simulator, daemon = rig(f"ios={ios},speed=4,app=stopped")
    budgets = gate(budget(max=100, scene="feed"), budget("ios.frame.time", "median", max=20))
    command = Command(daemon, tmp_path, "--only", "cpu,display", *budgets)
    for number, end in enumerate(["kill", second_end, "kill"], 1):
        simulator.command("launch")
        front = daemon.wait_for_event(command.session, "app-foreground", number)["time_s"]
        # Enough that the few between an exit and the news of it cannot cost a fifth.
        daemon.wait_for_values(command.session, CPU, 20, after_s=front)
        daemon.wait_for_values(command.session, "ios.frame.time", 30, after_s=front)
        simulator.command(end)
        daemon.wait_for_event(command.session, "app-exited", number)
    exit_code, report = command.finish()

    assert exit_code == code, report["check"]
    ends = [event["text"] for event in events(report, "app-exited")]
    assert ends == ["exited", "crashed" if code else "exited", "exited"]
    assert kinds(tmp_path) == [None, None] + [(Failure, "app-ended")] * code
    assert cases(tmp_path)[0].classname == f"perfowl.{simulator.udid}"
    assert not [call for call in simulator.lines("call") if "launchSuspended" in call["selector"]]


def test_without_a_command_any_exit_fails_the_run(rig, gate):
    simulator, daemon = rig(FAST)
    session = daemon.start("--only", "cpu")
    daemon.wait_for_values(session, CPU, 3)
    simulator.command("exit")
    daemon.wait_for_event(session, "app-exited")
    daemon.run("stop", code=None)
    check = daemon.json("check", session, *gate(budget(max=100)), code=1)
    assert "Nobody had asked" in check["results"][-1]["reason"]


def test_a_cancelled_job_seals_ends_its_command_and_frees_the_phone(rig, gate, tmp_path):
    _, daemon = rig(FAST)
    command = Command(daemon, tmp_path, "--only", "cpu", *gate(budget(max=100)))
    daemon.wait_for_values(command.session, CPU)
    command.process.terminate()
    code, report = command.result()

    assert code == 5 and report["status"] in ("complete", "partial")
    assert kinds(tmp_path) == [(Error, "command-failed")]
    with pytest.raises(ProcessLookupError):
        os.kill(command.pid, 0)
    assert "lease" not in daemon.json("devices")["devices"][0]


def test_a_broken_rig_or_test_is_an_error_and_never_a_failure(rig, gate, tmp_path):
    _, daemon = rig(FAST)
    options = ["--only", "cpu", *gate(budget(max=0))]
    daemon.record(*options, "--", "false", code=5)
    assert kinds(tmp_path) == [(Error, "command-failed")]

    daemon.start("--only", "cpu")
    daemon.record(*options, "--", "touch", tmp_path / "ran", code=3)
    assert kinds(tmp_path) == [(Error, "device-leased")]

    daemon.stop()
    daemon.record(*options, "--", "touch", tmp_path / "ran", code=3)
    assert kinds(tmp_path) == [(Error, "no-daemon")]
    assert "not judged" in (tmp_path / "summary.md").read_text()
    assert not (tmp_path / "ran").exists()


def test_each_scene_is_judged_on_its_own_samples(rig, gate, tmp_path):
    scene = "=1+1 </testcase> & \"q\" 'é' |\n\x1b[2J"
    _, daemon = rig(FAST)
    session = daemon.start("--only", "cpu")
    for name in ("feed", scene):
        marked = daemon.json("mark", name)["time_s"]
        daemon.wait_for_values(session, CPU, 5, after_s=marked)
    daemon.run("stop")
    late = [value for time, value, _ in daemon.samples(session)[CPU] if time >= marked]

    passing = budget(stat="max", max=max(late), scene=scene)
    check = daemon.json("check", session, *gate(passing, budget("ios.device.cpu.core[0]", min=0)))
    assert (check["verdict"], check["results"][0]["value"]) == ("pass", max(late))
    assert cases(tmp_path)[0].name.startswith(scene.replace("\x1b", "\\u001b"))
    assert "simulated" in (tmp_path / "summary.md").read_text()

    missing = [budget(max=100, scene="never"), budget(FOOTPRINT, max=1e12)]
    assert "\x1b" not in daemon.run("check", session, *gate(passing, *missing), code=4).stdout
    assert kinds(tmp_path) == [None] + [(Error, "inconclusive")] * 2

    daemon.run("check", session, *gate(*missing, budget(min=100)), code=1)
    assert kinds(tmp_path)[-1] == (Failure, "budget")


def test_a_session_that_lost_its_phone_does_not_pass_on_what_is_left(rig, gate, tmp_path):
    simulator, daemon = rig("ios=16.4")
    command = Command(daemon, tmp_path, "--only", "cpu", *gate(budget(max=100)))
    lost = daemon.wait_for_values(command.session, CPU, 2)
    simulator.command("unplug")
    next(
        u
        for u in daemon.watch(command.session)
        if u.get("snapshot", {}).get("time_s", 0) > lost + 4
    )
    code, report = command.finish()
    assert (code, report["status"], report["verdict"]) == (4, "partial", "inconclusive")


def test_a_budget_file_from_windows_gives_the_same_verdict(rig, tmp_path):
    _, daemon = rig(FAST)
    session = daemon.start("--only", "cpu")
    daemon.wait_for_values(session, CPU, 3, after_s=daemon.json("mark", "列表")["time_s"])
    daemon.run("stop")
    text = "# Limits\n" + budget(max=100) + 'scene = "列表"\n' + budget(max=1.5)
    windows = text.replace("\n", "\r\n")
    checks = []
    for data in (
        text.encode(),
        windows.encode(),
        windows.encode("utf-8-sig"),
        codecs.BOM_UTF16_LE + windows.encode("utf-16-le"),
        codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    ):
        (tmp_path / "b.toml").write_bytes(data)
        checks.append(daemon.json("check", session, "--budget", tmp_path / "b.toml", code=1))
    assert [result["verdict"] for result in checks[0]["results"]] == ["pass", "fail"]
    assert checks == [checks[0]] * 5


def test_a_mistake_in_a_budget_file_is_found_before_anything_is_recorded(rig, gate):
    simulator, daemon = rig(FAST)
    for text, *hints in [
        (budget("ios.proces.cpu", max=1), "line 2", f'mean "{CPU}"'),
        (budget(stat="p159", max=1), "line 3", 'no stat "p159"', "p0 to p100"),
        (budget(stat="meen", max=1), "line 3", 'mean "mean"'),
        (budget(max=1) + budget(max=1, scen="feed"), "line 9", 'mean "scene"'),
        (budget(max_regression=1), "line 4", 'mean "max_regression_percent"'),
        (budget(max=1).replace("[[budget]]", "[[budgets]]"), "line 1", 'mean "budget"'),
        (budget(max=1).replace("[[budget]]", "[budget]"), "line 1", "[[budget]]"),
        (budget(), "line 1", "no limit"),
        (budget(max=2, min=1), "more than one limit"),
        (budget(max="20 MB"), "line 4", "in %"),
        (budget(max=True), "line 4", "not a finite number"),
        (budget() + "max = nan", "line 4", "not a finite number"),
        (budget() + "max = 20ms", "line 4", "not TOML"),
        (budget("ios.device.cpu.core", max=1), "line 2", "[KEY]"),
        ("# Nothing yet\n", "no budget"),
        ("a." * 100_000 + "a = 1", "line 1"),
        ("a = " + "[" * 100_000, "line 1"),
        ("#" * (2**20 + 1), "1 MiB"),
    ]:
        error = daemon.record("--duration", "1s", *gate(text), code=2)["error"]
        assert error["reason"] == "invalid-budget"
        for hint in hints:
            assert hint in f"{error['cause']} {error['remedy']}", text[:200]
    assert daemon.json("sessions")["sessions"] == []
    assert simulator.lines("stream") == []


def test_repeat_discards_a_warm_up_and_judges_the_median(rig, gate):
    _, daemon = rig(FAST)
    until_measured = """
        "$0" watch --json | grep -q '"value"'
    """
    command = ["sh", "-c", until_measured, program("perfowl")]
    options = ["--only", CPU, "--repeat", "3", *gate(budget(max=100)), "--", *command]
    report = daemon.record(*options, code=None)
    stored = [session["session_id"] for session in daemon.json("sessions")["sessions"]]
    assert sorted(stored) == sorted(report["runs"]) and len(stored) == 3
    means = [metric(daemon.json("report", session), CPU)["mean"] for session in stored]
    assert report["check"]["results"][0]["value"] == statistics.median(means)


def test_compare_finds_a_slower_build_with_the_intervals_of_scipy(rig, gate, tmp_path):
    simulator, daemon = rig(f"{FAST},cpu=30", f"{FAST},cpu=45")
    reports = {"old": [], "new": []}
    for samples in (10, 12, 15):
        for build, phone in zip(reports, simulator.phones, strict=True):
            session = daemon.start(
                "--device", phone["udid"], "--only", "cpu,memory", "--tag", f"build={build}"
            )
            daemon.wait_for_values(session, CPU, samples)
            reports[build].append(daemon.json("stop"))

    comparison = daemon.json("compare", "build=old", "--against", "build=new")
    changes = {change["metric"]: change for change in comparison["changes"]}
    assert changes[CPU]["outcome"] == "regressed"
    assert changes[CPU]["change_percent"] == pytest.approx(50, abs=4)
    for name in ("ios.device.cpu", FOOTPRINT, "ios.process.memory.resident"):
        old, new = ([metric(run, name)["mean"] for run in runs] for runs in reports.values())
        interval = stats.ttest_ind(new, old).confidence_interval(1 - 0.05 / len(changes))
        assert (changes[name]["low"], changes[name]["high"]) == pytest.approx(tuple(interval))
        assert changes[name]["base_median"] == statistics.median(old)

    options = gate(budget(max_regression_percent=10))
    daemon.run("compare", "build=old", "--against", "build=new", *options, code=1)
    assert kinds(tmp_path) == [(Failure, "budget")]
    assert "| regressed |" in (tmp_path / "summary.md").read_text()
    assert (
        "improved" in daemon.run("compare", "build=new", "--against", "build=old", *options).stdout
    )

    one = reports["new"][0]["session_id"]
    assert "3 runs a side" in daemon.run("compare", "build=old", "--against", one, code=4).stdout
    error = daemon.json("compare", "build=odl", "--against", one, code=2)["error"]
    assert error["reason"] == "unknown-session"

"""`ab` and `record --baseline`: runs are added until the budgets are decided."""

import pytest
from junitparser import Failure
from support.gate import budget, kinds, written
from support.packages import simulated_build
from support.programs import PATIENCE_S, program, wait_until
from support.sampled_app import Build
from support.simulator import APP

LAUNCH = "ios.launch.total"
FAST = "speed=10,noise=1,quirk=steady-samples"
# The warm-up launches the app.
SHORT = ("--only", "cpu", "--duration", "1.2s", "--mode", "launch")


@pytest.fixture
def ab(rig, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(phone, base, new, *options, code):
        simulator, daemon = rig(phone)
        builds = [
            simulated_build(tmp_path / f"{build}.ipa", build, **traits)
            for build, traits in [(1, base), (2, new)]
        ]
        return simulator, daemon, daemon.json("ab", *builds, "--app", APP, *options, code=code)

    return run


def test_a_slower_launch_is_found_under_drift(ab, tmp_path):
    simulator, daemon, result = ab(
        "noise=2,drift=1", {"launch_ms": 200}, {"launch_ms": 260}, "--no-profile", code=1
    )
    (change,) = (each for each in result["changes"] if each["metric"] == LAUNCH)
    assert change["change_percent"] == pytest.approx(30, abs=7)
    assert len(result["base"]) == len(result["against"]) <= 10
    # An installation's first launch takes half as long again, and is in neither side.
    assert max(change["base_values"]) < 1.45 * min(change["base_values"])
    builds = [line["build"] for line in simulator.lines("install", event="installed")]
    assert abs(builds.count("1") - builds.count("2")) <= 1
    assert len(daemon.json("sessions")["sessions"]) == 2 * len(result["base"])
    assert "fail" in (tmp_path / "perfowl-ab.md").read_text().lower()
    assert "<svg" in (tmp_path / "perfowl-ab.html").read_text()


def test_the_function_behind_a_regression_is_named(ab, tmp_path):
    old, new = (Build.make(tmp_path / f"program-{number}", number) for number in (1, 2))
    slower = {"cpu_percent": 70, "slow_function": "measure_text", "slow_percent": 200}
    options = "--only", "cpu,memory", "--duration", "1.5s"
    _, _, result = ab(
        FAST,
        {"program": old.folder, "cpu_percent": 50},
        {"program": new.folder} | slower,
        *options,
        *("--symbols", old.dsym, "--symbols", new.dsym),
        code=1,
    )
    assert result["profile"]["changes"][0]["name"] == "measure_text"
    assert "measure_text" in (tmp_path / "perfowl-ab.md").read_text()


def test_equal_builds_pass_on_a_phone_that_warms(ab):
    traits = {"launch_ms": 200}
    _, _, result = ab("noise=1,drift=1,fault=thermal:1@4", traits, traits, code=0)
    assert result["verdict"] == "pass" and "profile" not in result


def test_the_limit_of_pairs_leaves_it_undecided(ab):
    _, _, result = ab("noise=30", {"launch_ms": 200}, {"launch_ms": 210}, "--max-pairs=3", code=4)
    assert len(result["against"]) == 3
    assert "5 pairs" in result["results"][0]["reason"]


def start_ab(rig, folder, *options):
    """Returns once the new build's first run is being measured."""
    simulator, daemon = rig("speed=4")
    builds = [simulated_build(folder / f"{build}.ipa", build) for build in (1, 2)]
    files = "--markdown", folder / "ab.md", "--html", folder / "ab.html"
    client = daemon.spawn("ab", *builds, "--app", APP, "--only", "cpu,memory", *files, *options)
    listed = ("sessions", "--tag", "side=new")
    wait_until(lambda: daemon.json(*listed)["sessions"], "a run of the new build")
    daemon.wait_for_values(daemon.json(*listed)["sessions"][0]["session_id"], "ios.process.cpu")
    return simulator, client


def test_a_command_that_installs_its_own_build_is_caught(rig, tmp_path):
    simulator, client = start_ab(rig, tmp_path, "--mode", "launch", "--", "sleep", "4")
    simulator.command("reinstall")
    simulator.command("launch")
    _, errors = client.communicate(timeout=PATIENCE_S)
    assert client.returncode == 3 and "installed its own" in errors


def test_a_new_build_that_dies_fails(rig, tmp_path):
    simulator, client = start_ab(rig, tmp_path, "--duration", "4s")
    simulator.command("crash")
    client.communicate(timeout=PATIENCE_S)
    assert client.returncode == 1 and "SIGSEGV" in (tmp_path / "ab.md").read_text()


def test_one_file_of_absolute_and_regression_limits(rig, gate, tmp_path):
    _, daemon = rig(FAST)
    options = gate(budget(max=500), budget(max_regression_percent=10))
    against = (*SHORT, "--baseline", "branch=main", *options)
    assert daemon.record(*against, code=4)["verdict"] == "inconclusive"

    def build(cpu):
        return "--install", simulated_build(tmp_path / f"{cpu}.ipa", cpu, cpu_percent=cpu)

    daemon.record(*SHORT, *build(50), "--repeat", "8", "--tag", "branch=main")
    assert daemon.record(*against, *build(51))["verdict"] == "pass"
    assert len(daemon.record(*against, *build(70), code=1)["runs"]) < 20
    assert kinds(tmp_path) == [None, (Failure, "budget")]
    assert all("ios.process.cpu" in text for text in written(tmp_path))


def test_a_baseline_is_of_one_job(rig, gate, tmp_path):
    _, daemon = rig(FAST)

    def record(job, cpu, *options, code=0):
        build = simulated_build(tmp_path / "a.ipa", cpu, cpu_percent=cpu)
        return daemon.record(*SHORT, "--install", build, "--tag", f"job={job}", *options, code=code)

    for job, cpu in [("idle", 5), ("scroll", 60)]:
        record(job, cpu, "--repeat", "5", "--tag", "branch=main", "--tag", "commit=a")
    against = "--baseline", "branch=main", *gate(budget(max_regression_percent=10))
    record("idle", 15, *against, code=1)
    assert record("other", 15, *against, code=2)["error"]["reason"] == "several-jobs"
    trend = "trend", "--metric", "ios.process.cpu", "--by", "commit"
    assert daemon.json(*trend, code=2)["error"]["reason"] == "several-jobs"
    assert daemon.json(*trend, "--tag", "job=idle")["groups"][0]["points"][0]["high"] < 6


@pytest.mark.parametrize(
    ("head", "branch"), [("fix", "fix"), ("dev", "fork/dev"), ("main", "fork/main")]
)
def test_ci_tags_itself(rig, head, branch):
    _, daemon = rig("speed=4")
    job = {"ACTIONS": "true", "SHA": "abc", "HEAD_REF": head, "BASE_REF": "dev", "JOB": "perf"}
    variables = {f"GITHUB_{name}": value for name, value in job.items()}
    command = ["--tag", "job=own", "--", program("perfowl"), "mark", "feed"]
    report = daemon.json("record", "--app", APP, "--only", "cpu", *command, **variables)
    assert report["tags"] == {"commit": "abc", "branch": branch, "job": "own"}

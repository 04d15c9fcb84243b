"""Sampled stacks from the phone to the answers: the shared kperf, threads, causes and changes."""

import json
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import pytest
from pytest import approx
from support.daemon import metric, source
from support.programs import ROOT
from support.sampled_app import Build, model_name, shares, true_self_ms
from support.simulator import APP

CAPTURES = ROOT.parent / "shared/captures"
FRAMES = ("--only", "display,hitch,launch", "--profile")


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    return Build.make(tmp_path_factory.mktemp("program"))


def self_ms(profile):
    return {function["name"]: function["self_ms"] for function in profile["functions"]}


def check_of(report):
    (found,) = (check for check in report["checks"] if check["name"] == "sampling")
    return found["outcome"]


def kperf_owners(simulator):
    return len(simulator.lines("kperf", event="acquired"))


def start_scrolling(daemon, *options):
    session = daemon.start(*FRAMES, *options)
    daemon.wait_for_values(session, "ios.frame.time", 10)
    return session


def stall(simulator, command):
    count = len(simulator.lines("stall", source="activity-trace"))
    simulator.command(command)
    simulator.wait_for("stall", count + 1, source="activity-trace")


def stop_after_hitches(daemon, session, count):
    daemon.wait_for_event(session, "hitch", count)
    return daemon.json("stop", session)


@pytest.mark.parametrize("ios", ["16.4", "26.1"])
def test_a_launch_is_sampled_to_its_truth_in_one_kperf_session(rig, build, ios):
    simulator, daemon = rig(f"ios={ios},app=stopped,program={build.layout}")
    report = daemon.record(*FRAMES, "--symbols", build.dsym, "--duration", "6s")
    profile = daemon.json("profile", "last")
    truth = true_self_ms(simulator)

    assert (report["status"], check_of(report), kperf_owners(simulator)) == (
        "complete",
        "agrees",
        1,
    )
    assert simulator.lines("refusal") == []
    assert shares(self_ms(profile)) == approx(shares(truth), abs=2)
    assert profile["samples"] == approx(profile["total_ms"]) == approx(truth.total(), rel=0.1)
    assert profile["missing_symbols"] == []
    assert report["profile"]["functions"] == profile["functions"][:10]

    true_cpu = Counter()
    for thread in simulator.lines("profile")[0]["threads"]:
        true_cpu[thread["name"]] += thread["cpu_ms"]
    cpu = {thread["name"]: thread["cpu_ms"] for thread in profile["threads"]}
    assert profile["threads"][0]["name"] == "Main thread"
    assert cpu["feed.worker.1"] == approx(true_cpu["feed.worker.1"], rel=0.1)
    assert sum(cpu.values()) == approx(true_cpu.total(), rel=0.1)
    rows = daemon.run("--json", "table", "last", "threads").stdout.splitlines()
    assert len(rows) == sum(thread["count"] for thread in profile["threads"]) > 50
    main_percent = cpu["Main thread"] / 10 / (6 - report["launch"]["start_s"])
    assert metric(report, "ios.main_thread.cpu")["mean"] == approx(main_percent, rel=0.15)

    assert report["launch"]["total_ms"] == approx(simulator.lines("launch")[0]["total_ms"])
    ends = {}
    for phase in report["launch"]["phases"]:
        during = daemon.json("profile", "last", "--launch", phase["name"])
        assert during["cause"] == phase["cause"]
        assert 1000 * during["sampled_s"] == approx(phase["duration_ms"], abs=0.1)
        ends[phase["name"]] = during["from_s"], during["to_s"]
    # Scene creation is in pieces, of which the last ends as the first frame begins.
    assert ends["scene-creation"][1] == approx(ends["initial-frame"][0], abs=1e-4)
    assert report["launch"]["phases"][-1]["cause"]["state"] == "running"
    assert daemon.json("verify", "last")["replay_matches"]


def test_the_planted_function_is_named_for_95_of_100_hitches(rig, build):
    simulator, daemon = rig(f"program={build.layout}")
    session = start_scrolling(daemon, "--symbols", str(build.dsym))
    dice = random.Random(1)
    culprits = ["decode_thumbnail", "FeedCell.layoutSubviews", "parse_response", "measure_text"]
    for number in range(100):
        length_ms = 20 if number % 2 else dice.randrange(20, 200)
        simulator.command(f"stall {length_ms} {dice.choice(culprits)}")
    planted = [
        line["function"] for line in simulator.wait_for("stall", 100, source="activity-trace")
    ]
    report = stop_after_hitches(daemon, session, 100)

    named = [model_name(hitch["cause"]["function"]) for hitch in report["hitches"]]
    assert sum(ours == true for ours, true in zip(named, planted, strict=True)) >= 95
    counts = {model_name(c["cause"]["function"]): c["count"] for c in report["profile"]["culprits"]}
    assert counts == Counter(named)


@pytest.mark.parametrize("ios", ["15.7", "18.6", "26.1"])
def test_a_hitch_has_its_cause_in_the_summary_the_markdown_and_the_profile(
    rig, build, tmp_path, ios
):
    simulator, daemon = rig(f"ios={ios},program={build.layout}")
    session = start_scrolling(daemon, "--symbols", str(build.dsym))
    daemon.run("mark", "feed")
    stall(simulator, "stall 150")
    daemon.wait_for_event(session, "hitch")
    stall(simulator, "lock-stall 100")
    busy, blocked = (hitch["cause"] for hitch in stop_after_hitches(daemon, session, 2)["hitches"])

    assert (busy["state"], busy["function"]) == ("running", "decode_thumbnail")
    lines = (ROOT / "fixtures/program/fixture.mm").read_text().splitlines()
    assert busy["file"].endswith("fixture.mm") and "decode_thumbnail" in lines[busy["line"] - 1]
    assert [call["name"] for call in busy["stack"]][-3:] == [
        "decode_thumbnail",
        "CGImageSourceCreateImageAtIndex",
        "jpeg_read_scanlines",
    ]
    assert (blocked["state"], blocked["text"], blocked["function"]) == ("blocked", "blocked", "")
    assert blocked["cpu_ms"] < 20

    text = daemon.run("report", session).stdout
    assert "decode_thumbnail (fixture.mm:" in text and ": blocked" in text
    assert f"perfowl profile {session[:8]} --hitch 1" in text
    daemon.run("check", session, "--markdown", tmp_path / "verdict.md")
    markdown = (tmp_path / "verdict.md").read_text()
    assert "in feed | decode_thumbnail" in markdown and "jpeg_read_scanlines" in markdown
    hitch = daemon.json("profile", session, "--hitch", "1")
    assert [thread["name"] for thread in hitch["threads"]] == ["Main thread"]
    assert hitch["functions"][0]["name"] == "jpeg_read_scanlines"
    assert hitch["total_ms"] == approx(150, abs=20)
    assert (
        daemon.json("profile", session, "--hitch", "3", code=2)["error"]["reason"]
        == "unknown-hitch"
    )


def test_waiting_threads_give_a_blocked_hitch_its_stack_and_the_gpu_takes_its_own_blame(rig, build):
    simulator, daemon = rig(f"program={build.layout}")
    session = start_scrolling(daemon, "--profile-waiting", "--symbols", str(build.dsym))
    stall(simulator, "lock-stall 200 load_row")
    stall(simulator, "gpu-stall 100")
    report = stop_after_hitches(daemon, session, 2)
    blocked, gpu = (hitch["cause"] for hitch in report["hitches"])

    assert report["profile"]["period_ms"] == approx(5)
    assert (blocked["state"], blocked["function"]) == ("blocked", "load_row")
    assert blocked["text"].startswith("blocked in load_row")
    assert (gpu["state"], gpu["function"], gpu["stack"]) == ("elsewhere", "", [])
    hitch = daemon.json("profile", session, "--hitch", "1")
    assert hitch["blocked"] and self_ms(hitch)["__psynch_mutexwait"] == approx(200, abs=20)


def test_a_hang_has_its_cause(rig, build):
    simulator, daemon = rig(f"program={build.layout}")
    session = daemon.start("--only", "hang,display", "--profile", "--symbols", str(build.dsym))
    daemon.wait_for_values(session, "ios.frame.time", 10)
    simulator.command("stall 600 parse_response")
    daemon.wait_for_values(session, "ios.hang.count")
    report = daemon.json("stop", session)

    (hang,) = report["hangs"]
    assert (hang["cause"]["state"], hang["cause"]["function"]) == ("running", "parse_response")
    assert "parse_response" in report["summary"]["worst_moments"][0]["text"]
    assert report["profile"]["culprits"][0]["kind"] == "hang"
    assert daemon.json("profile", session, "--hang", "1")["total_ms"] == approx(600, abs=20)


def test_threads_scenes_ranges_and_trees(rig, build):
    _, daemon = rig(f"program={build.layout},busy_cores=2")
    session = start_scrolling(daemon, "--symbols", str(build.dsym))
    began = daemon.json("mark", "feed")["time_s"]
    daemon.wait_for_values(session, "ios.frame.time", after_s=began + 1)
    ended = daemon.json("mark", "detail")["time_s"]
    # A system call that is under way at Stop never logs its stack, so the scene ends well before.
    daemon.wait_for_values(session, "ios.frame.time", after_s=ended + 0.1)
    daemon.run("stop", session)

    def profile(*options, code=0):
        return daemon.json("profile", session, *options, code=code)

    scene = profile("--scene", "feed")
    assert scene["total_ms"] == approx(2000 * (ended - began), abs=3)
    assert self_ms(scene) == self_ms(profile("--from", str(began), "--to", str(ended)))
    main = profile("--thread", "main", "--scene", "feed")
    assert main["threads"][0]["cpu_ms"] == approx(1000 * (ended - began), abs=0.1)
    assert "parse_response" in self_ms(profile("--thread", "feed.worker.1"))
    assert "parse_response" not in self_ms(main)

    def roots(tree):
        nodes = (node for node in tree["nodes"] if node["depth"] == 0)
        return {tree["functions"][node["function"]]["name"]: node["total_ms"] for node in nodes}

    assert list(roots(profile("--thread", "main", "--scene", "feed", "--tree")["tree"])) == [
        "start"
    ]
    inverted = profile("--invert")
    assert roots(inverted["tree"]) == {name: ms for name, ms in self_ms(inverted).items() if ms}
    folded = self_ms(profile("--fold-system"))
    assert folded["UIApplicationMain"] == self_ms(inverted)["CA::Transaction::commit()"]
    assert "__CFRunLoopRun" not in folded
    assert "calls deep" in daemon.run("profile", session).stdout

    for options, reason in [
        (("--thread", "feed.wroker.1"), "unknown-thread"),
        (("--scene", "fed"), "unknown-scene"),
        (("--from", "2", "--to", "1"), "invalid-range"),
        (("--launch", "all"), "unknown-phase"),
        (("--blocked",), "not-profiled"),
    ]:
        assert profile(*options, code=2)["error"]["reason"] == reason
    assert profile("--from", "1000")["samples"] == 0


def test_fallback_frames_and_a_relaunch_share_the_samplers_tap(rig, build):
    simulator, daemon = rig(f"app=stopped,program={build.layout}")
    session = start_scrolling(
        daemon, "--frame-source", "core-profile", "--symbols", str(build.dsym)
    )
    simulator.command("relaunch")
    again_s = daemon.wait_for_event(session, "app-started", 2)["time_s"]
    daemon.wait_for_values(session, "ios.foreground.fps", 2, after_s=again_s + 1)
    report = daemon.json("stop", session, code=None)
    profile = daemon.json("profile", session)

    assert (report["status"], kperf_owners(simulator)) == ("complete", 1)
    assert {segment["source"] for segment in report["frames"]["segments"]} == {"core-profile"}
    assert metric(report, "ios.foreground.fps")["max"] == approx(60, abs=1)
    assert report["launch"]["total_ms"] == approx(300)
    assert (profile["threads"][0]["name"], profile["threads"][0]["count"]) == ("Main thread", 2)
    assert shares(self_ms(profile)) == approx(shares(true_self_ms(simulator, 2)), abs=2)


@pytest.mark.parametrize(
    ("quirk", "samples"),
    [
        ("refuse-two-triggers", True),
        ("no-ticks-with-two-triggers", True),
        ("refuse-timer", False),
        ("no-ticks", False),
    ],
)
def test_a_refusal_steps_down_and_keeps_the_frames_and_the_launch(rig, quirk, samples):
    simulator, daemon = rig(f"app=stopped,quirk={quirk}")
    report = daemon.record(*FRAMES, "--frame-source", "core-profile", "--duration", "10s")

    assert report["status"] == "complete", report["partial_reasons"]
    assert report["launch"]["total_ms"] == approx(300)
    frames = daemon.samples("last")["ios.foreground.fps"]
    assert [value for _, value, _ in frames[-3:-1]] == approx([60, 60], abs=1)
    assert (report["profile"]["samples"] > 2000) == samples
    assert any("lone timer" in note for note in report["profile"]["notes"]) == samples
    assert ("Stacks could not be sampled" in daemon.run("report", "last").stdout) != samples
    assert kperf_owners(simulator) == len(simulator.wait_for("kperf", event="released"))


def test_a_kperf_that_another_program_holds_makes_the_run_partial(rig):
    _, daemon = rig("quirk=kperf-busy")
    report = daemon.record(*FRAMES, "--duration", "3s", code=3)
    assert "kperf is held" in source(report, "sampler")["reason"]
    assert metric(report, "ios.frame.time")["count"] > 60


def test_sparse_samples_fail_the_check(rig):
    _, daemon = rig("quirk=sparse-samples")
    assert check_of(daemon.record(*FRAMES, "--duration", "3s")) == "disagrees"
    assert "Times may be wrong" in daemon.run("profile", "last").stdout


@pytest.mark.parametrize("fault", ["lose-events", "drop-kperf"])
def test_lost_samples_leave_a_gap_and_sampling_goes_on(rig, fault):
    simulator, daemon = rig("kperf_lock_s=0,busy_cores=1")
    session = daemon.start(*FRAMES, "--frame-source", "core-profile")
    lost_s = daemon.wait_for_values(session, "ios.frame.time", 60)
    simulator.command(fault)
    daemon.wait_for_values(session, "ios.foreground.fps", 2, after_s=lost_s + 2)
    report = daemon.json("stop", session, code=None)

    assert report["status"] == "partial" and "sampler" in report["partial_reasons"][0]
    assert report["profile"]["sampled_s"] < report["duration_s"] - 0.05
    assert daemon.json("profile", session, "--from", str(lost_s + 2))["samples"] > 1000


def test_a_killed_daemon_recovers_the_samples_that_it_had_written(rig):
    _, daemon = rig("busy_cores=1")
    session = daemon.start("--only", "stacks")
    daemon.wait_for_values(session, "ios.main_thread.cpu", 6)
    daemon.kill()
    daemon.launch()
    assert daemon.json("profile", session)["samples"] >= 3900


def test_a_session_without_stacks_and_a_period_out_of_range_are_refused(rig):
    _, daemon = rig("")
    assert "profile" not in daemon.record("--only", "cpu", "--duration", "1s")
    assert daemon.json("profile", "last", code=2)["error"]["reason"] == "not-profiled"
    assert (
        "--profile" in daemon.run("export", "last", "--format", "pprof", "-o", "-", code=2).stderr
    )
    assert (
        daemon.record("--profile-period", "0.01ms", code=2)["error"]["reason"] == "invalid-sampling"
    )


@pytest.mark.skipif(not CAPTURES.exists(), reason="the real captures are not here")
def test_an_iphones_113_samples_get_instruments_names(rig):
    real = json.loads((CAPTURES / "stacks/speedscope/samples.json").read_text())
    _, daemon = rig(f"replay={CAPTURES}")
    options = "--mode", "attach", "--only", "stacks", "--duration", "5s"
    daemon.run("record", "--app", "com.apple.mobilemail", *options)
    profile = daemon.json("profile", "last")

    assert profile["samples"] == len(real) == 113
    own, total = Counter(), Counter()
    for function in profile["functions"]:
        if " + 0x" not in function["name"] and function["origin"] != "no-code":
            own[function["name"]] += function["self_ms"]
            total[function["name"]] += function["total_ms"]
    assert +own == approx(Counter(sample["pc_name"] for sample in real if sample["pc_name"]))
    callers = Counter(name for each in real for name in set(each["caller_names"]) - {None})
    assert all(total[name] >= count - 1e-6 for name, count in callers.items())


def record_runs(daemon, udid, tag, count):
    for _ in range(count):
        daemon.record("--device", udid, "--only", "stacks", "--duration", "6s", "--tag", tag)


def test_a_planted_regression_heads_the_comparison_and_equal_builds_list_nothing(
    rig, build, tmp_path
):
    new = Build.make(tmp_path / "new", 2)
    slower = f"program={new.layout},slow_function=parse_response,slow_percent=30"
    simulator, daemon = rig(*[f"program={build.layout}"] * 2, slower)
    tags = "build=base", "build=same", "build=new"
    with ThreadPoolExecutor() as pool:
        jobs = zip(simulator.phones, tags, strict=True)
        list(pool.map(lambda job: record_runs(daemon, job[0]["udid"], job[1], 5), jobs))

    def compare(base, against, *options):
        return daemon.json("compare", *base, "--against", *against, *options)["profile"]

    daemon.run("symbols", "add", build.dsym)
    lopsided = compare(tags[:1], tags[2:])
    assert not any(change["origin"] == "app" for change in lopsided["changes"])
    assert any("Only some runs have symbols for Fixture" in note for note in lopsided["notes"])

    daemon.run("symbols", "add", new.dsym)
    first = compare(tags[:1], tags[2:], "--markdown", tmp_path / "pr.md")["changes"][0]
    assert first["name"] == "parse_response"
    assert first["against_ms"] / first["base_ms"] == approx(1.3, abs=0.1)
    assert "| parse_response | Fixture |" in (tmp_path / "pr.md").read_text()
    assert "parse_response" in daemon.run("compare", tags[0], "--against", tags[2]).stdout

    listing = daemon.json("sessions")["sessions"]
    equal = [session["session_id"] for session in listing if session["tags"]["build"] != "new"]
    # Each of the 126 ways to halve them, of which 2% may list a function by chance.
    halves = ({equal[0], *others} for others in combinations(equal[1:], 4))
    assert sum(bool(compare(half, set(equal) - half)["changes"]) for half in halves) <= 9


def test_a_profiled_run_never_stands_in_an_unprofiled_baseline(rig):
    _, daemon = rig("")

    def record(*options):
        return daemon.json("record", "--app", APP, "--only", "cpu", "--duration", "1s", *options)

    profiled = record("--profile", "--tag", "side=base")["session_id"]
    record("--tag", "side=base")
    plain = record()["session_id"]
    result = daemon.json("compare", "side=base", "--against", plain, "--allow-mismatch", code=4)
    left_out = {run["session_id"] for run in result["base_runs"] if run["left_out"]}
    assert left_out == {profiled}
    mismatches = daemon.json("compare", plain, "--against", profiled, code=4)["mismatches"]
    assert "sampled stacks" in mismatches[0]

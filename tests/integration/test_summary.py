"""The report that people read, and input as they type it."""

import json

import pytest
from support.daemon import metric
from support.gate import budget
from support.simulator import APP

CPU = "ios.process.cpu"
FOOTPRINT = "ios.process.memory.footprint"


def test_the_summary_fits_on_a_screen_however_many_scenes_there_are(rig):
    _, daemon = rig("stalls_per_minute=120")
    session = daemon.start("--mode", "relaunch")
    now = 0
    for number in range(12):
        now = daemon.json("mark", f"scene {number}")["time_s"]
    daemon.wait_for_values(session, CPU, 3, after_s=now)
    lines = daemon.run("stop").stdout.splitlines()

    assert len(lines) <= 30
    assert lines[0] == "The run finished."
    starts = [line.split()[0] for line in lines if line]
    assert {"smoothness", "freezes", "launch", "CPU", "memory", "energy", "Worst", "Next:"} <= set(
        starts
    )
    assert any(line.startswith("scene 11") for line in lines)
    assert "ios.process.memory.virtual" in daemon.run("report", session, "--all").stdout
    assert daemon.json("report", session)["summary"]["next"].endswith(f"--app {APP} --profile")


def test_repeat_prints_the_median_and_spread_of_its_runs(rig):
    simulator, daemon = rig("speed=10,noise=20")
    text = daemon.run(
        "record", "--app", APP, "--only", "cpu,launch", "--repeat", "3", "--duration", "2.5s"
    ).stdout
    least, median, greatest = sorted(line["total_ms"] for line in simulator.lines("launch")[1:])

    (row,) = (line for line in text.splitlines() if line.startswith("Launch"))
    shown = [float(word) for word in row.split()[1:7:2]]
    assert shown == pytest.approx([median, least, greatest], abs=1)


def test_a_reason_says_what_to_do(rig, gate):
    _, daemon = rig("ios=26.1")
    report = daemon.record(
        "--only", "launch", "--duration", "1s", *gate(budget("ios.launch.total", max=400)), code=4
    )
    assert "--mode relaunch" in report["check"]["results"][0]["reason"]


def test_input_as_people_type_it(rig, gate, tmp_path):
    _, daemon = rig("speed=10")
    report = daemon.json(
        "record", "--app", "fixture", "--only", "CPU,Memory", "--duration", "2", "--tag", "a=1,5"
    )
    session = report["session_id"]
    assert (report["app"]["bundle_id"], report["planned_duration_s"]) == (APP, 2)

    limits = [
        budget("IOS.Process.CPU", "AVG", max="100"),
        budget(stat="P5", min="1 %"),
        budget(FOOTPRINT, "Max", max="400 MiB"),
        budget(FOOTPRINT, "p90", max="200 MB"),
    ]
    results = daemon.json("check", "a=1,5", *gate(*limits), code=None)["results"]
    values = sorted(value for _, value, _ in daemon.samples(session)[CPU] if value is not None)
    assert results[0]["value"] == metric(report, CPU)["mean"]
    assert results[1]["value"] == values[-(-len(values) * 5 // 100) - 1]
    assert [result["budget"]["max"] for result in results[2:]] == [400 << 20, 200_000_000]

    for since in ("yesterday", "1w"):
        assert len(daemon.json("sessions", "--since", since)["sessions"]) == 1
    assert daemon.json("sessions", "--until", "yesterday")["sessions"] == []
    daemon.run("export", session, "-o", tmp_path / "run.JSON")
    assert json.loads((tmp_path / "run.JSON").read_text())["session_id"] == session


def test_a_weighted_mean_can_be_checked_from_an_export(rig):
    _, daemon = rig("fault=stall:100@1,fault=still:0.6@2")
    report = daemon.record("--only", "hitch", "--mode", "attach", "--duration", "4s")
    exported = json.loads(daemon.run("export", "last", "--format", "json", "-o", "-").stdout)

    (series,) = (each for each in exported["series"] if each["metric"] == "ios.hitch.ratio")
    points = [point for point in series["points"] if point["value"] is not None]
    mean = sum(point["value"] * point["span_s"] for point in points) / sum(
        point["span_s"] for point in points
    )
    assert mean == pytest.approx(metric(report, "ios.hitch.ratio")["mean"], rel=1e-5)
    assert mean > 0

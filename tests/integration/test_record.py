"""A recording from the simulator's socket to the report, and cases that other tools got wrong."""

import csv
import json
import os
import signal

import pytest
from support.daemon import LIGHT, events, metric, source
from support.reflection import Reflected
from support.simulator import APP
from support.truth import assert_equals_truth

CPU = "ios.process.cpu"
FOOTPRINT = "ios.process.memory.footprint"
SWITCHES = "ios.process.context_switches"
LAUNCH = "launchSuspendedProcessWithDevicePath:bundleIdentifier:environment:arguments:options:"


def record_samples(daemon, count=4, only=LIGHT):
    session = daemon.start("--only", only)
    daemon.wait_for_values(session, FOOTPRINT, count)
    return daemon.json("stop", session)


@pytest.mark.parametrize("ios", ["15.7", "16.4"])
@pytest.mark.parametrize("scenario", ["scroll", "idle"])
def test_every_metric_equals_the_truth(rig, ios, scenario):
    simulator, daemon = rig(f"ios={ios},scenario={scenario},speed=4")
    report = record_samples(daemon, 6)

    assert (report["status"], report["simulated"]) == ("complete", True)
    assert (report["app"]["version"], report["app"]["build"]) == ("1.4.2", "142")
    assert report["device"]["ios_version"] == ios
    assert_equals_truth(simulator, daemon, report, "sysmontap", "graphics")
    assert {row["id"] for row in report["metrics"] if row["count"]} == set(
        report["plan"]["requested"]
    )
    for account in (source(report, "sysmontap"), source(report, "graphics")):
        assert account["delivered"] == account["consumed"] > 0
        assert (account["dropped"], account["undrained"], account["unknown"]) == (0, 0, 0)
    assert not simulator.lines("refusal")
    assert daemon.json("report", report["session_id"]) == report


def test_a_default_recording_is_complete_and_accounts_for_every_metric(rig):
    simulator, daemon = rig("ios=18.2")
    report = daemon.record("--duration", "4s", "--mode", "relaunch")

    assert report["status"] == "complete", report["partial_reasons"]
    assert report["duration_s"] >= 4
    catalogue = daemon.json("metrics")["metrics"]
    assert [row["id"] for row in report["ledger"]["metrics"]] == [row["id"] for row in catalogue]
    assert set(report["plan"]["requested"]) == {
        row["id"] for row in catalogue if not row["on_request"]
    }
    assert not simulator.lines("refusal")


def test_a_null_first_cpu_sample_is_warmup_and_memory_is_kept(rig):
    _, daemon = rig("ios=16.4,scenario=cpu-warmup,speed=4")
    report = record_samples(daemon)

    samples = daemon.samples(report["session_id"])
    assert [sample[1:] for sample in samples[CPU][:4]] == [
        (None, "warmup"),
        (0, "valid"),
        (30, "valid"),
        (30, "valid"),
    ]
    assert metric(report, CPU)["missing"] == {"warmup": 1}
    assert metric(report, CPU)["mean"] == pytest.approx(20)
    assert metric(report, FOOTPRINT)["count"] == metric(report, CPU)["count"] + 1


def test_cpu_is_never_clamped(rig):
    _, daemon = rig("ios=16.4,scenario=six-cores,speed=4")
    report = record_samples(daemon)

    means = [metric(report, name)["mean"] for name in (CPU, f"{CPU}.normalized", "ios.device.cpu")]
    assert means == pytest.approx([240, 40, 75])


def test_a_sample_that_omits_the_app_is_one_missing_value_and_no_exit(rig):
    _, daemon = rig("ios=16.4,omit_app=2,speed=4")
    report = record_samples(daemon, 5)

    assert metric(report, FOOTPRINT)["missing"] == {"not-reported": 1}
    assert metric(report, SWITCHES)["missing"] == {"warmup": 1, "not-reported": 1}
    assert (report["status"], report["events"]) == ("complete", [])


@pytest.mark.parametrize("ios", ["15.7", "18.2"])
def test_a_relaunch_stays_in_the_session_with_no_difference_across_it(rig, ios):
    simulator, daemon = rig(f"ios={ios},speed=4")
    session = daemon.start("--only", LIGHT)
    daemon.wait_for_values(session, SWITCHES, 2)
    simulator.command("crash")
    daemon.wait_for_event(session, "app-exited")
    simulator.command("launch")
    started = daemon.wait_for_event(session, "app-started")
    daemon.wait_for_values(session, SWITCHES, 2, after_s=started["time_s"])
    report = daemon.json("stop", session, code=1)

    (exited,) = events(report, "app-exited")
    assert (exited["pid"], exited["text"], exited["signal"]) == (
        simulator.phones[0]["app"]["pid"],
        "crashed",
        11,
    )
    assert [event["pid"] for event in events(report, "app-started")] == [
        simulator.lines("app", event="launched")[-1]["pid"]
    ]
    # One for each process, and a table that crosses the launch.
    assert metric(report, SWITCHES)["missing"]["warmup"] in (2, 3)
    truth = [value for value in simulator.values(SWITCHES) if value is not None]
    for _, value, _ in daemon.samples(session)[SWITCHES]:
        assert value is None or any(value == pytest.approx(sent) for sent in truth)
    assert report["status"] == "complete"


@pytest.mark.parametrize(
    ("quirk", "lost"),
    [
        ("lack=ctxSwitch", {SWITCHES}),
        ("unlisted=memCompressed", {"ios.process.memory.compressed"}),
        ("lack=Tiler Utilization %25", {"ios.device.gpu.tiler"}),
        ("quirk=no-page-size", {"ios.device.memory.free"}),
        ("quirk=reordered-attributes", set()),
    ],
)
def test_a_field_that_a_reply_lacks_costs_only_its_own_metric(rig, quirk, lost):
    simulator, daemon = rig(f"ios=16.4,speed=4,{quirk}")
    report = record_samples(daemon)

    assert {row["id"] for row in report["metrics"] if not row["count"]} == lost
    for name in lost:
        assert set(metric(report, name)["missing"]) == {"unsupported-schema"}
        assert "mean" not in metric(report, name)
    stored = [value for _, value, _ in daemon.samples(report["session_id"])[FOOTPRINT]]
    assert stored == simulator.values(FOOTPRINT)[: len(stored)]
    assert report["status"] == "complete"


def test_names_in_any_script_survive_every_layer(rig):
    name = '小明的 "iPhone", 🦉'
    _, daemon = rig(f"ios=16.4,speed=4,name={name.replace(',', '%2C')}%FF,app_name=%FE微信%1B[2J")
    session = daemon.start("--only", "cpu", "--tag", f"who={name}")
    daemon.run("mark", name)
    daemon.wait_for_values(session, CPU)
    text = daemon.run("stop").stdout
    daemon.stop()
    daemon.launch()

    assert name in text
    assert "\x1b" not in text
    exported = json.loads(daemon.run("export", session, "--format", "json", "-o", "-").stdout)
    for seen in (
        daemon.json("report", session),
        daemon.json("sessions")["sessions"][0],
        exported.get("report", exported),
    ):
        assert seen["device"]["name"] == f"{name}\ufffd"
        assert seen["app"]["name"] == "\ufffd微信\x1b[2J"
        assert seen["tags"] == {"who": name}
    assert daemon.json("devices")["devices"][0]["name"] == f"{name}\ufffd"
    assert "\ufffd微信\x1b[2J" in [app["name"] for app in daemon.json("apps")["apps"]]
    rows = list(
        csv.reader(daemon.run("export", session, "--format", "csv", "-o", "-").stdout.splitlines())
    )
    assert rows[0] == ["time_s", "metric", "value", "quality"]
    assert {len(row) for row in rows} == {4}


@pytest.mark.parametrize(
    ("silent", "other"), [("graphics", CPU), ("sysmontap", "ios.graphics.fps")]
)
def test_a_silent_source_makes_the_session_partial_and_stops_no_other(rig, silent, other):
    _, daemon = rig(f"ios=16.4,silent={silent}")
    report = daemon.record("--only", "cpu,gpu", "--duration", "5s", code=3)

    assert report["status"] == "partial"
    assert f"{silent}: the phone stopped sending its samples" in report["partial_reasons"]
    assert source(report, silent)["state"] == "timed-out"
    assert metric(report, other)["count"] >= 2
    quiet = metric(report, "ios.graphics.fps" if silent == "graphics" else CPU)
    assert (quiet["count"], quiet["coverage"], set(quiet["missing"])) == (0, 0, {"stale-source"})


@pytest.mark.parametrize("fault", ["truncated", "cyclic"])
def test_a_bad_archive_costs_one_counted_message(rig, fault):
    simulator, daemon = rig(f"ios=16.4,speed=4,malformed={fault}")
    report = record_samples(daemon, 6)

    assert source(report, "sysmontap")["unknown"] == 1
    assert_equals_truth(simulator, daemon, report, "sysmontap")


@pytest.mark.parametrize("fault", ["magic", "oversized"])
def test_bad_framing_ends_the_connection_and_the_sources_are_opened_again(rig, fault):
    _, daemon = rig(f"ios=16.4,speed=4,malformed={fault}")
    report = record_samples(daemon, 5)

    assert report["status"] == "partial"
    assert source(report, "sysmontap")["reopens"] >= 1
    assert events(report, "gap")


@pytest.mark.parametrize(
    ("mode", "app", "kills"),
    [
        ("attach", "stopped", None),
        ("launch", "front", None),
        ("launch", "background", False),
        ("launch", "stopped", True),
        ("relaunch", "front", True),
    ],
)
def test_each_start_mode_sends_at_most_one_launch_request(rig, mode, app, kills):
    simulator, daemon = rig(f"ios=16.4,speed=4,app={app}")
    session = daemon.start("--only", "cpu", "--mode", mode)
    daemon.wait_for_values(session, "ios.device.cpu" if mode == "attach" else CPU, 2)
    report = daemon.json("stop")

    requests = [call["arguments"] for call in simulator.lines("call", selector=LAUNCH)]
    assert [(call[1], call[4]["KillExisting"]) for call in requests] == [(APP, kills)] * (
        kills is not None
    )
    assert len(events(report, "app-started")) == bool(kills)
    assert [event["text"] for event in events(report, "app-exited")] == ["requested"] * (
        mode == "relaunch"
    )
    if mode == "attach":
        assert set(metric(report, CPU)["missing"]) == {"process-gone"}


def test_the_gpu_is_not_the_apps_while_it_is_behind(rig):
    simulator, daemon = rig("ios=18.2,speed=4")
    session = daemon.start("--only", "gpu,cpu")
    daemon.wait_for_values(session, "ios.graphics.fps")
    simulator.command("memory-warning")
    simulator.command("background")
    behind = daemon.wait_for_event(session, "app-background")["time_s"]
    daemon.wait_for_values(session, CPU, 4, after_s=behind)
    report = daemon.json("stop")

    later = [
        sample
        for sample in daemon.samples(session)["ios.device.gpu.utilization"]
        if sample[0] > behind
    ]
    assert {sample[1:] for sample in later} == {(None, "not-foreground")}
    assert not events(report, "memory-warning")


def test_only_and_exclude_narrow_what_is_asked_of_the_phone(rig):
    simulator, daemon = rig("ios=16.4,speed=4")
    session = daemon.start("--only", "memory,gpu", "--exclude", "ios.process.memory.virtual")
    daemon.run("stop", session)
    (config,) = simulator.lines("call", selector="setConfig:")
    assert config["arguments"][0]["procAttrs"] == [
        "pid",
        "physFootprint",
        "memResidentSize",
        "memCompressed",
        "procAge",
    ]

    report = daemon.record("--only", CPU, "--duration", "1s")
    assert [row["id"] for row in report["metrics"]] == [CPU]
    assert list(daemon.samples(report["session_id"])) == [CPU]
    assert len(simulator.lines("stream", source="graphics")) == 1


@pytest.mark.parametrize("ender", ["client", "daemon"])
def test_a_signal_seals_the_session_and_it_is_there_after_a_restart(rig, ender):
    simulator, daemon = rig("ios=16.4,speed=4")
    client = daemon.spawn("record", "--app", APP, "--only", "cpu", "--json")
    simulator.wait_for("stream", source="sysmontap")
    daemon.wait_for_values("last", CPU, 2)
    if ender == "client":
        client.send_signal(signal.SIGINT)
    else:
        daemon.process.terminate()
    report = json.loads(client.communicate()[0])
    assert (client.returncode, report["status"]) == (0, "complete")

    daemon.stop()
    daemon.launch()
    assert daemon.json("report", report["session_id"]) == report
    assert "lease" not in daemon.json("devices")["devices"][0]
    daemon.run("delete", report["session_id"])
    assert daemon.json("sessions")["sessions"] == []


def test_a_link_that_died_before_start_is_no_loss_of_the_sessions(rig):
    simulator, daemon = rig("ios=16.4,speed=4")
    api = Reflected(daemon.address)
    with api.channel:
        *_, prepared = api("Capture.Prepare", bundle_id=APP, options={"only": ["cpu"]})
        simulator.command("cut")
        session = api("Capture.Start", lease_id=prepared.lease_id).session_id
    daemon.wait_for_values(session, CPU)
    report = daemon.json("stop", session)
    assert (report["status"], events(report, "gap")) == ("complete", [])


def test_the_time_that_sources_take_to_open_lacks_no_sample(rig):
    _, daemon = rig("ios=16.4,delay_ms=250")
    report = record_samples(daemon, 3, "cpu,memory")
    assert (report["status"], metric(report, FOOTPRINT)["missing"]) == ("complete", {})


def test_a_phone_that_hangs_from_the_start_gives_a_partial_session(rig):
    _, daemon = rig("ios=16.4,fault=hang@0")
    report = daemon.record("--only", "cpu", "--duration", "4s", code=3)
    assert metric(report, CPU)["count"] == 0


def test_a_refused_launch_is_told_at_once(rig):
    simulator, daemon = rig("ios=16.4,app=stopped,quirk=refuse-launch")
    result = daemon.run("start", "--app", APP, "--only", "cpu", code=3)
    assert "launch-refused" in result.stderr
    assert "Device busy" in result.stderr
    assert daemon.json("stop")["status"] == "partial"
    assert len(simulator.lines("call", selector=LAUNCH)) == 1


def test_a_gate_does_not_pass_on_a_run_that_was_cut_short(rig, tmp_path):
    simulator, daemon = rig("ios=16.4,speed=4")
    budget = tmp_path / "budget.toml"
    budget.write_text(f'[[budget]]\nmetric = "{CPU}"\nstat = "max"\nmax = 1000\n')
    client = daemon.spawn(
        "record", "--app", APP, "--only", "cpu", "--duration", "5m", "--budget", budget
    )
    simulator.wait_for("sample", count=4, source="sysmontap")
    daemon.run("stop")
    assert "cut short by `perfowl stop`" in client.communicate()[1]
    assert client.returncode == 4


def test_a_crash_in_a_commands_last_moment_fails_the_run_with_no_budget(rig, tmp_path):
    simulator, daemon = rig("ios=16.4,speed=4")
    os.mkfifo(tmp_path / "end")
    client = daemon.spawn("record", "--app", APP, "--only", "cpu", "--", "cat", tmp_path / "end")
    with (tmp_path / "end").open("w"):
        simulator.command("crash")
    assert "crashed" in client.communicate()[0]
    assert client.returncode == 1


@pytest.mark.parametrize("ios", ["15.7", "18.2"])
@pytest.mark.parametrize("list_comes_first", [True, False])
def test_the_report_names_the_build_that_a_test_run_installed(rig, ios, list_comes_first):
    simulator, daemon = rig(f"ios={ios},speed=4")
    session = daemon.start("--only", "cpu", "--mode", "attach")
    simulator.command("reinstall")
    simulator.command("launch")
    if list_comes_first:
        front = daemon.wait_for_event(session, "app-foreground")
        daemon.wait_for_values(session, CPU, 12, after_s=front["time_s"])
    assert daemon.json("stop")["app"]["build"] == "143"
    assert daemon.json("sessions")["sessions"][0]["app"]["build"] == "143"

"""The app's own log: only on request, only its own, and always as text."""

import io
import json

import openpyxl
import pytest
from support.daemon import metric
from support.programs import wait_until

CPU = "ios.process.cpu"
APPS_SECRET = b"AppsSecretToken"
OWNERS_SECRET = b"OwnersSecretDiary"


def lines(daemon, session, *options):
    output = daemon.run("logs", session, "--json", *options).stdout
    return [json.loads(line) for line in output.splitlines()]


def listened_to(simulator):
    calls = simulator.lines("call", selector="StartActivity")
    return {call["arguments"][0]["Pid"] for call in calls}


def follow(daemon, session, text):
    """Returns once a line with this text has come."""
    client = daemon.spawn("logs", session, "--follow", "--grep", text)
    assert text in client.stdout.readline()
    client.kill()


@pytest.mark.parametrize("ios", ["15.7", "16.4", "17.5", "18.6", "26.1"])
def test_the_lines_are_the_apps_through_a_relaunch(rig, ios):
    # A prompt line may be moved back to its arrival, by up to the error of the clock's reading.
    late = ",quirk=late-lines" if ios >= "18" else ""
    simulator, daemon = rig(f"ios={ios},speed=4{late}")
    session = daemon.start("--only", "cpu", "--logs")
    simulator.command("log default net awake")
    follow(daemon, session, "awake")
    simulator.command("log error net first life")
    follow(daemon, session, "first life")
    simulator.command("relaunch")
    # The phone does not send what a process logs before it is listened to.
    (launched,) = simulator.lines("app", event="launched")
    wait_until(lambda: launched["pid"] in listened_to(simulator), "the new process's relay")
    simulator.command("log default db second life")
    follow(daemon, session, "second life")
    daemon.run("stop", code=None)

    own = [line for line in lines(daemon, session) if line["message"].endswith(" life")]
    assert [(line["level"], line["subsystem"], line["message"]) for line in own] == [
        ("error", "net", "first life"),
        ("default", "db", "second life"),
    ]
    first, second = (line for line in simulator.lines("log") if line["message"].endswith(" life"))
    apart_s = (second["ticks"] - first["ticks"]) / 24e6
    # Before iOS 18 only the activity trace tells how the log's clock runs, and it is not open.
    slack_s = 0.002 if ios >= "18" else 0.25
    assert own[1]["time_s"] - own[0]["time_s"] == pytest.approx(apart_s, abs=slack_s)
    assert not simulator.lines("refusal")


def test_filters(rig):
    simulator, daemon = rig("speed=4")
    session = daemon.start("--only", "cpu", "--debug-logs")
    simulator.command("log debug db Opened store")
    simulator.command("log fault db lost Store")
    follow(daemon, session, "lost")
    feed_s = daemon.json("mark", "feed")["time_s"]
    daemon.wait_for_values(session, CPU, after_s=feed_s)
    simulator.command("log error net no route")
    follow(daemon, session, "route")
    daemon.run("stop")

    def found(*options):
        return [line["message"] for line in lines(daemon, session, *options)]

    assert found("--grep", "STORE") == ["Opened store", "lost Store"]
    assert found("--level", "Error") == ["lost Store", "no route"]
    assert found("--subsystem", "db", "--level", "info") == ["lost Store"]
    assert found("--scene", "feed", "--level", "error") == ["no route"]
    assert found("--to", str(feed_s), "--level", "error") == ["lost Store"]


@pytest.mark.parametrize("phone", ["speed=4", "quirk=late-lines"])
def test_a_death_comes_with_the_last_lines(rig, phone):
    simulator, daemon = rig(phone)
    session = daemon.start("--only", "cpu", "--logs")
    simulator.command("log fault db about to fall")
    simulator.command("crash")
    daemon.wait_for_event(session, "app-exited")
    wait_until(lambda: lines(daemon, session, "--grep", "about to fall"), "the last line")
    assert "about to fall" in daemon.run("stop", code=1).stdout
    (death,) = daemon.json("report", session)["exits"]
    assert "about to fall" in death["last_lines"][-1]
    assert death["logged_until_s"] == pytest.approx(lines(daemon, session)[-1]["time_s"], abs=1e-5)
    assert b"about to fall" not in daemon.exported_bytes(session, "--redact")


@pytest.mark.parametrize("options", [(), ("--logs",)])
def test_whose_text_is_kept(rig, options):
    simulator, daemon = rig("app_log_rate=50,log_rate=200")
    session = daemon.start(*options)
    simulator.command(
        f"signpost begin load dev.perfowl.fixture PointsOfInterest {APPS_SECRET.decode()}"
    )
    simulator.command("signpost end load")
    daemon.wait_for_values(session, CPU, 3)
    daemon.run("stop")

    everything = daemon.stored_bytes() + daemon.exported_bytes(session)
    assert OWNERS_SECRET not in everything
    assert (APPS_SECRET in everything) == bool(options)
    assert APPS_SECRET not in daemon.exported_bytes(session, "--redact")
    if not options:
        assert daemon.json("logs", session, code=2)["error"]["reason"] == "no-logs"


def test_a_line_stays_text(rig, tmp_path):
    simulator, daemon = rig("speed=4")
    session = daemon.start("--only", "cpu", "--logs")
    simulator.command("log error ui =1+1 </script><b>x %1B[2J end")
    follow(daemon, session, "=1+1")
    daemon.run("stop")

    assert "\x1b" not in daemon.run("logs", session).stdout
    assert "\x1b" not in daemon.run("table", session, "logs").stdout
    assert "<b>x" not in daemon.run("export", session, "--format", "html", "-o", "-").stdout
    daemon.run("export", session, "-o", tmp_path / "run.xlsx")
    book = openpyxl.load_workbook(io.BytesIO((tmp_path / "run.xlsx").read_bytes()))
    cells = [cell for sheet in book for row in sheet for cell in row if "1+1" in str(cell.value)]
    assert cells and {cell.data_type for cell in cells} == {"s"}


def test_a_chatty_app_costs_no_frame(rig):
    simulator, daemon = rig("app_log_rate=5000")
    report = daemon.record("--only", "display", "--logs", "--duration", "4s", "--mode", "attach")
    assert report["status"] == "complete", report["partial_reasons"]
    assert metric(report, "ios.frame.time")["max"] == pytest.approx(16.7, abs=0.1)
    kept = metric(report, "ios.log.lines")["total"]
    assert kept == len(lines(daemon, "last")) > 10_000
    assert metric(report, "ios.log.dropped")["total"] == 0

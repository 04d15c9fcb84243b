"""Memory beyond the app's own process, and memory that grows."""

import pytest
from support.daemon import metric
from support.simulator import APP

FOOTPRINT = "ios.process.memory.footprint"
MIB = 2**20


@pytest.mark.parametrize("ios", ["15.7", "17.5", "26.1"])
def test_a_web_views_processes_are_counted_and_safaris_are_not(rig, ios):
    _, daemon = rig(f"ios={ios},helpers=yes,speed=2")
    report = daemon.record("--duration", "3s", "--mode", "attach")
    total = metric(report, "ios.helpers.memory.footprint")["mean"]
    assert total == pytest.approx(494 * MIB, rel=0.02)
    assert len(report["helpers"]) == 3
    assert all("WebKit" in helper["name"] for helper in report["helpers"])
    assert "helper" in daemon.run("report", "last").stdout.lower()
    daemon.run("verify", "last")


def test_an_app_without_helpers_has_no_line_about_them(rig):
    _, daemon = rig("speed=2")
    assert not daemon.record("--duration", "2s")["helpers"]
    assert "helper" not in daemon.run("report", "last").stdout.lower()


@pytest.mark.parametrize("ios", ["16.4", "26.1"])
def test_an_extension_is_attached_to_and_never_launched(rig, ios):
    simulator, daemon = rig(f"ios={ios},speed=4")
    session = daemon.json("start", "--app", f"{APP}.widget", "--only", "cpu,memory")["session_id"]
    daemon.wait_for_values(session, FOOTPRINT, 4)
    simulator.command("extension stop idle-exit")
    daemon.wait_for_event(session, "app-exited")
    report = daemon.json("stop")

    truth = [line["extension"] for line in simulator.samples("sysmontap") if line.get("extension")]
    values = {value for _, value, _ in daemon.samples(session)[FOOTPRINT] if value}
    assert len(values) > 0 and values <= {line["values"][FOOTPRINT] for line in truth}
    assert report["app"]["extension"] and not report["summary"]["failed"]
    assert not [call for call in simulator.lines("call") if call["selector"].startswith("launch")]


@pytest.mark.parametrize("leak", [0, 3000])
def test_growth_for_each_repetition_of_a_scene(rig, leak):
    _, daemon = rig(f"leak={leak},speed=10,quirk=steady-samples")
    session = daemon.start("--only", "memory")
    marks = []
    for name in ["feed", "detail"] * 7:
        marks.append(daemon.json("mark", name)["time_s"])
        daemon.wait_for_values(session, FOOTPRINT, 3, after_s=marks[-1])
    growth = {each["scene"]: each for each in daemon.json("stop")["scene_growth"]}
    assert set(growth) == ({"feed", "detail"} if leak else set())
    assert ("each" in daemon.run("report", session).stdout) == bool(leak)

"""The self-test finds its own stalls, names what is broken, and leaves the phone as it was."""

import json

import pytest
from support.reflection import Reflected

SETTINGS = "com.apple.Preferences"


@pytest.fixture
def selftest(rig, tmp_path):
    def run(phone, code):
        simulator, daemon = rig(phone)
        result = daemon.json("selftest", "--duration", "4s", "-o", tmp_path / "out", code=code)
        assert not daemon.json("sessions")["sessions"]
        return simulator, {line["name"]: line for line in result["lines"]}

    return run


def named(lines, outcome):
    return {name for name, line in lines.items() if line["outcome"] == outcome}


@pytest.mark.parametrize("ios", ["15.7", "16.4", "17.5", "18.2", "18.6", "26.1", "27.2"])
def test_it_finds_its_stalls_on_every_band(selftest, tmp_path, ios):
    simulator, lines = selftest(f"ios={ios},name=Owners Phone", code=None)
    # iOS 15 sends no GPU counters.
    assert named(lines, "failed") <= ({"gpu-counters"} if ios == "15.7" else set()), lines
    assert lines["stalls"]["text"].startswith("found 5 of 5")
    assert lines["cost"]["outcome"] == "ok"
    stops = [len(simulator.lines("app", event=event)) for event in ("stopped", "continued")]
    assert stops == [5, 5]

    text = (tmp_path / "out").read_text()
    assert json.loads(text)["probes"]["default"]["sources"]
    for private in (simulator.udid, "Owners", "Fixture", "dev.perfowl"):
        assert private not in text


@pytest.mark.parametrize(
    ("fault", "broken"),
    [
        ("silent=graphics,silent=battery,silent=energy", {"graphics", "battery", "energy"}),
        ("quirk=no-frames,gpu_counters=none", {"activity-trace", "gpu-counters"}),
        ("quirk=inflated-cpu,quirk=no-exit-lines", {"sysmontap", "exit-lines"}),
        ("quirk=kperf-busy", {"launch-trace", "core-profile", "sampler"}),
    ],
)
def test_it_names_what_is_broken(selftest, fault, broken):
    _, lines = selftest(fault, code=3)
    assert named(lines, "failed") - {"stalls"} == broken


def test_a_phone_that_refuses_the_signals_gets_the_other_lines(selftest):
    _, lines = selftest("quirk=refuse-signals", code=0)
    assert named(lines, "not-checked") == {"stalls", "crash-reports"}
    assert "sysmontap" in named(lines, "ok")


def test_settings_is_resumed_after_a_crash_of_the_daemon(rig, tmp_path):
    simulator, daemon = rig("ios=18.6")
    daemon.spawn("selftest", "--duration", "1s", "-o", tmp_path / "out")
    # The third stall lasts a second.
    simulator.wait_for("app", 3, event="stopped", bundle_id=SETTINGS)
    daemon.kill()
    assert len(simulator.lines("app", event="continued")) == 2
    daemon.launch()
    simulator.wait_for("app", 3, event="continued", bundle_id=SETTINGS)


def test_a_stalls_margin_covers_the_time_that_its_signals_took(rig):
    simulator, daemon = rig("ios=18.6,delay_ms=80")
    session = daemon.json("start", "--app", SETTINGS, "--only", "cpu")["session_id"]
    api = Reflected(daemon.address)
    with api.channel:
        stall = api("Capture.Stall", session_id=session, duration_s=0.3)
    (stopped,), (continued,) = (simulator.lines("app", event=e) for e in ("stopped", "continued"))
    true_ms = (continued["ticks"] - stopped["ticks"]) / 24e3
    assert stall.margin_ms >= 80
    assert true_ms == pytest.approx(stall.duration_ms, abs=stall.margin_ms)

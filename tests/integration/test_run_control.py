"""Installing a build, launch arguments, conditions, and waiting for a cool phone."""

import signal

import pytest
from support.daemon import metric
from support.gate import Command, budget
from support.packages import app_files, simulated_build, write_package
from support.programs import PATIENCE_S, wait_until
from support.simulator import APP

CPU = "ios.process.cpu"
SHORT = ("--only", "cpu,thermal", "--duration", "1s")
HOT = "ThermalSerious"


@pytest.mark.parametrize("ios", ["16.4", "26.1"])
def test_a_build_is_installed_and_measured_with_its_data_kept(rig, tmp_path, ios):
    simulator, daemon = rig(f"ios={ios},speed=4")
    report = daemon.record(*SHORT, "--install", simulated_build(tmp_path / "a.ipa", 7))
    assert report["app"]["build"] == "7"
    daemon.record(*SHORT, "--install", tmp_path / "a.ipa", "--clear-data")
    installed = simulator.lines("install", event="installed")
    assert [line["data"] for line in installed] == ["kept", "new"]
    assert not simulator.lines("refusal")


def test_an_app_folder_is_installed(rig, tmp_path):
    simulator, daemon = rig("ios=18.6")
    for name, content in app_files(3 << 20).items():
        path = tmp_path / "Fixture.app" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    assert "2.0 (200)" in daemon.run("install", f"{tmp_path}/Fixture.app/").stdout
    (installed,) = simulator.lines("install", event="installed")
    assert len(installed["files"]) == len(app_files())


def test_the_phones_own_reason_is_given(rig, tmp_path):
    simulator, daemon = rig("ios=16.4")
    package = write_package(tmp_path / "a.ipa", app_files(MinimumOSVersion="17.0"))
    error = daemon.json("install", package, code=None)["error"]
    assert simulator.lines("install", event="refused")[0]["error"] in error["cause"]


def test_a_wrong_package_is_refused_before_the_phone_is_touched(rig, tmp_path):
    simulator, daemon = rig("ios=26.1")
    (tmp_path / "text.ipa").write_text("no zip")
    write_package(tmp_path / "other.ipa", app_files(CFBundleIdentifier="x.y", CFBundleName="Y"))
    with (tmp_path / "huge.ipa").open("wb") as sparse:
        sparse.truncate(1 << 36)
    for name, word in [("text", "zip"), ("other", "x.y"), ("huge", "GiB"), ("absent", "absent")]:
        error = daemon.record(*SHORT, "--install", tmp_path / f"{name}.ipa", code=2)["error"]
        assert word in error["cause"] and error["remedy"]
    services = {line["service"] for line in simulator.lines("connection")}
    assert not [name for name in services if "afc" in name or "install" in name]
    assert not list(daemon.data.rglob("*.ipa"))


def test_arguments_and_variables_reach_the_app_and_no_log(rig):
    simulator, daemon = rig("speed=4")
    report = daemon.record(*SHORT, "--arg=-user", "--arg", "Ann Lee", "--env", "KEY=a=b,Hush1")
    (launched,) = simulator.lines("app", event="launched")
    assert launched["arguments"] == report["arguments"] == ["-user", "Ann Lee"]
    assert launched["environment"]["KEY"] == "a=b,Hush1"
    assert b"Hush1" not in daemon.stored_bytes() + daemon.log.read_bytes()
    assert b"Ann Lee" not in daemon.exported_bytes("last", "--redact") + daemon.log.read_bytes()


@pytest.mark.parametrize("ios", ["16.4", "26.1"])
def test_a_condition_is_in_force_before_measuring_and_is_stored(rig, ios):
    simulator, daemon = rig(f"ios={ios},speed=4")
    longer = "--only", "cpu,thermal", "--duration", "3s"
    report = daemon.record(*longer, "--condition", HOT.lower(), "--repeat", "2")
    assert report["condition"] == HOT and report["ending"] == "finished"
    assert metric(report, "ios.device.thermal_state")["min"] == 2
    active = simulator.lines("condition", event="active")
    assert len(active) == len(simulator.wait_for("condition", 3, event="ended"))
    assert active[0]["ticks"] < simulator.samples("sysmontap")[0]["ticks"]


def test_an_unknown_condition_lists_the_phones(rig):
    _, daemon = rig("ios=26.1")
    error = daemon.record(*SHORT, "--condition", "Sauna", code=2)["error"]
    assert HOT in error["cause"] + error["remedy"]


@pytest.mark.parametrize("end", ["ctrl-c", "client-killed", "daemon-killed", "unplug"])
def test_no_condition_remains(rig, end):
    simulator, daemon = rig("speed=4")
    client = daemon.spawn("record", "--app", APP, "--only", "cpu", "--condition", HOT)
    simulator.wait_for("sample", 3, source="sysmontap")
    {
        "ctrl-c": lambda: client.send_signal(signal.SIGINT),
        "client-killed": client.kill,
        "daemon-killed": daemon.kill,
        "unplug": lambda: simulator.command("unplug 1"),
    }[end]()
    simulator.wait_for("condition", event="ended")
    client.wait(PATIENCE_S)
    if end == "daemon-killed":
        daemon.launch()
    daemon.wait_for_devices(lambda found: found and "lease" not in found[0])
    assert daemon.record(*SHORT)["condition"] == ""
    assert len(simulator.lines("condition", event="active")) == 1


def test_a_run_that_lost_its_condition_is_not_judged(rig, gate, tmp_path):
    simulator, daemon = rig("speed=4")
    options = gate(budget(max=500))
    command = Command(daemon, tmp_path, "--only", "cpu", "--condition", HOT, *options)
    daemon.wait_for_values(command.session, CPU, 3)
    simulator.command("end-condition")
    wait_until(lambda: daemon.json("sessions")["sessions"][0]["status"] != "recording", "its end")
    code, report = command.finish()
    assert (code, report["ending"]) == (4, "cut-short")
    assert "condition" in report["ending_detail"]
    daemon.run("check", command.session, *options, code=4)


def test_runs_under_different_conditions_are_not_compared(rig):
    _, daemon = rig("speed=4")
    daemon.record(*SHORT, "--tag", "side=a", "--condition", "SlowNetwork3GGood")
    daemon.record(*SHORT, "--tag", "side=b")
    comparison = daemon.json("compare", "side=a", "--against", "side=b", code=4)
    assert "SlowNetwork3GGood" in " ".join(comparison["mismatches"])


def test_waiting_for_a_cool_phone(rig):
    simulator, daemon = rig("thermal=2,speed=4")
    error = daemon.record(*SHORT, "--cool-timeout", "1s", code=3)["error"]
    assert "serious" in error["cause"].lower()
    assert not daemon.json("sessions")["sessions"]
    simulator.command("cool 3")
    report = daemon.record("--only", "thermal", "--duration", "3s", "--wait-cool")
    assert report["thermal_state_at_start"] == 0

"""A phone is as it was before it is free, and is shared fairly."""

import json
import resource

import pytest
from support.daemon import source
from support.programs import wait_until
from support.simulator import APP

CPU = "ios.process.cpu"
NOTIFICATIONS = "setApplicationStateNotificationsEnabled:"


def switches(simulator):
    return [call["arguments"][0] for call in simulator.lines("call", selector=NOTIFICATIONS)]


def test_a_session_that_is_slow_to_stop_changes_nothing_in_the_next(rig):
    simulator, daemon = rig("ios=16.4,unconfirmed=activity-trace")
    daemon.record("--only", "display", "--duration", "2s", code=3)
    session = daemon.start("--only", "cpu")
    daemon.wait_for_values(session, CPU, 4)
    assert switches(simulator) == [True, False, True]


@pytest.mark.parametrize("fault", ["kill", "unplug"])
def test_changes_are_undone_after_a_crash_or_an_unplugging(rig, fault):
    simulator, daemon = rig("ios=16.4")
    daemon.wait_for_values(daemon.start("--only", "energy"), "ios.process.energy")
    if fault == "kill":
        daemon.kill()
        daemon.launch()
    else:
        simulator.command("unplug 600")
        daemon.run("stop")
        simulator.command("plug")

    simulator.wait_for("call", selector="stopSamplingForPIDs:")
    wait_until(lambda: switches(simulator) == [True, False], "the notifications to end")
    wait_until(lambda: not list((daemon.data / "changes").iterdir()), "the notes to go")


def test_a_dropped_kperf_connection_blocks_no_later_launch(rig):
    simulator, daemon = rig("kperf_lock_s=0")
    session = daemon.start("--only", "display", "--frame-source", "core-profile")
    daemon.wait_for_values(session, "ios.frame.time")
    simulator.command("drop-kperf")
    daemon.run("stop")

    assert daemon.json("doctor")["ready"]
    report = daemon.record("--only", "launch", "--mode", "relaunch", "--duration", "2s")
    assert report["launch"]["total_ms"] == pytest.approx(300, abs=0.01)


def test_the_doctor_knows_of_a_quarantine(rig):
    _, daemon = rig("unconfirmed=core-profile")
    report = daemon.record(
        "--only", "display", "--frame-source", "core-profile", "--duration", "2s", code=3
    )
    assert source(report, "core-profile")["state"] == "timed-out"
    daemon.wait_for_devices(lambda found: "lease" not in found[0])
    assert "did not confirm its stop" in daemon.run("doctor", code=3).stdout


def test_clients_are_served_in_the_order_in_which_they_asked(rig):
    _, daemon = rig("ios=16.4")
    daemon.start("--only", "cpu")
    clients = []
    for place in range(1, 9):
        options = ("--only", "cpu", "--duration", "0.1s", "--wait", "2m", "--tag", f"place={place}")
        clients.append(daemon.spawn("record", "--app", APP, *options))
        assert f"at place {place} " in clients[-1].stderr.readline()
    daemon.run("stop")

    assert [client.wait() for client in clients] == [0] * 8
    served = [session["tags"].get("place") for session in daemon.json("sessions")["sessions"]]
    assert served == [*"87654321", None]


def test_the_phone_is_free_when_the_run_of_a_killed_client_ends(rig):
    simulator, daemon = rig("ios=16.4")
    client = daemon.spawn(
        "record", "--app", APP, "--only", "cpu", "--repeat", "5", "--duration", "2s"
    )
    simulator.wait_for("sample", source="sysmontap")
    client.kill()
    daemon.wait_for_devices(lambda found: "lease" not in found[0])
    assert [session["ending"] for session in daemon.json("sessions")["sessions"]] == ["finished"]


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_lack_of_threads_refuses_one_request_and_stop_still_works(rig):
    simulator, daemon = rig("ios=16.4", "ios=18.2")
    first, second = (phone["udid"] for phone in simulator.phones)
    session = daemon.start("--device", first, "--only", "cpu")
    daemon.wait_for_values(session, CPU)
    with open(f"/proc/{daemon.process.pid}/statm") as file:
        size = int(file.read().split()[0]) * resource.getpagesize()
    resource.prlimit(daemon.process.pid, resource.RLIMIT_AS, (size + (6 << 20), -1))

    refused = daemon.run(
        "record", "--app", APP, "--device", second, "--duration", "1s", "--json", code=3
    )
    assert (
        "error" in json.loads(refused.stdout) or json.loads(refused.stdout)["status"] == "partial"
    )
    assert daemon.json("stop", session)["status"] == "complete"
    resource.prlimit(daemon.process.pid, resource.RLIMIT_AS, (-1, -1))
    daemon.record("--device", second, "--only", "cpu", "--duration", "1s")

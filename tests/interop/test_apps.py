"""pymobiledevice3 sees the simulator launch, watch and sample apps as a phone's own code does."""

import json
from itertools import pairwise

import dialogue
import pytest
from pytest import approx
from support.packages import simulated_build
from support.simulator import APP

RUN = {"StartSuspendedKey": False, "iODestinationKey": 1}
REASON = "NSLocalizedFailureReason"


@pytest.fixture
def read(peers):
    return lambda simulator, *words: dialogue.read(peers, simulator, "app_readings.py", *words)


def requests(*options, app=APP):
    return [json.dumps([app, each]) for each in options]


def rows_of(pid, tables):
    return [table["Processes"].get(str(pid)) for table in tables]


def test_absent_launch_options_have_the_phones_meanings(simulate, read):
    simulator = simulate("ios=16.4")
    first = simulator.phones[0]["app"]["pid"]
    options = RUN | {"KillExisting": False}, RUN, {"StartSuspendedKey": False}, {}
    kept, quiet, piped, suspended = read(simulator, "launches", *requests(*options))

    assert kept == first
    exits = simulator.lines("app", event="exited", cause="requested")
    assert [line["pid"] for line in exits] == [first, quiet, piped]
    assert [line["pid"] for line in simulator.lines("app", event="stdout-piped")] == [piped]
    assert suspended["NSLocalizedDescription"] == f"Permission to debug {APP} was denied."
    (launched,) = simulator.lines("app", event="launched", pid=quiet)
    assert (launched["arguments"], launched["environment"]) == (["-a"], {"K": "v"})


@pytest.mark.parametrize(
    ("phone", "app", "code", "reason"),
    [
        ("quirk=refuse-launch", APP, 2, "Device busy"),
        ("app=stopped", "dev.perfowl.absent", 2, "Failed to launch process"),
        ("die_at_launch=error", APP, 4, "a PID could not be found"),
    ],
)
def test_a_failed_launch_gives_its_reason(simulate, read, phone, app, code, reason):
    (error,) = read(simulate(f"ios=16.4,{phone}"), "launches", *requests(RUN, app=app))
    assert error["code"] == code
    assert reason in error[REASON]


def test_a_launch_can_return_a_pid_that_is_already_dead(simulate, read):
    simulator = simulate("ios=16.4,app=stopped,die_at_launch=pid")
    (pid,) = read(simulator, "launches", *requests(RUN))
    assert simulator.lines("app", event="exited", cause="crash", pid=pid)
    assert simulator.wait_for("report", event="written", pid=pid)


def test_observing_holds_off_the_watchdog(simulate, read):
    simulator = simulate("ios=16.4")
    assert read(simulator, "watchdog") == [True, False]
    events = [line["event"] for line in simulator.lines("app")]
    assert events == ["observed", "watchdog-held", "exited"]
    assert simulator.wait_for("report", event="written")[0]["cause"] == "watchdog"


def test_only_older_systems_push_a_move_to_the_background(simulate, read):
    def pushes(ios):
        return read(simulate(f"ios={ios},suspend_s=1"), "states")

    assert pushes("26.1") == ["Running", "Suspended", "Running", "Terminated"]
    assert pushes("16.4")[:4] == ["Foreground Running", "Background Running"] * 2


def test_a_covered_app_is_still_in_front(simulate, read):
    simulator = simulate("ios=16.4")
    assert read(simulator, "covered") == ["SpringBoard", "Fixture"]
    assert simulator.samples("screenshots")[0]["app"] == "app-switcher"


@pytest.mark.parametrize("age", ["", "procAge"])
def test_an_idle_app_is_left_out_unless_its_age_is_asked_for(simulate, read, age):
    simulator = simulate("ios=16.4,speed=8,cpu=240:240:0")
    attributes = f"pid cpuUsage physFootprint threadCount ctxSwitch cpuTotalUser {age}"
    rows = rows_of(simulator.phones[0]["app"]["pid"], read(simulator, "tables", 6, attributes))[:6]

    idle = 0 if age else "absent"
    assert [row["cpuUsage"] if row else "absent" for row in rows] == [None, 240, 240, 0, idle, idle]
    assert simulator.values("ios.process.cpu")[:6] == [None, 240, 240, 0, 0, 0]
    assert simulator.values("ios.process.memory.footprint")[5] == rows[3]["physFootprint"]


@pytest.mark.parametrize(("phone", "factor"), [("speed=8", 1), ("speed=8,quirk=inflated-cpu", 4)])
def test_cpu_usage_is_the_growth_of_the_totals(simulate, read, phone, factor):
    simulator = simulate(f"ios=16.4,{phone}")
    tables = read(simulator, "tables", 4, "pid cpuUsage cpuTotalUser cpuTotalSystem procAge")
    for before, row in pairwise(rows_of(simulator.phones[0]["app"]["pid"], tables)):
        used, age = (
            sum(row[name] - before[name] for name in names)
            for names in (("cpuTotalUser", "cpuTotalSystem"), ("procAge",))
        )
        assert row["cpuUsage"] == approx(factor * 100 * used / age, rel=1e-4)


def test_a_slow_phone_sends_batches_and_a_leak_grows(simulate, read):
    simulator = simulate("ios=16.4,speed=20,sample_period_ms=3500,sample_batch=4,leak=60000")
    tables = read(simulator, "tables", 8, "pid physFootprint procAge")
    first, *_, last = rows_of(simulator.phones[0]["app"]["pid"], tables)
    seconds = (last["procAge"] - first["procAge"]) / 1e9

    assert min(table["batch"] for table in tables) >= 4
    assert seconds >= 7 * 3.5 / 20
    assert (last["physFootprint"] - first["physFootprint"]) / 2**20 == approx(1000 * seconds, 0.05)


def test_stopping_graphics_waits_for_its_next_sample(simulate, read):
    assert read(simulate("ios=16.4"), "stop_graphics") >= 1


def test_kperf_starts_again_on_a_new_channel_but_not_soon_after_a_drop(simulate, read):
    simulator = simulate("ios=16.4,kperf_lock_s=2")
    assert read(simulator, "kperf_twice") == ["started", "started"]
    *refusals, _ = read(simulator, "kperf_after_drop")
    assert refusals and all("could not lock kperf" in text for text in refusals)
    (abandoned,) = simulator.lines("kperf", event="abandoned")[:1]
    assert simulator.lines("kperf", event="acquired")[-1]["time"] >= abandoned["time"] + 2

    (busy, _) = read(simulate("ios=16.4,quirk=kperf-busy"), "kperf_twice")
    assert "Failed to start the recording: Could not set the recording priority." in busy


def test_helpers_share_the_apps_coalition_and_the_extension_comes_and_goes(simulate, read):
    simulator = simulate("ios=16.4,speed=3,helpers=yes")
    attributes = "pid name coalitionID cpuUsage physFootprint procAge"
    tables = read(simulator, "tables", 6, attributes, "extension stop", "extension start")
    *_, last = tables
    (truth,) = simulator.samples("sysmontap", ticks=last["EndMachAbsTime"])
    rows = last["Processes"].values()
    app = last["Processes"][str(truth["pid"])]
    helpers = [row for row in rows if row["coalitionID"] == app["coalitionID"] and row is not app]

    assert len(helpers) == 3 < sum("WebKit" in row["name"] for row in rows)
    assert sum(row["cpuUsage"] for row in helpers) == approx(truth["values"]["ios.helpers.cpu"])
    footprint = sum(row["physFootprint"] for row in helpers)
    assert footprint == truth["values"]["ios.helpers.memory.footprint"] == approx(494 * 2**20, 0.04)
    (widget,) = (row for row in rows if row["name"] == "FixtureWidget")
    (exited,) = simulator.lines("app", event="exited")
    assert widget["pid"] == truth["extension"]["pid"] != exited["pid"]
    assert widget["cpuUsage"] == approx(truth["extension"]["values"]["ios.process.cpu"])
    (hub,) = (row for row in rows if row["name"] == "DTServiceHub")
    assert hub["cpuUsage"] == approx(truth["hub_cpu"]) and hub["cpuUsage"] > 2


def test_settings_comes_to_the_front_and_a_stop_is_a_hang_inside_a_scroll(simulate, read):
    simulator = simulate("ios=26.1")
    pid = read(simulator, "stop_settings", 0.6)
    stopped, continued = (
        simulator.lines("app", event=name)[0] for name in ("stopped", "continued")
    )
    (hang,) = simulator.wait_for("hang", pid=pid)

    assert hang["duration_ms"] == approx((continued["ticks"] - stopped["ticks"]) / 24e3, abs=60)
    assert simulator.wait_for("interval", pid=pid, name="Scroll_Deceleration")
    assert simulator.lines("app", event="background", bundle_id=APP)
    assert "not permitted" in read(simulate("quirk=refuse-signals"), "stop_settings", 0)


def test_a_condition_takes_hold_late_and_ends_with_its_connection(simulate, read, peers):
    simulator = simulate("ios=16.4,condition_ms=1500")
    polls, thermal_state, second = read(simulator, "condition", "ThermalSerious")

    assert polls > 1 and thermal_state == 2 and "A condition is already active." in second
    lines = simulator.wait_for("condition", 3)
    assert [line["why"] or line["event"] for line in lines] == [
        "requested",
        "active",
        "connection-ended",
    ]
    groups = peers.go_ios(simulate("ios=16.4,condition=SlowNetworkEdge"), "devicestate", "list")
    active = {group["Identifier"]: group["ActiveProfile"] for group in groups}
    assert (active["SlowNetworkCondition"], active["ThermalCondition"]) == ("SlowNetworkEdge", "")


def test_an_installed_build_shows_its_own_figures(simulate, read, peers, tmp_path):
    simulator = simulate("ios=16.4,speed=8,drift=10")
    traits = {"cpu_percent": 200, "memory_mib": 500, "launch_ms": 100}
    package = simulated_build(tmp_path / "new.ipa", 7, **traits)
    dialogue.read(peers, simulator, "lab_readings.py", "install", package)
    for count in (1, 2):
        (pid,) = read(simulator, "launches", *requests(RUN))
        launches = simulator.wait_for("launch-signposts", count)
    *_, row = rows_of(pid, read(simulator, "tables", 3, "pid cpuUsage physFootprint"))

    assert [launch["kind"] for launch in launches] == ["first-after-install", "warm"]
    assert launches[0]["first_frame_ms"] >= 100 * 1.1 * 1.5 and launches[1]["first_frame_ms"] >= 120
    assert row["cpuUsage"] == approx(240, rel=0.2)
    assert row["physFootprint"] == approx(600 * 2**20, rel=0.03)
    listing = peers.pymobiledevice3(simulator, "listing")["listing"]
    assert [app["Version"] for app in listing if app.get("CFBundleIdentifier") == APP] == ["7"]

    dialogue.read(peers, simulator, "lab_readings.py", "uninstall", APP)
    assert read(simulator, "launches", *requests(RUN))[0]["code"] == 2


def test_the_battery_changes_only_at_its_updates(simulate, read):
    readings = read(simulate("ios=16.4,battery_update_s=1"), "batteries")
    distinct = {(each["UpdateTime"], each["InstantAmperage"], each["Voltage"]) for each in readings}
    assert len(distinct) == 3 < len(readings)

"""What the app and the system say in signposts: intervals, scenes, hangs and launches."""

import pytest
from junitparser import Failure
from support.daemon import metric
from support.gate import budget, kinds

FRAME_TIME = "ios.frame.time"
FRAMES = ("--only", "display,hitch,hang,signposts", "--mode", "attach")
BANDS = ["15.7", "16.4", "17.5", "18.2", "18.6", "26.1"]


def pass_time(daemon, session, frames=20):
    now = daemon.json("sessions")["sessions"][0]["duration_s"]
    daemon.wait_for_values(session, FRAME_TIME, frames, after_s=now)


def scene(report, name):
    (found,) = (each for each in report["scenes"] if each["name"] == name)
    return found


@pytest.mark.parametrize("ios", BANDS)
def test_an_interval_is_a_figure_and_a_scene(rig, gate, tmp_path, ios):
    simulator, daemon = rig(f"ios={ios}")
    session = daemon.start(*FRAMES)
    pass_time(daemon, session)
    simulator.command("signpost begin checkout")
    for stall in (True, False):
        simulator.command("signpost begin pay")
        if stall:
            simulator.command("stall 120")
            simulator.wait_for("stall")
        pass_time(daemon, session)
        simulator.command("signpost end pay")
    simulator.command("signpost end checkout")
    simulator.command("signpost begin upload")
    pass_time(daemon, session)
    report = daemon.json("stop")

    intervals = {each["name"]: each for each in report["intervals"]}
    assert set(intervals) == {"checkout", "pay", "upload"}
    truth = [line["duration_ms"] for line in simulator.lines("interval", name="pay")]
    assert intervals["pay"]["count"] == 2
    assert intervals["pay"]["max_ms"] == pytest.approx(max(truth), abs=0.01)
    assert intervals["upload"]["unfinished"] == 1 and "mean_ms" not in intervals["upload"]
    assert scene(report, "pay")["duration_s"] == pytest.approx(sum(truth) / 1000, abs=0.001)
    for name in ("pay", "checkout"):
        assert metric(scene(report, name), "ios.hitch.count")["total"] == 1

    limits = [
        budget("ios.signpost.duration[pay]", "max", max=max(truth) + by) for by in (1, -1)
    ] + [budget("ios.hitch.count", "total", max=0, scene="pay")]
    daemon.run("check", session, *gate(*limits), code=1)
    assert kinds(tmp_path) == [None, (Failure, "budget"), (Failure, "budget")]
    daemon.run("check", session, *gate(budget("ios.signpost.duration[upload]", max=9e9)), code=4)
    daemon.run("verify", session)


@pytest.mark.parametrize(("options", "names"), [((), []), (("--signposts", "my.db"), ["query"])])
def test_another_subsystem_only_on_request(rig, options, names):
    simulator, daemon = rig("ios=26.1")
    session = daemon.start(*FRAMES, *options)
    pass_time(daemon, session)
    simulator.command("signpost begin query my.db sql")
    simulator.command("signpost end query my.db sql")
    pass_time(daemon, session)
    assert [each["name"] for each in daemon.json("stop")["intervals"]] == names


def test_scrolling_is_a_scene_without_marking(rig):
    simulator, daemon = rig("ios=18.6")
    session = daemon.start(*FRAMES)
    pass_time(daemon, session)
    simulator.command("scroll 2")
    simulator.command("stall 100")
    simulator.wait_for("interval", name="Scroll_Deceleration")
    pass_time(daemon, session)
    scrolling = scene(daemon.json("stop"), "scrolling")
    scrolled_s = sum(line["duration_ms"] for line in simulator.lines("interval")) / 1000
    assert scrolling["duration_s"] == pytest.approx(scrolled_s, abs=0.05)
    late_ms = simulator.lines("stall")[0]["duration_ms"]
    assert metric(scrolling, "ios.hitch.ratio")["mean"] == pytest.approx(
        late_ms / scrolled_s, rel=0.05
    )


def test_a_refused_predicate_costs_the_signposts_and_no_frame(rig):
    _, daemon = rig("quirk=refuse-long-predicate")
    daemon.wait_for_values(daemon.start(*FRAMES), FRAME_TIME, 151)
    report = daemon.json("stop")
    assert [each["source"] for each in report["frames"]["segments"]] == ["activity-trace"]
    assert metric(report, FRAME_TIME)["count"] > 150
    assert "signposts" in daemon.run("report", "last").stdout.lower()


@pytest.mark.parametrize("ios", BANDS)
@pytest.mark.parametrize("quirk", ["", ",quirk=unseen-commit-stalls"])
def test_a_hang_is_a_freeze_even_where_no_lifetime_shows_it(rig, gate, ios, quirk):
    simulator, daemon = rig(f"ios={ios}{quirk}")
    session = daemon.start(*FRAMES)
    pass_time(daemon, session, 60)
    simulator.command("stall 1000")
    (truth,) = simulator.wait_for("hang")
    pass_time(daemon, session, 120)
    report = daemon.json("stop")

    (hang,) = report["hangs"]
    assert hang["duration_ms"] == pytest.approx(truth["duration_ms"], abs=1)
    if ios == "15.7":
        # It goes on compositing, so no frame is long. The app's commits tell.
        assert metric(report, "ios.hitch.longest")["max"] == pytest.approx(1000, abs=51)
    else:
        assert metric(report, FRAME_TIME)["max"] == pytest.approx(1017, abs=51)
        assert metric(report, "ios.frame.jank")["total"] == 1
    daemon.run("check", session, *gate(budget("ios.hang.count", "total", max=0)), code=1)
    daemon.run("verify", session)


def test_a_scroll_confirms_a_freeze_that_the_system_does_not_report(rig):
    simulator, daemon = rig("quirk=unseen-commit-stalls,quirk=no-hang-reports")
    session = daemon.start(*FRAMES)
    pass_time(daemon, session)
    simulator.command("scroll 3")
    pass_time(daemon, session)
    simulator.command("stall 1000")
    simulator.wait_for("interval", name="Scroll_Deceleration")
    pass_time(daemon, session)
    report = daemon.json("stop")
    assert not report["hangs"]
    assert metric(report, FRAME_TIME)["max"] == pytest.approx(1017, abs=51)


def test_no_row_is_not_no_hangs(rig, gate):
    _, daemon = rig("quirk=no-hang-reports")
    daemon.record(*FRAMES, "--duration", "2s")
    check = daemon.json("check", "last", *gate(budget("ios.hang.count", "total", max=0)), code=4)
    assert "observed" in check["results"][0]["reason"]


@pytest.mark.parametrize("ios", ["16.4", "18.6", "26.1"])
def test_launches_that_a_test_makes_are_timed(rig, ios):
    simulator, daemon = rig(f"ios={ios},app=stopped")
    session = daemon.start("--only", "launch,display", "--mode", "attach")
    for count, before in enumerate(["kill", "reinstall", "prewarm"], 1):
        if count > 1:
            simulator.command("kill")
            simulator.command(before)
        simulator.command("launch")
        simulator.wait_for("launch-signposts", count)
        pass_time(daemon, session, 60)
    report = daemon.json("stop", code=None)

    truth = simulator.lines("launch-signposts")
    assert [line["kind"] for line in truth] == ["warm", "first-after-install", "prewarmed"]
    for key in ("pid", "kind", "first_frame_ms", "responsive_ms"):
        found = [launch[key] for launch in report["launches"]]
        assert found == pytest.approx([line[key] for line in truth], abs=0.01)
    assert metric(report, "ios.launch.first_frame")["count"] == 3


def test_a_process_that_lives_between_two_deliveries_keeps_its_signposts(rig):
    simulator, daemon = rig("ios=18.6,app=stopped")
    session = daemon.start(*FRAMES)
    for count in range(1, 6):
        simulator.command("launch")
        daemon.wait_for_event(session, "app-started", count)
        simulator.command("signpost begin load")
        simulator.command("signpost end load")
        simulator.command("kill")
    simulator.command("launch")
    pass_time(daemon, session, 60)
    (load,) = daemon.json("stop", code=None)["intervals"]
    assert load["count"] == 5


def test_an_interval_that_never_ends_passes_no_budget(rig, gate):
    simulator, daemon = rig("ios=26.1")
    session = daemon.start(*FRAMES)
    pass_time(daemon, session)
    for _ in range(30):
        simulator.command("signpost begin load")
        simulator.command("signpost end load")
    simulator.command("signpost begin load")
    pass_time(daemon, session, 90)
    daemon.run("stop")
    limit = budget("ios.signpost.duration[load]", "mean", max=10_000)
    assert "never ended" in daemon.run("check", session, *gate(limit), code=4).stdout

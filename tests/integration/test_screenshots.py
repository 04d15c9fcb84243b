"""Screenshots, from the simulator's PNGs to the files on disk and the API's JPEGs."""

import io
import os
import re
import select
import signal
import sys
from pathlib import Path

import pytest
from PIL import Image, ImageStat
from support.daemon import LIGHT, metric, source
from support.programs import wait_until
from support.reflection import Reflected
from support.simulator import APP
from support.truth import assert_equals_truth
from support.usage import children_of, usage_of

SHOT = "ios.screenshot"
FOOTPRINT = "ios.process.memory.footprint"
SIGNATURES = (b"\x89PNG", b"IDAT", b"ftyphei", b"JFIF")


def start(daemon, mode="save", *options):
    return daemon.start("--only", LIGHT, "--screenshots", mode, *options)


def files_of(daemon):
    return sorted(daemon.data.rglob("screenshots/*"))


def files_with_pictures(daemon):
    files = (path for path in daemon.data.rglob("*") if path.is_file())
    return sorted(path for path in files if any(mark in path.read_bytes() for mark in SIGNATURES))


def ask(daemon, method, session, **fields):
    api = Reflected(daemon.address)
    with api.channel:
        return api(f"Session.{method}", session_id=session, **fields)


def picture(daemon, session, **fields):
    return Image.open(io.BytesIO(ask(daemon, "GetScreenshot", session, **fields).jpeg))


def is_the_app(image):
    """The app is mostly white, and the other app dark red."""
    return min(ImageStat.Stat(image).mean) > 128


@pytest.mark.parametrize(
    "phone", ["ios=15.7", "ios=16.4,png=rgba8", "ios=18.2,png=rgb16", "ios=26.0,quirk=display-p3"]
)
def test_pictures_are_saved_small_and_served_by_time(rig, phone):
    simulator, daemon = rig(phone)
    session = start(daemon, "save", "--raw", "full")
    daemon.wait_for_values(session, SHOT, 2)
    assert picture(daemon, session).size == (416, 900)
    report = daemon.json("stop", session)

    summary, files = report["screenshots"], files_of(daemon)
    assert report["status"] == "complete", report["partial_reasons"]
    assert summary["saved"] == summary["seen"] == metric(report, SHOT)["count"] == len(files)
    assert files[0].name == f"shot-000001.{summary['format'].replace('jpeg', 'jpg')}"
    assert summary["bytes"] == sum(path.stat().st_size for path in files)
    assert summary["bytes"] / len(files) < simulator.samples("screenshots")[0]["bytes"] / 4
    assert files_with_pictures(daemon) == files
    assert not any(path.read_bytes().startswith(b"\x89PNG") for path in files)

    times = list(ask(daemon, "ListScreenshots", session).times_s)
    assert times == pytest.approx(
        [time for time, value, _ in daemon.samples(session)[SHOT] if value], abs=1e-3
    )
    assert ask(daemon, "GetScreenshot", session, time_s=times[1] - 0.1).time_s == times[1]
    first, second = (picture(daemon, session, time_s=time, full_size=True) for time in times[:2])
    assert first.size == (830, 1800) and is_the_app(first)
    assert first.tobytes() != second.tobytes()
    daemon.run("verify", session)


def test_preview_leaves_no_picture_on_disk_and_off_asks_for_none(rig):
    simulator, daemon = rig("ios=18.2")
    session = start(daemon, "off")
    daemon.wait_for_values(session, FOOTPRINT, 2)
    daemon.json("stop", session)
    assert not any("screenshot" in str(call).lower() for call in simulator.lines("call"))

    session = start(daemon, "preview", "--raw", "full")
    daemon.wait_for_values(session, SHOT, 2)
    assert not files_with_pictures(daemon)
    report = daemon.json("stop", session)
    assert (report["screenshots"]["saved"], report["screenshots"]["bytes"]) == (0, 0)
    assert is_the_app(picture(daemon, session, time_s=0))
    daemon.stop()
    assert not files_with_pictures(daemon)


def test_an_unchanged_screen_is_encoded_once(rig):
    _, daemon = rig("scenario=idle")
    session = start(daemon)
    daemon.wait_for_values(session, SHOT, 3)
    report = daemon.json("stop", session)

    (file,) = files_of(daemon)
    assert report["screenshots"]["bytes"] == file.stat().st_size
    assert source(report, "screenshots")["observed"]["new picture"] == 1
    assert (
        len(ask(daemon, "ListScreenshots", session).times_s) == report["screenshots"]["saved"] >= 3
    )
    assert is_the_app(picture(daemon, session, full_size=True))


@pytest.mark.parametrize("ios", ["16.4", "18.2"])
def test_no_picture_is_taken_of_another_app(rig, ios):
    simulator, daemon = rig(f"ios={ios},app=background")
    session = start(daemon, "save", "--mode", "attach")
    daemon.wait_for_values(session, FOOTPRINT, 2)
    assert not simulator.lines("call", selector="takeScreenshot")

    simulator.command("foreground")
    daemon.wait_for_values(session, SHOT)
    simulator.command("background")
    left = daemon.wait_for_event(session, "app-background")
    daemon.wait_for_values(session, FOOTPRINT, 2, after_s=left["time_s"])
    report = daemon.json("stop", session)

    # One request may have been on its way as the app left. Its picture must not be kept.
    apps = [sample["app"] for sample in simulator.samples("screenshots")]
    assert set(apps[:-1]) <= {APP}
    for time in ask(daemon, "ListScreenshots", session).times_s:
        assert is_the_app(picture(daemon, session, time_s=time, full_size=True))
    assert metric(report, SHOT)["missing"]["not-foreground"] >= 2


def test_a_picture_is_discarded_if_the_app_left_while_it_was_taken(rig):
    simulator, daemon = rig("ios=18.2,leave_at_screenshot=1")
    session = start(daemon)
    left = daemon.wait_for_event(session, "app-background")
    daemon.wait_for_values(session, FOOTPRINT, 2, after_s=left["time_s"])
    report = daemon.json("stop", session)

    assert [sample["app"] == APP for sample in simulator.samples("screenshots")] == [True, False]
    assert report["screenshots"]["seen"] == len(files_of(daemon)) == 1


def test_bad_pictures_are_counted_and_the_next_is_taken(rig):
    simulator, daemon = rig(
        "ios=16.4,png_truncated=0,png_reordered=1,png_huge_sides=2,png_oversized=3"
    )
    session = start(daemon)
    daemon.wait_for_values(session, SHOT)
    report = daemon.json("stop", session)

    summary = report["screenshots"]
    assert (summary["failed"], summary["reconnects"]) == (4, 1)
    assert summary["seen"] == 4 + summary["saved"] == 4 + len(files_of(daemon))
    assert metric(report, SHOT)["missing"]["source-failed"] == 4
    assert len(source(report, "screenshots")["unknown_shapes"]) == 4
    assert report["status"] == "complete", report["partial_reasons"]
    assert_equals_truth(simulator, daemon, report, "sysmontap")
    if sys.platform == "linux":  # The declared sides would take 10 GiB.
        (encoder,) = children_of(daemon.process.pid)
        status = Path(f"/proc/{encoder}/status").read_text()
        assert int(re.search(r"VmHWM:\s*(\d+)", status)[1]) < 1 << 20


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")
def test_the_encoder_holds_no_connection_is_replaced_and_ends_with_the_daemon(rig):
    _, daemon = rig("ios=16.4")
    session = start(daemon)
    daemon.wait_for_values(session, SHOT)
    (first,) = children_of(daemon.process.pid)
    assert Path(f"/proc/{first}/comm").read_text() == "perfowl-shots\n"
    assert usage_of(first).descriptors == 3
    os.kill(first, signal.SIGKILL)
    saved = len(files_of(daemon))
    wait_until(lambda: len(files_of(daemon)) > saved + 1, "pictures from the next encoder")
    (second,) = children_of(daemon.process.pid)
    report = daemon.json("stop", session)
    assert (report["status"], report["screenshots"]["failed"]) == ("complete", 1)

    ended = os.pidfd_open(second)
    daemon.process.kill()
    assert select.select([ended], [], [], 30)[0]
    os.close(ended)


def test_ten_phones_skip_beats_say_so_and_lose_no_metric(rig):
    # Converting 16-bit Display P3 makes a picture cost over a tenth of a second on any machine.
    simulator, daemon = rig(*["ios=16.4,processes=20,png=rgba16,quirk=display-p3"] * 10)
    sessions = [start(daemon, "save", "--device", phone["udid"]) for phone in simulator.phones]
    wait_until(lambda: len({path.parent for path in files_of(daemon)}) == 10, "a file from each")
    daemon.wait_for_values(sessions[-1], FOOTPRINT, 4)
    reports = [daemon.json("stop", session) for session in sessions]

    assert sum(report["screenshots"]["skipped"] for report in reports) > 0
    for report in reports:
        assert report["status"] == "complete", report["partial_reasons"]
        skipped = metric(report, SHOT)["missing"].get("resource-limited", 0)
        assert report["screenshots"]["skipped"] == skipped
        account = source(report, "sysmontap")
        assert (account["dropped"], account["undrained"]) == (0, 0)
        assert_equals_truth(simulator, daemon, report, "sysmontap")

"""Screenshots, from the simulator's PNGs to the files on disk and the API's JPEGs."""

import base64
import contextlib
import io
import itertools
import os
import re
import select
import signal
import sys
from pathlib import Path

import pytest
from PIL import Image, ImageCms, ImageStat
from support.daemon import LIGHT, events, metric, source
from support.programs import PATIENCE_S, wait_until
from support.reflection import Reflected
from support.simulator import APP
from support.truth import assert_equals_truth
from support.usage import children_of, usage_of

SHOT = "ios.screenshot"
FOOTPRINT = "ios.process.memory.footprint"
NOTIFICATIONS = "com.apple.instruments.server.services.mobilenotifications"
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


def kept_pictures(daemon, session):
    times = ask(daemon, "ListScreenshots", session).times_s
    return {time: picture(daemon, session, time_s=time, full_size=True) for time in times}


@contextlib.contextmanager
def stalled_encoders(daemon):
    """Gives a function that stops each encoder that the daemon has by then, until the end."""
    stopped = set()

    def stall():
        for encoder in set(children_of(daemon.process.pid)) - stopped:
            os.kill(encoder, signal.SIGSTOP)
            stopped.add(encoder)

    try:
        yield stall
    finally:
        for encoder in stopped:
            os.kill(encoder, signal.SIGCONT)


def pictures_in_page(path):
    texts = re.findall(r'class="screenshot" data-time-s="[\d.]+">([^<]+)<', path.read_text())
    return [Image.open(io.BytesIO(base64.b64decode(text))) for text in texts]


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
    assert files[0].stem == "shot-000001"
    assert f".{summary['format'].replace('jpeg', 'jpg')}" in {path.suffix for path in files}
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


def test_display_p3_without_a_profile_is_given_one(rig):
    _, daemon = rig("ios=26.1,quirk=display-p3")
    session = start(daemon)
    daemon.wait_for_values(session, SHOT)
    daemon.json("stop", session)

    for full_size in (False, True):
        profile = picture(daemon, session, full_size=full_size).info["icc_profile"]
        sample = Image.new("RGB", (1, 1), (200, 60, 40))
        shown = ImageCms.profileToProfile(
            sample, io.BytesIO(profile), ImageCms.createProfile("sRGB")
        )
        # By the matrices of CSS Color 4.
        assert shown.getpixel((0, 0)) == pytest.approx((217, 42, 23), abs=1)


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
    assert all(map(is_the_app, kept_pictures(daemon, session).values()))
    assert metric(report, SHOT)["missing"]["not-foreground"] >= 2


def test_a_picture_is_discarded_if_the_app_left_while_it_was_taken(rig):
    simulator, daemon = rig("ios=18.2,leave_at_screenshot=2")
    session = start(daemon)
    daemon.wait_for_values(session, SHOT)
    left = daemon.wait_for_event(session, "app-background")
    daemon.wait_for_values(session, FOOTPRINT, 2, after_s=left["time_s"])
    report = daemon.json("stop", session)

    taken = [sample["app"] == APP for sample in simulator.samples("screenshots")]
    assert taken == [True, True, False]
    assert 1 <= report["screenshots"]["seen"] == len(files_of(daemon)) <= 2
    assert all(map(is_the_app, kept_pictures(daemon, session).values()))


@pytest.mark.parametrize("ios", ["16.4", "26.1"])
def test_no_picture_is_kept_while_the_app_switcher_covers_the_app(rig, ios):
    simulator, daemon = rig(f"ios={ios}")
    session = start(daemon)
    daemon.wait_for_values(session, SHOT)
    simulator.command("overlay on")
    covered_s = daemon.wait_for_values(session, FOOTPRINT)
    uncovered_s = daemon.wait_for_values(session, FOOTPRINT, 3, after_s=covered_s)
    simulator.command("overlay off")
    daemon.wait_for_values(session, SHOT, after_s=uncovered_s)
    report = daemon.json("stop", session)

    # The phone said throughout that the app was in front, and its metrics went on.
    assert not events(report, "app-background")
    assert_equals_truth(simulator, daemon, report, "sysmontap")
    kept = kept_pictures(daemon, session)
    assert all(map(is_the_app, kept.values()))
    assert not [time for time in kept if covered_s < time < uncovered_s]
    assert min(kept) < covered_s and max(kept) > uncovered_s
    assert len(simulator.samples("screenshots", app="app-switcher")) <= 1
    assert metric(report, SHOT)["missing"]["not-foreground"] >= 2


def test_a_picture_is_discarded_if_the_app_was_covered_while_it_was_taken(rig):
    simulator, daemon = rig("ios=26.1,cover_at_screenshot=1,delay_ms=20")
    session = start(daemon)
    simulator.wait_for("sample", source="screenshots", app="app-switcher")
    covered_s = daemon.wait_for_values(session, FOOTPRINT)
    daemon.wait_for_values(session, FOOTPRINT, 2, after_s=covered_s)
    report = daemon.json("stop", session)

    assert report["screenshots"]["seen"] <= 1
    assert all(map(is_the_app, kept_pictures(daemon, session).values()))


def test_pictures_wait_for_a_process_list_and_cause_no_more_of_them(rig):
    simulator, daemon = rig("ios=16.4")
    session = start(daemon)
    daemon.wait_for_values(session, SHOT, 5)
    daemon.json("stop", session)

    lists = [call["time"] for call in simulator.lines("call", selector="runningProcesses")]
    taken = [sample["time"] for sample in simulator.samples("screenshots")]
    meanwhile = [time for time in lists if time > taken[0]]
    assert len(meanwhile) >= 2
    assert all(later - earlier > 1.9 for earlier, later in itertools.pairwise(meanwhile))
    confirmed = [time for time in taken if time < lists[-1]]
    assert 5 <= len(kept_pictures(daemon, session)) <= len(confirmed)


@pytest.mark.parametrize("leave_at", [3, 4])
def test_a_held_picture_is_dropped_if_only_the_next_list_says_that_the_app_left(rig, leave_at):
    simulator, daemon = rig(
        f"ios=16.4,absent={NOTIFICATIONS},silent=logs,leave_at_screenshot={leave_at}"
    )
    session = start(daemon)
    daemon.wait_for_values(session, SHOT)
    left = daemon.wait_for_event(session, "app-background")
    daemon.wait_for_values(session, FOOTPRINT, 2, after_s=left["time_s"])
    daemon.json("stop", session)

    assert any(sample["app"] != APP for sample in simulator.samples("screenshots"))
    kept = kept_pictures(daemon, session)
    assert 1 <= len(kept) <= leave_at
    assert all(map(is_the_app, kept.values()))


def test_a_notification_drops_a_picture_of_an_absence_that_no_list_saw(rig):
    simulator, daemon = rig("ios=16.4,silent=logs,leave_at_screenshot=2")
    session = start(daemon)
    simulator.wait_for("sample", 3, source="screenshots")
    left = daemon.wait_for_event(session, "app-background")
    simulator.command("foreground")
    daemon.wait_for_values(session, SHOT, after_s=left["time_s"])
    daemon.json("stop", session)

    assert simulator.samples("screenshots")[2]["app"] != APP
    assert all(map(is_the_app, kept_pictures(daemon, session).values()))


@pytest.mark.parametrize("damage", ["changed", "deleted"])
def test_a_damaged_picture_is_left_out_of_each_export(rig, tmp_path, damage):
    _, daemon = rig("ios=26.1")
    session = start(daemon)
    daemon.wait_for_values(session, SHOT, 3)
    saved = daemon.json("stop", session)["screenshots"]["saved"]
    spoilt = files_of(daemon)[1]
    if damage == "deleted":
        spoilt.unlink()
    else:
        spoilt.write_bytes(spoilt.read_bytes()[::-1])

    for kind in ("html", "perfetto", "xlsx", "bundle"):
        daemon.run("export", session, "--format", kind, "-o", tmp_path / kind)
    shown = pictures_in_page(tmp_path / "html")
    assert len(shown) == saved - 1 and all(map(is_the_app, shown))
    assert (tmp_path / "perfetto").read_bytes().count(b"JFIF") == saved - 1

    daemon.run("delete", session)
    daemon.run("import", tmp_path / "bundle")
    (found,) = daemon.json("verify", session, code=None)["damage"]
    assert found["file"] == f"screenshots/{spoilt.name}"
    assert is_the_app(picture(daemon, session))


def test_a_redacted_export_has_no_picture_and_no_preview(rig, tmp_path):
    _, daemon = rig("ios=26.1")
    session = start(daemon)
    daemon.wait_for_values(session, SHOT)
    daemon.json("stop", session)

    for kind in ("html", "perfetto", "bundle"):
        daemon.run("export", session, "--redact", "--format", kind, "-o", tmp_path / kind)
    assert not pictures_in_page(tmp_path / "html")
    assert b"JFIF" not in (tmp_path / "perfetto").read_bytes()
    daemon.run("delete", session)
    daemon.run("import", tmp_path / "bundle")
    assert not files_with_pictures(daemon)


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
def test_the_encoder_holds_no_connection_and_is_replaced(rig):
    _, daemon = rig("ios=16.4")
    session = start(daemon)
    daemon.wait_for_values(session, SHOT)
    (first,) = children_of(daemon.process.pid)
    assert Path(f"/proc/{first}/comm").read_text() == "perfowl-shots\n"
    assert usage_of(first).descriptors == 3
    os.kill(first, signal.SIGKILL)
    wait_until(lambda: set(children_of(daemon.process.pid)) - {first}, "the next encoder")
    saved = len(files_of(daemon))
    wait_until(lambda: len(files_of(daemon)) > saved + 1, "pictures from the next encoder")
    report = daemon.json("stop", session)
    assert (report["status"], report["screenshots"]["failed"]) == ("complete", 1)


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")
@pytest.mark.parametrize("state", ["running", "hung"])
@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_the_encoder_never_outlives_its_daemon(rig, ending, state):
    _, daemon = rig("ios=26.1")
    daemon.wait_for_values(start(daemon), SHOT)
    (encoder,) = map(os.pidfd_open, children_of(daemon.process.pid))
    try:
        if state == "hung":
            signal.pidfd_send_signal(encoder, signal.SIGSTOP)
        getattr(daemon, ending)()
        assert select.select([encoder], [], [], PATIENCE_S)[0]
    finally:
        with contextlib.suppress(ProcessLookupError):
            signal.pidfd_send_signal(encoder, signal.SIGKILL)
        os.close(encoder)


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")
def test_an_encoder_that_falls_behind_saves_jpeg_and_the_report_says_so(rig, tmp_path):
    _, daemon = rig("ios=26.1")
    session = start(daemon)
    now_s = daemon.wait_for_values(session, SHOT)
    with stalled_encoders(daemon) as stall:
        stall()
        now_s = daemon.wait_for_values(session, FOOTPRINT, after_s=now_s + 4)
    daemon.wait_for_values(session, SHOT, 4, after_s=now_s)
    report = daemon.json("stop", session)

    files, summary = files_of(daemon), report["screenshots"]
    heics = sum(path.suffix == ".heic" for path in files)
    if heics == 0:
        pytest.skip("libheif has no HEVC encoder here.")
    assert (files[0].suffix, files[-1].suffix, summary["format"]) == (".heic", ".jpg", "jpeg")
    assert re.fullmatch(
        rf"{heics} as heic: .*; {len(files) - heics} as jpeg: .*", summary["settings"]
    )
    assert Image.open(files[-1]).size == (830, 1800)
    assert summary["skipped"] >= 1

    daemon.run("export", session, "-o", tmp_path / "page.html")
    shown = pictures_in_page(tmp_path / "page.html")
    assert [image.size for image in shown] == [(416, 900)] * len(files)
    assert all(map(is_the_app, shown))
    daemon.run("verify", session)


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")
def test_the_last_picture_before_a_crash_is_kept_although_its_encoding_was_slow(rig):
    simulator, daemon = rig("ios=26.1")
    session = start(daemon)
    daemon.wait_for_values(session, SHOT)
    with stalled_encoders(daemon) as stall:
        stall()
        now_s = daemon.wait_for_values(session, FOOTPRINT)
        daemon.wait_for_values(session, FOOTPRINT, after_s=now_s + 4)
        simulator.command("crash")
        daemon.wait_for_event(session, "app-exited")
    taken = len(simulator.samples("screenshots"))
    wait_until(lambda: len(files_of(daemon)) == taken, "a file for each picture")


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")
def test_ten_phones_share_a_shortfall_evenly_state_it_and_lose_no_metric(rig):
    simulator, daemon = rig(*["ios=18.2,processes=20"] * 10)
    sessions = [start(daemon, "save", "--device", phone["udid"]) for phone in simulator.phones]
    wait_until(lambda: len({path.parent for path in files_of(daemon)}) == 10, "a file from each")

    def taken():
        return [len(simulator.samples("screenshots", udid=p["udid"])) for p in simulator.phones]

    before = taken()
    for _ in range(2):
        with stalled_encoders(daemon) as stall:
            seconds = len(simulator.samples("sysmontap")) + 50
            wait_until(
                lambda until=seconds: stall() or len(simulator.samples("sysmontap")) > until,
                "five seconds of each phone's",
            )
        least = min(after - start for after, start in zip(taken(), before, strict=True))
        wait_until(
            lambda least=least: all(a - b > least for a, b in zip(taken(), before, strict=True)),
            "another picture from the phone that has had fewest",
        )
    shares = [after - start for after, start in zip(taken(), before, strict=True)]
    reports = [daemon.json("stop", session) for session in sessions]

    assert max(shares) - min(shares) <= 3, shares
    for report in reports:
        assert report["status"] == "complete", report["partial_reasons"]
        skipped = metric(report, SHOT)["missing"]["resource-limited"]
        assert report["screenshots"]["skipped"] == skipped >= 2
        assert any("screenshots" in trouble for trouble in report["summary"]["troubles"])
        account = source(report, "sysmontap")
        assert (account["dropped"], account["undrained"]) == (0, 0)
        assert_equals_truth(simulator, daemon, report, "sysmontap")

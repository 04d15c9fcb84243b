"""What is left after the daemon is killed, or its disk fails or is damaged."""

import contextlib
import fcntl
import json
import os
import random
import resource
import select
import signal
import time

import pytest
from support.daemon import LIGHT, metric, source
from support.programs import wait_until
from support.truth import assert_equals_truth

GPU = "ios.device.gpu.utilization"
FOOTPRINT = "ios.process.memory.footprint"
KILLS = int(os.environ.get("PERFOWL_KILLS", "3"))


def folder_of(daemon, session):
    return daemon.data / "sessions" / session


def statuses(daemon):
    return {row["session_id"]: row["status"] for row in daemon.json("sessions")["sessions"]}


def record_briefly(daemon, count=3):
    session = daemon.start("--only", LIGHT)
    daemon.wait_for_values(session, FOOTPRINT, count)
    return daemon.json("stop", session)


def graphics_records_on_disk(daemon, session):
    segment = folder_of(daemon, session) / "raw-000001.seg"
    lines = daemon.run("decode", "segment", segment, code=None).stdout.splitlines()
    return sum("graphics, kind 0" in line for line in lines)


def test_a_killed_daemon_loses_at_most_the_last_second_and_frees_the_phone(rig):
    simulator, daemon = rig("ios=16.4,speed=20,processes=20")
    longest_loss_s = 0.0
    for seed in range(KILLS):
        session = daemon.start("--only", "gpu,memory,display", "--mode", "attach")
        wait_until((folder_of(daemon, session) / "raw-000001.seg").exists, "the first segment")
        time.sleep(random.Random(seed).uniform(0, 1.5))
        written = graphics_records_on_disk(daemon, session)
        killed_at = time.time()
        daemon.kill()
        daemon.launch()

        report = daemon.json("report", session)
        assert report["status"] == "partial", seed
        assert report["partial_reasons"][-1].startswith("recovered"), seed
        assert daemon.json("verify", session)["replay_matches"], seed
        stream = simulator.lines("stream", source="graphics")[-1]["stream"]
        sent = simulator.samples("graphics", stream=stream)
        stored = [row[1] for row in daemon.samples(session).get(GPU, []) if row[1] is not None]
        assert stored == [sample["values"][GPU] for sample in sent[: len(stored)]], seed
        assert len(stored) == metric(report, GPU)["count"] >= written, seed
        if lost := sent[len(stored) :]:
            longest_loss_s = max(longest_loss_s, killed_at - lost[0]["time"])

    print(f"The longest loss was {longest_loss_s:.3f} s.")
    assert longest_loss_s <= 1
    assert record_briefly(daemon)["status"] == "complete"


def test_the_api_answers_during_a_recovery_which_can_itself_be_killed(rig):
    _, daemon = rig("ios=16.4,speed=10")
    sealed = record_briefly(daemon)
    session = daemon.start("--only", LIGHT)
    wait_until(lambda: graphics_records_on_disk(daemon, session) >= 5, "five samples on disk")
    daemon.kill()

    # A recovery that reaches this pipe waits there, with its database half made.
    pipe = folder_of(daemon, session) / "raw-000002.seg"
    os.mkfifo(pipe)
    daemon.launch()
    with pipe.open("wb"):
        assert statuses(daemon) == {sealed["session_id"]: "complete", session: "recording"}
        assert daemon.json("report", sealed["session_id"]) == sealed
        daemon.kill()
    pipe.unlink()

    daemon.launch()
    recovered = daemon.json("report", session)
    assert metric(recovered, GPU)["count"] == graphics_records_on_disk(daemon, session)
    daemon.kill()
    daemon.launch()
    assert daemon.json("report", session) == recovered


def test_a_damaged_byte_is_placed_in_time_and_a_lost_catalogue_hides_nothing(rig):
    _, daemon = rig("ios=16.4,speed=4")
    broken = record_briefly(daemon, 1)["session_id"]
    report = record_briefly(daemon, 10)
    session = report["session_id"]
    intact = daemon.json("verify", session)
    assert (intact["intact"], intact["replay_matches"], intact["damage"]) == (True, True, [])
    daemon.stop()

    segment = folder_of(daemon, session) / "raw-000001.seg"
    damaged = bytearray(segment.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    segment.write_bytes(damaged)
    (folder_of(daemon, broken) / "manifest").write_bytes(b"")
    (daemon.data / "catalogue.db").unlink()
    daemon.launch()

    assert statuses(daemon) == {session: "complete", broken: "damaged"}
    assert daemon.json("report", session) == report
    verified = daemon.json("verify", session, code=3)
    (damage,) = verified["damage"]
    assert damage["file"] == segment.name
    assert 0 <= damage["from_s"] < damage["to_s"] <= report["duration_s"] + 2
    assert 0 < verified["records"] < intact["records"]
    assert daemon.json("report", broken, code=3)["error"]["reason"] == "session-damaged"
    daemon.run("delete", broken)
    assert statuses(daemon) == {session: "complete"}


def test_the_quota_stops_the_sources_and_seals_the_session(simulate, serve):
    daemon = serve(simulate("ios=16.4,speed=20"), "--session-quota", "300KiB")
    report = daemon.record("--only", LIGHT, "--duration", "150s", code=3)

    assert report["status"] == "partial"
    assert report["duration_s"] < 150
    assert any("session-quota at " in reason for reason in report["partial_reasons"])
    states = {row["id"]: row["state"] for row in report["ledger"]["metrics"]}
    assert states[FOOTPRINT] == "resource-limited"
    assert daemon.json("verify", "last")["intact"]


def test_a_disk_that_is_nearly_full_refuses_a_start(simulate, serve):
    daemon = serve(simulate("ios=16.4"), "--min-free-disk", "1000TiB")
    assert daemon.record("--only", LIGHT, code=3)["error"]["reason"] == "disk-full"
    assert statuses(daemon) == {}
    assert "lease" not in daemon.json("devices")["devices"][0]


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_failed_write_gives_a_report_now_and_a_recovery_later(rig):
    _, daemon = rig("ios=16.4,speed=20")
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (250_000, 250_000))
    # The failure ends it, long before this.
    report = daemon.record("--only", LIGHT, "--duration", "150s", code=3)

    reasons = " ".join(report["partial_reasons"])
    assert "File too large" in reasons
    assert "bytes could not be written" in reasons
    assert daemon.json("report", "last") == report
    daemon.stop()
    daemon.launch()
    recovered = daemon.json("report", "last")
    assert 0 < metric(recovered, FOOTPRINT)["count"] < metric(report, FOOTPRINT)["count"]
    assert daemon.json("verify", "last")["intact"]


@contextlib.contextmanager
def stalled(path):
    """Meanwhile, opening the file to write it waits in the kernel. Yields whether anybody does."""
    path.touch()
    usual = signal.signal(signal.SIGIO, signal.SIG_IGN)
    with path.open() as file:
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        yield lambda: fcntl.fcntl(file, fcntl.F_GETLEASE) == fcntl.F_UNLCK
    signal.signal(signal.SIGIO, usual)


@pytest.mark.skipif(not hasattr(fcntl, "F_SETLEASE"), reason="It needs Linux's file leases.")
def test_a_stall_of_ten_seconds_holds_up_only_the_seal_and_is_reported(rig):
    simulator, daemon = rig("ios=16.4")
    session = daemon.start("--only", LIGHT, "--screenshots", "save")
    pictures = folder_of(daemon, session) / "screenshots"
    wait_until(pictures.exists, "the first picture")
    simulator.command("background")
    count = len(wait_until(lambda: sorted(pictures.iterdir()), "its file"))
    # A picture is a JPEG while the encoder is behind.
    heic, jpeg = (stalled(pictures / f"shot-{count + 2:06}.{kind}") for kind in ("heic", "jpg"))
    with heic as waits_for_heic, jpeg as waits_for_jpeg:
        simulator.command("foreground")
        wait_until(lambda: waits_for_heic() or waits_for_jpeg(), "the writer")
        began = daemon.wait_for_values(session, FOOTPRINT)
        daemon.wait_for_values(session, FOOTPRINT, after_s=began + 10)
        assert statuses(daemon) == {session: "recording"}
        stop = daemon.spawn("stop", session, "--json")
        wait_until(lambda: next(daemon.watch(session))["state"] == "sealing", "the seal")

    report = json.loads(stop.communicate()[0])
    (reason,) = report["partial_reasons"]
    assert reason.startswith("storage: the disk stalled for")
    assert_equals_truth(simulator, daemon, report, "sysmontap")
    assert daemon.json("verify", session)["intact"]


def test_a_log_that_cannot_be_written_holds_up_no_recording(simulate, serve, tmp_path):
    os.mkfifo(tmp_path / "log")
    pipe = os.open(tmp_path / "log", os.O_RDWR | os.O_NONBLOCK)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(pipe, b"\n" * 4096)
    daemon = serve(simulate("ios=16.4,speed=4"), "--log-file", tmp_path / "log")
    assert record_briefly(daemon)["status"] == "complete"
    wait_until(
        lambda: select.select([pipe], [], [], 0)[0] and b"sealed" in os.read(pipe, 1 << 20),
        "the log",
    )
    daemon.stop()
    os.close(pipe)


def test_raw_full_keeps_a_flood_that_decode_reads(rig, tmp_path):
    simulator, daemon = rig("ios=16.4,rate=0.3")
    options = "--only", "ios.frame.time", "--frame-source", "core-profile", "--mode", "attach"
    session = daemon.start(*options, "--raw", "full")
    daemon.wait_for_values(session, "ios.frame.time", 60)
    account = source(daemon.json("stop", session), "core-profile")

    joined = tmp_path / "wire.seg"
    segments = sorted(folder_of(daemon, session).glob("wire-*.seg"))
    joined.write_bytes(b"".join(path.read_bytes() for path in segments))
    assert account["bytes_written"] < joined.stat().st_size < account["bytes_received"]
    lines = daemon.run("decode", "kdebug", joined, "--json").stdout.splitlines()
    frames = [json.loads(line)["ticks"] for line in lines if '"frame":true' in line]
    sent = [t for line in simulator.lines("frames", source="core-profile") for t in line["ticks"]]
    assert len(frames) >= 60
    assert frames == sent[: len(frames)]
    assert daemon.json("verify", session)["intact"]

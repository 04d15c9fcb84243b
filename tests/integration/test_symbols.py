"""Symbols after the fact, and stacks in exports, bundles and redacted files."""

import base64
import contextlib
import gzip
import re
import shutil
import struct
import zipfile
import zlib
from collections import Counter, defaultdict

import grpc
import pytest
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace
from perfowl.v1 import profile_service_pb2 as api
from perfowl.v1.profile_service_pb2_grpc import ProfileServiceStub
from pytest import approx
from support.daemon import Daemon
from support.sampled_app import Build, model_name
from support.simulator import Simulator


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    return Build.make(tmp_path_factory.mktemp("program"))


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, build):
    """A daemon that has the dSYM, and whose last session has a hitch."""
    folder = tmp_path_factory.mktemp("recorded")
    simulator = Simulator(folder / "truth.jsonl", f"program={build.layout},fault=stall:150@1.5")
    with contextlib.closing(Daemon(simulator.address, folder)) as daemon:
        daemon.record("--only", "hitch", "--profile", "--symbols", build.dsym, "--duration", "4s")
        yield daemon
    simulator.stop()


def record(daemon, *options):
    return daemon.record("--only", "stacks", "--duration", "2s", *options)


def names(daemon, *options):
    profile = daemon.json("profile", "last", *options)
    return {function["name"] for function in profile["functions"]}


def self_ms(daemon):
    functions = daemon.json("profile", "last")["functions"]
    return {each["name"]: each["self_ms"] for each in functions if each["self_ms"]}


def stub(daemon):
    options = [("grpc.default_authority", "localhost")]
    return ProfileServiceStub(grpc.insecure_channel(daemon.address, options))


def test_symbols_that_come_later_name_a_sealed_session_and_leave_its_files_alone(rig, build):
    _, daemon = rig(f"program={build.layout}")
    report = record(daemon)
    folder = daemon.data / "sessions" / report["session_id"]
    files = {path: path.read_bytes() for path in folder.iterdir() if path.is_file()}
    missing = {"name": "Fixture", "uuid": build.uuid, "origin": "app"}
    assert report["profile"]["missing_symbols"] == [missing]
    assert build.uuid in report["summary"]["troubles"][0]
    assert "measure_text" not in names(daemon) and "CA::Transaction::commit()" in names(daemon)

    assert {"measure_text", "feed::Model::Diff(int)"} <= names(daemon, "--symbols", build.dsym)
    report = daemon.json("report", "last")
    assert report["profile"]["missing_symbols"] == report["summary"]["troubles"] == []
    assert files == {path: path.read_bytes() for path in files}

    listed = {image["name"]: image for image in daemon.json("symbols", "list")["images"]}
    assert (listed["Fixture"]["uuid"], listed["Fixture"]["kinds"]) == (build.uuid, ["dsym"])
    assert listed["UIKitCore"]["kinds"] == ["phone"]
    daemon.run("symbols", "remove", build.uuid.lower())
    assert "measure_text" not in names(daemon)
    assert daemon.json("symbols", "remove", "..", code=2)["error"]["reason"] == "unknown-symbols"


def test_a_crash_reports_frames_are_named_from_the_same_store(rig, build):
    simulator, daemon = rig(f"program={build.layout},fault=crash@1")
    daemon.record("--only", "cpu", "--duration", "4s", code=1)
    (truth,) = simulator.lines("report", event="written")
    expected = [frame["function"] for frame in truth["frames"] if frame["image"] == "Fixture"]

    def symbols():
        frames = daemon.json("report", "last")["exits"][0]["report"]["frames"]
        return [model_name(frame["symbol"]) for frame in frames if frame["image"] == "Fixture"]

    assert expected and not any(symbols())
    daemon.run("symbols", "add", build.dsym)
    assert symbols() == expected


def test_what_users_have_is_taken(rig, build, tmp_path):
    _, daemon = rig("")
    archive = tmp_path / "Fixture 1.0.xcarchive"
    shutil.copytree(build.dsym, archive / "dSYMs/Fixture.app.dSYM")
    shutil.copytree(build.folder / "Fixture.app", archive / "Products/Applications/Fixture.app")
    (archive / "Products/Applications/Fixture.app/data.zip").write_bytes(b"PK\3\4 encrypted")
    (archive / "Info.plist").write_text("<plist/>")
    (archive / "dangling").symlink_to("nowhere")
    (tmp_path / "zips").mkdir()
    zipped = shutil.make_archive(str(tmp_path / "zips/dSYMs"), "zip", archive / "dSYMs")
    with zipfile.ZipFile(tmp_path / "zips/notes.zip", "w") as other:
        other.writestr("notes.txt", "no symbols")
    with zipfile.ZipFile(tmp_path / "Fixture.ipa", "w") as package:
        package.write(build.folder / "Fixture.app/Fixture", "Payload/Fixture.app/Fixture")

    for path, kinds in [
        (archive, ["dsym", "binary"]),
        (zipped, ["dsym"]),
        (tmp_path / "zips", ["dsym"]),
        (build.dwarf, ["dsym"]),
        (tmp_path / "Fixture.ipa", ["binary"]),
        (build.folder / "Fixture.app", ["binary"]),
    ]:
        (image,) = daemon.json("symbols", "add", path)["images"]
        assert (image["uuid"], image["architecture"], image["kinds"]) == (
            build.uuid,
            "arm64",
            kinds,
        )
        daemon.run("symbols", "remove", build.uuid)


def write_bomb(path):
    """A small zip whose one entry states 20 GiB."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as bomb:
        with bomb.open("Fixture.dSYM/DWARF", "w", force_zip64=True) as entry:
            entry.write(bytes(12345))
        bomb.infolist()[0].file_size = 20 << 30
    data = bytearray(path.read_bytes())
    # The entry's own header must defer to its 64-bit sizes. Debian 12's zipfile leaves that out.
    data[18:26] = b"\xff" * 8
    path.write_bytes(data.replace(struct.pack("<Q", 12345), struct.pack("<Q", 20 << 30)))
    return path


def test_wrong_damaged_and_oversized_symbols_are_refused_with_the_reason(rig, build, tmp_path):
    _, daemon = rig(f"program={build.layout}")
    other = Build.make(tmp_path / "other", 2)
    truncated = shutil.copytree(build.dsym, tmp_path / "Cut.dSYM")
    (truncated / "Contents/Resources/DWARF/Fixture").write_bytes(build.dwarf.read_bytes()[:9000])
    (tmp_path / "empty").mkdir()
    for path, reason, words in [
        (truncated, "bad-symbols", "cut short"),
        (write_bomb(tmp_path / "bomb.zip"), "symbols-too-large", "unpacks to more than"),
        (tmp_path / "empty", "no-symbols", "holds no"),
        (build.layout, "no-symbols", "holds no"),
        (tmp_path / "absent.dSYM", "unreadable-file", "No such file"),
    ]:
        error = daemon.record("--profile", "--symbols", path, code=2)["error"]
        assert error["reason"] == reason and words in error["cause"]
    assert daemon.json("sessions")["sessions"] == daemon.json("symbols", "list")["images"] == []

    (trouble,) = record(daemon, "--symbols", other.dsym)["summary"]["troubles"]
    assert build.uuid in trouble and f"another build ({other.uuid})" in trouble
    error = daemon.json("profile", "last", "--symbols", other.dsym, code=2)["error"]
    assert error["reason"] == "wrong-build" and {build.uuid, other.uuid} <= set(
        re.split("[ ,.]", error["cause"])
    )
    assert "measure_text" not in names(daemon)


@pytest.mark.parametrize(
    "keys",
    ["quirk=no-signature,app=stopped", "quirk=no-signature", "quirk=no-stackshot"],
)
def test_no_one_source_of_images_is_needed(rig, build, keys):
    _, daemon = rig(f"program={build.layout},{keys}")
    record(daemon, "--symbols", build.dsym)
    assert "measure_text" in names(daemon, "--thread", "main")


def test_damage_to_the_first_records_costs_later_samples_no_name(rig, build):
    _, daemon = rig(f"program={build.layout}")
    report = daemon.record("--only", "stacks", "--symbols", build.dsym, "--duration", "9s")
    daemon.stop()
    segment = daemon.data / "sessions" / report["session_id"] / "raw-000001.seg"
    content = segment.read_bytes()
    third = len(content) // 3
    segment.write_bytes(content[:100] + bytes(third) + content[100 + third :])
    daemon.launch()
    profile = daemon.json("profile", "last", "--thread", "feed.worker.1")
    assert 4 < profile["sampled_s"] < 6 and profile["functions"][0]["name"] == "parse_response"


def test_the_phone_is_asked_once_for_each_sampled_library(rig):
    simulator, daemon = rig("")

    def asked():
        selector = "createSignatureFromLibraryUUID:sharedCacheUUID:andPath:"
        return len(simulator.lines("call", selector=selector))

    record(daemon)
    assert asked() == len(daemon.json("symbols", "list")["images"]) > 3
    record(daemon)
    assert asked() == len(daemon.json("symbols", "list")["images"])


def test_without_the_phones_tables_xcodes_folder_names_a_library(simulate, serve, build, tmp_path):
    simulator = simulate(f"program={build.layout},quirk=no-symbol-tables")
    daemon = serve(simulator, "--device-support", str(tmp_path / "support"))
    missing = record(daemon, "--symbols", build.dsym)["profile"]["missing_symbols"]
    (quartz,) = (image for image in missing if image["name"] == "QuartzCore")
    assert any(name.startswith("QuartzCore + 0x") for name in names(daemon))

    # Any Mach-O file can stand for the library, once it has its UUID and one function over it.
    uuid = bytes.fromhex(quartz["uuid"].replace("-", ""))
    segment = struct.pack("<II16s4Q4I", 0x19, 152, b"__TEXT", 0, 0x40000, 0, 0, 5, 5, 1, 0)
    section = struct.pack(
        "<16s16s2Q8I", b"__text", b"__TEXT", 0x4000, 0x3C000, 0, 2, 0, 0, 0x80000400, 0, 0, 0
    )
    strings = b"\0_from_xcode\0"
    table = struct.pack("<6I", 2, 24, 4096, 1, 4112, len(strings))
    commands = segment + section + struct.pack("<II", 0x1B, 24) + uuid + table
    header = struct.pack("<8I", 0xFEEDFACF, 0x0100000C, 0, 6, 3, len(commands), 0, 0)
    library = tmp_path / "support/iPhone15,2 26.1 (23B85)/Symbols/QuartzCore"
    library.parent.mkdir(parents=True)
    symbol = struct.pack("<IBBHQ", 1, 0x0E, 1, 0, 0x4000)
    library.write_bytes((header + commands).ljust(4096, b"\0") + symbol + strings)
    assert "from_xcode" in names(daemon)


def test_lanes_add_up_to_each_threads_cpu_time(recorded):
    request = api.GetThreadLanesRequest(session_id="last", from_s=1, to_s=3, width=40, lanes=2)
    response = stub(recorded).GetThreadLanes(request)
    threads = recorded.json("profile", "last", "--from", "1", "--to", "3")["threads"]
    lane_ms = {lane.thread.name: 50 * sum(lane.cores) for lane in response.lanes}
    assert [lane.others for lane in response.lanes] == [False, False, True]
    assert lane_ms["Main thread"] == approx(threads[0]["cpu_ms"], abs=0.01)
    assert sum(lane_ms.values()) == approx(sum(thread["cpu_ms"] for thread in threads), abs=0.01)
    assert list(response.sampled) == approx([1] * 40)


def test_a_differential_tree_has_both_sides_of_each_call(recorded):
    request = api.CompareProfilesRequest(base=["last"], against=["last"], thread="main", tree=True)
    response = stub(recorded).CompareProfiles(request)
    functions = recorded.json("profile", "last", "--thread", "main", "--all")["functions"]
    (total_ms,) = (each["total_ms"] for each in functions if each["name"] == "start")
    root = response.nodes[0]
    assert (root.name, root.base_ms, root.against_ms) == (
        "start",
        approx(total_ms),
        approx(total_ms),
    )
    assert "at least 3" in response.notes[0]


def exported(daemon, folder, name, *options):
    daemon.run("export", "last", "-o", folder / name, *options)
    return (folder / name).read_bytes()


def offline_profile(html):
    (packed,) = re.findall(rb'class="profile">([^<]*)<', html)
    return api.OfflineProfile.FromString(zlib.decompress(base64.b64decode(packed)))


def test_the_html_report_holds_every_sample(recorded, tmp_path):
    offline = offline_profile(exported(recorded, tmp_path, "report.html"))
    leaves = Counter(
        offline.functions[offline.step_functions[s]].name for s in offline.sample_steps
    )
    assert (offline.stride, offline.sample_ms) == (1, approx(1))
    assert leaves == approx(self_ms(recorded))
    assert 3.5e6 < sum(offline.sample_delays_us) < 4.1e6
    assert offline.threads[0].main and len(offline.lanes.lanes[0].cores) == 2000


def test_perfetto_has_each_sample_with_its_thread_and_stack(recorded, tmp_path):
    texts, frames, stacks, threads = {}, {}, {}, {}
    leaves, roots = Counter(), defaultdict(set)
    for packet in Trace.FromString(exported(recorded, tmp_path, "run.pftrace")).packet:
        texts |= {text.iid: text.str.decode() for text in packet.interned_data.function_names}
        frames |= {
            frame.iid: texts[frame.function_name_id] for frame in packet.interned_data.frames
        }
        for stack in packet.interned_data.callstacks:
            stacks[stack.iid] = [frames[frame] for frame in stack.frame_ids]
        threads[packet.track_descriptor.thread.tid] = packet.track_descriptor.thread.thread_name
        if packet.HasField("perf_sample"):
            root, *_, leaf = stacks[packet.perf_sample.callstack_iid] * 2
            leaves[leaf] += 1
            roots[threads[packet.perf_sample.tid]].add(root)
    assert leaves == approx(self_ms(recorded))
    # A system call that is under way at Stop never logs its stack.
    assert roots["Main thread"] - {"[no stack]"} == {"start"}


def test_a_bundle_takes_its_names_to_a_machine_without_symbols(recorded, rig, tmp_path):
    exported(recorded, tmp_path, "run.perfowl")
    _, other = rig("")
    other.run("import", tmp_path / "run.perfowl")
    assert (
        other.json("profile", "last")["functions"] == recorded.json("profile", "last")["functions"]
    )
    hitches = other.json("report", "last")["hitches"]
    assert hitches == recorded.json("report", "last")["hitches"]
    assert hitches[0]["cause"]["function"] == "decode_thumbnail"
    assert other.json("verify", "last")["intact"]
    assert other.json("symbols", "list")["images"] == []
    other.run("rederive", "last")
    assert self_ms(other) == self_ms(recorded)


def test_redaction_leaves_out_the_apps_names_and_keeps_the_systems(recorded, rig, tmp_path):
    def content(name, *options):
        data = exported(recorded, tmp_path, name, *options)
        if name.endswith(".html"):
            (report,) = re.findall(rb'id="report">([^<]*)<', data)
            return offline_profile(data).SerializeToString() + base64.b64decode(report)
        return gzip.decompress(data) if name.endswith(".gz") else data

    for name in ("a.html", "a.json", "a.pftrace", "a.pb.gz", "a.speedscope.json"):
        assert b"decode_thumbnail" in content(name) and b"feed.worker" in content(name)
        redacted = content(name, "--redact")
        assert b"jpeg_read_scanlines" in redacted
        assert not re.search(rb"decode_thumbnail|measure_text|feed\.worker|fixture\.mm", redacted)

    exported(recorded, tmp_path, "run.perfowl", "--redact")
    _, other = rig("")
    other.run("import", tmp_path / "run.perfowl")
    assert other.json("profile", "last", code=2)["error"]["reason"] == "no-raw-records"
    assert "feed.worker" not in other.run("table", "last", "threads").stdout
    assert other.json("report", "last")["profile"]["notes"]

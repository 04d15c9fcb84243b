"""clients/python against a daemon: its calls, its budgets, its leases and its runs' endings."""

import json
import re
import signal
import socket
import subprocess
import sys
import textwrap
import threading
from datetime import datetime, timedelta

import perfowl
import pytest
from perfowl import connection
from support.daemon import Daemon, isolated_environment, metric
from support.packages import simulated_build
from support.programs import PATIENCE_S, ROOT, program, wait_until
from support.simulator import APP

CPU = "ios.process.cpu"
FAST = "ios=16.4,speed=10"


@pytest.fixture
def connected(rig):
    _, daemon = rig(FAST)
    with perfowl.Client(daemon.address, token="") as client:
        yield client, daemon


def record(client: perfowl.Client, daemon: Daemon, **options) -> perfowl.Run:
    with client.record(APP, only=["cpu"], **options) as run:
        daemon.wait_for_values(run.session_id, CPU, 12, after_s=run.mark("feed"))
    return run


def test_a_run_gives_its_report_series_and_verdict(connected, monkeypatch):
    client, daemon = connected
    run = record(client, daemon, tags={"build": "1"})
    summary = metric(daemon.json("report", run.session_id), CPU)
    assert perfowl.word(run.report, "status") == "complete"
    assert run.statistics(CPU).mean == summary["mean"]
    samples = daemon.samples(run.session_id)
    assert run.series(CPU) == samples[CPU] and samples[CPU][0][1:] == (None, "warmup")
    monkeypatch.setattr("perfowl.run._WIDEST_SERIES", 2)
    assert run.series("ios.device.cpu.core", key="1") == samples["ios.device.cpu.core[1]"]

    run.require([perfowl.budget(CPU, "max", max=summary["max"], scene="feed")])
    with pytest.raises(perfowl.BudgetFailed, match=r"ios.process.cpu mean .* is above 0"):
        run.require([perfowl.budget(CPU, "mean", max=0)])
    with pytest.raises(perfowl.Inconclusive, match="no scene"):
        perfowl.require(client.check("build=1", [perfowl.budget(CPU, "mean", max=1, scene="x")]))
    with pytest.raises(perfowl.PerfowlError, match=f"{CPU}.*invalid-budget"):
        run.check([perfowl.budget("ios.proces.cpu", "mean", max=1)])
    assert client.compare(run, "build=1").changes[0].change == 0
    assert [device.simulated for device in client.devices()] == [True]
    assert APP in [app.bundle_id for app in client.apps()]
    assert CPU in [row.id for row in client.metrics()]
    assert len(list(client.sessions(since=datetime.now() - timedelta(hours=1)))) == 1
    assert list(client.sessions(until=datetime.now() - timedelta(hours=1))) == []

    again = run.rederive()
    assert again.report.origin == run.session_id != again.session_id
    assert again.statistics(CPU, scene="feed") == run.statistics(CPU, scene="feed")


def test_the_readmes_program_runs(rig, tmp_path):
    _, daemon = rig("ios=18.2")
    text = (ROOT / "clients/python/README.md").read_text()
    command = [sys.executable, "-c", re.search(r"```python\n(.*?)```", text, re.DOTALL)[1]]
    subprocess.run(command, env=daemon.env, cwd=tmp_path, check=True, timeout=PATIENCE_S)
    assert (tmp_path / "report.html").read_text().lower().startswith("<!doctype html>")


def test_options_reach_the_daemon_and_mistakes_are_named(connected):
    client, _ = connected
    options = {"device": "ios=16", "only": "cpu", "mode": "Relaunch", "raw": "full"}
    with client.record(APP, **options, screenshots=None, max_duration_s=600) as run:
        plan = run.report.plan
    assert [perfowl.word(plan, field) for field in ("mode", "raw")] == ["relaunch", "full"]
    assert CPU in plan.requested and run.report.planned_duration_s == 600
    for wrong, error, hint in [
        ({"olny": ["cpu"]}, TypeError, 'mean "only"'),
        ({"mode": "restart"}, ValueError, "attach, launch, relaunch"),
        ({"tags": {"build": 1}}, TypeError, "tags"),
    ]:
        with pytest.raises(error, match=hint), client.record(APP, **wrong):
            pass
    assert len(list(client.sessions())) == 1


def test_every_scenes_statistics_come_from_one_report(connected, monkeypatch):
    client, daemon = connected
    with client.record(APP, only=["cpu"]) as run:
        daemon.wait_for_values(run.session_id, CPU, 12)
        late, now = run.mark("late", age_s=0.9), run.mark("now")
        with pytest.raises(ValueError, match="age"):
            run.mark("too late", age_s=2)
    assert now - late >= 0.9
    stored = client.session(run.session_id)
    assert stored.report == run.report
    monkeypatch.setattr(connection.Connection, "call", None)
    for scene in daemon.json("report", run.session_id)["scenes"]:
        for each in (run, stored):
            assert each.statistics(CPU, scene=scene["name"]).count == metric(scene, CPU)["count"]
    with pytest.raises(KeyError):
        run.statistics(CPU, scene="absent")


@pytest.mark.parametrize(
    ("error", "ending", "detail", "code"),
    [
        (ZeroDivisionError(), "command-failed", "status 1", 4),
        (SystemExit(65), "command-failed", "status 65", 4),
        (SystemExit(0), "finished", "", 0),
        (KeyboardInterrupt(), "cut-short", "SIGINT", 4),
    ],
)
def test_a_block_is_the_runs_command(connected, error, ending, detail, code):
    client, daemon = connected
    with pytest.raises(type(error)), client.record(APP, only=["cpu"]) as run:
        raise error
    assert (perfowl.word(run.report, "ending"), run.report.ending_detail) == (ending, detail)
    verdict = daemon.json("check", run.session_id, code=code)["verdict"]
    assert perfowl.word(run.check(), "verdict") == verdict


def test_only_its_own_stop_finishes_a_run(connected):
    client, daemon = connected
    with client.record(APP, only=["cpu"]) as run:
        assert perfowl.word(run.stop(), "ending") == "finished"
    with client.record(APP, only=["cpu"]) as run:
        client.session(run.session_id).stop()
    with pytest.raises(perfowl.Inconclusive, match="cut short by .*python"):
        run.require()
    redacted = daemon.run("export", run.session_id, "--redact", "--format", "json", "-o", "-")
    assert json.loads(redacted.stdout)["ending_detail"] == "a client"


def test_a_death_comes_before_the_failure_that_it_caused(rig):
    simulator, daemon = rig(FAST)
    with perfowl.Client(daemon.address) as client:
        block = client.record(APP, only=["cpu"], around_tests=True)
        with pytest.raises(TimeoutError) as failure, block as run:
            daemon.wait_for_values(run.session_id, CPU, after_s=run.mark("feed"))
            simulator.command("crash 6")
            daemon.wait_for_event(run.session_id, "app-exited")
            raise TimeoutError("no such button")
        assert re.search("crashed with SIGABRT at .* in feed", failure.value.__notes__[0])
        with pytest.raises(perfowl.BudgetFailed, match=r"\Afail: the app keeps running.*SIGABRT"):
            run.require([perfowl.budget(CPU, "mean", max=1000)])
    daemon.run("check", run.session_id, code=1)


@pytest.mark.parametrize(("around_tests", "verdict"), [(False, "fail"), (True, "pass")])
def test_an_exit_fails_the_run_unless_the_block_may_end_the_app(rig, around_tests, verdict):
    simulator, daemon = rig(FAST)
    with perfowl.Client(daemon.address) as client:
        with client.record(APP, only=["cpu"], around_tests=around_tests) as run:
            daemon.wait_for_values(run.session_id, CPU)
            simulator.command("kill")
            daemon.wait_for_event(run.session_id, "app-exited")
        assert perfowl.word(run.check(), "verdict") == verdict


HOLDER = f"""
import asyncio, os, perfowl, signal
with perfowl.Client() as client, client.prepare("{APP}", only=["cpu"]) as phone:
    with phone.record():
        %s
    input("idle\\n")
"""
WAIT_FOR_A_LINE = 'input("recording\\n")'


def start_holder(daemon: Daemon, block: str = WAIT_FOR_A_LINE) -> subprocess.Popen:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    source = HOLDER % textwrap.indent(textwrap.dedent(block), " " * 8).strip()
    return subprocess.Popen([sys.executable, "-uc", source], env=daemon.env, **pipes)


@pytest.mark.parametrize(
    ("block", "fatal"),
    [
        (WAIT_FOR_A_LINE, signal.SIGTERM),
        # No handler of Python's runs during this call.
        ('os.system("echo recording; read line")', signal.SIGTERM),
        ('os.system("echo recording; read line")', signal.SIGHUP),
    ],
)
def test_a_fatal_signal_seals_the_run_and_still_ends_the_process(connected, block, fatal):
    client, daemon = connected
    with start_holder(daemon, block) as holder:
        assert holder.stdout.readline() == "recording\n"
        holder.send_signal(fatal)
        assert holder.wait(PATIENCE_S) == -fatal
    assert client.session("last").report.ending_detail == fatal.name
    with client.record(APP, only=["cpu"], wait_s=PATIENCE_S):
        pass
    assert signal.getsignal(fatal) == signal.SIG_DFL
    assert signal.set_wakeup_fd(-1) == -1


@pytest.mark.parametrize(
    "block",
    [
        """
        for _ in range(20):
            if not (child := os.fork()):
                signal.pause()
            os.kill(child, signal.SIGTERM)
            assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGTERM
        """,
        """
        async def handle():
            came = asyncio.Event()
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, came.set)
            signal.raise_signal(signal.SIGTERM)
            await came.wait()
        asyncio.run(handle())
        """,
    ],
    ids=["a forked child's", "the program's own"],
)
def test_a_signal_that_is_not_ours_leaves_the_run_alone(connected, block):
    client, daemon = connected
    with start_holder(daemon, block) as holder:
        assert holder.communicate("\n", PATIENCE_S)[0] == "idle\n"
    assert holder.returncode == 0
    assert perfowl.word(client.session("last").report, "ending") == "finished"


def test_a_held_phone_is_free_once_its_holder_dies(connected):
    client, daemon = connected
    with start_holder(daemon) as holder:
        print(file=holder.stdin, flush=True)
        assert [holder.stdout.readline() for _ in range(2)] == ["recording\n", "idle\n"]
        with pytest.raises(perfowl.PerfowlError, match=f"pid {holder.pid}.*device-leased"):
            client.prepare(APP)
        holder.kill()
    client.prepare(APP, wait_s=PATIENCE_S).close()


def test_waiting_clients_are_served_in_order_after_a_holders_last_run(connected, caplog):
    client, _ = connected
    caplog.set_level("INFO", "perfowl")

    def wait_and_record(name: str) -> None:
        with client.record(APP, only=["cpu"], tags={"who": name}, wait_s=PATIENCE_S):
            pass

    waiters = [threading.Thread(target=wait_and_record, args=[name]) for name in "ab"]
    with client.prepare(APP, only=["cpu"], tags={"build": "1"}) as phone:
        for place, waiter in enumerate(waiters, 1):
            waiter.start()
            wait_until(lambda place=place: f"at place {place}" in caplog.text, "a place")
        for name in ("first", "second"):
            with phone.record(tags={"who": name}):
                pass
    for waiter in waiters:
        waiter.join()
    assert [each.tags["who"] for each in client.sessions()] == ["b", "a", "second", "first"]
    assert len(list(client.sessions(tags={"build": "1"}))) == 2


def test_an_exception_seals_the_session_and_frees_the_phone(connected):
    client, _ = connected
    with pytest.raises(ZeroDivisionError), client.record(APP, only=["cpu"]):
        with pytest.raises(perfowl.PerfowlError) as busy, client.record(APP, wait_s=0.2):
            pass
        raise ZeroDivisionError
    assert busy.value.reason == "device-leased" and busy.value.remedy
    with pytest.raises(perfowl.PerfowlError), client.record(APP, tags={"too long": "x" * 300}):
        pass
    wait_until(lambda: not client.devices()[0].HasField("lease"), "a free phone")
    assert [perfowl.word(each, "status") != "recording" for each in client.sessions()] == [True]


def test_files_are_whole_or_untouched(connected, tmp_path):
    client, daemon = connected
    run = record(client, daemon)
    report, bundle = run.report, tmp_path / "out/run.bundle"
    bundle.parent.mkdir()
    run.export(bundle, "bundle")
    run.delete()
    with pytest.raises(perfowl.PerfowlError, match="unknown-session"):
        run.export(bundle, "csv")
    assert list(bundle.parent.iterdir()) == [bundle]
    assert client.import_bundle(bundle).report == report

    daemon.stop()
    with pytest.raises(perfowl.PerfowlError, match="Start perfowld"):
        client.devices()


def test_the_daemon_reads_budgets_from_code_and_from_files_alike(connected, tmp_path):
    client, _ = connected
    scene = 'a "quoted"\\ \n\x7f名 😀' + "." * 210
    memory = "ios.process.memory.footprint"
    read = client.read_budgets(
        [
            perfowl.budget(CPU.upper(), "AVG", max="50%", min_duration="2 min"),
            perfowl.budget("ios.frame.time", "p90", max="0.02 s", scene=scene),
            perfowl.budget(memory, "slope", max="2 MiB/min"),
            perfowl.budget(memory, "max", max_regression_percent=5),
        ]
    )
    assert [(each.metric, perfowl.word(each, "stat"), each.max) for each in read] == [
        (CPU, "mean", 50),
        ("ios.frame.time", "percentile", 20),
        (memory, "slope", 2 << 20),
        (memory, "max", 0),
    ]
    assert (read[0].min_duration_s, read[1].percentile, read[1].scene) == (120, 90, scene)
    assert client.read_budgets([read[2], perfowl.budget(memory, "slope", max=2 << 20)]) == [
        read[2],
        read[2],
    ]
    for wrong, hint in [
        (perfowl.budget(CPU, "meen", max=1), 'mean "mean"'),
        (perfowl.budget(CPU, "mean", max="1 MB"), "not a finite number"),
        (perfowl.budget(CPU, "mean", max=True), "not a finite number"),
        (perfowl.budget(CPU, "mean", max=float("nan")), "not a finite number"),
        (perfowl.budget(CPU, "mean"), "no limit"),
    ]:
        with pytest.raises(perfowl.PerfowlError, match=f"^Budget 2: .*{hint}.*invalid-budget"):
            client.read_budgets([read[0], wrong])

    path = tmp_path / "budgets.toml"
    text = '[[budget]]\nmetric = "IOS.process.cpu"\nstat = "avg"\nmax = 50\nmin_duration = 120\n'
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        path.write_text(text, encoding=encoding, newline="\r\n")
        assert client.read_budgets(path) == read[:1]
    path.write_text(text.replace("stat", "stats"))
    with pytest.raises(perfowl.PerfowlError, match='budgets.toml, line 3: .* mean "stat"'):
        client.read_budgets(path)


def test_a_services_socket_is_where_the_command_line_looks(monkeypatch, tmp_path):
    sources = ("proto/access/endpoint.h", "clients/cli/service_files.cc")
    text = "".join((ROOT / name).read_text() for name in sources)
    for path, installed in connection.SERVICES.values():
        assert all(f'"{each}"' in text for each in (path, *installed))

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("PERFOWL_DATA_DIR", raising=False)
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setitem(connection.SERVICES, "darwin", ("service.sock", ["service.plist"]))
    with socket.socket(socket.AF_UNIX) as service:
        service.bind("service.sock")
        assert connection.default_server().endswith("/perfowld.sock"), "a dead socket is no service"
        service.listen()
        assert connection.default_server() == "unix:service.sock"
    (tmp_path / "service.plist").touch()
    assert connection.default_server() == "unix:service.sock"
    monkeypatch.setenv("PERFOWL_DATA_DIR", "own")
    assert connection.default_server().endswith("/perfowld.sock")


@pytest.mark.parametrize("name", ["data", "long" * 30])
def test_it_finds_the_daemons_default_socket(simulate, tmp_path, name):
    env = isolated_environment(simulate(FAST).address, tmp_path / name)
    script = [sys.executable, "-c", "import perfowl; perfowl.Client().metrics()"]
    with subprocess.Popen([program("perfowld")], env=env) as daemon:
        try:
            wait_until(lambda: subprocess.run(script, env=env).returncode == 0, "an answer")
        finally:
            daemon.terminate()


def test_control_of_the_run(rig, tmp_path):
    simulator, daemon = rig(FAST)
    control = {"condition": "ThermalSerious", "arguments": ["-x"], "environment": {"A": "1"}}
    with perfowl.Client(daemon.address, token="") as client:
        assert client.install(simulated_build(tmp_path / "a.ipa", 7)).build == "7"
        with client.prepare(APP, only=["cpu"], **control) as phone:
            for _ in range(2):
                with phone.record() as run:
                    daemon.wait_for_values(run.session_id, CPU, 3)
                assert (run.report.condition, run.report.app.build) == ("ThermalSerious", "7")
        (group,) = client.trend(CPU, "build").groups
    assert [(point.label, point.runs) for point in group.points] == [("7", 2)]
    assert [line["arguments"] for line in simulator.lines("app", event="launched")] == [["-x"]] * 2
    simulator.wait_for("condition", 2, event="ended")


def test_logs_stacks_and_the_report_of_a_crash(rig):
    simulator, daemon = rig("speed=4,report_delay_ms=3000")
    with perfowl.Client(daemon.address, token="") as client:
        with client.record(APP, only=["cpu"], include=["logs", "stacks"]) as run:
            daemon.wait_for_values(run.session_id, CPU, 8)
            simulator.command("log error db last words")
            simulator.command("crash")
            daemon.wait_for_event(run.session_id, "app-exited")
        assert run.crash_reports(wait_s=30).reports[0].exception == "EXC_BAD_ACCESS"
        assert run.report.exits[0].report.frames
        assert [row["message"] for row in run.rows("logs", equal={"level": "error"})] == [
            "last words"
        ]
        assert len(run.profile(top=3, thread="main").functions) == 3

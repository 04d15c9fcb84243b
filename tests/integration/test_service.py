"""Running unattended: the configuration file, logs, health, metrics, and the installed files."""

import grp
import json
import os
import plistlib
import re
import shutil
import signal
import ssl
import stat
import subprocess
import sys
import urllib.error
import urllib.request

import grpc
import pytest
from support.daemon import events, isolated_environment
from support.programs import ROOT, program, wait_until
from support.simulator import APP

CPU = "ios.process.cpu"

# From launchd.plist(5).
LAUNCHD_KEYS = {
    "Label": str,
    "ProgramArguments": list,
    "UserName": str,
    "GroupName": str,
    "KeepAlive": bool,
    "ExitTimeOut": int,
    "ProcessType": str,
    "SoftResourceLimits": dict,
}

needs_systemd = pytest.mark.skipif(
    not shutil.which("systemd-analyze"), reason="systemd is not installed"
)


def run(*command, code=0, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == code, result.stdout + result.stderr
    return result.stdout + result.stderr


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ('retension = "30d"', 'Line 1: there is no setting "retension". Did you mean retention?'),
        ('[limits]\nretention = "30d"', "limits"),
        ('retention = "30"', "30s"),
        ('listen-also = "0.0.0.0:0"', "token"),
    ],
)
def test_a_mistake_in_the_configuration_is_an_error(tmp_path, text, hint):
    (tmp_path / "perfowld.toml").write_text(text)
    env = isolated_environment("127.0.0.1:1", tmp_path / "data")
    assert hint in run(program("perfowld"), "--config", tmp_path / "perfowld.toml", code=2, env=env)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_the_configuration_is_read_as_windows_saves_it_too(simulate, serve, tmp_path, encoding):
    settings = tmp_path / "perfowld.toml"
    shipped = (ROOT / "deploy/perfowld.toml").read_text()
    settings.write_text(f'max-duration = "1s"  # Short.\n{shipped}', encoding, newline="\r\n")
    daemon = serve(simulate("ios=16.4"), "--config", settings)
    assert daemon.record("--only", "cpu")["duration_s"] >= 1
    assert "--max-duration" in daemon.run("record", "--app", APP, "--duration", "2s", code=2).stderr


def test_logs_metrics_and_health(simulate, serve, tmp_path):
    run(program("perfowl"), "remote-setup", "--host", "127.0.0.1", "--dir", tmp_path)
    token = (tmp_path / "token").read_text().strip()
    log = tmp_path / "logs/perfowld.log"
    daemon = serve(
        simulate("ios=16.4"),
        *("--log-file", log, "--metrics-listen", "127.0.0.1:0", "--token-file", tmp_path / "token"),
        *("--tls-cert", tmp_path / "cert.pem", "--tls-key", tmp_path / "key.pem"),
    )
    session = daemon.record("--only", "cpu", "--duration", "1s")["session_id"]
    daemon.start("--only", "cpu")

    wait_until(lambda: log.read_text().count("has started") == 2, "the log")
    lines = [json.loads(line) for line in log.read_text().splitlines()]
    assert {"level": "info", "session": session, "status": "complete"}.items() <= next(
        line for line in lines if "status" in line
    ).items()
    assert token not in log.read_text()

    address = f"https://{lines[0]['message'].split()[-1]}/metrics"
    trusting = urllib.request.HTTPSHandler(
        context=ssl.create_default_context(cafile=tmp_path / "cert.pem")
    )
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), trusting)
    for headers in ({}, {"Authorization": "Bearer wrong"}):
        with pytest.raises(urllib.error.HTTPError, match="401"):
            opener.open(urllib.request.Request(address, headers=headers))
    page = opener.open(
        urllib.request.Request(address, headers={"Authorization": f"Bearer {token}"})
    )
    figures = dict(re.findall(r"^perfowl_(\w+) (\S+)$", page.read().decode(), re.MULTILINE))
    wanted = {
        "phones": "1",
        "sessions_running": "1",
        "sessions_sealed_total": "1",
        "dropped_messages_total": "0",
    }
    assert wanted.items() <= figures.items()
    assert float(figures["stored_bytes"]) > 0


def test_a_daemon_that_cannot_record_says_so_in_its_health(simulate, serve):
    daemon = serve(simulate("ios=16.4"), "--min-free-disk", "900PiB")
    with grpc.insecure_channel(
        daemon.address, [("grpc.default_authority", "localhost")]
    ) as channel:
        check = channel.unary_unary("/grpc.health.v1.Health/Check")
        wait_until(lambda: check(b"") == b"\x08\x02", "NOT_SERVING")
    assert daemon.record(code=3)["error"]["reason"] == "disk-full"
    assert daemon.json("doctor", code=3)["checks"][0]["problem"]["reason"] == "disk-full"


def test_a_host_that_sleeps_leaves_a_marked_gap(rig):
    simulator, daemon = rig("ios=16.4")
    session = daemon.start("--only", "cpu")
    daemon.wait_for_values(session, CPU)
    # To the daemon, being stopped is like a sleep: its clock goes on without it.
    sent = len(simulator.samples("sysmontap"))
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        simulator.wait_for("sample", count=sent + 7, source="sysmontap")
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    gap = daemon.wait_for_event(session, "gap")
    report = daemon.json("stop")

    assert gap["duration_ms"] > 5000
    assert "host-asleep" in [event["text"] for event in events(report, "gap")]
    assert report["status"] == "partial"


@pytest.mark.parametrize("name", ["agent", "daemon"])
def test_the_launchd_files_use_only_documented_keys(name):
    job = plistlib.loads((ROOT / f"deploy/launchd/dev.perfowl.{name}.plist").read_bytes())
    assert job["Label"] == f"dev.perfowl.{name}"
    assert {key: type(value) for key, value in job.items()}.items() <= LAUNCHD_KEYS.items()
    help_text = run(program("perfowld"), "--help")
    for argument in job["ProgramArguments"][1:]:
        assert argument.partition("=")[0] + " " in help_text


@needs_systemd
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make the service's user")
def test_the_systemd_service_is_installed_and_removed_with_its_sessions_kept(tmp_path):
    service = (program("perfowl"), "service", "--root", tmp_path)
    assert json.loads(run(*service, "status", "--json", code=3))["installed"] is False
    run(*service, "install")
    assert "is not running" in run(*service, "status", code=3)
    assert (tmp_path / "etc/passwd").read_text().startswith("perfowl:")
    unit = tmp_path / "etc/systemd/system/perfowld.service"
    assert run("systemd-analyze", "verify", "--man=no", unit) == ""

    settings = tmp_path / "etc/perfowl/perfowld.toml"
    settings.write_text("# Edited.")
    run(*service, "install")
    run(*service, "uninstall")
    assert not unit.exists()
    assert settings.read_text() == "# Edited."
    assert "No service" in run(*service, "status", code=3)


@pytest.mark.skipif("PERFOWL_BIN" in os.environ, reason="it installs the release build")
def test_an_installed_copy_has_its_manual_and_completions(tmp_path):
    run("cmake", "--install", ROOT / "build/release", "--prefix", tmp_path)
    perfowl = tmp_path / "bin/perfowl"
    assert re.fullmatch(r"perfowl \d+\.\d+\.\d+ \(.+\)\n", run(perfowl, "--version"))
    assert (tmp_path / "include/perfowl/v1/capture_service.proto").exists()
    assert r"\-\-frame\-source" in (tmp_path / "share/man/man1/perfowl.1").read_text()
    if sys.platform == "linux":
        assert (
            f"ExecStart={perfowl}d "
            in (tmp_path / "lib/systemd/system/perfowld.service").read_text()
        )

    def completions(*words):
        script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
        script += '_perfowl; echo "${COMPREPLY[@]}"'
        return run(
            "bash",
            "-c",
            script,
            tmp_path / "share/bash-completion/completions/perfowl",
            perfowl,
            *words,
        ).split()

    assert completions("rec") == ["record"]
    assert completions("record", "--du") == ["--duration"]
    assert completions("--json", "record", "--mode", "") == ["attach", "launch", "relaunch"]
    assert completions("service", "") == ["install", "uninstall", "status"]


def test_a_services_socket_is_open_to_its_group_and_no_one_else(simulate, serve):
    group = grp.getgrgid(os.getgid())
    daemon = serve(simulate("ios=16.4"), "--socket-group", group.gr_name)
    wait_until(lambda: "Listening on" in daemon.log.read_text(), "the socket's access to be set")
    status = daemon.socket.stat()
    assert (stat.S_IMODE(status.st_mode), status.st_gid) == (0o660, group.gr_gid)

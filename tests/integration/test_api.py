"""The gRPC API, driven by grpcio with nothing but what the daemon's reflection tells it."""

import grpc
import pytest
from support.reflection import Reflected
from support.simulator import APP


@pytest.fixture
def connect():
    clients = []
    yield lambda daemon: clients.append(Reflected(daemon.address)) or clients[-1]
    for client in clients:
        client.channel.close()


def reason_of(call):
    with pytest.raises(grpc.RpcError) as failure:
        list(call() or [])
    trailers = dict(failure.value.trailing_metadata())
    assert failure.value.details().endswith(trailers["perfowl-remedy-bin"].decode())
    return failure.value.code().name, trailers["perfowl-reason"]


def word(message, field):
    return (
        message.DESCRIPTOR.fields_by_name[field]
        .enum_type.values_by_number[getattr(message, field)]
        .name
    )


def test_a_whole_capture_through_reflection(rig, connect):
    simulator, daemon = rig("ios=16.4,speed=4")
    api = connect(daemon)
    assert "perfowl.v1.CaptureService" in api.database.get_services()
    # An empty HealthCheckRequest, and the status SERVING.
    assert api.channel.unary_unary("/grpc.health.v1.Health/Check")(b"") == b"\x08\x01"

    steps = list(api("Capture.Prepare", bundle_id=APP, options={"only": ["cpu"]}))
    states = [word(step, "state").removeprefix("CAPTURE_STATE_") for step in steps]
    assert states == ["DEVICE_PREPARING", "DEVICE_READY", "APP_PREPARING", "PREPARED"]
    assert not simulator.lines("stream")
    lease = steps[-1].lease_id
    session = api("Capture.Start", lease_id=lease, request_id="1").session_id
    assert api("Capture.Start", lease_id=lease, request_id="1").session_id == session
    assert reason_of(lambda: api("Capture.Start", lease_id=lease, request_id="2")) == (
        "FAILED_PRECONDITION",
        "already-started",
    )

    log, report = [], None
    for update in api("Capture.Subscribe", metrics=["ios.process.cpu"]):
        log += update.log
        if report is None and any(len(series.points) >= 4 for series in update.snapshot.series):
            live = update.snapshot.series[0].points
            report = api("Capture.Stop", session_id=session).report
    assert [entry.sequence for entry in log] == list(range(1, len(log) + 1))
    assert [
        word(entry, "state").removeprefix("CAPTURE_STATE_") for entry in log if entry.state
    ] == [
        "STARTING",
        "RECORDING",
        "CAPTURE_STOPPED",
        "SEALING",
        "REPORT_READY",
    ]
    assert [point.value if point.HasField("value") else None for point in live] == pytest.approx(
        simulator.values("ios.process.cpu")[: len(live)]
    )
    (stored,) = api("Session.GetSeries", session_id=session, metrics=["ios.process.cpu"]).series
    assert stored.points[: len(live)] == live[:]
    assert api("Capture.Stop", session_id=session).report == report
    assert reason_of(lambda: api("Capture.Start", lease_id=lease)) == (
        "FAILED_PRECONDITION",
        "no-lease",
    )


def test_a_subscription_resumes_and_one_that_never_reads_holds_nothing_up(rig, connect):
    _, daemon = rig("ios=16.4,speed=4")
    api = connect(daemon)
    session = daemon.start("--only", "cpu")
    stuck = connect(daemon)("Capture.Subscribe")
    first = api("Capture.Subscribe")
    seen = next(first).log[-1].sequence
    first.cancel()
    api("Capture.Mark", name="while away")

    resumed = api("Capture.Subscribe", after_sequence=seen)
    log = next(update.log for update in resumed if update.log)
    assert (log[0].sequence, log[0].event.text) == (seen + 1, "while away")
    assert daemon.json("stop", session)["status"] == "complete"
    stuck.cancel()


def test_a_full_house_of_subscribers_keeps_no_recording_from_starting(rig, connect):
    simulator, daemon = rig("ios=16.4", "ios=16.4")
    first, second = (phone["udid"] for phone in simulator.phones)
    session = daemon.start("--device", first, "--only", "cpu")
    api = connect(daemon)
    streams = []
    with pytest.raises(grpc.RpcError, match="RESOURCE_EXHAUSTED"):
        for _ in range(257):
            streams.append(api("Capture.Subscribe", session_id=session))
            next(streams[-1])
    assert len(streams) > 250
    *_, prepared = api("Capture.Prepare", udid=second, bundle_id=APP, options={"only": ["cpu"]})
    assert api("Capture.Start", lease_id=prepared.lease_id).session_id


def test_a_lease_can_be_prepared_again_and_given_back(rig, connect):
    simulator, daemon = rig("ios=16.4")
    api = connect(daemon)
    changes = api("Device.WatchDevices")
    assert next(changes).devices[0].udid == simulator.udid

    *_, prepared = api("Capture.Prepare", bundle_id=APP, holder="first")
    assert next(change for change in changes if change.devices[0].lease.holder == "first")
    assert reason_of(lambda: api("Capture.Prepare", bundle_id=APP))[1] == "device-leased"
    *_, again = api("Capture.Prepare", bundle_id=APP, lease_id=prepared.lease_id)
    assert again.lease_id == prepared.lease_id
    too_long = {"lease_id": again.lease_id, "duration_s": 90_000}
    assert reason_of(lambda: api("Capture.Start", **too_long))[0] == "INVALID_ARGUMENT"

    api("Capture.Release", lease_id=again.lease_id)
    assert next(change for change in changes if not change.devices[0].HasField("lease"))
    simulator.command("unplug 600")
    assert next(change for change in changes if not change.devices)
    changes.cancel()

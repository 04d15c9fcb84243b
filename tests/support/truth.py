"""Compares what a session stored with what the simulator says it sent."""

from datetime import datetime

import pytest

from support.daemon import LIGHT, Daemon, Json, metric
from support.simulator import Simulator


def assert_equals_truth(simulator: Simulator, daemon: Daemon, report: Json, *sources: str) -> None:
    """Every sample of these sources equals the truth, in order, and so do the report's statistics.

    The phone may have sent more than was stored, after the session's end. Seconds in which a loaded
    machine kept it from sending anything are left out.
    """
    stored = daemon.samples(report["session_id"])
    udid = report["device"]["udid"]
    # A sample that is still on its way at the end may be stamped just after it.
    due = datetime.fromisoformat(report["started_at"]).timestamp() + report["duration_s"] - 0.7
    for source in sources:
        sent = [line for line in simulator.samples(source, udid=udid) if line["time"] < due]
        names = simulator.samples(source, udid=udid)[-1]["values"]
        assert names, f"{source} sent nothing"
        for name in names:
            values = [value for _, value, quality in stored[name] if quality != "stale-source"]
            assert len(values) >= sum(name in line["values"] for line in sent), (
                f"{name} lost its tail"
            )
            truth = simulator.values(name, udid=udid)[: len(values)]
            assert values == pytest.approx(truth), name
            measured = [value for value in truth if value is not None]
            assert measured, name
            summary = metric(report, *name.rstrip("]").split("["))
            assert summary["count"] == len(measured), name
            assert (summary["mean"], summary["min"], summary["max"]) == pytest.approx(
                (sum(measured) / len(measured), min(measured), max(measured))
            ), name


def record_and_compare(simulator: Simulator, daemon: Daemon, *options: str) -> Json:
    """Records the light sources of a phone that has not streamed yet. All must go well."""
    session = daemon.start("--only", LIGHT, *options)
    for name in ("ios.process.cpu", "ios.graphics.fps"):
        daemon.wait_for_values(session, name, 3)
    report = daemon.json("stop", session)
    assert report["status"] == "complete", report["partial_reasons"]
    assert_equals_truth(simulator, daemon, report, "sysmontap", "graphics")
    assert not simulator.lines("refusal")
    return report

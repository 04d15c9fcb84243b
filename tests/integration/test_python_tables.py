"""clients/python's tables and samples, as rows and as Arrow."""

import json
import subprocess
import sys

import duckdb
import perfowl
import perfowl.arrow
import pytest
from perfowl import sample_stream
from support.programs import PATIENCE_S, ROOT
from support.simulator import APP

CPU = "ios.process.cpu"
RATIO = "ios.hitch.ratio"
RATE = "ios.device.network.received"
# What the reader of samples looks for in an export.
AWKWARD = '\n"series":[{"metric":"a","points":[]}],名'


@pytest.fixture
def recorded(rig):
    """A run with two stalls in the scene "feed", and one in a scene with an awkward name."""
    simulator, daemon = rig("ios=18.2")
    with perfowl.Client(daemon.address) as client:
        only = ["cpu", "display", "hitch", RATE]
        with client.record(APP, only=only, tags={"series": AWKWARD}) as run:
            daemon.wait_for_values(run.session_id, RATIO)
            followed = []
            hitches = run.follow("hitches", min={"duration_ms": 40})
            for scene, stall_ms in (("feed", 100), ("feed", 180), (AWKWARD, 140)):
                marked_s = run.mark(scene)
                daemon.wait_for_values(run.session_id, RATIO, after_s=marked_s)
                simulator.command(f"stall {stall_ms}")
                followed.append(next(hitches))
            daemon.wait_for_values(run.session_id, CPU, after_s=marked_s)
        assert list(hitches) == []
        yield simulator, daemon, run, followed


def test_rows_are_the_command_lines_however_they_are_chosen(recorded, monkeypatch):
    simulator, daemon, run, followed = recorded
    truth = [line["duration_ms"] for line in simulator.lines("stall", source="activity-trace")]
    assert [row["duration_ms"] for row in followed] == pytest.approx(truth, abs=1)

    monkeypatch.setattr("perfowl.run._LARGEST_PAGE", 7)
    assert max(info.rows for info in run.tables()) > 7
    for info in run.tables():
        printed = daemon.run("table", run.session_id, info.id, "--json").stdout.splitlines()
        rows = list(run.rows(info.id))
        assert rows == list(map(json.loads, printed)) and len(rows) == info.rows
        table = perfowl.arrow.table(run, info.id)
        assert table.column_names[2:] == [column.name for column in info.columns]
        source = {"session_id": run.session_id, "simulated": True}
        assert table.to_pylist() == [source | row for row in rows]

    first, second, third = followed
    for selection, wanted in [
        ({"scene": "feed"}, [first, second]),
        ({"from_s": second["start_s"] - 0.01, "to_s": third["start_s"] - 0.01}, [second]),
        ({"min": {"duration_ms": 120}, "max": {"duration_ms": 160}}, [third]),
        ({"equal": {"kind": ["gpu", "unknown"], "duration_ms": first["duration_ms"]}}, [first]),
        ({"equal": {"kind": "gpu"}}, []),
        ({"contains": {"kind": "KNO"}, "last": 2}, [second, third]),
    ]:
        assert list(run.rows("hitches", **selection)) == wanted
        assert len(perfowl.arrow.table(run, "hitches", **selection)) == len(wanted)
    assert [row["pid"] for row in run.rows("events", equal={"text": AWKWARD})] == [None]

    for table, selection, error, hint in [
        ("hitchs", {}, perfowl.PerfowlError, "hitches.*unknown-table"),
        ("hitches", {"equal": {"knd": "gpu"}}, perfowl.PerfowlError, "unknown-column"),
        ("hitches", {"equal": {"kind": []}}, ValueError, "no value"),
        ("hitches", {"since": 1}, TypeError, "from_s"),
        ("hitches", {"last": 0}, ValueError, "from 1"),
    ]:
        with pytest.raises(error, match=hint):
            list(run.rows(table, **selection))


def test_arrow_gives_the_reports_figures_in_duckdb(recorded, tmp_path, monkeypatch):
    _, daemon, run, _ = recorded
    example = ROOT / "clients/python/examples/to_parquet.py"
    command = [sys.executable, example, tmp_path / "results"]
    subprocess.run(command, env=daemon.env, check=True, timeout=PATIENCE_S)
    rows = duckdb.read_parquet(str(tmp_path / "results/*.parquet")).filter(f"metric = '{CPU}'")
    assert rows.select("scene, p95, simulated, tags, ending").fetchall() == [
        (scene, run.statistics(CPU, scene=scene).p95, True, {"series": AWKWARD}, "finished")
        for scene in (None, "feed", AWKWARD)
    ]

    samples = perfowl.arrow.samples(run)
    assert samples["time_s"].to_pylist() == sorted(samples["time_s"].to_pylist())
    by_name = {}
    for row in samples.to_pylist():
        by_name.setdefault(row["metric"], []).append((row["time_s"], row["value"], row["quality"]))
    assert by_name == daemon.samples(run.session_id)
    measured = duckdb.from_arrow(samples).filter("value is not null")
    weighted = measured.filter(f"metric = '{RATIO}'").aggregate("sum(value * span_s) / sum(span_s)")
    assert weighted.fetchall()[0][0] == pytest.approx(run.statistics(RATIO).mean, rel=1e-6)
    total = measured.filter(f"metric = '{RATE}'").aggregate("sum(value * span_s)")
    assert total.fetchall()[0][0] == pytest.approx(run.statistics(RATE).total, rel=1e-6)

    # The export is read alike wherever its chunks end, and a short one is never taken as whole.
    export = b"".join(run.export_chunks("json"))
    wanted = [
        point | {"metric": series["metric"] + (series["key"] and f"[{series['key']}]")}
        for series in json.loads(export)["series"]
        for point in series["points"]
    ]
    monkeypatch.setattr(sample_stream, "_PIECE_BYTES", 1000)
    for size in (1, 7, 997):
        chunks = (export[at : at + size] for at in range(0, len(export), size))
        pieces = sample_stream.pieces(chunks)
        assert [row for piece in pieces for row in piece.to_pylist()] == wanted
    with pytest.raises(ValueError, match="ends before"):
        list(sample_stream.pieces([export[: export.rindex(b'"span_s"')]]))

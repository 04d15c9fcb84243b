"""Many phones on many daemons as one rack, and the history of their runs."""

import pytest
from junitparser import Error, Failure
from support.gate import budget, kinds
from support.packages import simulated_build
from support.simulator import APP

CPU = "ios.process.cpu"
SHORT = ("--only", "cpu", "--duration", "1.5s")


def udid(number):
    return f"00008120-00005133000000{number:02}"


def servers(*daemons):
    return [word for daemon in daemons for word in ("--server", daemon.address)]


@pytest.mark.parametrize("selector", ["ios=18", "Bench B", "00008030", "name=bench b,ios=18.6"])
def test_a_phone_is_chosen_by_a_selector(rig, selector):
    _, daemon = rig("speed=4", "udid=00008030-0000513300000002,ios=18.6,name=Bench B,speed=4")
    assert daemon.record(*SHORT, "--device", selector)["device"]["name"] == "Bench B"


def test_a_selector_takes_the_first_free_match(rig):
    _, daemon = rig(*(f"udid={udid(number)},speed=4" for number in (1, 2)))
    daemon.start("--only", "cpu", "--device", udid(1))
    assert daemon.record(*SHORT, "--device", "ios=26")["device"]["udid"] == udid(2)
    assert daemon.record(*SHORT, "--device", "ios=2", code=3)["error"]["reason"] == "unknown-device"


def test_three_daemons_and_twelve_phones_give_one_verdict(rig, gate, tmp_path):
    special = {5: ",cpu=400", 9: ",developer_mode=off"}
    phones = [f"udid={udid(n)},speed=4,processes=20{special.get(n, '')}" for n in range(12)]
    daemons = [rig(*phones[first : first + 4])[1] for first in (0, 4, 8)]
    command = ["--", "sh", "-c", f'touch "{tmp_path}/ran-$PERFOWL_DEVICE"; sleep 3']
    options = [*servers(*daemons), "--device", "all", "--only", "cpu", *gate(budget(max=200))]
    result = daemons[0].record(*options, *command, code=1)

    ran = {path.name.removeprefix("ran-") for path in tmp_path.glob("ran-*")}
    assert ran == {udid(n) for n in range(12) if n != 9}
    verdicts = {each["udid"]: each["verdict"] for each in result["check"]["results"]}
    others = {udid(5): "fail", udid(9): "inconclusive"}
    assert verdicts == {udid(n): "pass" for n in range(12)} | others
    found = [kind and kind[0] for kind in kinds(tmp_path)]
    assert (len(found), found.count(Failure), found.count(Error)) == (12, 1, 1)
    assert len(daemons[0].json("sessions", *servers(*daemons))["sessions"]) == 11


def test_a_daemon_that_is_down_is_named_and_stops_no_other(rig, gate):
    (_, first), (_, second) = rig("speed=4"), rig("speed=4")
    second.stop()
    both = servers(second, first)
    recorded = first.run("record", "--app", APP, *SHORT, *both)
    assert str(second.socket) in recorded.stderr
    assert len(first.json("sessions", *both)["sessions"]) == 1
    result = first.record(*SHORT, *both, "--device", "all", *gate(budget(max=500)), code=3)
    assert sorted(each["verdict"] for each in result["check"]["results"]) == [
        "inconclusive",
        "pass",
    ]
    second.launch()


def test_runs_on_two_daemons_are_compared(rig):
    (_, first), (_, second) = rig("speed=10,cpu=50"), rig("speed=10,cpu=100")
    first.record(*SHORT, "--repeat", "3", "--tag", "side=a")
    second.record(*SHORT, "--repeat", "3", "--tag", "side=b")
    comparison = first.json("compare", "side=a", "--against", "side=b", *servers(first, second))
    (change,) = (each for each in comparison["changes"] if each["metric"] == CPU)
    assert change["change_percent"] == pytest.approx(100, abs=1)


def test_the_history_names_the_first_commit_at_a_new_level(rig, tmp_path):
    daemons = [rig("speed=10,noise=1,quirk=steady-samples")[1] for _ in range(2)]
    for commit in range(12):
        package = simulated_build(tmp_path / "a.ipa", commit, cpu_percent=50 if commit < 7 else 65)
        warm = "--repeat", "1", "--mode", "launch"
        daemons[commit % 2].record(
            *SHORT, *warm, "--install", package, "--tag", f"commit=c{commit}"
        )
    trend = ("trend", "--metric", CPU, "--by", "commit", *servers(*daemons))
    (group,) = daemons[0].json(*trend)["groups"]

    assert [point["label"] for point in group["points"]] == [f"c{n}" for n in range(12)]
    (step,) = group["changes"]
    assert (step["label"], step["regressed"], step["coincides"]) == ("c7", True, "")
    assert step["change_percent"] == pytest.approx(30, abs=6)
    text = daemons[0].run(*trend).stdout
    (advice,) = (line.split()[1:] for line in text.splitlines() if "perfowl compare" in line)
    assert "regressed" in daemons[0].run(*advice, *servers(*daemons)).stdout


def test_a_step_with_a_new_ios_is_marked(rig):
    daemons = [rig(phone)[1] for phone in ("ios=18.6,speed=10,cpu=50", "ios=26.1,speed=10,cpu=70")]
    for commit in range(8):
        daemons[commit // 4].record(*SHORT, "--tag", f"commit=c{commit}")
    trend = daemons[0].json("trend", "--metric", CPU, "--by", "commit", *servers(*daemons))
    steps = [step for group in trend["groups"] for step in group["changes"]]
    assert [(step["label"], step["coincides"]) for step in steps] == [("c4", "ios-version")]

"""The questions about one run, in every format."""
import csv
import io
import os
import pty

import pytest

from harness import ANALYZE, MIB, TRUTH, by, codes

KEYS = {
    "memory": "pid role pss_bytes uss_bytes rss_bytes",
    "idle": "kind start_s end_s cpu_percent wakeups_per_s",
    "procs": "role count cpu_s peak_memory_bytes",
    "hot": "function module language self_s total_s self_percent total_percent",
    "list": "id name started wall_s cpu_s peak_memory_bytes",
}


@pytest.fixture(scope="module")
def recorded(shared_lab):
    shared_lab.record("--stacks", "--name", "a long name " * 9, "sh", "-c",
                      f"{TRUTH} split 0.4 1.5 & {TRUTH} cow 40 2 10 0.6; wait; {TRUTH} hold 90 0.3")
    return shared_lab


@pytest.mark.parametrize("command", KEYS)
def test_json_and_csv_agree(recorded, command):
    rows = recorded.rows(command)
    table = list(csv.DictReader(io.StringIO(recorded.analyze(command, "--format", "csv"))))
    assert len(rows) == len(table) > 0
    for row, line in zip(rows, table):
        for key in KEYS[command].split():
            if isinstance(row[key], (int, float)):
                assert float(line[key]) == pytest.approx(row[key], rel=1e-5, abs=1e-6)
            else:
                assert line[key] == (row[key] or "")


@pytest.mark.parametrize("command", [*KEYS, "report"])
def test_text_and_markdown(recorded, command):
    text = recorded.analyze(command)
    assert max(map(len, text.splitlines())) <= 80 and "\x1b" not in text
    assert "| ---" in recorded.analyze(command, "--format", "markdown")


def test_report_shows_the_three_answers(recorded):
    text = recorded.analyze("report")
    assert all(part in text for part in ("MiB peak", "Idle", "split_a", "▁", "█"))


@pytest.mark.parametrize("variables, coloured", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal(recorded, variables, coloured):
    terminal, inner = pty.openpty()
    recorded.analyze("idle", stdout=inner, env={"TERM": "xterm", **variables})
    assert (b"\x1b[" in os.read(terminal, 4096)) == coloured


def test_top_cuts_only_text(recorded):
    assert len(recorded.rows("procs", "--top", 1)) > 2
    assert "more; --top 0" in recorded.analyze("procs", "--top", 1)


def test_roles_and_windows(recorded):
    roles = by("role", recorded.rows("procs"))
    assert roles["truth cow"]["count"] == 3
    assert recorded.rows("memory")[0]["role"] == "truth hold"
    of_role = recorded.ask("memory", "--role", "*cow")
    assert of_role["peak"]["peak_memory_bytes"] / MIB == pytest.approx(60, rel=0.05)
    assert len(of_role["rows"]) == 3
    start_s = by("role", recorded.rows("procs", "--by", "pid"))["truth hold"]["start_s"]
    assert "split_a" not in by("function", recorded.rows("hot", "--from", start_s))
    assert "split_a" in by("function", recorded.rows("hot", "--to", start_s, "--role", "*split"))


def test_run_without_stacks(lab):
    lab.record("true")
    assert lab.rows("hot") == [] and "no-stacks" in codes(lab.ask("hot"))


def test_naming_runs(lab):
    ids = [lab.record("-n", name, "-t", f"size={size}", "true").id
           for name, size in [("one", 1), ("two", 1), ("one", 2)]]
    for text, index in [("last", 2), ("last~2", 0), (ids[1][:7], 1), ("one", 2), ("two", 1)]:
        assert lab.ask("report", text)["id"] == ids[index]
    for text, indices in [("name=o*", [2, 0]), ("name=one,size=1", [0]), ("tag.size=2", [2]),
                          ("now-1h..now", [2, 1, 0]), ("now-1h:now", [2, 1, 0]),
                          ("..2001-01-01", [])]:
        assert [row["id"] for row in lab.rows("list", text)] == [ids[i] for i in indices]


@pytest.mark.parametrize("arguments, cause", [
    (["dance"], "unknown command"), (["hot", "--by", "colour"], "colour"),
    (["report", "last~5"], "holds 1 run"), (["procs", "--role", "ghost"], "ghost"),
    (["idle", "--format", "xml"], "xml"), (["memory", "--from", "1h"], "only"),
    (["list", "now-7x..now"], "now-7x"), (["report", "a", "b"], "unexpected"),
])
def test_wrong_use(recorded, arguments, cause):
    assert cause in recorded.refusal(ANALYZE, *arguments)


def test_cores_allotted_are_stored(lab):
    def allotted(**variables):
        lab.record("true", env=variables)
        allocation = lab.ask("report")["allocation"]
        return [allocation[key] for key in ("requested_cores", "rank_cores", "node_cores")]

    assert allotted(SLURM_CPUS_PER_TASK=6, SLURM_CPUS_ON_NODE=24) == [6, 6, 24]
    assert allotted(SLURM_CPUS_ON_NODE=24)[1:] == [24, 24]

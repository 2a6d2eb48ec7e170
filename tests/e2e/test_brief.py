"""With --stacks, processes too brief for any sample still have their own CPU time and peak."""
import json

import pytest

from harness import MIB, WORKLOADS, by

BRIEF = WORKLOADS / "brief"
SCRIPT = """
seq 1 6000 > numbers.txt
for i in $(seq 1 60); do
  d=$(date +%s)
  gzip -9 -c numbers.txt > numbers.gz
  (: in a subshell)
done
"""


def unseen_s(rows):
    return sum(row["cpu_s"] for row in rows if "parent_role" in row)


@pytest.mark.parametrize("interval", ["1ms", "10s"])
def test_a_script_has_each_process_once(lab, interval):
    run = lab.record("--stacks", "--interval", interval, "bash", lab.write("loop.sh", SCRIPT))
    rows = lab.rows("procs")
    assert run.metrics["processes"] == 183
    assert {row["role"]: row["count"] for row in rows if row["count"]} == {
        "loop.sh": 61, "seq": 2, "date": 60, "gzip": 60}
    assert sum(row["cpu_s"] for row in rows) == pytest.approx(run.metrics["cpu_s"], rel=0.02)
    assert unseen_s(rows) < 0.05 * run.metrics["cpu_s"]


def test_spawned_processes_are_counted_once(lab):
    assert lab.record("--stacks", BRIEF, "spawn", 600).metrics["processes"] == 601


@pytest.mark.parametrize("ending", ["exit", "_exit", "quick_exit", "signal"])
def test_cpu_time_is_the_kernels_however_they_end(lab, ending):
    """The parent prints what wait4 says of its children."""
    run = lab.record("--stacks", "--interval", "10s", BRIEF, "run", 30, f"--{ending}")
    rows = lab.rows("procs")
    child = by("role", rows)["child"]
    assert child["count"] == 30
    assert child["cpu_s"] == pytest.approx(json.loads(run.stdout)["children_s"], rel=0.1)
    assert sum(row["cpu_s"] for row in rows) == pytest.approx(run.metrics["cpu_s"], rel=0.02)


def test_a_program_keeps_what_it_used_before_an_exec(lab):
    lab.record("--stacks", "--interval", "10s", BRIEF, "run", 10, "--exec")
    roles = by("role", lab.rows("procs"))
    assert roles["child"]["count"] == roles["true"]["count"] == 10
    assert roles["child"]["cpu_s"] > 0.045 and roles["child"]["cpu_s"] > roles["true"]["cpu_s"]
    # Each child's peak is its own, and the next program does not inherit it.
    assert 8 * MIB < roles["child"]["peak_memory_bytes"] < 14 * MIB
    assert roles["true"]["peak_memory_bytes"] < 6 * MIB
    children = lab.rows("procs", "--by", "pid", "--role", "child")
    assert sum((row["peak_memory_bytes"] or 0) > 8 * MIB for row in children) >= 8


def test_a_long_command_with_no_file_keeps_its_start(lab):
    lab.record("--stacks", "sh", "-c", ": " + "é" * 60)
    row = by("role", lab.rows("procs", "--by", "command"))["sh -c"]
    assert row["brief_command"] == "sh -c ': " + "é" * 18 + "..."


def test_the_costliest_command_of_a_build_names_its_file(lab):
    lab.need("make"), lab.need("gcc")
    lab.write("small.c", "int small;\n")
    lab.write("large.c", "".join(f"int f{i}(int x) {{ return x * {i} / (x + 7); }}\n"
                                 for i in range(300)))
    lab.write("Makefile", "CC = gcc\nCFLAGS = -O2\nall: small.o large.o\n"
                          "\t/bin/true --password hunter2\n")
    lab.record("--stacks", "make")
    rows = lab.rows("procs", "--by", "command", "--top", 0)
    assert rows[0]["role"] == "cc1" and " large.c " in rows[0]["command"]
    assert "cc1 ... large.c ..." in lab.analyze("procs", "--by", "command")
    assert "--password" in by("role", rows)["true"]["command"] and "hunter2" not in str(rows)

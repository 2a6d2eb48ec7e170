"""Kernels that lack a system call, for which a filter that refuses it stands in."""
from pytest import approx

from harness import MIB, PYTHON, TRUTH, WORKLOADS, by, forbidding


def test_shared_memory_is_measured_without_statx(lab):
    run = lab.record(WORKLOADS / "peaks", "slices", "memfd", 8,
                     prefix=forbidding("refuse", "statx"))
    assert run.metrics["peak_memory_bytes"] / MIB == approx(160, rel=0.03)


def test_waits_have_reasons_without_statx(lab):
    lab.record("--stacks", PYTHON, "-c", """
import os
def on_pipe(): os.popen("sleep 0.6").read()
on_pipe()
""", prefix=forbidding("refuse", "statx"))
    stacks = lab.rows("hot", "--clock", "wait", "--all-threads", "--by", "stack")
    assert next(row for row in stacks if "on_pipe" in row["stack"])["reason"] == "pipe or network"


def test_only_running_stacks_are_lost_without_memfd_create(lab):
    run = lab.record("--stacks", TRUTH, "split", 0.3, 0.6,
                     prefix=forbidding("refuse", "memfd_create", "getrandom"))
    assert run.metrics["cpu_s"] == approx(run.truth["cpu_s"], abs=0.05)
    assert "cannot create shared memory" in run.stderr
    assert by("function", lab.rows("hot", "--clock", "wait"))["split_blocked"]["total_s"] > 0.3

"""Running native code."""
import signal

import pytest

from harness import PYTHON, TRUTH, WORKLOADS, by, forbidding


def test_split_without_frame_pointers(lab):
    run = lab.record("--stacks=250", TRUTH, "split", 12, 0)
    rows = by("function", lab.rows("hot"))
    for name in ("split_a", "split_b", "split_c"):
        assert rows[name]["self_percent"] == pytest.approx(100 * run.truth[name], abs=3)
    assert rows["_start"]["total_percent"] > 99
    assert run.summary["stacks"]["incomplete"] <= 0.01 * run.summary["stacks"]["samples"]


def test_samples_do_not_keep_time_with_the_job(lab):
    lab.record("--stacks", WORKLOADS / "hazards", "keeps_time")
    shares = [row["total_percent"] for row in lab.rows("hot") if "_quarter" in row["function"]]
    assert shares == pytest.approx([25] * 4, abs=11)


def test_all_threads_and_children(lab):
    lab.record("--stacks", "sh", "-c", f"{TRUTH} threads 3 1 0.6; :")
    rows = by("function", lab.rows("hot"))
    assert rows["burner"]["total_s"] == pytest.approx(0.6, abs=0.1)
    assert rows["forker"]["total_s"] == pytest.approx(0.6, abs=0.1)


def test_neither_ptrace_nor_perf_event_open(lab):
    strict = forbidding("kill", "ptrace", "perf_event_open")
    lab.run(*strict, PYTHON, "-c", "import ctypes; ctypes.CDLL(None).ptrace(-1)",
            status=-signal.SIGSYS)
    lab.record("--stacks", TRUTH, "split", 0.5, 0.2, prefix=strict)
    assert "split_a" in by("function", lab.rows("hot"))

"""Kernels that lack a file."""
import math
import os

import pytest
from pytest import approx

from harness import MIB, TRUTH, shim


@pytest.mark.parametrize("missing, key, source", [("*/smaps_rollup", "pss_source", "smaps"),
                                                  ("*/children", "children_source", "scan")])
def test_falls_back_and_records_the_source(lab, missing, key, source):
    run = lab.record(TRUTH, "cow", 100, 3, 20, 2.5, env=shim(missing=missing))
    assert run.summary["sampling"][key] == source and run.metrics["processes"] == 4
    assert run.metrics["peak_memory_bytes"] / MIB == approx(160, rel=0.03)


def test_no_schedstat(lab):
    job = [TRUTH, "threads", 2, 10, 0.3]
    if os.path.exists("/proc/self/schedstat"):
        assert lab.record(*job).metrics["runqueue_wait_s"] >= 0
    run = lab.record(*job, env=shim(missing="*/schedstat"))
    assert run.metrics["runqueue_wait_s"] is None
    assert run.metrics["cpu_s"] == approx(run.truth["cpu_s"], abs=0.05)


def test_no_pss_at_all(lab):
    run = lab.record(TRUTH, "hold", 100, 0.3, env=shim(missing="*/smaps*"))
    assert "no-pss" in run.warnings and run.metrics["peak_uss_bytes"] is None
    assert run.metrics["peak_memory_bytes"] / MIB == approx(100, rel=0.03)


def test_no_io(lab):
    run = lab.record(TRUTH, "io", 2, env=shim(missing="*/io"))
    assert run.metrics["syscall_write_bytes"] is None and "I/O      unknown" in run.stderr


def test_rollup_with_no_kinds_and_other_lines_and_large_pages(lab):
    rollup = lab.write("rollup", "KernelPageSize: 64 kB\nRss: 102400 kB\nPss: 102400 kB\n"
                                 "Novel: 7 kB\nPrivate_Dirty: 102400 kB\nAnonymous: 102400 kB\n")
    run = lab.record("--interval", "300ms", TRUTH, "hold", 100, 2.5,
                     env=shim(replace=f"*/smaps_rollup={rollup}", page_bytes=65536))
    assert run.metrics["peak_pss_bytes"] / MIB == approx(100, rel=0.03)
    (anonymous,) = lab.series(run.path, "anonymous_bytes")
    assert math.isnan(anonymous[-3])

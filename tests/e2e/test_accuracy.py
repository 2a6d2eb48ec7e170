"""Figures against workloads whose answers are known by construction."""
import re
import resource

import numpy
import pytest
from pytest import approx

from harness import CASES, MIB, PYTHON, TRUTH, UNPRIVILEGED, by, forbidding, shim

COUNTERS = ["cpu_s", "user_s", "system_s", "minor_faults", "voluntary_switches",
            "runqueue_wait_s", "syscall_read_bytes", "syscall_write_bytes"]


@pytest.mark.parametrize("workload", [
    "hold 300 0.5", "spike 400 0.3", "cow 200 4 50 1.5", "shm 200 4 1.5", "threads 4 200 0.4",
    "vfork 300 1", "leak 100 2", "spawn 300 200"])
def test_peak_memory(lab, workload):
    run = lab.record(TRUTH, *workload.split())
    assert run.metrics["peak_memory_bytes"] / MIB == approx(run.truth["peak_mib"], rel=0.03)


def test_vfork_where_kcmp_is_refused(lab):
    run = lab.record(TRUTH, "vfork", 200, 1, prefix=forbidding("refuse", "kcmp"))
    assert run.metrics["peak_memory_bytes"] / MIB == approx(200, rel=0.03)


def test_spike_between_samples(lab):
    run = lab.record("--interval", "1h", TRUTH, "spike", 1024, 0.1)
    assert run.metrics["peak_memory_bytes"] / MIB == approx(1024, rel=0.03)
    assert run.summary["peak"]["inferred"] and "inferred" in run.stderr


def test_spike_while_a_sibling_holds_memory(lab):
    run = lab.record("--interval", "1s", CASES, "sibling_spike")
    assert run.metrics["peak_memory_bytes"] / MIB == approx(350, rel=0.03)
    holders = [row["memory_bytes"] / MIB for row in lab.rows("memory")]
    assert holders == approx([200, 150], rel=0.03)


def test_file_that_a_child_maps_briefly_counts_once(lab):
    lab.write("table", b"x" * (200 * MIB))
    run = lab.record("--interval", "0.5s", PYTHON, "-c", """
import mmap, os, time
def read(): data = mmap.mmap(table.fileno(), 0, prot=1); data[::4096]; return data
table = open("table"); kept = read(); time.sleep(1.1)
if not os.fork(): time.sleep(1); read().close(); time.sleep(1); os._exit(0)
os.wait()
""")
    assert run.metrics["peak_memory_bytes"] / MIB == approx(210, abs=15)


def test_unseen_child_beside_others_makes_a_lower_bound(lab):
    run = lab.record("--interval", "5s", "sh", "-c",
                     f"{TRUTH} hold 100 6 & sleep 5.3; {TRUTH} hold 300 0; wait")
    assert run.metrics["peak_memory_bytes"] / MIB == approx(300, rel=0.03)
    assert re.search(r"may have been up to 40\d MiB", " ".join(run.stderr.split()))


def test_brief_threads_are_owned_up_to(lab):
    run = lab.record(PYTHON, "-c", """
import threading, time
for _ in range(60):
    thread = threading.Thread(target=lambda: [time.sleep(0.01) for _ in range(4)])
    thread.start(); thread.join()
""")
    assert re.search(r"and at least \S+ wakeups/s", " ".join(run.stderr.split()))
    rows = lab.rows("procs", "--by", "thread")
    assert "(between samples)" in by("role", rows)
    assert sum(row["cpu_s"] for row in rows) == approx(run.metrics["cpu_s"])


def test_idle_cost_with_periodic_bursts(lab):
    lab.record("--idle-below", 3, TRUTH, "duty", 4, 2500, 7.6)
    answer = lab.ask("idle")
    assert answer["metrics"]["idle_cpu_percent"] < 1 < answer["idle_with_bursts_cpu_percent"] < 4.5


def test_peak_belongs_to_the_image_before_exec(lab):
    run = lab.record(CASES, "large_then_exec", "sleep", 0.5)
    roles = by("role", lab.rows("procs"))
    assert roles["cases large_then_exec"]["peak_memory_bytes"] / MIB == approx(200, rel=0.03)
    assert roles["sleep"]["peak_memory_bytes"] < 5 * MIB
    assert run.metrics["processes"] == 1


@pytest.mark.parametrize("job", [[TRUTH, "storm", 500, 5], [TRUTH, "threads", 4, 10, 0.6],
                                 [TRUTH, "duty", 50, 20, 2], [CASES, "orphans"]])
def test_cpu_is_counted_once(lab, job):
    def reaped_s():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before_s = reaped_s()
    run = lab.record("--interval", "10ms", *job)
    # The kernel's total has the job, runprof until its summary, and runprof's last moments.
    kernel_s = reaped_s() - before_s - run.metrics["profiler_cpu_s"]
    assert run.truth["cpu_s"] <= run.metrics["cpu_s"] <= kernel_s
    assert run.metrics["cpu_s"] == approx(run.metrics["user_s"] + run.metrics["system_s"], rel=0.01)
    assert kernel_s - run.metrics["cpu_s"] < 0.15
    for name, values in zip(COUNTERS, lab.series(run.path, *COUNTERS)):
        assert (numpy.diff(values[~numpy.isnan(values)]) >= 0).all(), name
    assert lab.series(run.path, "cpu_s")[0][-1] == approx(run.metrics["cpu_s"], abs=1e-5)
    assert sum(row["cpu_s"] for row in lab.rows("procs")) == approx(run.metrics["cpu_s"], rel=0.01)


def test_cpu_equals_the_kernels_accounting(lab):
    run = lab.record("-f", "%U %S", TRUTH, "storm", 400, 5)
    assert run.metrics["cpu_s"] == approx(sum(map(float, run.stderr.split())) + 0.01, rel=0.01)


def test_discarded_children_make_a_lower_bound(lab):
    run = lab.record(TRUTH, "autoreap", 4, 200)
    assert "cpu-lower-bound" in run.warnings and "at least" in run.stderr
    assert run.truth["cpu_s"] / 2 <= run.metrics["cpu_s"] < run.truth["cpu_s"] + 0.01


def test_io_is_counted_once(lab):
    run = lab.record("sh", "-c", f"{TRUTH} io 20; {TRUTH} io 20")
    assert run.metrics["syscall_write_bytes"] == approx(40 * MIB, rel=0.001)
    assert run.metrics["syscall_read_bytes"] == approx(40 * MIB, rel=0.001)


@pytest.mark.parametrize("percent", [0.2, 2])
def test_idle_cpu(lab, percent):
    run = lab.record(TRUTH, "duty", percent, 200, 8)
    assert run.metrics["idle_cpu_percent"] == approx(run.truth["cpu_percent"], rel=0.15)
    assert run.metrics["idle_wakeups_per_s"] == approx(5, rel=0.15)
    assert run.metrics["idle_share"] > 0.8


def test_phase_edges(lab):
    run = lab.record("--interval", "100ms", TRUTH, "phases", 0.4, 2.5, 10, 0.5)
    phases = lab.rows("idle")
    assert [phase["kind"] for phase in phases][:4] == ["startup", "idle", "busy", "idle"]
    edges = [run.truth[key] for key in ("startup_end_s", "burst_start_s", "burst_end_s")]
    assert [phase["end_s"] for phase in phases[:3]] == approx(edges, abs=0.25)
    assert run.metrics["startup_s"] == approx(phases[0]["end_s"], abs=1e-5)


def test_coarse_samples_of_a_sleep_are_all_idle(lab):
    assert lab.record("--interval", "2s", "sleep", 4.5).metrics["idle_share"] > 0.75


def test_busy_job_has_no_idle_figures(lab):
    metrics = lab.record(TRUTH, "split", 1.2, 0).metrics
    assert metrics["idle_share"] == 0
    assert metrics["idle_cpu_percent"] is metrics["startup_s"] is None


@pytest.mark.parametrize("case", ["leader_exits", "hostile_name"])
def test_odd_processes_are_measured(lab, case):
    run = lab.record(CASES, case)
    assert run.metrics["peak_pss_bytes"] / MIB == approx(100, rel=0.03)
    assert run.metrics["cpu_s"] > 0.3 and run.metrics["processes"] == 1 and not run.warnings


def test_non_dumpable_process(lab):
    run = lab.record(CASES, "non_dumpable", prefix=UNPRIVILEGED)
    assert "io-unreadable" in run.warnings
    assert run.metrics["peak_memory_bytes"] / MIB == approx(100, rel=0.03)
    assert run.metrics["cpu_s"] > 0.3


def test_hidden_processes(lab):
    run = lab.record(TRUTH, "split", 0.3, 0.2, env=shim(missing="[1-9]*/stat"))
    assert "process-hidden" in run.warnings
    assert run.metrics["cpu_s"] > 0.3 and run.metrics["peak_pss_bytes"] is None

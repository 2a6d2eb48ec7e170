"""Jobs of very many threads or processes, which runprof reads in turns."""
import collections
import json
import os
import resource
import time

import pytest
from pytest import approx

from harness import MIB, RUNPROF, WORKLOADS, codes
from stacks import RUN_QUEUE, samples

CROWDS = WORKLOADS / "crowds"
THREADS = 1280
# A clock for 1,024 threads, four more files for 128 of them, and those of any run.
MOST_DESCRIPTORS = 1024 + 4 * 128 + 64
needs_descriptors = pytest.mark.skipif(resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 2 * THREADS,
                                       reason="the workload needs a descriptor for each thread")


@needs_descriptors
def test_waits_of_a_thousand_waking_threads(lab):
    process = lab.start(RUNPROF, "--stacks", "--json", "summary.json",
                        CROWDS, "waking", THREADS, 0.4, 8, 0)
    descriptors = 0
    while process.poll() is None:
        try:
            descriptors = max(descriptors, len(os.listdir(f"/proc/{process.pid}/fd")))
        except (FileNotFoundError, PermissionError):
            pass
        time.sleep(0.2)
    truth = json.loads(process.communicate()[0])
    summary = json.loads((lab.folder / "summary.json").read_text())
    assert 100 < descriptors <= MOST_DESCRIPTORS
    assert "waits-sparse" in codes(summary)

    seconds = collections.Counter()
    for sample in samples(summary["recording"]):
        for frame in sample.frames:
            seconds[frame.function] += sample.seconds * (sample.activity != RUN_QUEUE)
    total_s = truth["short_wait"] + truth["long_wait"]
    seen_s = seconds["short_wait"] + seconds["long_wait"]
    assert seen_s == approx(total_s, rel=0.05)
    # At least a thousand looks, so this is more than four standard errors.
    assert seconds["short_wait"] / seen_s == approx(truth["short_wait"] / total_s, abs=0.06)
    assert summary["metrics"]["voluntary_switches"] == approx(truth["wakeups"], rel=0.05)


@needs_descriptors
def test_children_do_not_wait_for_their_threads_turn(lab):
    """That turn comes every three seconds, and each child lives for 0.4 s."""
    run = lab.record(CROWDS, "waking", THREADS, 0.4, 3, 15)
    names, = lab.series(run.path, "processes/name")
    assert list(names).count(b"sleep") == 15


def test_brief_bursts_among_many_still_processes(lab):
    run = lab.record("-i", "100ms", CROWDS, "bursts", 300, 2.5, 64, 3)
    times, memory, cpu = lab.series(run.path, "time", "pss_bytes", "cpu_s")
    bursts = [json.loads(line) for line in run.stdout.splitlines()]
    assert len(bursts) == 3
    for burst in bursts:
        # The job's clock starts a little after runprof's.
        held = (times > burst["from_s"] + 0.1) & (times < burst["to_s"])
        before = times < bursts[0]["from_s"] - 0.3
        assert held.any() and all(memory[held] > 64 * MIB)
        assert all(cpu[held] > cpu[before][-1] + 0.05 * (bursts.index(burst) + 1))
    assert run.metrics["peak_memory_bytes"] > 64 * MIB
    assert not run.summary["peak"]["inferred"]

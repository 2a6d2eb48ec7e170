"""What the agent takes from the sampler and from glibc: its rate, its ring and its functions."""
import errno
import json
import os
import signal

import pytest

from harness import ANALYZE, MIB, ROOT, RUNPROF, TRUTH, by, wait_until

STAGES = """#include "tests/workloads/workload.h"
#define STAGE(name, seconds) NOINLINE void *name(void *unused) { burn(seconds); return unused; }
STAGE(first, 1.2) STAGE(in_thread, 0.9) STAGE(in_fork, 0.6) STAGE(last, 0.3)
int main(void) {
    pthread_t thread;
    first(NULL);
    CHECK(pthread_create(&thread, NULL, in_thread, NULL) == 0 && pthread_join(thread, NULL) == 0);
    if (in_child()) { in_fork(NULL); _exit(0); }
    reap_all();
    last(NULL);
    return 0;
}
"""


def old_clock(lab, slower):
    return {"LD_PRELOAD": lab.compile(ROOT / "tests/support/old_clock.c", f"-DSLOWER={slower}",
                                      "-shared", "-fPIC")}


def test_an_old_busy_run_is_sampled_less_often_and_as_truly(lab):
    job = lab.compile(lab.write("stages.c", STAGES), f"-I{ROOT}", "-O1")
    run = lab.record("--stacks=250", "--interval", "5ms", job, env=old_clock(lab, 16))
    stacks = run.summary["stacks"]
    assert stacks["hz"] == 250 and 250 / 16 <= stacks["lowest_hz"] <= 250 / 2
    assert stacks["samples"] < 0.7 * 250 * 3
    rows = by("function", lab.rows("hot"))
    truth = {"first": 1.2, "in_thread": 0.9, "in_fork": 0.6, "last": 0.3}
    # Each end of a stage may fall on either side of a sample.
    assert {name: rows[name]["total_s"] for name in truth} == pytest.approx(
        truth, abs=2 / stacks["lowest_hz"] + 0.02)
    assert not any("too brief" in name for name in rows)


def test_one_busy_thread_keeps_its_rate_in_an_old_run(lab):
    run = lab.record("--stacks", "--interval", "20ms", TRUTH, "split", 1, 0, env=old_clock(lab, 1))
    assert run.metrics["wall_s"] > 86400
    assert run.summary["stacks"]["lowest_hz"] == 100


def test_a_killed_run_keeps_its_counts_of_samples(lab):
    def samples():
        report = lab.run(ANALYZE, "report", "last", "--format", "json", status=None)
        if report.returncode:
            return 0
        return json.loads(report.stdout).get("stacks", {}).get("samples", 0)

    process = lab.start(RUNPROF, "--stacks", "sh", "-c", f"{TRUTH} split 0.5 0; exec sleep 100")
    wait_until(lambda: samples() > 40)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert samples() == pytest.approx(50, abs=10)


def test_ring_fits_a_limit_that_is_set_after_the_launch(lab):
    run = lab.record("--stacks", "sh", "-c", "ulimit -v 262144; exec grep ring /proc/self/maps")
    start, end = (int(address, 16) for address in run.stdout.split()[0].split("-"))
    assert MIB <= end - start < 1.1 * MIB


SPAWNER = """#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
__typeof__(posix_spawn) first_spawn, first_spawnp;
__asm__(".symver first_spawn,posix_spawn@GLIBC_2.2.5;"
        ".symver first_spawnp,posix_spawnp@GLIBC_2.2.5");
int main(void) {
    __typeof__(posix_spawn) *forms[] = {first_spawn, first_spawnp, posix_spawn, posix_spawnp};
    char *words[] = {"./text", 0};
    for (int i = 0, pid; i < 4; i++, wait(0))
        printf("%d ", forms[i](&pid, *words, 0, 0, words, words + 1));
}
"""


def test_each_caller_of_posix_spawn_gets_its_own_version(lab):
    """Only the first version hands a file with no #! line to sh."""
    lab.write("text", ":\n", 0o755)
    job = lab.compile(lab.write("spawner.c", SPAWNER))
    expected = f"0 0 {errno.ENOEXEC} {errno.ENOEXEC} "
    assert lab.run(job).stdout == expected
    assert lab.record("--stacks", job).stdout == expected


def test_another_interposer_of_posix_spawn_is_not_passed_over(lab):
    other = lab.compile(lab.write("other.c", """#include <unistd.h>
int posix_spawn(void) { return getpid() ? 77 : 0; }
"""), "-shared", "-fPIC")
    job = lab.compile(lab.write("spawner.c", SPAWNER))
    run = lab.record("--stacks", "sh", "-c", f"LD_PRELOAD=$LD_PRELOAD:{other} exec {job}")
    assert run.stdout.split()[::2] == ["77", "77"]

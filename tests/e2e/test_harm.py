"""--stacks changes nothing that the job computes, prints or returns."""
import os
import shutil
import subprocess

import pytest

from harness import BUILD, RUNPROF, SOURCES, TRUTH, UNPRIVILEGED, WORKLOADS, by, wait_until

HAZARDS = WORKLOADS / "hazards"
BUSY = """
#include <stdio.h>
#include <time.h>
int main(void) { for (volatile long n = 0; n % 99999 || clock() < 400000; n++); puts("done"); }
"""


def missing(lab):
    return lab.ask("hot")["coverage"]["missing"][0]["reason"]


@pytest.mark.parametrize("case", ["resets_handlers", "blocks_all_signals", "small_stack",
                                  "closes_descriptors", "switches_stacks",
                                  "loads_allocates_and_forks", "limited_address_space",
                                  "shares_a_signal_stack", "large_handler",
                                  "works_in_a_masked_handler", "jumps_out_of_a_mask"])
def test_hazard_is_harmless_and_still_sampled(lab, case):
    lab.record("--stacks=250", HAZARDS, case)
    assert by("function", lab.rows("hot"))["compute"]["total_s"] > 0.15


def test_exceptions(lab):
    program = lab.compile(lab.write("throw.cpp", """
#include <ctime>
#include <thread>
static void loop() { while (std::clock() < 800000) try { throw 1; } catch (int) {} }
int main() { std::thread other(loop); loop(); other.join(); }
"""), compiler="g++")
    lab.record("--stacks=250", program)
    assert by("function", lab.rows("hot"))["__cxa_throw"]["total_percent"] > 30


def test_job_that_claims_the_signal_gets_it(lab):
    lab.record("--stacks", HAZARDS, "claims_the_signal")
    assert "uses SIGURG itself" in missing(lab)


def test_job_can_lock_its_memory(lab):
    if lab.run(*UNPRIVILEGED, HAZARDS, "locks_its_memory", status=None).returncode:
        pytest.skip("this machine does not let a job lock 4 MiB")
    lab.record("--stacks", HAZARDS, "locks_its_memory", prefix=UNPRIVILEGED)
    assert "locks all its memory" in missing(lab)


def test_no_wait_is_interrupted(lab):
    assert lab.record("--stacks=1000", TRUTH, "eintr", 1.5).truth["eintr"] == 0
    assert lab.record("--stacks=1000", HAZARDS, "waits", 60000).summary["stacks"]["samples"] > 30


def test_job_outlives_runprof(lab):
    lab.run(RUNPROF, "--stacks", "sh", "-c",
            f"(sleep 0.3; {TRUTH} split 0.2 0 && echo fine; touch over) >out 2>&1 &")
    wait_until((lab.folder / "over").exists)
    assert (lab.folder / "out").read_text().splitlines()[1:] == ["fine"]


def test_processes_of_a_few_milliseconds(lab):
    run = lab.record("--stacks=250", "sh", "-c",
                     f"for i in $(seq 200); do {TRUTH} duty 100 5 0.005; done")
    counts = run.summary["stacks"]
    assert counts["samples"] > 40 and counts["incomplete"] <= 0.03 * counts["samples"]


def test_static_program(lab):
    program = lab.compile(lab.write("busy.c", BUSY + "\n"), "-static")
    assert lab.record("--stacks", program).stdout == "done\n"
    assert "a static program" in missing(lab)
    lab.record("--stacks", lab.compile(SOURCES / "truth.c", "-static"), "split", 0, 0.5)
    rows = by("function", lab.rows("hot", "--clock", "wait"))
    assert rows["_start"]["total_s"] >= rows["split_blocked"]["total_s"] > 0.3


@pytest.mark.parametrize("through", [[], ["sh", "-c", '"$0"; :']])
@pytest.mark.parametrize("compiler, flags", [("musl-gcc", []), ("cc", ["-m32"])])
def test_foreign_programs(lab, compiler, flags, through):
    source = lab.write("busy.c", BUSY)
    if lab.run(lab.need(compiler), *flags, "-E", source, status=None).returncode:
        pytest.skip("this compiler has no 32-bit C library")
    program = lab.compile(source, *flags, compiler=compiler)
    try:
        subprocess.run([program], capture_output=True, check=True)
    except OSError:
        pytest.skip("this kernel does not run 32-bit programs")
    run = lab.record("--stacks", "-f", "", *through, program)
    assert (run.stdout, run.stderr) == ("done\n", "\n")
    assert "32-bit or non-glibc" in missing(lab)


def test_go_program(lab):
    lab.write("busy.go", """package main
import "syscall"
func main() {
    n := 0
    for used := (syscall.Rusage{}); used.Utime.Nano() < 4e8; syscall.Getrusage(0, &used) {
        for i := 0; i < 1e6; i++ { n ^= i }
    }
    println(n)
}
""")
    lab.run(lab.need("go"), "build", "busy.go", env={"CGO_ENABLED": 0})
    assert lab.record("--stacks", "-f", "", "./busy").stderr == "0\n\n"
    assert "a Go program" in missing(lab)


def test_address_sanitizer(lab):
    program = lab.compile(lab.write("busy.c", BUSY), "-fsanitize=address")
    assert lab.record("--stacks", program, env={"ASAN_OPTIONS": None}).stdout == "done\n"
    assert by("function", lab.rows("hot"))["main"]["total_s"] > 0.3


def test_thread_sanitizer_gets_no_invented_stacks(lab):
    program = lab.compile(lab.write("busy.c", BUSY), "-fsanitize=thread")
    if lab.run(program, status=None).returncode:
        pytest.skip("ThreadSanitizer does not run on this kernel")
    assert lab.record("--stacks", program).stdout == "done\n"
    assert "ThreadSanitizer" in missing(lab)


def test_existing_preload_and_awkward_install_path(lab):
    prefix = lab.folder / "my tools: new"
    for part in ("bin", "lib"):
        shutil.copytree(BUILD / part, prefix / part)
    result = lab.run(prefix / "bin/runprof", "--stacks", "sh", "-c",
                     f"echo $LD_PRELOAD; {TRUTH} split 0.3 0", env={"LD_PRELOAD": "libm.so.6"})
    theirs, ours = result.stdout.splitlines()[0].split(":")
    assert theirs == "libm.so.6" and os.path.exists(ours)
    assert "split_a" in by("function", lab.rows("hot"))


def test_cleared_environment(lab):
    lab.record("--stacks", "env", "-i", TRUTH, "split", 0.4, 0)
    assert "env -i" in missing(lab)


def test_an_exec_that_is_read_halfway_still_starts_a_program(lab):
    lab.record("--stacks", "--interval", "1ms", "sh", "-c",
               f"for i in $(seq 40); do env -i {TRUTH} split 0.02 0; done")
    rows = lab.rows("procs", "--by", "pid", "--top", "0")
    assert {row["role"] for row in rows if row.get("command", "").startswith(f"{TRUTH} split")} == {
        "truth split"}
    pids = [row["pid"] for row in rows if row["role"] == "env"]
    assert len(pids) == len(set(pids))


def test_spin_lock(lab):
    lab.record("--stacks", HAZARDS, "spin_lock")
    assert "Likely busy-waiting" in lab.ask("hot")["polling"]

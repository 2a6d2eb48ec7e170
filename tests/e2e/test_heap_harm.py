"""--heap changes nothing that the job computes, prints or returns, whatever its allocator. The
holders are right, or a warning says why there are none."""
import re

import pytest
from pytest import approx

from harness import MIB, SANITIZED, WORKLOADS, by
from test_versions import exported

HAZARDS = WORKLOADS / "heap_hazards"
HOLD_S, HELD_MIB, STATUS = 0.4, 32, 3
HOLDERS = ["hold_large", "hold_small", "hold_mapped"]
ALLOCATORS = {"jemalloc": "libjemalloc.so.2", "tcmalloc": "libtcmalloc_minimal.so.4",
              "mimalloc": "libmimalloc.so.2"}
CALLS = {"malloc", "calloc", "realloc", "free", "posix_memalign", "mmap", "munmap", "mremap",
         "sbrk"}
CONTAINERS = """
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#include <unistd.h>
#define HOLDER extern "C" __attribute__((noinline)) void
struct alignas(256) Cell { char bytes[1024]; };
void *volatile kept;
volatile size_t huge = -1UL / 4;
HOLDER hold_large() { kept = memset(new char[32 << 20], 1, 32 << 20); }
HOLDER hold_small() { for (int i = 0; i < 32 << 10; i++) kept = new Cell(); }
HOLDER let_go() {
    for (int i = 0; i < 20000; i++) { kept = new Cell(); delete (Cell *)kept; }
    kept = new char[4 << 20](); delete[] (char *)kept;
}
int main(int, char **argv) {
    std::set_new_handler([] { puts("handler"); throw std::bad_alloc(); });
    try { kept = new char[huge]; } catch (std::bad_alloc &) { puts("caught"); }
    let_go(), hold_large(), hold_small();
    usleep(atof(argv[1]) * 1e6);
    return 3;
}
"""
preloads_an_allocator = pytest.mark.skipif(SANITIZED, reason="runprof would have two allocators")


def library(lab, allocator):
    path = lab.run("cc", f"-print-file-name={ALLOCATORS.get(allocator, allocator)}").stdout.strip()
    return path if path.startswith("/") else pytest.skip(f"{allocator} is not installed")


def unharmed(lab, *job, options=(), hold_s=HOLD_S, **how):
    """The job's last argument is for how long it holds its memory."""
    alone = lab.run(*how.get("prefix", ()), *job, 0, status=STATUS, env=how.get("env"))
    run = lab.record("--heap", *options, "-o", "summary", *job, hold_s, status=STATUS, **how)
    assert run.stdout == alone.stdout
    assert re.sub(r"(?m)^runprof: .*\n", "", run.stderr) == alone.stderr
    return run


def check_holders(lab, run, holders=HOLDERS, copies=1):
    rows = by("function", lab.rows("memory", run.path, "--by", "function", "--top", 0))
    held = {name: row["total_bytes"] / MIB / copies for name, row in rows.items()}
    # Small blocks are sampled.
    assert {name: held.get(name) for name in holders} == {
        name: approx(HELD_MIB, rel=0.35 if name == "hold_small" else 0.07) for name in holders}
    assert held.get("let_go", 0) < 1


def excuse(run):
    return " ".join(row["message"] for row in run.summary["warnings"] if "heap" in row["code"])


@pytest.mark.parametrize("case", ["keeps_contracts", "forks_among_threads", "ends_a_thread",
                                  "starts_early", "allocates_in_handlers", "has_a_small_stack"])
@pytest.mark.parametrize("running", ["auto", "shielded"])
def test_hazard_is_harmless_and_holders_are_right(lab, case, running):
    check_holders(lab, unharmed(lab, HAZARDS, case, options=["--running-stacks", running]))


@preloads_an_allocator
def test_operators_that_the_program_replaces(lab):
    """Under an allocator that has none, as jemalloc 3, every form leads to the program's."""
    allocator = lab.compile(lab.write("libjemalloc.c", """
void *__libc_malloc(unsigned long);
void *malloc(unsigned long n) { return __libc_malloc(n); }
"""), "-shared", "-fPIC")
    program = lab.compile(lab.write("pool.cpp", """
#include <cstdio>
alignas(16) static char pool[999];
void *operator new(size_t) { puts("new"); return pool; }
void operator delete(void *) noexcept { puts("delete"); }
int main() { delete new long; delete[] new long[9]; return 3; }
"""), "-O0", compiler="g++")
    run = unharmed(lab, program, env={"LD_PRELOAD": allocator})
    assert run.stdout.split() == ["new", "delete"] * 2


def test_only_heap_interposes_allocation(lab):
    def interposed(*options):
        preloaded = lab.record(*options, "sh", "-c", "echo $LD_PRELOAD").stdout.replace(":", " ")
        return CALLS & {name for path in preloaded.split() for name in exported(path)}

    assert interposed("--heap") == interposed("--heap", "--running-stacks=shielded") == CALLS
    assert not interposed() | interposed("--stacks") | interposed("--running-stacks=shielded")

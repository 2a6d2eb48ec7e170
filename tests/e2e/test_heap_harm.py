"""--heap changes nothing that the job computes, prints or returns, whatever its allocator. The
holders are right, or a warning says why there are none."""
import re

import pytest
from pytest import approx

from harness import MIB, SANITIZED, SOURCES, WORKLOADS, by
from test_cluster import launcher
from test_launchers import LOOPBACK
from test_versions import exported

HAZARDS = WORKLOADS / "heap_hazards"
HOLD_S, HELD_MIB, STATUS = 0.4, 32, 3
CASES = "keeps_contracts,starts_early,forks_among_threads,ends_a_thread,allocates_in_handlers"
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
    if (!getenv("ABORTS"))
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


@pytest.fixture(scope="module")
def objects(shared_lab):
    """The workload and its like in C++, to be linked in several ways."""
    return [shared_lab.compile(SOURCES / "heap_hazards.c", "-O0", "-c"),
            shared_lab.compile(shared_lab.write("new.cpp", CONTAINERS), "-std=c++17", "-c",
                               compiler="g++")]


@pytest.mark.parametrize("running", ["auto", "shielded"])
def test_hazards_are_harmless_and_holders_are_right(lab, running):
    check_holders(lab, unharmed(lab, HAZARDS, f"{CASES},has_a_small_stack",
                                options=["--running-stacks", running]))


@pytest.mark.parametrize("limit_mib", [40, 200])
def test_limit_on_address_space(lab, limit_mib):
    fits = limit_mib > 100
    run = unharmed(lab, "sh", "-c", f'ulimit -v {limit_mib << 10}; exec "$@"', "sh", HAZARDS,
                   "fills_its_limit", hold_s=HOLD_S if fits else 0)
    if fits:
        check_holders(lab, run)
    else:
        assert "limit" in excuse(run)


@pytest.mark.parametrize("how", [pytest.param("preloaded", marks=preloads_an_allocator), "linked"])
@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_other_allocators(lab, objects, allocator, how):
    path = library(lab, allocator)
    # Debian's mimalloc is built as C, and cannot throw.
    env = {"LD_PRELOAD": path if how == "preloaded" else None,
           "ABORTS": allocator == "mimalloc" or None}
    flags = ["-Wl,--no-as-needed", path] if how == "linked" else []
    lab.run("cc", "-pthread", "-o", "c", objects[0], *flags, "-ldl")
    lab.run("g++", "-o", "c++", objects[1], *flags)
    check_holders(lab, unharmed(lab, "./c", CASES, env=env))
    check_holders(lab, unharmed(lab, "./c++", env=env), HOLDERS[:2])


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


def test_allocator_inside_the_program(lab, objects):
    lab.run("cc", "-pthread", "-o", "own", objects[0], library(lab, "libjemalloc_pic.a"), "-lm",
            "-ldl")
    assert "of its own" in excuse(unharmed(lab, "./own", "keeps_contracts", hold_s=0))


def test_address_sanitizer(lab):
    """It still finds the fault, and says who freed the block."""
    program = lab.compile(lab.write("faulty.c", """
#include <stdlib.h>
int main(void) { char *block = malloc(2 << 20); free(block); return *block; }
"""), "-O0", "-fsanitize=address")
    run = lab.record("--heap", program, status=1, env={"ASAN_OPTIONS": "symbolize=0"})
    assert re.search(r"freed by.*\n.*#0.*\n.*#1.*/faulty\+", run.stderr)
    assert "sanitizer" in excuse(run)


@pytest.mark.parametrize("kind", ["openmpi", "mpich"])
def test_memory_hooks_of_mpi(lab, kind):
    """Open MPI and MPICH's UCX patch munmap, and send stale data if they miss a call of it."""
    source = lab.write("model.c", f"""
#include <mpi.h>
#define main hazards
#include "{SOURCES}/heap_hazards.c"
#undef main
static volatile size_t heard;
static void opal_hears(void *start, size_t length) {{ heard += length; }}
static void ucx_hears(int type, size_t *event) {{ heard += event[1]; }}
int main(int argc, char **argv) {{
    MPI_Init(0, 0);
    int (*opal)(void *, void *) = dlsym(RTLD_DEFAULT, "opal_mem_hooks_register_release");
    int (*ucx)(int, int, void *, void *) = dlsym(RTLD_DEFAULT, "ucm_set_event_handler");
    int (*open_part)(void *, int) = dlsym(RTLD_DEFAULT, "mca_base_framework_open");
    /* As its drivers for fast networks do. */
    CHECK(!opal || open_part(dlsym(RTLD_DEFAULT, "opal_memory_base_framework"), 0) == 0);
    CHECK((opal ? opal(opal_hears, 0) : ucx(1 << 17 /* unmapped */, 0, ucx_hears, 0)) == 0);
    int *numbers = calloc(16 * MIB, sizeof *numbers);
    numbers[9] = 21;
    MPI_Allreduce(MPI_IN_PLACE, numbers, 99999, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK(numbers[9] == 42);
    heard = 0;
    release(numbers);
    CHECK(heard >= 64 * MIB);
    heard = 0;
    CHECK(munmap(map(2 * MIB), 2 * MIB) == 0 && heard >= 2 * MIB);
    return hazards(argc, argv) != {STATUS} || MPI_Finalize();
}}""")
    program = lab.compile(source, "-O0", compiler=f"mpicc.{kind}")
    run = lab.record("--heap", *launcher(lab, kind)[:-1], 2, program, "starts_early", 2 * HOLD_S,
                     env=LOOPBACK)
    assert run.stdout == "done\n" * 2
    check_holders(lab, run, copies=2)


def test_only_heap_interposes_allocation(lab):
    def interposed(*options):
        preloaded = lab.record(*options, "sh", "-c", "echo $LD_PRELOAD").stdout.replace(":", " ")
        return CALLS & {name for path in preloaded.split() for name in exported(path)}

    assert interposed("--heap") == interposed("--heap", "--running-stacks=shielded") == CALLS
    assert not interposed() | interposed("--stacks") | interposed("--running-stacks=shielded")

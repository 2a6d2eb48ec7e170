"""Native frames get the names that their authors gave them."""
import ctypes
import os
import re

import pytest

from harness import MIB, TRUTH, WORKLOADS, by
from stacks import faulty

LOOP = "for (volatile long n = 0; n % 999999 || clock() < end; n++);"
PLUGIN = """#include <time.h>
#include <unistd.h>
__attribute__((noinline)) static void NAME(void) { long end = clock() + 300000; %s }
void run(void) { NAME(); usleep(200000); clock(); }
""" % LOOP


def plugin(lab, name, *flags):
    return lab.compile(lab.write(f"{name}.c", PLUGIN), f"-DNAME={name}", "-shared", "-fPIC",
                       "-Wl,--build-id", *flags)


def totals(lab, *options, **keywords):
    rows = lab.rows("hot", *options, **keywords)
    return {name: row["total_s"] for name, row in by("function", rows).items()}


def test_library_loaded_where_another_was(lab):
    lab.record("--stacks", WORKLOADS / "hazards", "plugins",
               plugin(lab, "first"), plugin(lab, "later"))
    seconds = totals(lab)
    assert [seconds["first"], seconds["later"]] == pytest.approx([0.3, 0.3], abs=0.05)
    waits = totals(lab, "--clock", "wait", "--by", "module")
    assert [waits["first"], waits["later"]] == pytest.approx([0.2, 0.2], abs=0.1)


def test_deleted_library(lab):
    lab.record("--stacks", WORKLOADS / "hazards", "plugins", f"-{plugin(lab, 'gone')}")
    seconds = totals(lab)
    assert seconds["run"] > 0.2 and seconds["plugins"] > 0.2


def test_library_in_another_mount_namespace(lab):
    outside, inside = plugin(lab, "outside"), plugin(lab, "inside")
    unshare = ["unshare", "--user", "--map-root-user", "--mount"]
    if lab.run(*unshare, "true", status=None).returncode:
        pytest.skip("this kernel gives no namespaces to users")
    lab.record("--stacks", *unshare, "sh", "-c",
               f"mount --bind {inside} {outside} && exec {WORKLOADS}/hazards plugins {outside}")
    seconds = totals(lab, "--clock", "wall")
    assert "outside" not in seconds and seconds["run"] > 0.1


def test_stripped_library_with_and_without_its_debug_file(lab):
    library = plugin(lab, "hidden")
    lab.run("objcopy", "--only-keep-debug", library, "hidden.debug")
    lab.run("objcopy", "--strip-all", "--add-gnu-debuglink=hidden.debug", library)
    job = ["--stacks", WORKLOADS / "hazards", "plugins", library]
    lab.record(*job)
    assert lab.rows("hot")[0]["function"] == "hidden"
    (lab.folder / "hidden.debug").rename(lab.folder / "moved")
    lab.record(*job)
    assert re.fullmatch(r"hidden\+0x[0-9a-f]+", lab.rows("hot", "--inlined")[0]["function"])

    if not ctypes.CDLL("libdebuginfod.so.1").debuginfod_begin():
        pytest.skip("this elfutils was built with no debuginfod client")
    build_id = re.search(r"Build ID: (\w+)", lab.run("readelf", "-n", library).stdout).group(1)
    lab.write(f"server/buildid/{build_id}/debuginfo", (lab.folder / "moved").read_bytes())
    lab.record(*job, env={"DEBUGINFOD_URLS": f"file://{lab.folder}/server"})
    assert lab.rows("hot")[0]["function"] == "hidden"


def job_with_blocked_names(lab, name):
    """libdw tries NAME.debug before the real file, and that is a pipe which has no writer yet."""
    library = plugin(lab, name)
    (lab.folder / ".debug").mkdir()
    lab.run("objcopy", "--only-keep-debug", library, f".debug/{name}.debug")
    lab.run("objcopy", "--strip-all", f"--add-gnu-debuglink=.debug/{name}.debug", library)
    os.mkfifo(lab.folder / f"{name}.debug")
    return f"{WORKLOADS}/hazards plugins {library}; {TRUTH} hold 100 1"


def test_sampling_goes_on_while_names_load(lab):
    job = job_with_blocked_names(lab, "slow")
    run = lab.record("--stacks", "sh", "-c", f"{job}; : > slow.debug")
    assert "names-overdue" not in run.warnings
    assert 100 * MIB < max(lab.series(run.path, "pss_bytes")[0]) < 110 * MIB
    top = lab.rows("hot", "--by", "line", "--role", "hazards*")[0]
    assert (top["function"], top["line"]) == ("slow", 3)
    assert totals(lab)["slow"] == pytest.approx(0.3, abs=0.05)
    assert totals(lab, "--clock", "wait", "--by", "module")["slow"] == pytest.approx(0.2, abs=0.1)


def test_names_that_never_load_do_not_hold_the_job(lab):
    run = lab.record("--stacks", "sh", "-c", job_with_blocked_names(lab, "stuck") + "; exit 3",
                     status=3)
    assert "names-overdue" in run.warnings and "of stuck took over 20 s" in run.stderr
    assert re.fullmatch(r"stuck\+0x[0-9a-f]+", lab.rows("hot", "--inlined")[0]["function"])
    caller_s, stacks = totals(lab)["plugins"], run.summary["stacks"]
    assert stacks["dropped"] == 0 and totals(lab, "--by", "module")["stuck"] <= caller_s + 1e-6
    assert caller_s == pytest.approx(0.3, abs=0.05)


def test_cpp_rust_and_inlined_functions(lab):
    lab.record("--stacks", lab.compile(lab.write("names.cpp", """#include <ctime>
__attribute__((always_inline)) static inline void tiny() { long end = clock() + 200000;
%s }
namespace ocean { template <class T> struct Grid {
__attribute__((noinline)) void step(T) { tiny(); } }; }
extern "C" void legacy() __asm__("_ZN4core3fmt5write17h0123456789abcdefE");
extern "C" void modern() __asm__("_RNvNtCs1234_7mycrate6solver5relax");
__attribute__((noinline)) void legacy() { tiny(); }
__attribute__((noinline)) void modern() { tiny(); }
int main(int count, char **) { ocean::Grid<int>().step(count); legacy(); modern(); }
""" % LOOP), compiler="g++"))
    assert {"ocean::Grid<int>::step", "core::fmt::write", "mycrate::solver::relax"} == {
        row["function"] for row in lab.rows("hot")[:3]}
    assert lab.rows("hot", "--inlined")[0]["function"] == "tiny"
    top = lab.rows("hot", "--by", "line")[0]
    assert (top["function"], top["line"], top["inlined"]) == ("tiny", 3, True)


def test_fortran_module(lab):
    lab.record("--stacks", lab.compile(lab.write("model.f90", """module ocean
contains
subroutine advect(x)
  real(8), volatile :: x
  real :: used = 0
  do while (used < 0.3)
    do i = 1, 1000000; x = x * 0.5 + 1; end do
    call cpu_time(used)
  end do
end subroutine
end module
use ocean
real(8) :: x = 1
call advect(x)
end
"""), "-O0", compiler="gfortran"))
    assert lab.rows("hot")[0]["function"] == "ocean::advect"


def test_a_fault_while_names_load_costs_only_those_names(lab):
    names = ["broken_a", "broken_b", "sound"]
    run = lab.record("--stacks", WORKLOADS / "hazards", "plugins",
                     *(plugin(lab, name) for name in names), env=faulty(lab, "load", "crash"))
    assert run.summary["complete"] and "names-failed" in run.warnings
    assert "of broken_a met a fault" in run.stderr and "of broken_b met a fault" in run.stderr
    seconds = totals(lab)
    assert [seconds[name] for name in names] == pytest.approx([0.3] * 3, abs=0.05)
    assert by("function", lab.rows("hot", "--by", "line"))["sound"]["line"] == 3

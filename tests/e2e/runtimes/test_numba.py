"""numba's functions, and the trampolines of Python's own support for perf."""
import pathlib
import shutil

import pytest

from installed import PROGRAMS, installed, split
from stacks import CPU, MARKER, PYTHONS, PYTHON_FRAME, samples

FUNCTIONS = ("heavy", "medium_2d", "light_σ")
OUTPUT = "[2.075674, 1.360028, 1.0726]\n"
versions = pytest.mark.parametrize("version", ["numba-old", "numba-new"])


def check_split(lab, run):
    assert run.stdout == OUTPUT
    assert split(lab, *FUNCTIONS) == pytest.approx([60, 30, 10], abs=5)
    own = {row["function"] for row in lab.rows("hot", "--own")}
    assert set(FUNCTIONS) <= own and "code-table" not in run.warnings


def check_callers(run):
    ours = [sample for sample in samples(run.path)
            if sample.activity == CPU and sample.frames[-1].function in FUNCTIONS]
    woven = [sample for sample in ours if "spend" in [frame.function for frame in sample.frames]]
    assert len(woven) > 0.95 * len(ours)
    assert not [frame for sample in woven for frame in sample.frames if frame.kind == MARKER]


@versions
def test_the_split_by_the_authors_names(lab, version):
    run = lab.record("--stacks", installed(version, "python"), PROGRAMS / "numba_split.py",
                     status=3)
    check_split(lab, run)
    check_callers(run)
    assert "NUMBA_DEBUGINFO=1" in " ".join(lab.analyze("why").split())


@versions
def test_parallel_loops_from_the_cache_count_for_their_functions(lab, version):
    command = [installed(version, "python"), shutil.copy(PROGRAMS / "numba_split.py", lab.folder),
               "parallel", "cache"]
    threads = {"NUMBA_NUM_THREADS": 2, "OMP_WAIT_POLICY": "passive"}
    assert lab.run(*command, "brief", env=threads, status=3).stdout == OUTPUT
    assert list(lab.folder.glob("__pycache__/*.nbc"))
    check_split(lab, lab.record("--stacks", *command, env=threads, status=3))


LIBRARY = """
import numba, time
@numba.njit("f8(i8)", debug=False)
def total(count):
    result = 0.0
    for i in range(count):
        result += 1.0 / (1.0 + i * i)
    return result
def spend(function):
    end = time.process_time() + 0.3
    while time.process_time() < end:
        function(5_000_000)
"""
SCRIPT = """import numba, theirs
@numba.njit(debug=True)
def inner(count):
    result = 0.0
    for i in range(count): result += 1.0 / (2.0 + i * i)
    return result
@numba.njit(debug=True)
def outer(count):
    return inner(count) + 1
outer(1)
theirs.spend(outer)
theirs.spend(theirs.total)
"""


def test_debug_gives_lines_and_an_installed_package_is_a_library(lab):
    packages = lab.write("site-packages/theirs.py", LIBRARY).parent
    lab.record("--stacks", installed("numba-new", "python"), lab.write("job.py", SCRIPT),
               env={"PYTHONPATH": packages})
    lines = {row["where"]: row for row in lab.rows("hot", "--own", "--by", "line")}
    assert lines["job.py:5"]["function"] == "inner" and "2.0 + i * i" in lines["job.py:5"]["source"]
    assert lines["job.py:9"]["function"] == "outer"
    assert "total" in {row["function"] for row in lab.rows("hot")}
    assert "total" not in {row["function"] for row in lines.values()}


@pytest.mark.parametrize("version, option", [("3.12", "perf"), ("3.14", "perf"),
                                             ("3.13", "perf_jit")])
def test_pythons_trampolines_leave_no_trace(lab, version, option):
    if version not in PYTHONS:
        pytest.skip(f"Python {version} is not installed")
    run = lab.record("--stacks", PYTHONS[version], "-X", option, PROGRAMS / "trampolines.py")
    files = [path for pid in run.stdout.split() for name in (f"perf-{pid}.map", f"jit-{pid}.dump")
             for path in pathlib.Path("/tmp").glob(name)]
    for path in files:
        path.unlink()
    assert files
    working = [sample.frames for sample in samples(run.path)
               if sample.activity == CPU and "work" in [frame.function for frame in sample.frames]]
    clean = [frames for frames in working if not any(
        frame.kind == MARKER or frame.module == "[generated]" for frame in frames)]
    assert len(clean) > 0.9 * len(working)
    assert {tuple(frame.function for frame in frames if frame.kind == PYTHON_FRAME)[:3]
            for frames in clean} == {("<module>", "middle", "work")}

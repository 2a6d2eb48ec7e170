"""Python frames, woven into the native stack."""
import pathlib
import resource
import sysconfig

import pytest
from pytest import approx

from harness import PYTHON, SOURCES, TRUTH, WORKLOADS, by, forbidding
from stacks import INSTALLED, NATIVE, PYTHON_FRAME, PYTHONS, judge_python, samples

every_python = pytest.mark.parametrize("python", PYTHONS.values(), ids=PYTHONS.keys())
WORK = """
import time
def work(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(20000): pass
"""


@every_python
def test_stacks_equal_tracebacks(lab, python):
    run = lab.record("--stacks=250", python, SOURCES / "chains.py", 2)
    verdicts = judge_python(run)
    assert verdicts["running", "right"] > 150 and verdicts["blocked", "right"] > 10
    # A call that has just begun may still show the frame of the one before it, once in a thousand.
    assert verdicts["running", "wrong"] <= 4 and verdicts["blocked", "wrong"] == 0
    assert verdicts["running", "marked"] + run.summary["stacks"]["torn"] <= 12


@every_python
def test_native_frames_lie_between_python_ones(lab, python):
    script = lab.write("woven.py", WORK + """
import sqlite3
def callback(): work(0.4)
def query():
    database = sqlite3.connect(":memory:")
    database.create_function("callback", 0, callback)
    database.execute("select callback()")
query()
""")
    run = lab.record("--stacks", python, script)
    wanted = ["<module>", "query", "sqlite3_step", "callback", "work"]
    orders = [[frame.function for frame in sample.frames if frame.function in wanted]
              for sample in samples(run.path)]
    assert sum(order == wanted for order in orders) >= 0.9 * sum("work" in o for o in orders) > 20
    top = lab.rows("hot", "--by", "line")[0]
    assert (top["function"], top["language"], top["line"]) == ("work", "python", 6)
    assert top["file"] == str(script)
    # It stays only in samples from before the interpreter was recognised.
    hidden, shown = (sum(row["total_s"] for row in lab.rows("hot", "--top", 0, *options)
                         if row["function"] == "_PyEval_EvalFrameDefault")
                     for options in ([], ["--interpreter"]))
    assert hidden < 0.05 and shown > 0.3


@every_python
def test_threads_asyncio_and_multiprocessing(lab, python):
    lab.record("--stacks", python, lab.write("many.py", WORK + """
import asyncio, multiprocessing, threading
def in_thread(): work(0.3)
def in_fork(): work(0.3); time.sleep(0.3)
def in_spawn(): work(0.3)
async def in_task(): work(0.3)
if __name__ == "__main__":
    for worker in (threading.Thread(target=in_thread),
                   multiprocessing.get_context("fork").Process(target=in_fork),
                   multiprocessing.get_context("spawn").Process(target=in_spawn)):
        worker.start()
        worker.join()
    asyncio.run(in_task())
"""))
    rows = by("function", lab.rows("hot"))
    for name in ("in_thread", "in_fork", "in_spawn", "in_task"):
        assert rows[name]["total_s"] == approx(0.3, abs=0.08), name
    assert by("function", lab.rows("hot", "--clock", "wait"))["in_fork"]["total_s"] > 0.2


def test_conda_pythons_are_installed():
    if not INSTALLED:
        pytest.skip("no other Pythons: see tests/support/pythons.sh")
    assert len(PYTHONS) >= 4


def test_each_program_is_recognised(lab):
    script = lab.write("middle.py", WORK + f"""
import os, subprocess, sys
work(0.3)
subprocess.run(["{TRUTH}", "split", "0.3", "0"])
os.execv(sys.executable, ["python", "-c", {WORK.replace("work", "again") + "again(0.3)"!r}])
""")
    lab.record("--stacks", "sh", "-c", f"sleep 0.3; exec {PYTHON} {script}")
    rows = by("function", lab.rows("hot"))
    assert [rows[name]["total_s"] for name in ("work", "run_split", "again")] == approx(
        [0.3] * 3, abs=0.08)


def test_libpython_loaded_late(lab):
    library = sysconfig.get_config_var("INSTSONAME")
    if ".so" not in library:
        pytest.skip("this Python has no shared library")
    lab.record("--stacks", WORKLOADS / "hazards", "late_python", library, PYTHON, "-c",
               WORK + "def rest(): time.sleep(0.3)\nrest(); work(0.6)")
    assert by("function", lab.rows("hot"))["work"]["total_s"] > 0.4
    assert by("function", lab.rows("hot", "--clock", "wait"))["rest"]["total_s"] > 0.2


@pytest.mark.parametrize("running", ["auto", "off"])
def test_embedded_python_under_an_unlimited_stack(lab, running):
    """That limit puts the libraries below the program, which here holds a copy of Python's data."""
    library = sysconfig.get_config_var("INSTSONAME")
    if ".so" not in library:
        pytest.skip("this Python has no shared library")
    if resource.getrlimit(resource.RLIMIT_STACK)[1] != resource.RLIM_INFINITY:
        pytest.skip("this machine has a hard limit on the stack")
    source = lab.write("model.c", """
extern char PyUnicode_Type[512];
int Py_BytesMain(int, char **);
int main(int argc, char **argv) { return !PyUnicode_Type[0] || Py_BytesMain(argc - 1, argv + 1); }
""")
    program = lab.compile(
        source, "-pie", "-fPIE", "-Wl,--no-as-needed", f"-l:{library}",
        *(flag + sysconfig.get_config_var("LIBDIR") for flag in ("-L", "-Wl,-rpath,")))
    lab.record("--running-stacks", running, program, PYTHON, "-c",
               WORK + "def rest(): time.sleep(0.3)\nrest(); work(0.5)",
               prefix=["prlimit", "--stack=unlimited"])
    assert by("function", lab.rows("hot"))["work"]["total_s"] > 0.25
    assert by("function", lab.rows("hot", "--clock", "wait"))["rest"]["total_s"] > 0.15


def check_native_only(lab, python, cause, **options):
    run = lab.record("--stacks", python, "-c", WORK + "work(0.3); time.sleep(0.1)", **options)
    assert "python-unsupported" in run.warnings and cause in " ".join(run.stderr.split())
    assert "python" not in {row["language"] for row in lab.rows("hot", "--clock", "wall")}
    assert by("function", lab.rows("hot"))["_PyEval_EvalFrameDefault"]["total_s"] > 0.2


@pytest.mark.skipif("3.14" not in INSTALLED, reason="no Python 3.14: tests/support/pythons.sh")
def test_unknown_layout(lab):
    program = pathlib.Path(INSTALLED["3.14"]).read_bytes()
    table = next(at for at in range(program.find(b"xdebugpy"), len(program), 1)
                 if program[at:at + 8] == b"xdebugpy" and program[at + 10:at + 12] == b"\x0e\x03")
    # As if a later release had added a member near the start of _Py_DebugOffsets.
    shifted = program[:table + 32] + program[table + 24:table + 600] + program[table + 608:]
    home = INSTALLED["3.14"].parents[1]
    check_native_only(lab, lab.write("python3.99", shifted, 0o755), "newer than this runprof",
                      env={"PYTHONHOME": home, "LD_LIBRARY_PATH": home / "lib"})


def test_code_objects_come_and_go_in_many_threads(lab):
    run = lab.record("--stacks=250", PYTHON, lab.write("churn.py", """
import threading, time
SOURCE = '''
def NAME():
    end = time.thread_time() + 0.0015
    while time.thread_time() < end:
        for _ in range(2000): pass
NAME()
'''
def churn(thread):
    for turn in range(6):
        name = f"made_{thread}_{turn}"
        exec(compile(SOURCE.replace("NAME", name), name, "exec"), {"time": time})
threads = [threading.Thread(target=churn, args=[n]) for n in range(200)]
[thread.start() for thread in threads]
"""))
    made = [frame for sample in samples(run.path) for frame in sample.frames
            if frame.function.startswith("made_")]
    assert len(made) > 50 and all(frame.file == frame.function for frame in made)


@every_python
def test_deep_recursion_is_marked(lab, python):
    run = lab.record("--stacks", python, "-c", WORK + """
import sys
sys.setrecursionlimit(6000)
def down(n): return down(n - 1) if n else (work(0.3), time.sleep(0.2))
down(5000)
""")
    deep = [sample for sample in samples(run.path)
            if sum(frame.function == "down" for frame in sample.frames) > 390]
    # One caught on the way down, just short of the limit, is whole and rightly has no mark.
    deep = [sample for sample in deep if sample.frames[-1].function != "down" or
            "<module>" not in {frame.function for frame in sample.frames}]
    assert len(deep) > 10 and {sample.frames[0].function for sample in deep} == {"[truncated]"}
    assert lab.rows("hot")[0]["function"] == "work"


@pytest.mark.parametrize("action", ["refuse", "kill"])
def test_reading_memory_is_refused(lab, action):
    run = lab.record("--stacks", PYTHON, "-c", WORK + "work(0.3); time.sleep(0.3); print(1)",
                     prefix=forbidding(action, "process_vm_readv"))
    # At once, and in the summary.
    assert run.stdout == "1\n" and run.stderr.count("process_vm_readv is refused") == 2
    kinds = {frame.kind for sample in samples(run.path) for frame in sample.frames}
    assert NATIVE in kinds and PYTHON_FRAME not in kinds
    assert lab.ask("hot", "--clock", "wait")["reasons"][0]["reason"] == "sleep"


def test_python_without_the_agent_is_read_from_outside(lab):
    lab.record("--stacks", "env", "-i", PYTHON, "-c", WORK + "work(1)")
    assert lab.rows("hot")[0]["function"] == "work"
    assert "less certain" in " ".join(lab.analyze("hot").split())


def test_polling_parent(lab):
    lab.record("--stacks", PYTHON, lab.write("parent.py", """
import multiprocessing, time
def supervise(worker):
    while time.process_time() < 0.6 and worker.is_alive():
        pass
worker = multiprocessing.get_context("fork").Process(target=time.sleep, args=[60], daemon=True)
worker.start()
supervise(worker)
"""))
    assert "is_alive, called from supervise (parent.py:4)" in lab.ask("hot")["polling"]


def test_memory_shows_what_ran_while_it_grew(lab):
    lab.record("--stacks", "-i", "20ms", PYTHON, "-c", WORK + """
def grow(steps): return [([str(n) for n in range(50000)], work(0.005)) for _ in range(steps)]
def temporary(): return len(grow(12))
def kept(): return grow(40)
temporary(); work(0.3); data = kept(); work(0.3)
""")
    stacks = lab.ask("memory")["growth_stacks"]
    total = sum(row["bytes"] for row in stacks)
    assert sum(row["bytes"] for row in stacks if "kept" in row["stack"]) > 0.7 * total > 6e7


def test_callers_callees_and_folded_stacks(lab):
    lab.record("--stacks", PYTHON, "-c", WORK + """
def middle(seconds): work(seconds)
def much(): middle(0.6)
def little(): middle(0.2)
much(); little()
""")
    answer = lab.ask("hot", "--function", "mid*")
    assert [row["function"] for row in answer["callers"]] == ["much", "little"]
    assert [row["total_s"] for row in answer["callers"]] == approx([0.6, 0.2], abs=0.05)
    assert answer["callees"][0]["function"] == "work" and answer["polling"] is None
    lines = [line.rpartition(" ") for line in lab.analyze("export", "--as", "folded").splitlines()]
    assert sum(int(count) for stack, _, count in lines if "much (<string>);middle" in stack) == \
        approx(1000 * answer["callers"][0]["total_s"], abs=5)

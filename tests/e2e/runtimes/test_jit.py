"""--jit on the real Java, Node and Julia. test_jit_files.py has the rules for their files."""
import os
import pathlib
import signal

import pytest

from harness import RUNPROF, UNPRIVILEGED, read_until
from installed import PROGRAMS, installed, split
from stacks import LOCK, SLEEP, samples

SPIN = "const end = process.cpuUsage().user + 4e5; while (process.cpuUsage().user < end) " \
       "for (let i = 0, s = 0; i < 1e6; i++) s += 1 / i"


def own(lab):
    return {(row["function"], row["module"]) for row in lab.rows("hot", "--own")}


def assert_nothing_left(lab, run):
    pids = [row["pid"] for row in lab.rows("procs", run.id, "--by", "pid") if "pid" in row]
    assert pids and not [pid for pid in pids if os.path.exists(f"/tmp/perf-{pid}.map")]
    assert not [*lab.folder.rglob("isolate-*"), *lab.folder.rglob("jit-*"),
                *lab.folder.rglob(".debug")]


def sleepers(run):
    return {frame.function for sample in samples(run.path) if sample.activity in (LOCK, SLEEP)
            for frame in sample.frames}


@pytest.fixture(scope="module")
def classes(shared_lab):
    folder = shared_lab.folder
    shared_lab.run(installed("java", "javac"), "-d", folder, PROGRAMS / "Split.java")
    return [installed("java", "java"), "-cp", folder, "org.lab.Split"]


def test_java(lab, classes):
    run = lab.record("--jit", "--stacks=250", *classes, status=3,
                     env={"JDK_JAVA_OPTIONS": "-Dcolour=red"})
    assert run.stdout == "done red\n" and not run.warnings
    assert run.stderr.splitlines()[1].startswith("runprof: ")
    assert split(lab, "Split.sixty", "Split.thirty", "Split.ten") == pytest.approx(
        [60, 30, 10], abs=5)
    assert "Split.sixty" in run.stderr and ("Split.sixty", "org.lab [java]") in own(lab)
    assert {module for _, module in own(lab)} <= {"org.lab [java]", ""}
    assert "Split.sixty" not in lab.analyze("hot", "--own", "--library-code", "org/lab")
    assert "-g" not in str(lab.ask("report")["findings"])
    assert_nothing_left(lab, run)


def test_java_is_recorded_before_it_has_names(lab, classes):
    job = lab.start(RUNPROF, "--jit", "sh", "-c", 'echo $$; exec "$@" 100000', "sh", *classes)
    pid = int(read_until(job.stdout.fileno(), r"(\d+)\ndone")[1])
    os.kill(pid, signal.SIGKILL)
    assert "if it is killed" in " ".join(job.communicate()[1].split())
    top = lab.rows("hot")[0]
    assert top["function"] == "[generated code]" and top["self_s"] > 1.2
    assert "call_helper" not in str(lab.ask("report")["findings"])


def test_java_tells_its_version_first(lab):
    run = lab.record("--jit", installed("java", "java"), "-version")
    assert run.stderr.startswith("openjdk version")


def test_node(lab):
    run = lab.record("--jit", "--stacks=250", installed("node", "node"), PROGRAMS / "split.js",
                     status=3, env={"NODE_OPTIONS": "--title=mine"})
    assert run.stdout == "done mine\n" and run.stderr.startswith("runprof: ") and not run.warnings
    assert split(lab, "sixty", "thirty", "ten") == pytest.approx([60, 30, 10], abs=5)
    assert {("sixty", "split.js [node]"), ("<module>", "split.js [node]")} <= own(lab)
    assert {module for _, module in own(lab)} <= {"split.js [node]", ""}
    assert "rest" in sleepers(run)
    assert_nothing_left(lab, run)


def test_nodes_that_are_brief_or_killed_leave_nothing(lab):
    (lab.folder / "deep").mkdir()
    run = lab.record("--jit", "sh", "-c", 'cd deep; "$0" -e 0; "$0" --jitless -e 0 && '
                     '"$0" -e "process.kill(process.pid, 9)"', installed("node", "node"),
                     status=137)
    assert_nothing_left(lab, run)


def test_node_in_a_directory_that_it_cannot_write_to(lab):
    (lab.folder / "sealed").mkdir(0o555)
    run = lab.record("--jit", *UNPRIVILEGED, installed("node", "node"), "-p", "6 * 7",
                     cwd=lab.folder / "sealed")
    assert run.stdout == "42\n"


def test_nodes_own_profile_and_map_stay(lab):
    run = lab.record("--jit", installed("node", "node"), "--prof", "--perf-basic-prof", "-p",
                     "process.pid")
    pathlib.Path(f"/tmp/perf-{int(run.stdout)}.map").unlink()
    assert list(lab.folder.glob("isolate-*"))


def test_the_report_asks_for_jit(lab):
    run = lab.record("--stacks=250", installed("node", "node"), "-e", SPIN)
    assert run.warnings == {"jit-unnamed"}
    assert "start the job with runprof --jit" in " ".join(lab.analyze("report").split())


def test_julia(lab):
    run = lab.record("--jit", "--stacks=250", installed("julia", "julia"), PROGRAMS / "split.jl",
                     status=3, env={"OPENBLAS_NUM_THREADS": 1})
    assert run.stdout == "done\n" and run.stderr.startswith("runprof: ")
    assert "jit-unnamed" not in run.warnings
    assert split(lab, "sixty", "thirty!", "ten") == pytest.approx([60, 30, 10], abs=5)
    assert ("thirty!", "split.jl [julia]") in own(lab)
    assert {module for _, module in own(lab)} <= {"split.jl [julia]", ""}
    assert {"rest", "main", "exec_options"} <= sleepers(run)
    assert_nothing_left(lab, run)

"""What --jit sets and what it removes, with a stand-in for Node."""
import os
import pathlib
import signal
import subprocess

import pytest

from harness import RUNPROF, SOURCES, read_until, wait_until

OURS = "--perf-basic-prof --interpreted-frames-native-stack"


@pytest.fixture(scope="module")
def node(shared_lab):
    return shared_lab.compile(SOURCES / "fake_node.c", "-rdynamic")


def map_of(pid):
    return pathlib.Path(f"/tmp/perf-{pid}.map")


def left(lab, pid):
    return [path.name.split("-")[0] for path in
            [map_of(pid), *lab.folder.rglob("isolate-*"), *lab.folder.rglob("jit-*")]
            if path.exists()]


def variables(lab, *arguments, **env):
    lines = lab.record(*arguments, "env", env=env).stdout.splitlines()
    return dict(line.split("=", 1) for line in lines)


def test_variables(lab):
    plain, ours = variables(lab, "--stacks"), variables(lab, "--jit")
    assert set(ours) - set(plain) == {"JDK_JAVA_OPTIONS", "NODE_OPTIONS", "ENABLE_JITPROFILING",
                                      "JITDUMPDIR", "RUNPROF_JIT"}
    assert ours["JITDUMPDIR"].startswith(str(lab.folder)) and not os.path.exists(ours["JITDUMPDIR"])
    kept = variables(lab, "--jit", NODE_OPTIONS="--a", JDK_JAVA_OPTIONS="-Db", JITDUMPDIR="mine")
    assert kept["NODE_OPTIONS"] == f"{OURS} --a" and kept["JITDUMPDIR"] == "mine"
    assert kept["JDK_JAVA_OPTIONS"] == f"{ours['JDK_JAVA_OPTIONS']} -Db"
    off = variables(lab, "--jit", ENABLE_JITPROFILING=0)
    assert off["ENABLE_JITPROFILING"] == "0" and "JITDUMPDIR" not in off
    assert variables(lab, "--jit", RUNPROF, "--no-record", "--jit")["NODE_OPTIONS"] == OURS


def test_refusals(lab):
    assert "--jit" in lab.refusal(RUNPROF, "--jit", "--pid", os.getpid())
    assert "--jit" in lab.refusal(RUNPROF, "--jit", "--running-stacks=off", "true")


@pytest.mark.parametrize("arguments, options, kept", [
    (["main.js", "--log-level=3"], "", []),
    (["-r", "first.js", "--prof", "main.js"], "", ["isolate"]),
    (["main.js"], "--perf-basic-prof", ["perf", "isolate"]),
])
def test_only_what_was_asked_for_stays(lab, node, arguments, options, kept):
    (lab.folder / "deep").mkdir()
    run = lab.record("--jit", "env", "-C", "deep", node, *arguments, env={"NODE_OPTIONS": options})
    pid, seen = run.stdout.split(maxsplit=1)
    found = left(lab, pid)
    map_of(pid).unlink(missing_ok=True)
    assert seen.startswith(OURS) and found == kept


def test_files_that_were_there_stay(lab, node):
    script = 'echo earlier >/tmp/perf-$$.map; exec "$0"'
    pid, seen = lab.record("--jit", "sh", "-c", script, node).stdout.split(maxsplit=1)
    earlier = map_of(pid).read_text()
    map_of(pid).unlink()
    assert (seen, earlier) == ("unset\n", "earlier\n")
    script = 'touch -d yesterday isolate-0x2-$$-v8.log; touch isolate-0x3-1-v8.log; exec "$0"'
    pid = lab.record("--jit", "sh", "-c", script, node).stdout.split()[0]
    assert left(lab, pid) == ["isolate", "isolate"]


def test_an_old_node_is_spared(lab):
    old = lab.compile(SOURCES / "fake_node.c", "-rdynamic", "-DOLD")
    run = lab.record("--jit", old, env={"NODE_OPTIONS": "--mine"})
    assert run.stdout.split()[1:] == ["--mine"]


@pytest.mark.parametrize("kill", [os.killpg, os.kill], ids=["with the job", "alone"])
def test_files_go_when_runprof_is_killed(lab, node, kill):
    job = lab.start(RUNPROF, "--jit", node, stdin=subprocess.PIPE)
    pid = read_until(job.stdout.fileno(), r"(\d+) ")[1]
    assert "perf" in left(lab, pid)
    kill(job.pid, signal.SIGKILL)
    job.communicate()
    wait_until(lambda: not left(lab, pid))

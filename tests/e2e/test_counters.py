"""Counters that are easily lost or doubled, streams that look idle, titles, and false warnings."""
import os
import pathlib

import pytest
from pytest import approx

from harness import MIB, PYTHON, SOURCES, TRUTH, by


@pytest.fixture(scope="module")
def counters(shared_lab):
    return shared_lab.compile(SOURCES / "counters.c")


def roles(lab):
    return by("role", [row for row in lab.rows("procs") if "unseen" not in row["role"]])


def test_exec_from_a_second_thread(lab, counters):
    run = lab.record(counters, "exec")
    assert run.metrics["voluntary_switches"] == approx(run.truth["wakeups"], abs=30)
    assert not run.warnings


def test_brief_threads_make_their_wait_a_lower_bound(lab, counters):
    run = lab.record("--interval", "100ms", counters, "crews", 100, 0.001)
    assert run.warnings == {"runqueue-lower-bound"}
    assert run.metrics["cpu_s"] == approx(run.truth["cpu_s"], abs=0.02)


def test_ordinary_threads_get_no_warning(lab, counters):
    assert not lab.record(counters, "crews", 1, 0.08).warnings


def test_orphans_of_a_nested_subreaper_count_once(lab, counters):
    run = lab.record("--interval", "100ms", counters, "subreaper")
    assert run.metrics["cpu_s"] == approx(run.truth["cpu_s"], abs=0.02)
    assert not run.warnings


def test_user_and_system_time_of_what_is_still_running(lab):
    metrics = lab.record("--duration", "0.5", "sh", "-c", "sleep 1 & sleep 1 & wait").metrics
    assert metrics["user_s"] + metrics["system_s"] == approx(metrics["cpu_s"], rel=0.01)
    assert metrics["cpu_s"] > 0


STREAM = """
import asyncio, socket, sys, time
kind, size = sys.argv[1], int(sys.argv[2])
loop = asyncio.new_event_loop()
if kind == "unix":
    a, b = socket.socketpair()
else:
    listener = socket.create_server(("127.0.0.1", 0))
    a = socket.create_connection(listener.getsockname())
    b = listener.accept()[0]
data, end = bytes(size), time.monotonic() + 2.5
while time.monotonic() < end:
    a.send(data); b.recv(size, socket.MSG_WAITALL); time.sleep(0.02)
"""


def test_tcp_stream_is_not_idle(lab):
    run = lab.record(PYTHON, "-c", STREAM, "tcp", 60000)
    assert run.metrics["idle_share"] == 0 and not run.warnings
    rates, = lab.series(run.path, "tcp_bytes_per_s")
    assert 2 * MIB < max(rates[rates > 0]) < 8 * MIB


def test_poll_with_a_heartbeat_and_an_event_loop_is_idle(lab):
    run = lab.record(PYTHON, "-c", STREAM, "tcp", 100)
    assert run.metrics["idle_share"] > 0.4 and not run.warnings


def test_unix_stream_leaves_idleness_unknown(lab):
    run = lab.record(PYTHON, "-c", STREAM, "unix", 60000)
    assert run.metrics["idle_share"] is None and run.warnings == {"idle-unknown"}


@pytest.mark.parametrize("options", [[], ["--stacks"]])
def test_workers_that_retitle_themselves(lab, options):
    run = lab.record(*options, lab.need("perl"), "-e", """
        for my $title ("loader", "trainer") {
            next if fork;
            select undef, undef, undef, 0.3;
            $0 = "$title step " . $step++ . " --token=opensesame"
                while (times)[0] + (times)[1] < 0.3;
            select undef, undef, undef, 0.3;
            exit;
        }
        wait; wait""")
    found = roles(lab)
    assert set(found) == {"perl -e", "loader step", "trainer step"}
    assert found["trainer step"]["cpu_s"] == approx(0.3, abs=0.07)
    assert run.metrics["processes"] == 3 and not run.warnings
    assert "opensesame" not in lab.analyze("procs", "--by", "pid", "--format", "json")
    if options:
        assert run.summary["stacks"]["covered_cpu_s"] == approx(run.metrics["cpu_s"], rel=0.25)


def test_titles_make_only_so_many_roles(lab):
    lab.record(lab.need("perl"), "-e", """
        for ("aa" .. "bz") { $0 = "at $_"; select undef, undef, undef, 0.01 }""")
    assert 2 <= len(roles(lab)) <= 5


POOL = """
import multiprocessing, sys, time
def work(_):
    time.sleep(0.3)
if __name__ == "__main__":
    with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
        pool.map(work, range(2))
"""


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_pool_of_python(lab, method):
    newest = pathlib.Path(os.environ.get("RUNPROF_PYTHONS", "/"), "3.14/bin/python3")
    # The test's own folder can be too long a path for the fork server's socket.
    run = lab.record(newest if newest.exists() else PYTHON, lab.write("pool.py", POOL), method,
                     env={"TMPDIR": None})
    found = roles(lab)
    assert found["python multiprocessing"]["count"] == 2 and "python -c" not in found
    assert not run.warnings


def test_helper_that_ends_with_the_command_is_no_survivor(lab):
    script = "exec 3> >(cat; i=0; while ((i++ < 1000)); do :; done); sleep 0.1"
    assert not lab.record(lab.need("bash"), "-c", script).warnings


def test_pid_namespace(lab):
    sandbox = [lab.need("bwrap"), "--unshare-user", "--unshare-pid", "--dev-bind", "/", "/"]
    if lab.run(*sandbox, "true", status=None).returncode:
        pytest.skip("namespaces are not allowed here")
    run = lab.record(*sandbox, TRUTH, "split", 0.3, 0)
    assert run.metrics["cpu_s"] == approx(0.31, abs=0.03) and not run.warnings

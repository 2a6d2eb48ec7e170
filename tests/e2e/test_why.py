"""why: rows that add up to the wall time, and name what held the job up."""
import fcntl
import os
import re
import socket

import pytest
from pytest import approx

from harness import ANALYZE, PYTHON, RUNPROF, SOURCES, codes
from pairs.waiting import HEAD, start_server
from test_cluster import launcher
from test_launchers import LOOPBACK

needs_two_cores = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs 2 cores")


def python(lab, source, *arguments):
    return [PYTHON, "-S", lab.write("job.py", HEAD + source), True, 1, *arguments]


def why(lab, *arguments):
    answer = lab.ask("why", *arguments)
    assert sum(row["seconds"] for row in answer["rows"]) == approx(answer["wall_s"], rel=0.005)
    assert sum(row["percent"] for row in answer["rows"]) == approx(100, abs=0.5)
    return answer


def seconds(rows, cause, pattern=""):
    return sum(row["seconds"] for row in rows
               if row["cause"] == cause and re.search(pattern, row["where"]))


def found(answer):
    return {finding["code"]: finding["message"] for finding in answer["findings"]}


STAGES = """
import subprocess, threading
def pause():
    time.sleep(0.6)
threading.Thread(target=time.sleep, args=[99], daemon=True).start()
worker = threading.Thread(target=burn, args=[0.5])
worker.start(), worker.join()
pause()
subprocess.run(["sh", "-c", "sleep 0.6 | cat"])
"""


def test_the_path_goes_through_threads_and_children(lab):
    run = lab.record("--stacks", *python(lab, STAGES))
    answer = why(lab, run.path)
    assert answer["wall_s"] == approx(run.metrics["wall_s"], abs=0.01)
    assert seconds(answer["rows"], "computing", "^(job.py: )?burn") == approx(0.5, abs=0.15)
    assert seconds(answer["rows"], "sleep", r"pause \(job.py:10\)") == approx(0.6, abs=0.2)
    assert seconds(answer["rows"], "sleep", "sleep, run by sh") == approx(0.6, abs=0.2)
    assert seconds(answer["rows"], "lock") + seconds(answer["rows"], "pipe") < 0.2
    part = why(lab, run.path, "--from", 0.2, "--to", 0.5, "--top", 1)
    assert (part["wall_s"], part["findings"]) == (approx(0.3), [])


def test_without_stacks(lab):
    answer = why(lab, lab.record(*python(lab, STAGES)).path)
    assert seconds(answer["rows"], "computing", "job.py") == approx(0.55, abs=0.15)
    assert seconds(answer["rows"], "waiting") == approx(1.2, abs=0.4)
    assert "no-stacks" in codes(answer) and "sleeping" not in found(answer)


ASYNC_CLIENT = """
import asyncio
async def ask():
    reader, writer = await asyncio.open_connection("127.0.0.1", int(sys.argv[3]))
    writer.write(b"one")
    await reader.read()
    writer.close()
async def main():
    for _ in range(9):
        await ask()
    await asyncio.sleep(0.6)
asyncio.run(main())
"""


def test_an_event_loop_waits_for_its_server_but_not_for_itself(lab):
    port = start_server(lab)
    rows = why(lab, lab.record("--stacks", *python(lab, ASYNC_CLIENT, port)).path)["rows"]
    assert seconds(rows, "network", f"^127.0.0.1:{port}") > 0.6
    assert seconds(rows, "sleep", "^main ") == approx(0.6, abs=0.2)
    assert "127.0.0.1" in lab.analyze("html")
    page = lab.analyze("html", "--anonymize")
    assert "127.0.0.1" not in page and re.search(r"for address \d", page)


def test_a_server_is_not_held_up_by_the_network(lab):
    answer = why(lab, lab.record("--stacks", *python(lab, """
import select, socket
select.select([socket.create_server(("127.0.0.1", 0))], [], [], 0.6)
""")).path)
    assert seconds(answer["rows"], "network", r"clients of port \d+") == approx(0.6, abs=0.2)
    assert "network-wait" not in found(answer)


def test_the_other_end_of_a_pipe_or_socket(lab):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        rows = why(lab, lab.record("--stacks", *python(lab, """
import select, subprocess
select.select([0], [], [], 0.5)
with open("stuck.py", "w") as file:
    file.write("import threading; print(flush=True); threading.Event().wait()")
child = subprocess.Popen([sys.executable, "-S", "stuck.py"], stdout=subprocess.PIPE)
child.stdout.readline()
select.select([child.stdout], [], [], 0.5)
child.kill()
"""), stdin=theirs).path)["rows"]
    assert seconds(rows, "network", "a local socket") > 0.3
    assert seconds(rows, "pipe", "^stuck.py at the other end") > 0.3


def test_a_lock_that_is_held_outside_the_job(lab):
    with open(lab.write("lock", "")) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        run = lab.record("--stacks", *python(lab, """
import fcntl, os, signal
signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
signal.alarm(1)
fcntl.flock(open("lock"), fcntl.LOCK_EX)
"""))
    assert "job.py:11" in found(why(lab, run.path))["lock"]


def test_the_gil_is_no_loss_on_one_core(lab):
    run = lab.record("--stacks", *python(lab, """
import threading
threading.Thread(target=burn, args=[0.5]).start()
threading.Thread(target=burn, args=[0.1]).start()
"""), prefix=["taskset", "-c", min(os.sched_getaffinity(0))])
    assert not {"gil", "imbalance"} & set(found(why(lab, run.path)))


@needs_two_cores
def test_the_slowest_rank(lab):
    lab.run(lab.need("mpif90.mpich"), "-O1", "-g", "-fno-inline", "-o", "uneven",
            SOURCES / "uneven.f90")
    lab.run(*launcher(lab, "mpich")[:-1], 3, RUNPROF, "--stacks", "./uneven", 0.2, 1,
            env=LOOPBACK)
    answer = why(lab, "job=last")
    assert (answer["slowest_rank"], answer["ranks"]) == (2, 3)
    assert seconds(answer["rows"], "computing", "advect") == approx(0.8, abs=0.16)
    assert seconds(answer["others"], "mpi", r"uneven.f90:39") > 0.3
    assert re.search("rank 2 .*advect", found(answer)["imbalance"])


@needs_two_cores
def test_threads_that_release_the_gil_evenly_are_sound(lab):
    run = lab.record("--stacks", *python(lab, """
import hashlib, threading
def digest(data=bytes(8 << 20)):
    while time.thread_time() < 0.35:
        hashlib.md5(data)
for _ in range(2):
    threading.Thread(target=digest).start()
"""))
    assert set(found(why(lab, run.path))) - {"contended"} == {"hot-spot"}


def test_an_imported_run_is_not_said_to_have_waited(lab):
    lab.analyze("import", lab.write("old.csv", "name,wall_s\nold,3\n"))
    assert "was imported" in lab.refusal(ANALYZE, "why")
    assert "for a pipe, the network" not in lab.analyze("html")

"""Stacks inside user, pid and mount namespaces, made by bubblewrap and util-linux."""
import sys

import pytest

from harness import BUILD, PYTHON, by
from stacks import CPU, SLEEP, samples

OWN_IDS = ["bwrap", "--unshare-user", "--unshare-pid"]
SYSTEM = [word for path in sorted({"/usr", "/bin", "/lib", "/lib64", sys.prefix})
          for word in ("--ro-bind-try", path, path)]
AGENT = ["--ro-bind", BUILD.resolve() / "lib", BUILD.resolve() / "lib"]
CONTAINERS = {
    "same-files": [*OWN_IDS, "--dev-bind", "/", "/"],
    "another-root": [*OWN_IDS, *SYSTEM, *AGENT, "--proc", "/proc", "--dev", "/dev"],
    "no-proc": [*OWN_IDS, *SYSTEM, *AGENT],
    "no-network": ["bwrap", "--unshare-all", "--dev-bind", "/", "/", "--proc", "/proc"],
    "unshare": ["unshare", "-Urpf", "--mount-proc"],
    "pids-only": ["unshare", "-pf"],
}
WORK = """
import os, threading, time
def spin(name):
    while time.thread_time() < 0.25: sum(range(9999))
    os.write(1, f"{name} {time.thread_time()} ".encode())
def in_thread():
    spin("in_thread")
    time.sleep(0.3)
def in_fork():
    spin("in_fork")
    os._exit(0)
if os.fork() == 0: in_fork()
thread = threading.Thread(target=in_thread)
thread.start(); thread.join(); os.wait()
"""


def need_container(lab, command):
    lab.need(command[0])
    trial = lab.run(*command, "true", status=None)
    if trial.returncode:
        pytest.skip(f"this user cannot make such a container here: {trial.stderr}")
    return command


def seconds_in(run, function, activity):
    return sum(sample.seconds for sample in samples(run.path) if sample.activity == activity
               and any(frame.function == function for frame in sample.frames))


@pytest.mark.parametrize("kind", CONTAINERS)
def test_running_and_waiting_stacks(lab, kind):
    container = need_container(lab, CONTAINERS[kind])
    run = lab.record("--stacks=200", *container, PYTHON, "-c", WORK)
    cpu_s = run.metrics["cpu_s"]
    assert 0.85 * cpu_s < run.summary["stacks"]["covered_cpu_s"] < 1.1 * cpu_s
    assert sum(row["self_s"] for row in lab.rows("hot", "--top", 9999)) < 1.1 * cpu_s
    for name in ("in_fork", "in_thread"):
        used_s = float(run.stdout.partition(name)[2].split()[0])
        assert seconds_in(run, name, CPU) == pytest.approx(used_s, abs=0.05)
    assert seconds_in(run, "in_thread", SLEEP) > 0.15
    # The ids are ours, not the container's 1 to 4, and the Python has two threads and a fork.
    pids, = lab.series(run.path, "processes/pid")
    tids, activities = lab.series(run.path, "stack_samples/tid", "stack_samples/activity")
    assert min(pids) > 4 and not set(tids) & {1, 2, 3, 4, 5}
    assert set(tids[activities == CPU]) - set(pids) - {0}
    assert run.metrics["processes"] == (4 if container[0] == "bwrap" else 3)
    assert not list(lab.folder.glob("runprof-*/door-*"))


@pytest.mark.parametrize("options, reason", [
    ([*OWN_IDS, *SYSTEM], "runprof's files are not in the container"),
    (["bwrap", "--unshare-all", *SYSTEM, *AGENT], "runprof cannot be reached from the container"),
    ([*CONTAINERS["same-files"], "--clearenv"], "did not pass into the container"),
], ids=["files", "sealed", "environment"])
def test_the_reason_for_no_stacks_is_true(lab, options, reason):
    if "files" in reason and BUILD.resolve().is_relative_to(sys.prefix):
        pytest.skip("runprof is installed beside Python")
    container = need_container(lab, options)
    run = lab.record("--stacks", *container, "sh", "-c",
                     "i=0; while [ $i -lt 150000 ]; do i=$((i+1)); done; echo done")
    assert run.stdout == "done\n" and "ld.so" not in run.stderr
    assert reason in lab.rows("hot")[0]["function"]


def test_brief_processes_in_a_container_are_counted_once(lab):
    container = need_container(lab, CONTAINERS["unshare"])
    run = lab.record("--stacks", *container, "sh", "-c", "for i in $(seq 50); do /bin/true; done")
    assert by("role", lab.rows("procs"))["true"]["count"] == 50
    assert run.metrics["processes"] == 53


def test_the_ring_goes_only_to_who_has_the_password(lab):
    ask = """
import os, socket, struct
_, _, password, door = os.environ["RUNPROF_RING"].split(" ", 3)
for guess in int(password, 16) ^ 1, int(password, 16):
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender, theirs:
        sender.connect(("\\0" + door).ljust(108, "\\0"))
        socket.send_fds(sender, [struct.pack("Q", guess)], [theirs.fileno()])
    ids, descriptors, *_ = socket.recv_fds(ours, 8, 1)
    print(len(descriptors), ids == struct.pack("ii", os.getpid(), os.getppid()))
"""
    assert lab.record("--stacks", PYTHON, "-c", ask).stdout == "0 False\n1 True\n"

"""Measures a tool from outside: the process that was started, and any helper of its own."""
import collections
import os
import pathlib
import signal
import subprocess
import time

from harness import BUILD, words

PEERS = pathlib.Path(os.environ.get("RUNPROF_PEERS", BUILD / "peers")) / "bin"
PRMON = [PEERS / "prmon", "-i", 1, "-m", "--"]
HELPERS = ("signal-witness", "output-relay", "gpu-keeper", "runprof-gpu")
Usage = collections.namedtuple("Usage", "percent rss_mib pss_mib")


def proc(pid, name):
    return pathlib.Path(f"/proc/{pid}/{name}").read_text()


def own_processes(pid):
    children = [int(child) for task in os.listdir(f"/proc/{pid}/task")
                for child in proc(pid, f"task/{task}/children").split()]
    return [pid, *(own for child in children if proc(child, "comm").strip() in HELPERS
                   for own in own_processes(child))]


def cpu_s(pids):
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


def memory_mib(pids, key):
    return sum(int(proc(pid, "smaps_rollup").split(f"\n{key}")[1].split()[0])
               for pid in pids) / 1024


def steady(lab, *command, settle_s=3, windows_s=(10,)):
    """The tool's usage in each window, once the job is under way."""
    process = lab.start(*command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    time.sleep(settle_s)
    pids, found = own_processes(process.pid), []
    for window_s in windows_s:
        before_s = cpu_s(pids)
        time.sleep(window_s)
        found.append(Usage(100 * (cpu_s(pids) - before_s) / window_s, memory_mib(pids, "Rss:"),
                           memory_mib(pids, "Pss:")))
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    time.sleep(0.5)
    return found if len(found) > 1 else found[0]


def total_cpu_s(lab, *command):
    """All that a command and its descendants used."""
    pid = os.posix_spawn(command[0], words(command), lab.env(), file_actions=[
        (os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_WRONLY, 0) for number in (1, 2)])
    _, status, usage = os.wait4(pid, 0)
    assert status == 0, command
    return usage.ru_utime + usage.ru_stime

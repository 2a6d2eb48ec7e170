"""Too few cores, too many, and polling while idle."""
import os

from harness import PYTHON, cgroup
from pairs import Pair

PINNED = """
import hashlib, os, sys, threading, time
cores = os.sched_getaffinity(0)
count = min(16, len(cores))
if sys.argv[1] == "pinned":
    os.sched_setaffinity(0, [max(cores)])
    count = 16
def work(data=bytes(1 << 20)):
    while time.thread_time() < float(sys.argv[2]) / count:
        hashlib.md5(data)
for number in range(count):
    threading.Thread(target=work, name=f"hasher-{number}").start()
"""


def pinned(lab, slow, scale):
    return [PYTHON, "-S", lab.write("model.py", PINNED), "pinned" if slow else "free", scale]


COMPUTE = """
import os, sys, time
if os.path.exists("pid"):
    with open("pid", "w") as file:
        print(os.getpid(), file=file)
while time.process_time() < float(sys.argv[1]):
    sum(range(9999))
"""
# Does what the kernel does for a quota of a quarter of a core.
QUOTA = """
import os, signal, time
job, throttled_s = os.pidfd_open(int(open("pid").read())), 0
os.remove("pid")
while True:
    signal.pidfd_send_signal(job, signal.SIGSTOP)
    start_s = time.monotonic()
    time.sleep(0.075)
    throttled_s += time.monotonic() - start_s
    with open("stat", "w") as file:
        print(f"throttled_usec {throttled_s * 1e6:.0f}", file=file)
    os.rename("stat", "cgroup/slurm/cpu.stat")
    signal.pidfd_send_signal(job, signal.SIGCONT)
    time.sleep(0.025)
"""


def under_quota(lab, slow):
    env = cgroup(lab, 2, {"slurm/cpu.max": "25000 100000" if slow else "100000 100000",
                          "slurm/cpu.stat": "throttled_usec 0"})
    if slow:
        os.mkfifo(lab.folder / "pid")
        lab.start(PYTHON, "-S", "-c", QUOTA)
    return {"env": env}


def compute(seconds):
    return lambda lab, slow, scale: [PYTHON, "-S", lab.write("model.py", COMPUTE), seconds * scale]


SERVER = """
import os, queue, select, sys, threading, time
requests = queue.Queue()
def poll():
    while requests.empty():
        time.sleep(0.05)
threading.Thread(target=poll if sys.argv[1] == "poll" else requests.get, name="mailman",
                 daemon=True).start()
select.select(os.pipe()[:1], [], [], float(sys.argv[2]))
"""


def server(lab, slow, scale):
    return [PYTHON, "-S", lab.write("server.py", SERVER), "poll" if slow else "block", 1 + scale]


PAIRS = [
    Pair("contended", "pinned",
         r"hasher in model.py.*(own busy threads are pinned to 1 core|busy threads of its own)",
         pinned),
    Pair("throttled", "quota", r"quota of 0.25 cores.* mostly in model.py", compute(0.25),
         under_quota),
    Pair("unused-cores", "serial", r"given \d+ cores, and model.py", compute(0.85),
         lambda lab, slow: {"env": {"SLURM_CPUS_PER_TASK": 16 if slow else 1}}),
    Pair("idle-polling", "thread", r"thread mailman, which sleeps in poll \(server.py:6\)", server),
]

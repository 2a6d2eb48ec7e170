"""Memory that grows, is swapped out, or nears its limit. Files stand in for the kernel's."""
from harness import MIB, PYTHON, TRUTH, cgroup, kernel_files
from pairs import Pair

HOLD = """
import sys, time
data = b"x" * (int(sys.argv[1]) << 20)
end_s = time.process_time() + float(sys.argv[2])
while time.process_time() < end_s:
    sum(range(9999))
"""


def hold(lab, slow, scale):
    return [PYTHON, "-S", lab.write("model.py", HOLD), 120, 0.4 * scale]


def limited(lab, slow):
    return {"env": cgroup(lab, 2, {"slurm/memory.max": (130 if slow else 260) * MIB})}


def swapped(lab, slow):
    held, away = (50, 70) if slow else (120, 0)
    return {"env": kernel_files(
        lab, {"VmHWM": held, "VmRSS": held, "RssAnon": held, "RssFile": 0, "RssShmem": 0,
              "VmSwap": away},
        {"Rss": held, "Anonymous": held, "Pss": held, "Pss_Anon": held, "Pss_File": 0,
         "Pss_Shmem": 0, "Swap": away, "SwapPss": away})}


def leak(lab, slow, scale):
    return [TRUTH, "leak", 10, 2 + scale] if slow else [TRUTH, "hold", 30, 1 + scale]


PAIRS = [
    Pair("growing-memory", "leak", r"in truth leak", leak),
    Pair("swapping", "stand-in", r"70 MiB of it was swapped out: it needs 1\d\d MiB", hold,
         swapped),
    Pair("near-memory-limit", "stand-in", r"in model.py, which is \d+% of its limit of", hold,
         limited),
]

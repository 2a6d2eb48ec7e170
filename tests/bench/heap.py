"""What --heap costs beyond --stacks, beside memray and heaptrack."""
import os
import shutil
import subprocess
from statistics import median

from harness import RUNPROF
from measure import PEERS, steady

PARTS = ["heap"]
# A difference of a few percent needs longer runs than the peers' do.
ROUNDS, LONGER = 3, 4
# Each takes a number of turns, and holds a few tens of MiB whatever that number is.
OBJECTS = """
import json, sys
kept = [None] * 40
for turn in range(int(sys.argv[1])):
    rows = [{"name": str(i) * (i % 300), "values": list(range(i % 100))} for i in range(400)]
    kept[turn % 40] = json.loads(json.dumps(rows))
"""
ARRAYS = """
import sys, numpy
fields = [numpy.ones(size) for size in (100, 3000, 50000, 1000000)]
for turn in range(int(sys.argv[1])):
    for field in fields:
        for _ in range(min(100, 1000000 // field.size)):
            (field * 2 + field * field).sum()
"""
CONTAINERS = """
#include <map>
#include <string>
#include <vector>
int main(int, char **argv) {
    std::map<std::string, std::vector<int>> kept;
    for (long i = 0, end = 10000 * std::stol(argv[1]); i < end; i++) {
        std::vector<int> values;
        for (int j = 0; j < i % 100; j++) values.push_back(j);
        kept["a key too long to be kept in place " + std::to_string(i % 20011)] = values;
    }
}
"""


def side_by_side(lab, commands):
    """The CPU time of each, descendants included. They take turns on one core, so that the
    machine's changes of speed fall on all alike."""
    core = {max(os.sched_getaffinity(0))}
    started = [lab.start(*command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                         env={"OPENBLAS_NUM_THREADS": 1, "PYTHONHASHSEED": 0},
                         preexec_fn=lambda: os.sched_setaffinity(0, core)) for command in commands]
    seconds = []
    for process in started:
        _, process.returncode, usage = os.wait4(process.pid, 0)
        assert process.returncode == 0, process.args
        seconds.append(usage.ru_utime + usage.ru_stime)
    return seconds


def added_percent(lab, base, others, rounds):
    results = [side_by_side(lab, [base, *others]) for _ in range(rounds)]
    return [sorted(100 * (seconds[i] / seconds[0] - 1) for seconds in results)
            for i in range(1, 1 + len(others))]


def heap(lab):
    python = PEERS / "python"
    containers = lab.compile(lab.write("containers.cpp", CONTAINERS), compiler="g++")
    jobs = {"Python objects": [python, lab.write("objects.py", OBJECTS), 400],
            "numpy temporaries": [python, lab.write("arrays.py", ARRAYS), 300],
            "C++ containers": [containers, 400]}
    for name, job in jobs.items():
        long = [*job[:-1], LONGER * job[-1]]
        (ours,) = added_percent(lab, [RUNPROF, "--stacks", *long], [[RUNPROF, "--heap", *long]],
                                ROUNDS)
        peers = {"heaptrack": [shutil.which("heaptrack"), "-o", "tracked", *job]}
        if job[0] == python:
            peers["memray"] = [python, "-m", "memray", "run", "-f", "-o", "tracked", *job[1:]]
        theirs = dict(zip(peers, map(median, added_percent(lab, job, peers.values(), 1))))
        yield (f"`--heap` on {name}: CPU beyond `--stacks`", "2%, and a tenth of each peer's",
               f"{median(ours):.1f}%, from {ours[0]:.1f} to {ours[-1]:.1f} ("
               + "; ".join(f"{peer} {percent:.0f}%" for peer, percent in theirs.items()) + ")",
               median(ours) < min(2, min(theirs.values()) / 10))
    for name in ("Python objects", "C++ containers"):
        early, late = steady(lab, RUNPROF, "--heap", *jobs[name][:-1], 10 ** 9, settle_s=1,
                             windows_s=[4, 45])
        yield (f"`--heap` on {name}: own memory, as PSS", "flat over ten times the run",
               f"{early.pss_mib:.1f} MiB after 5 s, {late.pss_mib:.1f} after 50",
               late.pss_mib < 1.1 * early.pss_mib)

"""Each known-answer workload, with every tool's error."""
import json

from harness import MIB, PYTHON, TIME, TRUTH, by
from measure import PEERS, PRMON

MEMORY = ["hold 300 2", "spike 500 1", "cow 200 4 50 2", "shm 300 4 2", "threads 4 200 1",
          "vfork 300 2", "leak 100 2", "spawn 300 1000"]
CPU = ["storm 500 5", "threads 4 10 1.5", "duty 50 20 4", "daemon 10 1.5 3"]


def by_runprof(lab, job):
    run = lab.record(*job)
    return run.truth, run.metrics["peak_memory_bytes"] / MIB, run.metrics["cpu_s"]


def by_time(lab, job):
    result = lab.run(TIME, "-f", "%M %U %S", *job)
    kib, user_s, system_s = map(float, result.stderr.split())
    return json.loads(result.stdout), kib / 1024, user_s + system_s


def truth_in(text):
    return json.loads(next(line for line in text.splitlines() if line.startswith("{")))


def by_prmon(lab, job):
    truth = truth_in(lab.run(*PRMON, *job).stdout)
    most = json.loads((lab.folder / "prmon.json").read_text())["Max"]
    return truth, most["pss"] / 1024, most["utime"] + most["stime"]


def by_memory_profiler(lab, job):
    (lab.folder / "mprof.dat").unlink(missing_ok=True)
    truth = truth_in(lab.run(PYTHON, "-m", "mprof", "run", "-C", "-o", "mprof.dat", *job).stdout)
    lines = (lab.folder / "mprof.dat").read_text().splitlines()
    return truth, max(float(line.split()[1]) for line in lines if line.startswith("MEM")), None


def split_errors(lab):
    """The largest error, in points, of three Python functions' shares of CPU time."""
    job = [PYTHON, "-c", """
import time
def work(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end: sum(range(2000))
def part_a(): work(0.0612)
def part_b(): work(0.0306)
def part_c(): work(0.0102)
for _ in range(100): part_a(); part_b(); part_c(); time.sleep(0.02)
"""]
    truth = {"part_a": 60, "part_b": 30, "part_c": 10}
    lab.record("--stacks", *job)
    rows = by("function", lab.rows("hot", "--top", "0"))
    ours = {name: row["total_s"] for name, row in rows.items()}
    lab.run(PEERS / "py-spy", "record", "-f", "raw", "-o", "spy", "--", *job, status=None)
    lines = (lab.folder / "spy").read_text().splitlines()
    theirs = {name: sum(int(line.split()[-1]) for line in lines if name in line) for name in truth}
    return [max(abs(100 * found[name] / sum(found[key] for key in truth) - truth[name])
                for name in truth) for found in (ours, theirs)]


def table(lab):
    print("\n| error in | runprof | GNU time | prmon | memory_profiler | py-spy |")
    print("| --- |" + " ---: |" * 5)
    for subject, key, column, workloads in [("peak memory", "peak_mib", 1, MEMORY),
                                            ("CPU time", "cpu_s", 2, CPU)]:
        for workload in workloads:
            found = [tool(lab, [TRUTH, *workload.split()])
                     for tool in (by_runprof, by_time, by_prmon, by_memory_profiler)]
            cells = ["" if one[column] is None else f"{100 * (one[column] / one[0][key] - 1):+.1f}%"
                     for one in found]
            print(f"| {subject} of `{workload}` | {' | '.join(cells)} | |", flush=True)
    ours, theirs = split_errors(lab)
    print(f"| a 60/30/10 split in Python | {ours:.1f} points | | | | {theirs:.1f} points |")

"""What measuring costs. Each part yields (subject, target, measured, whether it is met)."""
import json
import os
import time
from statistics import median, quantiles

from harness import PYTHON, RUNPROF, TIME, TRUTH, WORKLOADS
from measure import PEERS, PRMON, steady, total_cpu_s
from stacks import RUN_QUEUE, samples

PARTS = "sleeping busy wrapping stalls memory python native writes threads waking waits".split()
AT_10_HZ = [RUNPROF, "-i", "100ms"]
# About twenty frames deep, through native code, in slices of equal work.
PYTHON_JOB = """
import json, os, sys, time
def down(depth): return down(depth - 1) if depth else len(json.dumps(list(range(20))))
schedstat = os.open("/proc/self/schedstat", os.O_RDONLY)
# This clock stands still while other work has the core, but not while a profiler stops the job.
def now():
    while True:
        before, wall, after = queued(), time.monotonic(), queued()
        if before == after: return wall - before / 1e9
def queued(): return int(os.pread(schedstat, 99, 0).split()[1])
start, slices = now(), []
end = start + float(sys.argv[1])
while start < end:
    for _ in range(40): down(20)
    slices.append(now() - start)
    start += slices[-1]
# The time that interruptions add to a slice, against the slices on either side of it.
print(sum(max(0, slices[i] - (slices[i - 1] + slices[i + 1]) / 2) * (slices[i] > 1.1 * max(
    slices[i - 1], slices[i + 1])) for i in range(1, len(slices) - 1)) / sum(slices) * 100)
"""
# As deep, but through many different functions of the standard library.
LIBRARY_JOB = """
import argparse, ast, asyncio, copy, inspect, time
async def main(tree):
    while time.thread_time() < 2: ast.unparse(copy.deepcopy(tree))
asyncio.run(main(ast.parse(inspect.getsource(argparse.HelpFormatter))))
"""


def sleeping(lab):
    for count, most in [(1, 1.5), (100, 0.5), (1000, 0.2)]:
        job = ["sleep", 100] if count == 1 else [TRUTH, "wide", count - 1, 100]
        ours, theirs = (steady(lab, *tool, *job, windows_s=[20]).percent
                        for tool in (AT_10_HZ, PRMON))
        yield (f"Own CPU at 10 Hz over {count:,} sleeping", f"{most} × prmon's at 1 Hz",
               f"{ours / theirs:.2f} × ({ours:.3f}% of a core against {theirs:.3f}%)",
               ours <= most * theirs)


def busy(lab):
    job = f"for i in $(seq 20); do {TRUTH} duty 4 20 100 & done; wait"
    percent = steady(lab, *AT_10_HZ, "sh", "-c", job).percent
    yield "A busy tree of 20", "0.6% of a core", f"{percent:.2f}%", percent <= 0.6


def wrapping(lab):
    pairs = [[total_cpu_s(lab, tool, "true") for tool in (RUNPROF, TIME)] for _ in range(200)]
    ours, theirs = map(median, zip(*pairs))
    yield ("Wrapping `true`, file included", "5 × GNU time's CPU",
           f"{ours / theirs:.1f} × ({1000 * ours:.1f} ms against {1000 * theirs:.1f} ms)",
           ours <= 5 * theirs)


def stalls(lab):
    job = [WORKLOADS / "cases", "maps_and_holds", 8192, 60]
    alone = json.loads(lab.run(*job).stdout)["stalled_percent"]
    wrapped = lab.record(*job).truth["stalled_percent"]
    yield ("`mmap` stalled, holding 8 GiB for a minute", "0.3% of wall",
           f"{wrapped:.2f}% ({alone:.2f}% unwrapped)", wrapped - alone <= 0.3)


def memory(lab):
    job = [TRUTH, "duty", 2, 20, 100]
    early, late = steady(lab, RUNPROF, "-i", "2ms", *job, windows_s=[2, 30])
    prmon = steady(lab, *PRMON, *job, windows_s=[1])
    yield ("Own memory without stacks, as PSS", "4 MiB, flat",
           f"{late.pss_mib:.1f} MiB, {late.pss_mib - early.pss_mib:+.2f} over 15,000 samples; RSS "
           f"{late.rss_mib:.1f} (prmon {prmon.pss_mib:.1f}; RSS {prmon.rss_mib:.1f})",
           late.pss_mib <= 4 and late.pss_mib - early.pss_mib < 0.1)


def handler_us(run):
    return 1e6 * run.summary["stacks"]["handler_s"] / run.summary["stacks"]["samples"]


def spread(values, digits):
    """The median and the middle half."""
    return "{1:.{3}f} ({0:.{3}f} to {2:.{3}f})".format(*quantiles(values), digits)


def percent_lost(output):
    return float(next(line for line in output.split("\n") if line[:1].isdigit()))


def python(lab):
    """The tools take turns, and each is compared with the bare job of its own round."""
    job = [PYTHON, "-c", PYTHON_JOB]
    spy = [PEERS / "py-spy", "record", "--native", "-r", 100, "-o", "spy.svg", "--"]
    ours, theirs, handler, library_handler = [], [], [], []
    for _ in range(11):
        alone = percent_lost(lab.run(*job, 2).stdout)
        run = lab.record("--stacks", *job, 2)
        ours.append(percent_lost(run.stdout) - alone)
        handler.append(handler_us(run))
        theirs.append(percent_lost(lab.run(*spy, *job, 2, status=None).stdout) - alone)
        library_handler.append(handler_us(lab.record("--stacks", PYTHON, "-c", LIBRARY_JOB)))
    yield ("`--stacks` on Python: µs in the handler", "30",
           f"{spread(handler, 0)}; in library code {spread(library_handler, 0)}",
           median(handler) < 30)
    yield ("`--stacks` on Python: percent by which the job is slowed", "0.7",
           f"{spread(ours, 2)}; py-spy {spread(theirs, 1)}", median(ours) < 0.7)
    ours, theirs = (steady(lab, *tool, *job, 100).percent for tool in ([RUNPROF, "--stacks"], spy))
    yield ("`--stacks` on Python: own CPU", "0.2 × `py-spy --native`'s",
           f"{ours / theirs:.2f} × ({ours:.2f}% of a core against {theirs:.1f}%)",
           ours <= theirs / 5)


def native(lab):
    percent = steady(lab, RUNPROF, "--stacks", TRUTH, "split", 100, 0).percent
    yield "`--stacks` on a busy native thread", "1% of a core", f"{percent:.2f}%", percent <= 1


def writes(lab):
    """The job takes turns with and without the counting. Samples cost their handler's own time."""
    for where, path in [("a file", "bytes"), ("`/dev/null`", os.devnull)]:
        run = lab.record("--stacks", WORKLOADS / "files", "write_cost", path)
        counting = 100 * (run.truth["ratio"] - 1)
        sampling = 100 * run.summary["stacks"]["handler_s"] / run.metrics["cpu_s"]
        yield (f"`--stacks` on one-byte writes to {where}: the job is slowed", "3%",
               f"{counting + sampling:.1f}% of {1e9 * run.truth['call_s']:.0f} ns a call "
               f"(counting {counting:.1f}%)", counting + sampling < 3)
    truth = lab.record("--stacks", WORKLOADS / "files", "write_cost", "bytes", "reopen").truth
    added_s = 2 * truth["call_s"] * (truth["ratio"] - 1) / (truth["ratio"] + 1)
    yield ("`--stacks`: naming a file that was just opened", "10 µs",
           f"{1e6 * added_s:.1f} µs; {truth['ratio']:.1f} × the CPU of open, write and close",
           added_s < 10e-6)


def threads(lab):
    percent = steady(lab, RUNPROF, "--stacks", PYTHON, "-c", """
import threading, time
for _ in range(200): threading.Thread(target=time.sleep, args=[100]).start()
while True: time.sleep(0.1)
""").percent
    yield "`--stacks` on 200 idle threads", "2% of a core", f"{percent:.2f}%", percent <= 2


def waking(lab):
    """Each thread wakes 20 times a second, and measures its own waits."""
    process = lab.start(RUNPROF, "--stacks", "--record", "waking.h5",
                        WORKLOADS / "crowds", "waking", 1280, 0.1, 25, 0)
    time.sleep(3)
    before_s = time.clock_gettime(~process.pid << 3 | 2)
    time.sleep(20)
    percent = 100 * (time.clock_gettime(~process.pid << 3 | 2) - before_s) / 20
    descriptors = len(os.listdir(f"/proc/{process.pid}/fd"))
    truth = json.loads(process.communicate()[0])
    waited = [sample for sample in samples(lab.folder / "waking.h5")
              if sample.activity > RUN_QUEUE]
    seen = {name: sum(sample.seconds for sample in waited
                      if any(frame.function == name for frame in sample.frames))
            for name in ("short_wait", "long_wait")}
    error = 100 * (sum(seen.values()) / sum(truth[name] for name in seen) - 1)
    parts = ", ".join(f"{100 * (seen[name] / truth[name] - 1):+.1f}%" for name in seen)
    yield ("`--stacks` on 1,280 waking threads", "8% of a core, wait totals within 5%",
           f"{percent:.1f}%, {descriptors:,} descriptors; total {error:+.1f}% (its parts {parts})",
           percent < 8 and abs(error) <= 5)


def waits(lab):
    status = lab.run(RUNPROF, "--stacks=1000", WORKLOADS / "hazards", "waits", 10 ** 6,
                     status=None).returncode
    yield "EINTR in a million waits", "none", "some" if status else "none", not status

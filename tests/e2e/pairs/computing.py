"""Programs that compute more than they need to."""
import os

from harness import PYTHON
from pairs import Pair

# However fast the machine, a slow program goes on until it has used this much CPU time.
LEAST_CPU_S = 0.6


def python(source, interpreter=PYTHON):
    """The source gets SLOW; SCALE, about the seconds of CPU time to use when it is slow; and
    turns(n), which is range(n) and then as many more as LEAST_CPU_S needs."""
    def program(lab, slow, scale):
        goes_on = f"lambda i: i < n or SLOW and time.process_time() < {LEAST_CPU_S * scale}"
        head = (f"import itertools, time; SLOW, SCALE = {slow}, {scale}\n"
                f"def turns(n): return itertools.takewhile({goes_on}, itertools.count())\n")
        return [interpreter, lab.write("job.py", head + source)]
    return program


UNINDEXED = """
import sqlite3
def look_up(database, name):
    return database.execute("select size from files where name = ?", [name]).fetchall()
database = sqlite3.connect(":memory:")
database.execute("create table files (name, size)")
database.executemany("insert into files values (?, 1)", ([str(i)] for i in range(20000)))
if not SLOW:
    database.execute("create index by_name on files (name)")
for i in turns(1000 * SCALE):
    look_up(database, str(i))
    if time.process_time() > 3 * SCALE:
        break
"""


def burning(seconds):
    """A module that takes that much CPU time to import."""
    return (f"import time\nend = time.process_time() + {seconds}\n"
            "while time.process_time() < end: sum(range(9999))\n")


def importing(lab, slow, scale):
    packages = "lib/python3/site-packages"
    lab.write(f"{packages}/plotting/__init__.py", "import plotting.axes, fonts")
    lab.write(f"{packages}/plotting/axes.py", burning(0.4 * scale))
    lab.write(f"{packages}/fonts.py", burning(0.2 * scale))
    return python(f"import sys\nsys.path.append('{packages}')\nif SLOW: import plotting\n"
                  + burning(0.15 * scale))(lab, slow, scale)


COLLECTING = """
import gc
def load():
    return [[i] for i in range(50000)]
if SLOW:
    gc.set_threshold(700, 1, 1)
else:
    gc.disable()
for _ in turns(40 * SCALE):
    rows = load()
    if SLOW:
        gc.collect()
"""

THROWING = """
#include <cstdlib>
#include <stdexcept>
__attribute__((noinline)) int parse(int i) {
    if (SLOW && i % 2) throw std::runtime_error("odd");
    return i % 2 ? -1 : i;
}
int main(int, char **words) {
    volatile long sum = 0;
    do
        for (int i = 0; i < 50000 * atoi(words[1]); i++)
            try { sum += parse(i); } catch (std::exception &) { sum += -1; }
    while (GOES_ON);
}
"""

FAULTING = """
#include <stdlib.h>
#include <sys/prctl.h>
enum { SIZE = 40 << 20 };
__attribute__((noinline)) void fill(volatile char *field) {
    for (int i = 0; i < SIZE; i += 1024) field[i] = 1;
}
int main(int count, char **words) {
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    char *field = malloc(SIZE);
    for (int step = 0; step < 50 * atoi(words[1]) || GOES_ON; step++) {
        if (SLOW) { free(field); field = malloc(SIZE); }
        fill(field);
    }
}
"""


def compiled(name, source, compiler):
    """The source gets SLOW, and GOES_ON, which is true until it has used LEAST_CPU_S."""
    def program(lab, slow, scale):
        flags = [f"-DSLOW={int(slow)}", "-include", "time.h",
                 f"-DGOES_ON=(SLOW && clock() < {LEAST_CPU_S * scale} * CLOCKS_PER_SEC)"]
        return [lab.compile(lab.write(name, source), *flags, compiler=compiler), scale]
    return program


def naming(lab, slow, scale):
    name = "$(basename /a/$i)" if slow else "${i##*/}"
    return ["bash", "-c", f"for ((i = 0; i < {700 * scale}; i++)); do name={name}; done"]


SPINNING = """
import multiprocessing
def work():
    while time.process_time() < 0.5 * SCALE: sum(range(9999))
def supervise(worker):
    while SLOW and worker.is_alive(): pass
    worker.join()
worker = multiprocessing.get_context("fork").Process(target=work)
worker.start()
supervise(worker)
"""


def on_one_core(lab, slow):
    return {"prefix": ["taskset", "-c", min(os.sched_getaffinity(0))]}


PAIRS = [
    Pair("imports", "package", r"led by plotting \(.*\), fonts", importing),
    Pair("garbage-collection", "lists", r"job.py:(6|14)", python(COLLECTING)),
    Pair("exceptions", "c++", r"from parse\b", compiled("throwing.cpp", THROWING, "c++")),
    Pair("page-faults", "malloc", r"is fill \(faulting.c:6",
         compiled("faulting.c", FAULTING, "cc")),
    Pair("short-processes", "shell", r"basename \d+ times", naming),
    Pair("busy-waiting", "is_alive", r"supervise \(job.py:8\)", python(SPINNING), on_one_core),
    Pair("hot-spot", "query", r"look_up \(job.py:6\).*add an index", python(UNINDEXED)),
]

"""Programs that wait: asleep, for a server, for a lock or for one another."""
import os

import pytest

from harness import PYTHON
from pairs import Pair

HEAD = """import sys, time
SLOW, SCALE = sys.argv[1] == "True", float(sys.argv[2])
def burn(seconds):
    end_s = time.thread_time() + seconds * SCALE
    while time.thread_time() < end_s:
        for i in range(20000): i * i
"""


def python(source, cores=1):
    def program(lab, slow, scale):
        if len(os.sched_getaffinity(0)) < cores:
            pytest.skip(f"it needs {cores} cores")
        return [PYTHON, "-S", lab.write("job.py", HEAD + source), slow, scale]
    return program


RETRYING = """
def fetch():
    time.sleep(0.2 * SCALE * SLOW)
for _ in range(4):
    fetch()
    burn(0.03)
"""

SERVER = """
import socket, time
server = socket.create_server(("127.0.0.1", 0))
print(server.getsockname()[1], flush=True)
while True:
    with server.accept()[0] as client:
        client.recv(999)
        time.sleep(0.1)
        client.send(b"answer")
"""
CLIENT = """
import socket
def ask(question):
    with socket.create_connection(("127.0.0.1", int(sys.argv[3])), timeout=60) as server:
        server.send(question)
        return server.recv(99)
for _ in range(int(9 * SCALE) if SLOW else 1):
    ask(b"one" if SLOW else b"all")
"""


def start_server(lab):
    """Its port. It is no part of the job."""
    return lab.start(PYTHON, "-S", "-c", SERVER).stdout.readline().strip()


def client(lab, slow, scale):
    return [*python(CLIENT)(lab, slow, scale), start_server(lab)]


THREADS = """
import os, threading
if SLOW:
    threading.Thread(target=burn, args=[0.45]).start()
else:
    child = os.fork()
burn(0.45)
if not SLOW and child:
    os.wait()
"""

LOCKED = """
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
static pthread_mutex_t total_lock = PTHREAD_MUTEX_INITIALIZER;
static int slow, pieces;
static void integrate(void)
{
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        for (volatile int i = 0; i < 99999; i++) {}
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while ((now.tv_sec - start.tv_sec) * 1e9 + now.tv_nsec - start.tv_nsec < 1e7);
}
static void *add_up(void *unused)
{
    for (int piece = 0; piece < pieces; piece++) {
        if (!slow) integrate();
        pthread_mutex_lock(&total_lock);
        if (slow) integrate();
        pthread_mutex_unlock(&total_lock);
    }
    return unused;
}
int main(int count, char **words)
{
    pthread_t threads[3];
    slow = *words[1] == 'T', pieces = 30 * atof(words[2]);
    for (int i = 0; i < 3; i++) pthread_create(&threads[i], NULL, add_up, NULL);
    for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
}
"""


def locked(lab, slow, scale):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("it needs 2 cores")
    return [lab.compile(lab.write("sum.c", LOCKED)), slow, scale]


POOL = """
import multiprocessing
def share_out(pieces):
    with multiprocessing.get_context("fork").Pool(2) as pool:
        pool.map(burn, pieces, chunksize=1)
"""
SERIAL = POOL + """
if SLOW:
    burn(0.7)
share_out([0.03] * 10 + [0.035] * (0 if SLOW else 20))
"""
UNEVEN = POOL + """
share_out([0.8, 0.1] if SLOW else [0.45, 0.45])
"""

PAIRS = [
    Pair("sleeping", "retry", r"in fetch \(job.py:9\)", python(RETRYING)),
    Pair("network-wait", "requests", r"for 127.0.0.1:\d+, in ask \(job.py:12\)", client),
    Pair("gil", "threads", r"GIL.* in burn \(job.py:\d\)", python(THREADS, 2)),
    Pair("lock", "mutex", r"in add_up \(sum.c:20\)", locked),
    Pair("serial-section", "pool", r"2 processes.* in burn \(job.py:6\)", python(SERIAL, 2)),
    Pair("imbalance", "pool", r"2 processes.* in burn \(job.py:6\)", python(UNEVEN, 2)),
]

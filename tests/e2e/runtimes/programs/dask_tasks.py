"""dask's tasks take 60%, 30% and 10% of the CPU time, all in one function."""
import sys
import time

import dask
import dask.threaded
from dask.base import tokenize


def work(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(2000))


graph = {(f"mean_chunk-{tokenize(1)}", i, 0): (work, 0.3) for i in range(4)}
graph.update({(f"sin-sub-{tokenize(2)}", i): (work, 0.3) for i in range(2)})
graph["finalize-12345678-1234-1234-1234-123456789abc"] = (work, 0.2)
get = dask.get if sys.argv[1] == "sync" else dask.threaded.get
print(len(get(graph, list(graph))))

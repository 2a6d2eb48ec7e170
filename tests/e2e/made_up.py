"""Recordings with known answers, written with h5py as another program might write them."""
import json

import h5py
import numpy

from harness import GENERATE

LENGTH_S = 100


def rewritten(lab, tables, **members):
    """An idle run of LENGTH_S with two stacks, with these tables and members of the summary.

    The table "" is the tree's, in which only the columns given are replaced."""
    lab.run(GENERATE, "run", "seed.h5", LENGTH_S, 1, 2)
    with h5py.File(lab.folder / "seed.h5") as seed, h5py.File(lab.folder / "made.h5", "w") as file:
        file.attrs.update(seed.attrs)
        file.attrs["summary"] = json.dumps({**json.loads(seed.attrs["summary"]), **members})
        for name in seed:
            seed.copy(name, file, without_attrs=True)
        for table, (names, *rows) in tables.items():
            if table:
                file.pop(table, None)
            for name, cells in zip(names.split(), zip(*rows)):
                file.pop(f"{table}/{name}", None)
                file[f"{table}/{name}"] = list(cells)
    return "made.h5"


def with_new_source(lab, instance="eth1"):
    """Series that no source of ours declares. The second instance is unknown from 40 s to 60 s."""
    samples = []
    for time in range(0, LENGTH_S + 1, 2):
        samples += [(time, 0, 2.0 ** 20 * time),
                    (time, 1, numpy.nan if 40 < time < 60 else 3 * 2.0 ** 20 * time),
                    (time, 2, {30: 95, 70: -5}.get(time, 50))]
    return rewritten(lab, {
        "series": ["source name instance unit description is_counter is_node_wide",
                   ("wire", "sent_bytes", "eth0", "bytes", "Sent on the wire", 1, 1),
                   ("wire", "sent_bytes", instance, "bytes", "Sent on the wire", 1, 1),
                   ("oven", "heat_percent", "", "percent", "How hot it is", 0, 0)],
        "series_samples": ["time series value", *samples]})


def with_folded_samples(lab):
    """function_0 runs for 30 s of the first 60, and function_1 for 20 s of the last 80.

    Memory grows by 1 MB a second."""
    return rewritten(lab, {
        "stack_samples": ["time start_s seconds process tid stack activity file flags",
                          (100, 20, 20, 0, 1, 1, 0, -1, 0), (60, 0, 30, 0, 1, 0, 0, -1, 0)],
        "": ["time memory_bytes", *((time, 1e6 * time) for time in range(LENGTH_S + 1))],
        "process_samples": ["time process fate memory_bytes",
                            *((time, 0, 0, 1e6 * time) for time in range(0, LENGTH_S + 1, 10))],
    }, stacks={"hz": 100, "folded": True})

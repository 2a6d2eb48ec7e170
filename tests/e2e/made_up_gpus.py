"""Ranks of 100 s with known work on GPUs, written with h5py."""
import json

import h5py
from numpy import nan

from harness import MIB
from made_up_job import LENGTH_S, write_rank

WATTS, BEGIN_S = 200, 40
UNITS = {"utilization": "share", "memory_bytes": "bytes", "power_w": "W", "energy_j": "J"}


def steady(busy, mib, has_energy):
    """Each series from BEGIN_S on."""
    energy = WATTS * (LENGTH_S - BEGIN_S)
    return [(busy, busy), (mib * MIB, mib * MIB),
            *([(WATTS, WATTS), (0, energy)] if has_energy else [(nan, nan)] * 2)]


def figures(busy, mib, has_energy):
    return {"utilization": None if busy is nan else busy, "peak_memory_bytes": mib * MIB,
            "energy_j": WATTS * (LENGTH_S - BEGIN_S) if has_energy else None}


def write_gpu_rank(lab, rank, ranks, gpu, mib, busy=0.5, others=(), allotted=1, job="7",
                   name="Made-up 16GB"):
    """It computes in `advect` until BEGIN_S. Then it holds `mib`, and the GPU is that `busy`.

    Its pid is 100 + rank. With the pids of `others` there, it knows only its memory."""
    lab.store.mkdir(exist_ok=True)
    run_id = f"{int(job):04x}{rank:04x}00000000"
    path, uuid = lab.store / f"{run_id}.h5", f"GPU-secret-{gpu}"
    write_rank(path, rank, ranks, BEGIN_S, 0, "setup")
    own = (nan if others else busy, mib, not others)
    values = steady(*own) + (steady(busy, 9000, True) if others else [])
    names = [*UNITS, *(f"device_{name}" for name in UNITS)][:len(values)]
    holdings = [(0, 100 + rank, mib * MIB), *((-1, pid, nan) for pid in others)]
    tables = {
        "series": {"source": ["gpu"] * len(names), "name": names, "instance": [uuid] * len(names),
                   "unit": [*UNITS.values(), *UNITS.values()][:len(names)],
                   "is_counter": [int("energy" in name) for name in names],
                   "is_node_wide": [int("device" in name) for name in names]},
        "series_samples": {"time": [BEGIN_S] * len(names) + [LENGTH_S] * len(names),
                           "series": [*range(len(names))] * 2,
                           "value": [float(pair[end]) for end in (0, 1) for pair in values]},
        "gpu_holdings": {"time": [BEGIN_S] * len(holdings), "series": [1] * len(holdings),
                         **dict(zip(("process", "pid", "memory_bytes"), zip(*holdings)))}}
    entry = {"uuid": uuid, "name": name, "index": gpu, "total_memory_bytes": 16384 * MIB,
             "series": 0, "covers": "shared" if others else "job", **figures(*own)}
    if others:
        entry.update(reason="shared with other processes", device=figures(busy, 9000, True))
    else:
        entry["utilization"] *= 1 - BEGIN_S / LENGTH_S
    with h5py.File(path, "a") as file:
        summary = json.loads(file.attrs["summary"])
        summary.update(id=run_id, gpu={"state": "measured", "used": 1}, gpus=[entry])
        summary["tags"]["job"], summary["allocation"]["gpus"] = job, allotted
        if ranks == 1:
            summary["tags"] = {}
        summary["metrics"].update(gpu_utilization=entry["utilization"],
                                  gpu_energy_j=entry["energy_j"], peak_gpu_memory_bytes=mib * MIB)
        file.attrs["summary"] = json.dumps(summary)
        for table, columns in tables.items():
            for column, cells in columns.items():
                file[f"{table}/{column}"] = cells
    return path


def write_sharing_job(lab, job="7", stranger=(), mib=1000):
    """Ranks 0 and 1 share GPU 0, rank 2 has GPU 1, and a third GPU is not used."""
    for rank in (0, 1):
        write_gpu_rank(lab, rank, 3, 0, mib, others=[101 - rank, *stranger], allotted=3, job=job)
    write_gpu_rank(lab, 2, 3, 1, 500, busy=1, allotted=3, job=job)
    return f"job={job}"

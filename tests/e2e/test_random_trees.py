"""Peak and CPU time of seeded process trees, against the answers that they print themselves.

RUNPROF_TREE_SEEDS=2000 widens it, and `random_tree SEED` prints the plan of one that fails."""
import os
import re
from concurrent.futures import ThreadPoolExecutor

from harness import MIB, WORKLOADS, Lab

SEEDS = int(os.environ.get("RUNPROF_TREE_SEEDS", 36))
AT_ONCE = 18
# A process cannot read its own clock after its exit, which takes up to this much of it.
EXIT_CPU_S = 0.0005


def judge(folder, seed):
    """The faults, and whether there was a warning."""
    lab = Lab(folder / str(seed))
    lab.folder.mkdir()
    try:
        run = lab.record(WORKLOADS / "random_tree", seed)
    finally:
        lab.close()
    peak, cpu_s = run.metrics["peak_memory_bytes"] / MIB, run.metrics["cpu_s"]
    true_peak, true_cpu_s = run.truth["peak_mib"], run.truth["cpu_s"]
    bound = re.search(r"may have been up to (\S+) MiB", " ".join(run.stderr.split()))
    highest = float(bound[1]) if bound else peak
    faults = []
    if peak > 1.03 * true_peak or highest < 0.97 * true_peak:
        faults.append(f"seed {seed}: {peak:.1f} to {highest:.1f} MiB for {true_peak}")
    exits_s = EXIT_CPU_S * run.metrics["processes"]
    if not 0.98 * true_cpu_s <= cpu_s <= 1.02 * true_cpu_s + exits_s:
        faults.append(f"seed {seed}: {cpu_s} s for {true_cpu_s}")
    print(seed, peak, highest, true_peak, cpu_s, true_cpu_s, *run.warnings, *faults, flush=True)
    return faults, bool(run.warnings)


def test_random_trees(tmp_path):
    with ThreadPoolExecutor(AT_ONCE) as pool:
        results = list(pool.map(lambda seed: judge(tmp_path, seed), range(SEEDS)))
    assert [fault for faults, _ in results for fault in faults] == []
    # The few seeds of an ordinary run may have two more than their share.
    assert sum(warned for _, warned in results) < max(0.05 * SEEDS, 4)

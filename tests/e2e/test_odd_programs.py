"""Generated programs print and return the same with and without --stacks or --heap.

RUNPROF_PROGRAM_SEEDS=2000 widens the search. `odd_programs SEED 2` repeats one program.
"""
import os

import pytest

from harness import WORKLOADS, by

SEEDS = int(os.environ.get("RUNPROF_PROGRAM_SEEDS", 50))
BATCH = 50
WORK_MS = 2


def script(seeds, work_ms, suffix):
    return "\n".join(f"{WORKLOADS}/odd_programs {seed} {work_ms} >{seed}.{suffix} 2>&1; "
                     f"echo status $? >>{seed}.{suffix}" for seed in seeds)


@pytest.mark.parametrize("first", range(0, SEEDS, BATCH))
@pytest.mark.parametrize("running", ["auto", "shielded"])
@pytest.mark.parametrize("heap", [[], ["--heap"]], ids=["stacks", "heap"])
def test_generated_programs_behave_the_same(lab, first, running, heap):
    # Allocations draw samples of their own, so --heap needs less work.
    seeds, work_ms = range(first, first + BATCH), WORK_MS / 10 if heap else WORK_MS
    # The work is there only to draw samples, and changes no output.
    lab.run("sh", "-c", script(seeds, 0, "plain"))
    lab.record("--stacks=1000", "--running-stacks", running, *heap,
               "sh", "-c", script(seeds, work_ms, "sampled"))
    steps = 0
    for seed in seeds:
        plain, sampled = ((lab.folder / f"{seed}.{kind}").read_text().splitlines()
                          for kind in ("plain", "sampled"))
        assert sampled == plain, f"seed {seed}"
        assert not any(line.startswith("failed") for line in plain), f"seed {seed}"
        steps += sum(line[0].isdigit() for line in plain)
    assert steps > 20 * BATCH
    # Some programs make the agent stand down, but the comparison must not be an empty one.
    assert by("function", lab.rows("hot"))["work"]["total_s"] > 0.3 * steps * work_ms / 1000

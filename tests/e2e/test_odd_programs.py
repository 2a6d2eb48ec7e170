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


def compare(lab, first, work_ms, *options):
    """Returns the run, and how many steps the programs took."""
    seeds = range(first, first + BATCH)
    # The work is there only to draw samples, and changes no output.
    lab.run("sh", "-c", script(seeds, 0, "plain"))
    run = lab.record("--stacks=1000", *options, "sh", "-c", script(seeds, work_ms, "sampled"))
    steps = 0
    for seed in seeds:
        plain, sampled = ((lab.folder / f"{seed}.{kind}").read_text().splitlines()
                          for kind in ("plain", "sampled"))
        assert sampled == plain, f"seed {seed}"
        assert not any(line.startswith("failed") for line in plain), f"seed {seed}"
        steps += sum(line[0].isdigit() for line in plain)
    assert steps > 20 * BATCH
    return run, steps


@pytest.mark.parametrize("first", range(0, SEEDS, BATCH))
@pytest.mark.parametrize("running", ["auto", "shielded"])
def test_generated_programs_behave_the_same(lab, first, running):
    _, steps = compare(lab, first, WORK_MS, "--running-stacks", running)
    # Some programs make the agent stand down, but the comparison must not be an empty one.
    assert by("function", lab.rows("hot"))["work"]["total_s"] > 0.3 * steps * WORK_MS / 1000


@pytest.mark.parametrize("first", range(0, SEEDS, BATCH))
@pytest.mark.parametrize("running", ["auto", "shielded"])
def test_generated_programs_allocate_the_same(lab, first, running):
    """Allocations are sampled whether or not there is work."""
    run, _ = compare(lab, first, 0, "--heap", "--running-stacks", running)
    (stacks,) = lab.series(run.path, "heap_samples/stack")
    assert len(stacks) > 0

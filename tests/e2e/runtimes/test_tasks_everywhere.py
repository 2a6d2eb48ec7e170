"""Tasks on every version of Python, and in both versions of dask."""
import pytest
from pytest import approx

from harness import by
from installed import PROGRAMS, installed
from stacks import PYTHONS, samples


@pytest.mark.parametrize("version, kind", [(version, "c") for version in PYTHONS] + [
    (version, "python") for version in PYTHONS if version in ("system", "3.14")])
def test_asyncio(lab, version, kind):
    run = lab.record("--stacks", PYTHONS[version], PROGRAMS / "awaits.py", kind)
    waits = by("function", lab.rows("hot", "--clock", "wait"))
    assert waits["slow_fetch"]["reason"] == "sleep"
    assert 0.25 < waits["slow_fetch"]["self_s"] < run.truth["slow_fetch"] + 0.1
    assert 0.15 < waits["limited"]["total_s"] < run.truth["limited"] + 0.1
    chains = {tuple((frame.function, frame.line) for frame in sample.frames[-7:])
              for sample in samples(run.path)
              if sample.frames[-1].function == "slow_fetch" and sample.seconds > 0.1}
    assert chains == {(("[task main]", 0), ("main", 60), ("timed", 52), ("old_style", 27),
                       ("download", 32), ("pages", 22), ("slow_fetch", 18))}

    tasks = by("function", lab.rows("hot", "--by", "task"))
    assert tasks["heavy"]["self_s"] == approx(0.4, abs=0.12)
    assert tasks["unnamed"]["self_s"] == approx(0.2, abs=0.1)
    assert tasks["heavy"]["module"] == "asyncio"


@pytest.mark.parametrize("runtime, scheduler", [("numba-old", "threads"), ("numba-new", "threads"),
                                                ("numba-new", "sync")])
def test_dask(lab, runtime, scheduler):
    python = installed(runtime, "python")
    run = lab.record("--stacks", python, PROGRAMS / "dask_tasks.py", scheduler)
    assert run.stdout == "7\n"
    tasks = {row["function"]: row["self_s"] for row in lab.rows("hot", "--by", "task")
             if row["module"] == "dask"}
    assert {name: 100 * seconds / sum(tasks.values()) for name, seconds in tasks.items()} == approx(
        {"mean_chunk": 60, "sin-sub": 30, "finalize": 10}, abs=5)

"""The runtimes that tests/support/runtimes.sh installs, and the split that each must show."""
import os
import pathlib

import pytest

PROGRAMS = pathlib.Path(__file__).parent / "programs"
FOLDER = pathlib.Path(os.environ.get("RUNPROF_RUNTIMES", "/nonexistent"))


def installed(runtime, program):
    path = FOLDER / runtime / "bin" / program
    if not path.exists():
        pytest.skip(f"{runtime} is not installed; `make test-runtimes` installs it")
    return path


def split(lab, *functions):
    """Each function's percent of the CPU time of them all, in the last run."""
    rows = lab.rows("hot")
    totals = [sum(row["total_s"] for row in rows if row["function"] == name) for name in functions]
    assert all(totals), [row["function"] for row in rows]
    return [100 * total / sum(totals) for total in totals]

"""Imports by package, and the findings about computing where a pair of programs is not enough."""
import re

import pytest
from pytest import approx

from harness import PYTHON, by
from pairs.computing import burning, importing
from stacks import PYTHONS

every_python = pytest.mark.parametrize("python", PYTHONS.values(), ids=PYTHONS.keys())


def findings(lab):
    return by("code", lab.ask("report")["findings"])


def test_hot_by_import(lab):
    command = importing(lab, slow=True, scale=1)
    lab.write("lib/python3/site-packages/fonts.py", burning(0.2) + "time.sleep(0.4)")
    lab.record("--stacks", *command)
    answer = lab.ask("hot", "--by", "import")
    rows = by("function", answer["rows"])
    assert answer["rows"][0]["function"] == "plotting" and "job" not in rows
    assert rows["plotting"]["self_s"] == approx(0.4, abs=0.08)
    assert rows["plotting"]["total_s"] == approx(0.6, abs=0.08)
    assert rows["fonts"]["self_s"] == approx(0.2, abs=0.08)
    assert sum(row["self_s"] for row in answer["rows"]) == approx(answer["import_s"], abs=1e-3)
    assert by("function", lab.rows("hot", "--by", "import", "--clock", "wall"))["fonts"][
        "self_s"] > 0.45


def test_work_at_import_is_a_hot_spot(lab):
    lab.write("model/__init__.py", "from . import run")
    lab.write("model/run.py", burning(0.5))
    lab.record("--stacks", PYTHON, lab.write("job.py", "import model"))
    assert lab.rows("hot", "--by", "import")[0]["function"] == "model"
    assert set(findings(lab)) - {"contended"} == {"hot-spot"}


def test_one_call_does_not_get_its_whole_line(lab):
    lab.write("lib/python3/site-packages/steps.py", """
import time
def burn(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end: sum(range(9999))
def solve(): burn(0.3)
def smooth(): burn(0.15)
def store(): burn(0.15)
""")
    lab.record("--stacks", PYTHON, lab.write("job.py", """import sys
sys.path.append("lib/python3/site-packages")
import steps
steps.solve(), steps.smooth(), steps.store()
"""))
    share = re.search(r"job.py:4.*, of which (\d+)% is in solve",
                      findings(lab)["hot-spot"]["message"])
    assert int(share[1]) == approx(50, abs=12)


@every_python
def test_collector_is_timed(lab, python):
    run = lab.record("--stacks", python, lab.write("job.py", """
import gc, time
rows = [[i] for i in range(100000)]
start = time.process_time()
while time.process_time() < start + 0.35: gc.collect()
print(time.process_time() - start)
while time.process_time() < start + 0.55: sum(range(9999))
"""))
    assert findings(lab)["garbage-collection"]["at_stake_s"] == approx(run.truth, abs=0.09)


def test_memory_touched_once_is_no_churn(lab):
    lab.record("--stacks", PYTHON, "-c", "held = b'x' * (600 << 20)")
    assert "page-faults" not in findings(lab)

"""Wakeups by the stack that sleeps, and Python's names for threads."""
import gzip
import json

import pytest
from pytest import approx

from harness import ANALYZE, PYTHON, ROOT, by
from stacks import PYTHONS

# One thread naps often in one place, and for as long but once in another.
SLEEPER = """
import os, threading, time
def often():
    for _ in range(300):
        time.sleep(0.002)
def once():
    time.sleep(0.8)
def sleeper():
    once(); often(); once()
thread = threading.Thread(target=sleeper, name="night watch of " + os.environ["HOME"] + "/tower")
thread.start()
thread.join()
"""


@pytest.fixture(scope="module")
def slept(shared_lab):
    shared_lab.record("--stacks", PYTHON, "-S", shared_lab.write("job.py", SLEEPER))
    return shared_lab


def test_wakeups_are_counted_rather_than_spread_over_time(slept):
    answer = slept.ask("hot", "--clock", "wakeups")
    rows = by("function", answer["rows"])
    assert 240 < rows["often"]["total_s"] < 310 and rows["once"]["total_s"] < 30
    assert sum(row["self_s"] for row in answer["rows"]) == approx(answer["wakeups"])
    assert answer["wakeups"] == approx(slept.ask("report")["metrics"]["voluntary_switches"], abs=5)
    first = answer["sleepers"][0]
    assert first["thread"].startswith("night watch") and first["where"] == "job.py:5"
    assert "WAKEUPS" in slept.analyze("hot", "--clock", "wakeups")


def test_wakeups_of_imports_are_not_called_seconds(lab):
    lab.write("drowsy.py", "import time\nfor _ in range(100):\n    time.sleep(0.003)\n")
    lab.record("--stacks", PYTHON, "-S", lab.write("job.py", "import drowsy"))
    text = lab.analyze("hot", "--clock", "wakeups", "--by", "import")
    assert "drowsy" in text and "of the wakeups" in text and "Imports take" not in text


def test_exports_count_wakeups(slept):
    lines = slept.analyze("export", "--as", "folded", "--clock", "wakeups", "--by", "thread")
    counts = [int(line.split()[-1]) for line in lines.splitlines()
              if line.startswith("[thread night watch") and "often" in line]
    assert 240 < sum(counts) < 310
    whole, *threads = json.loads(
        slept.analyze("export", "--as", "speedscope", "--clock", "wakeups"))["profiles"]
    assert whole["unit"] == "none" and 300 <= whole["endValue"]
    assert 240 < max(sum(profile["weights"]) for profile in threads) <= whole["endValue"]


@pytest.mark.parametrize("arguments", [
    "html", "export --as trace", "export --as csv --table thread_samples",
    "export --as speedscope --clock wait --all-threads", "export --as pprof --clock wakeups",
    "export --as flamegraph --clock wakeups --by thread"])
def test_names_are_shown_and_anonymized(slept, arguments):
    def output(*more):
        slept.analyze(*arguments.split(), *more, "-o", "out")
        data = (slept.folder / "out").read_bytes()
        return (gzip.decompress(data) if "pprof" in arguments else data).decode(errors="replace")
    assert f"night watch of {slept.folder}/tower" in output()
    assert "night watch of tower" in output("--anonymize")


def test_wakeups_of_format_1_have_no_stack(lab):
    answers = [lab.ask("hot", path, "--clock", "wakeups")
               for path in sorted((ROOT / "tests/format1").rglob("*.h5"))]
    assert {row["function"] for answer in answers for row in answer["rows"]} == \
        {"[wakeups with no stack]"}


NAMED = """
import os, threading, time
stop = threading.Event()
class Wide(threading.Thread):
    def __init__(self):
        for i in range(40):
            setattr(self, f"field{i}", i)
        super().__init__(name="wide", target=stop.wait)
def rename():
    time.sleep(0.05)
    threading.current_thread().name = "renamed"
    stop.wait()
def compute():
    while time.thread_time() < 0.15:
        sum(range(999))
    stop.wait()
threads = [threading.Thread(target=stop.wait, name=name) for name in
           ("a name longer than the kernel allows", "größe 線", "opened", os.environ["API_KEY"])]
vars(threads[2])
threads += [Wide(), threading.Thread(target=rename), threading.Thread(target=compute, name="busy")]
for thread in threads:
    thread.start()
time.sleep(1.5)
stop.set()
"""


@pytest.mark.parametrize("python", PYTHONS.values(), ids=PYTHONS.keys())
def test_python_names(lab, python):
    lab.record("--stacks", python, "-S", lab.write("job.py", NAMED),
               env={"API_KEY": "hunter2hunter2"})
    assert {row.get("thread") for row in lab.rows("procs", "--by", "thread")} >= {
        "a name longer than the kernel allows", "größe 線", "opened", "REDACTED", "wide", "renamed",
        "busy"}


def test_only_stacks_are_divided_by_thread(slept):
    refusal = slept.refusal(ANALYZE, "export", "--as", "csv", "--by", "thread")
    assert "--by divides stacks" in refusal

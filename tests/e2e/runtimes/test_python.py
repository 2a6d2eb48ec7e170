"""Free-threaded builds, sub-interpreters, and the classes of methods."""
import gzip
import json

import pytest
from pytest import approx

from harness import PYTHON, by
from installed import PROGRAMS, split
from stacks import INSTALLED, PYTHON_FRAME, PYTHONS, samples

every_python = pytest.mark.parametrize("python", PYTHONS.values(), ids=PYTHONS.keys())
METHODS = {"Cheap.step": 0.1, "Dear.step": 0.4, "Dear.Inner.step": 0.2, "Local.step": 0.1}


@pytest.mark.parametrize("version", [name for name in INSTALLED if name.endswith("t")])
def test_free_threaded(lab, version):
    run = lab.record("--stacks=250", INSTALLED[version], PROGRAMS / "parallel_split.py")
    assert run.stdout == "done\n" and "python-unsupported" not in run.warnings
    assert split(lab, "sixty", "thirty", "ten") == approx([60, 30, 10], abs=5)
    # From 3.14 each thread runs its own copy of the instructions.
    top = lab.rows("hot", "--python", "--by", "line")[0]
    assert (top["function"], top["line"]) == ("work", 9) and top["self_percent"] > 70
    assert "sixty percent" in lab.analyze("procs", "--by", "thread")
    assert "gil" not in {finding["code"] for finding in lab.ask("why")["findings"]}


@every_python
def test_sub_interpreter(lab, python):
    run = lab.record("--stacks", python, PROGRAMS / "sub_interpreter.py")
    running = by("function", lab.rows("hot", "--python"))
    waiting = by("function", lab.rows("hot", "--clock", "wait", "--all-threads"))
    stacks = [[frame.function for frame in sample.frames if frame.kind == PYTHON_FRAME]
              for sample in samples(run.path)]
    for name, caller in ("in_sub", "host"), ("in_borrowed", "borrower"):
        assert running[name]["self_s"] == approx(0.3, abs=0.07)
        assert waiting[name]["total_s"] > 0.1
        assert {tuple(stack[-3:]) for stack in stacks if name in stack} == {
            (caller, "<module>", name)}


@every_python
def test_methods_have_their_class(lab, python):
    lab.record("--stacks", python, PROGRAMS / "same_name.py")
    rows = [row for row in lab.rows("hot") if row["function"] == "step"]
    assert {row["qualified_name"]: row["total_s"] for row in rows} == approx(
        {**METHODS, "step": 0.1}, abs=0.04)


def test_classes_are_shown_everywhere(lab):
    script = lab.write("model.py", """
import time
class Cheap:
    def step(self, end):
        while time.process_time() < end: sum(range(3000))
class Dear:
    def step(self, end):
        while time.process_time() < end: sum(range(3000))
Cheap().step(0.3); Dear().step(0.9)
""")
    run = lab.record("--stacks", PYTHON, script)
    assert [(row["function"], row["qualified_name"]) for row in run.summary["hot_own"][:2]] == [
        ("step", "Dear.step"), ("step", "Cheap.step")]
    lab.analyze("export", "--as", "pprof", "-o", "out.pb.gz")
    pprof = (lab.folder / "out.pb.gz").read_bytes()
    texts = [run.stderr, (gzip.decompress(pprof) if pprof[0] == 0x1f else pprof).decode("latin-1")]
    texts += [lab.analyze(*command.split()) for command in (
        "hot --python", "hot --own --by line", "hot --python --by stack", "hot --format csv",
        "hot --function step", "report", "report --format markdown --anonymize", "why",
        "export --as folded", "export --as flamegraph", "export --as speedscope")]
    lab.analyze("html", "-o", "page.html")
    texts.append((lab.folder / "page.html").read_text())
    assert [text for text in texts if "Cheap.step" not in text or "Dear.step" not in text] == []
    chosen = json.dumps(lab.ask("hot", "--function", "Dear.*")["itself"])
    assert "Dear.step" in chosen and "Cheap.step" not in chosen

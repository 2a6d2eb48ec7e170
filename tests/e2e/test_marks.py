"""--marks, --metric and spans."""
import os
import pathlib
import pty
import random
import signal
import subprocess

import numpy
import pytest
from pytest import approx

from harness import (ANALYZE, MIB, PYTHON, RUNPROF, TIMEOUT_S, TRUTH, by, read_until, state_of,
                     wait_until)

TIMES_MS = [round(random.Random(n).uniform(1, 2000), 2) for n in range(40)]
LOG = "other\n[PERF] a::b:     1.50 ms\n" + "".join(
    f"12:00 [PERF] tick.time={n}.total: {ms:8.2f} ms\r\n" for n, ms in enumerate(TIMES_MS))


@pytest.mark.parametrize("redirection", ["", ">&2", ">/dev/null", ">out", ">>old 2>&1", "saved"])
def test_statistics_equal_the_printed_lines(lab, redirection):
    log = lab.write("log", LOG)
    lab.write("old", "[PERF] earlier: 1 ms\n")
    if redirection != "saved":
        lab.run("sh", "-c", f"{RUNPROF} --marks cat log {redirection}")
    rows = by("label", lab.rows("spans", log if redirection == "saved" else "last"))
    assert set(rows) == {"a::b", "tick.time=*.total"}
    seconds = numpy.array(TIMES_MS) / 1000
    assert [rows["tick.time=*.total"][key]
            for key in ("count", "total_s", "median_s", "p95_s", "max_s")] == approx(
        [40, seconds.sum(), numpy.median(seconds), numpy.percentile(seconds, 95), seconds.max()])


def test_output_passes_byte_for_byte_and_in_order(lab):
    noise = lab.write("noise", random.Random(1).randbytes(3 * MIB))
    process = lab.start(RUNPROF, "--marks", "-o", "summary", "sh", "-c",
                        "cat noise; echo a >&2; echo b; echo c >&2",
                        stderr=subprocess.STDOUT, errors=None)
    assert process.communicate()[0] == noise.read_bytes() + b"a\nb\nc\n"


def test_terminal_stays_a_terminal(lab):
    terminal, inner = pty.openpty()
    lab.start(RUNPROF, "--marks", "sh", "-c", "test -t 1 -a -t 2 && echo '[PERF] x: 5 ms'",
              stdout=inner, stderr=inner)
    assert read_until(terminal, r"(?s)^(.*?)runprof:.*Saved").group(1).startswith(
        "[PERF] x: 5 ms\r\n")
    assert lab.rows("spans")[0]["total_s"] == 0.005


def test_job_survives_runprof_and_still_gets_sigpipe(lab):
    process = lab.start(RUNPROF, "--marks", "sh", "-c", "echo; read line; seq 500000; "
                        "echo begin x >>$RUNPROF_MARKS; echo over", stdin=subprocess.PIPE)
    process.stdout.readline()
    process.kill()
    process.wait()
    assert process.communicate("\n", timeout=TIMEOUT_S)[0].endswith("\n500000\nover\n")
    result = lab.run("bash", "-c", f"{RUNPROF} --marks yes | head -1; echo ${{PIPESTATUS[0]}}")
    assert result.stdout == "y\n141\n"


def test_output_that_cannot_be_passed_on(lab):
    with open("/dev/full", "w") as full:
        assert "output-lost" in lab.record("--marks", "echo", stdout=full).warnings
    process = lab.start(RUNPROF, "--marks", "sh", "-c", "read line; echo; exit 3",
                        stdin=subprocess.PIPE)
    children = pathlib.Path(f"/proc/{process.pid}/task/{process.pid}/children")
    wait_until(lambda: len(children.read_text().split()) == 4)
    relay = children.read_text().split()[0]
    process.stdout.close()
    wait_until(lambda: state_of(relay) == "Z")
    print(file=process.stdin, flush=True)
    assert process.wait(TIMEOUT_S) == -signal.SIGPIPE


def test_buffered_marks_keep_their_lengths_but_get_no_usage(lab):
    run = lab.record("--marks", "printf", "[PERF] work: 300 ms\n" * 3)
    (row,) = lab.rows("spans")
    assert "marks-buffered" in run.warnings
    assert (row["total_s"], row["cpu_s"], row["peak_memory_bytes"]) == (approx(0.9), None, None)


def test_a_window_has_no_memory_of_a_process_that_had_ended(lab):
    lab.record("sh", "-c", f"{TRUTH} hold 50 0.3; sleep 0.3")
    held = by("role", lab.rows("procs", "--by", "pid"))["truth hold"]
    rows = lab.rows("procs", "--from", held["end_s"] - 1e-5)
    assert held["peak_memory_bytes"] > 50 * MIB
    assert by("role", rows)["truth hold"]["peak_memory_bytes"] is None


@pytest.mark.parametrize("last, value", [("nan", None), ("****", None), ("7.5.", 7.5)])
def test_only_the_last_match_counts(lab, last, value):
    run = lab.record("--metric", r"loss=loss (\S+)", "printf", f"loss 0.5\nloss {last}\n")
    assert run.metrics["loss"] == value and ("metric-unmatched" in run.warnings) == (not value)


def test_job_does_not_wait_for_a_stopped_runprof(lab):
    process = lab.start(RUNPROF, "--metric", r"last=^(\d+)$", "sh", "-c",
                        "kill -STOP $PPID; seq -f %0200.0f 100000; echo over")
    while process.stdout.readline() != "over\n":
        pass
    os.kill(process.pid, 18)
    assert "too fast to read" in " ".join(process.communicate()[1].split())
    assert lab.ask("report")["metrics"]["last"] == 100000


def test_sections_in_the_file_of_marks(lab):
    lab.record("--marks", "--stacks", "sh", "-c", f"""mark() {{ echo "$@" >>$RUNPROF_MARKS; }}
        mark begin all; mark begin compute; {TRUTH} split 0.5 0; mark end compute; sleep 0.2
        mark begin hold it; {TRUTH} hold 80 0.5; mark end hold it; mark end all
        mark value steps 3; sleep 0.3; echo value steps 12 >$RUNPROF_MARKS""")
    rows = by("label", lab.rows("spans"))
    assert rows["compute"]["cpu_s"] == approx(0.5, abs=0.1)
    assert rows["hold it"]["peak_memory_bytes"] > 80 * MIB > rows["compute"]["peak_memory_bytes"]
    assert rows["all"]["total_s"] > rows["compute"]["total_s"] + rows["hold it"]["total_s"]
    assert "split_a" in by("function", lab.rows("hot", "--span", "compute"))
    assert "split_a" not in by("function", lab.rows("hot", "--span", "hold*"))
    assert lab.ask("report")["metrics"]["steps"] == 12
    assert "no span" in lab.refusal(ANALYZE, "hot", "--span", "absent")
    assert not list(lab.folder.glob("*/marks-*"))


def test_bad_and_endless_marks_are_counted(lab):
    run = lab.record("--marks", PYTHON, "-c", """
import os
with open(os.environ["RUNPROF_MARKS"], "a") as marks:
    marks.write("end never\\nbegin forever\\nnonsense\\nvalue wall_s 1\\n" + "x" * 5000000 + "\\n")
    marks.writelines(f"[PERF] flood{n}: 1 ms\\n" for n in range(30000))
""")
    (warning,) = run.summary["warnings"]
    for part in ("over 8 KiB (1)", "not marks (2)", "no begin (1)", "no end (1)", "limits (10002)"):
        assert part in warning["message"]


def test_own_metrics(lab):
    run = lab.record("--metric", r"sypd:higher=([\d.]+) years/day", "--metric", "absent=nothing",
                     "--metric", r"residual=r=(\S+)", "-f", "%{sypd}", "printf",
                     r"1.5 years/day\nr=2.5D-3\n2.5 years/day, 3.25 years/day")
    assert run.stderr == "3.25\n" and run.summary["better"] == {"sypd": "higher"}
    assert run.metrics["residual"] == 0.0025 and run.metrics["absent"] is None
    assert run.warnings == {"metric-unmatched"}


@pytest.mark.parametrize("metric, cause", [("x=(", "parenthesis"), ("x", "NAME=REGEX"),
                                           ("wall_s=1", "taken"), ("a b=1", "letters")])
def test_bad_metric(lab, metric, cause):
    assert cause in lab.refusal(RUNPROF, "--metric", metric, "true")


def test_shares_inside_a_span_add_up(lab):
    lab.record("--marks", PYTHON, "-c", """
import os, time
with open(os.environ["RUNPROF_MARKS"], "a", 1) as marks:
    for turn in range(3):
        print("begin work", file=marks)
        while time.process_time() < 0.15 * (turn + 1): pass
        print("end work", file=marks)
        time.sleep(0.15)
""")
    assert sum(row["cpu_percent"] for row in lab.rows("procs", "--span", "work")) == approx(100)

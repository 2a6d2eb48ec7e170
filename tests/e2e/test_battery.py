"""--repeat, --param and their hooks."""
import json
import os
import pty
import signal

import pytest

from harness import RUNPROF, TIMEOUT_S, TRUTH, by, codes, read_until


def test_every_combination_with_hooks_and_a_closing_table(lab):
    result = lab.run(RUNPROF, "--repeat", 2, "--warmup", 1, "--param", "a=1,2", "--param", "b=x",
                     "--setup", "echo setup $a$b", "--prepare", "echo prepare", "--json", "all",
                     "echo", "{a}{b}", "${a}", "{c}")
    assert result.stdout == "".join(f"setup {a}x\n" + f"prepare\n{a}x ${{a}} {{c}}\n" * 3
                                    for a in "12")
    assert "MEDIAN" in result.stderr and "a=2  wall_s" in result.stderr
    tags = [row["tags"] for row in lab.rows("list", "battery=last")]
    assert [tag["a"] for tag in tags] == ["2", "2", "1", "1"]
    assert len({json.loads(line)["id"] for line in open(lab.folder / "all")}) == 4


def test_values_stay_data(lab):
    hostile = "$(touch hacked); `touch hacked` {v} 'x"
    result = lab.run(RUNPROF, "--param", f"v={hostile}", "--prepare", 'echo "$v" {v}',
                     "echo", "{v}")
    assert result.stdout == f"{hostile} {{v}}\n{hostile}\n"
    assert not (lab.folder / "hacked").exists()


def test_hooks_are_not_measured(lab):
    lab.run(RUNPROF, "--prepare", f"{TRUTH} split 0.3 0", "true")
    assert lab.rows("list")[0]["cpu_s"] < 0.1


def test_failed_runs_are_kept_flagged_and_left_out(lab):
    result = lab.run(RUNPROF, "--repeat", 3, "sh", "-c",
                     "echo >>n; test $(wc -l <n) != 2 || exit 9", status=9)
    assert "1 of 3 runs failed" in result.stderr
    assert [row["failed"] for row in lab.rows("list")] == [False, True, False]
    stats = lab.ask("stats")
    assert by("metric", stats["rows"])["wall_s"]["runs"] == 2 and "failed-runs" in codes(stats)


def test_failed_hook_skips_its_combination(lab):
    result = lab.run(RUNPROF, "--param", "a=1,2", "--setup", "test $a = 2", "echo", "{a}",
                     status=125)
    assert result.stdout == "2\n" and "--setup failed (exit 1)" in result.stderr


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_interruption_keeps_the_finished_runs(lab, send):
    process = lab.start(RUNPROF, "--repeat", 9, "sh", "-c", "echo >>n; test $(wc -l <n) = 3 "
                        "|| exit 0; trap 'exit 0' INT; echo third; while :; do sleep 0.05; done")
    assert process.stdout.readline() == "third\n"
    send(process.pid, signal.SIGINT)
    assert "2 runs of" in process.communicate(timeout=TIMEOUT_S)[1]
    assert process.returncode == -signal.SIGINT
    assert [row["failed"] for row in lab.rows("list")] == [True, False, False]


def test_progress_on_a_terminal(lab):
    terminal, inner = pty.openpty()
    lab.start(RUNPROF, "--repeat", 3, "true", stderr=inner)
    read_until(terminal, r"(?s)█░+ 2 of 3, about .* left.*MEDIAN")


@pytest.mark.parametrize("arguments, cause", [
    (["--repeat", 0], "at least 1"), (["--param", "a b=1"], "KEY=A,B"),
    (["--param", "a=1", "--param", "a=2"], "taken"), (["--repeat", 2, "-r", "x"], "store")])
def test_wrong_use(lab, arguments, cause):
    assert cause in lab.refusal(RUNPROF, *arguments, "true")

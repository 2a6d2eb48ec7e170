"""A battery times what was meant, or says that it does not."""
import os

import pytest

from harness import RUNPROF, codes


def shell(lab, script, **options):
    return lab.run("bash", "-c", script, env={"R": RUNPROF}, **options)


def failures(lab):
    return [row["failed"] for row in reversed(lab.rows("list", "battery=last"))]


@pytest.mark.parametrize("script, name", [
    ("head -c 1000000 /dev/zero | $R --warmup 1 --repeat 2 wc -c", "standard input"),
    ("mkfifo f; head -c 1000000 /dev/zero >f & $R --warmup 1 --repeat 2 wc -c <f", "standard in"),
    ("$R --warmup 1 --repeat 2 wc -c <(head -c 1000000 /dev/zero)", "/dev/fd/")])
def test_a_used_up_pipe_ends_the_battery(lab, script, name):
    result = shell(lab, script, status=125)
    assert [line.split()[0] for line in result.stdout.splitlines()] == ["1000000"]
    assert name in result.stderr and result.stderr.count("\n") == 1
    assert failures(lab) == [True, True]


def test_a_pipe_that_was_empty_at_first_is_watched_too(lab):
    process = lab.start(RUNPROF, "--param", "a=1,2", "sh", "-c", "echo {a}; wc -c", stdin=-1)
    assert process.stdout.readline() == "1\n"
    assert process.communicate("late")[0] == "4\n" and process.returncode == 125
    assert failures(lab) == [False, True]


def test_a_pipe_that_goes_on_is_a_warning(lab):
    result = shell(lab, "yes | $R --repeat 3 head -1")
    assert result.stdout == "y\n" * 3 and result.stderr.count("warning: standard input") == 1
    assert "shared-input" in codes(lab.ask("report"))


@pytest.mark.parametrize("script, printed", [
    ("printf 'a\\nb\\n' | while read x; do $R --repeat 2 echo $x; done", "aabb"),
    ("printf 'a\\nb\\n' >f; while read x; do $R --repeat 2 echo $x; done <f", "aabb"),
    ("echo a | $R --repeat 1 cat", "a"),
    ("$R --param f=<(echo a),<(echo b) cat {f}", "ab"),
    ("mkfifo f; $R --repeat 2 --prepare 'echo a >f &' cat f", "aa"),
    ("printf 'head\\na\\n' >f; { read; $R --warmup 1 --repeat 2 cat; cat; } <f", "aaaa"),
    ("echo a >f; $R --repeat 2 --prepare 'cat >/dev/null' cat <f", "aa"),
    ("echo a >f; $R --repeat 2 sh -c 'cat <&3' 3<f", "aa")])
def test_every_run_gets_its_input(lab, script, printed):
    result = shell(lab, script)
    assert "".join(result.stdout.split()) == printed and "runprof:" not in result.stderr


def test_a_hook_that_takes_the_input(lab):
    result = shell(lab, "echo a | $R --repeat 2 --setup 'read x' cat")
    assert result.stdout == "" and "a hook read from the pipe" in result.stderr


def test_a_wait_for_a_named_pipe_is_explained(lab):
    os.mkfifo(lab.folder / "fifo")
    process = lab.start(RUNPROF, "--repeat", 2, "dd", "if=fifo", "status=none")
    (lab.folder / "fifo").write_text("a")
    assert "fifo is a named pipe" in process.stderr.readline()
    (lab.folder / "fifo").write_text("b")
    assert process.communicate()[0] == "ab"


@pytest.mark.parametrize("arguments", [
    ["OMP_NUM_THREADS=1,2", "env"], ["OMP_NUM_THREADS=4", "env"], ["n=1,2", "echo", "{m}"],
    ["n=1", "sh", "-c", "echo ${n}"], ["n=1,2", "--name", "job{n}", "true"],
    ["n=1,2", "--setup", "echo $number", "true"]])
def test_unused_parameter(lab, arguments):
    key = arguments[0].partition("=")[0]
    assert lab.run(RUNPROF, "--param", *arguments).stderr.count(f"env {key}={{{key}}} ") == 1
    assert "unused-parameter" in codes(lab.ask("report"))


@pytest.mark.parametrize("arguments", [
    ["n=1,2", "env", "N={n}", "true"], ["size=10", "true"],
    ["n=1,2", "--setup", "echo ${n}", "true"], ["n=1,2", "--prepare", "sh build.sh", "true"],
    ["n=(1),[2]", "echo", "{n}"]])
def test_used_parameter(lab, arguments):
    lab.write("build.sh", 'echo "$n"')
    assert "runprof:" not in lab.run(RUNPROF, "--param", *arguments).stderr


@pytest.mark.parametrize("hook", ["--setup", "--prepare"])
def test_braces_in_a_hook(lab, hook):
    battery = [RUNPROF, "--param", "n=1,2", hook]
    assert "write $n" in lab.refusal(*battery, "echo {n}", "echo", "{n}")
    lab.write("template", "n is {n}\n")
    result = lab.run(*battery, 'sed "s/{n}/$n/" template >input', "cat", "input")
    assert result.stdout == "n is 1\nn is 2\n" and "warning: " + hook in result.stderr


def test_comma_in_a_value(lab):
    result = lab.run(RUNPROF, "--param", r"cpus=0\,1,2,a\b\\,c", "printf", "%s\n", "{cpus}")
    assert result.stdout.split() == ["0,1", "2", r"a\b\\", "c"] and "warning" not in result.stderr
    assert [row["tags"]["cpus"] for row in lab.rows("list", r"battery=last,cpus=0\,1")] == ["0,1"]


@pytest.mark.parametrize("values", ["(1,2),(3,4)", '"a,b",c', "-O2,-Wl,-s"])
def test_value_that_was_split_by_mistake(lab, values):
    assert "look like parts of one" in lab.run(RUNPROF, f"--param=v={values}", "echo", "{v}").stderr


def test_a_rank_goes_on_since_the_others_would_wait(lab):
    rank = {"OMPI_COMM_WORLD_RANK": 0, "OMPI_COMM_WORLD_SIZE": 2}
    result = lab.run(RUNPROF, "--repeat", 2, "wc", "-c", input="abc", env=rank)
    assert result.stdout == "3\n0\n" and "have the command open a file" in result.stderr

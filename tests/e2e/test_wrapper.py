"""The job must not be able to tell that it is wrapped."""
import os
import pty
import resource
import signal

import pytest

from harness import (CASES, MIB, RUNPROF, TIMEOUT_S, TRUTH, UNPRIVILEGED, codes, read_until,
                     state_of, wait_until)

SIGNALS = [signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGUSR1,
           signal.SIGUSR2, signal.SIGXCPU]


def test_exit_status(lab):
    run = lab.record("sh", "-c", "exit 43", status=43)
    assert (run.summary["exit_status"], run.summary["signal"]) == (43, None)


def test_death_by_signal(lab):
    run = lab.record("sh", "-c", "ulimit -c 0; kill -SEGV $$", status=-signal.SIGSEGV)
    assert (run.summary["exit_status"], run.summary["signal"]) == (None, signal.SIGSEGV)
    assert "killed by SIGSEGV" in run.stderr


def test_commands_that_cannot_run(lab):
    assert "No such file" in lab.refusal(RUNPROF, "no-such-command", status=127)
    assert "Permission denied" in lab.refusal(RUNPROF, lab.write("plain", "true"), status=126)
    assert lab.rows("list") == []


def test_script_without_interpreter_line(lab):
    assert lab.record(lab.write("script", "echo ran $1", 0o755), "it").stdout == "ran it\n"


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", SIGNALS)
def test_signal_arrives_once_and_clean_up_is_measured(lab, number, send):
    process = lab.start(RUNPROF, CASES, "clean_up", int(number))
    assert process.stdout.readline() == "ready\n"
    send(process.pid, number)
    assert process.communicate(timeout=TIMEOUT_S)[0] == "received 1\n"
    assert process.returncode == 0
    summary = lab.ask("report")
    assert summary["complete"] and summary["recording"].endswith(".h5")
    assert summary["metrics"]["peak_pss_bytes"] > 50 * MIB and summary["metrics"]["cpu_s"] > 0.1


def test_job_control_on_a_terminal(lab):
    terminal, inner = pty.openpty()
    lab.start("bash", "--norc", "-i", stdin=inner, stdout=inner, stderr=inner,
              preexec_fn=lambda: os.close(os.open(os.ttyname(inner), os.O_RDWR)))
    job = f"test -t 0 -a -t 1 && echo job=$$ && exec {CASES} clean_up 2"
    os.write(terminal, f"{RUNPROF} sh -c '{job}'\n".encode())
    pid = int(read_until(terminal, r"job=(\d+)\s+ready").group(1))
    assert os.getpgid(pid) == os.tcgetpgrp(terminal) != pid
    os.write(terminal, b"\x1a")
    read_until(terminal, "Stopped")
    wait_until(lambda: state_of(pid) == "T")
    os.write(terminal, b"fg\n")
    wait_until(lambda: state_of(pid) != "T" and os.getpgid(pid) == os.tcgetpgrp(terminal))
    os.write(terminal, b"\x03")
    assert read_until(terminal, r"(?s)received (\d+).*Saved").group(1) == "1"


def test_standard_input(lab):
    assert lab.record("cat", input="one\ntwo").stdout == "one\ntwo"


@pytest.mark.parametrize("options", [[], ["--stacks"]])
@pytest.mark.parametrize("redirection", ["", "<&- >&- 2>&-", "7</dev/null 9>/dev/null"])
def test_descriptors_are_untouched(lab, redirection, options):
    job = lab.write("job", "for n in $(seq 0 40); do [ -e /proc/$$/fd/$n ] && s=$s,$n; done\n"
                           "echo $s >>seen", 0o755)
    for wrapper in ([], [RUNPROF, *options]):
        lab.run("sh", "-c", f'exec "$@" {redirection}', "sh", *wrapper, "sh", job)
    plain, wrapped = (lab.folder / "seen").read_text().splitlines()
    assert wrapped == plain
    assert lab.ask("report")["complete"]


def unusual_inheritance():
    for number in (signal.SIGHUP, signal.SIGCHLD, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1, signal.SIGTERM])
    resource.setrlimit(resource.RLIMIT_NOFILE, (200, 900))


@pytest.mark.parametrize("setting", [None, unusual_inheritance])
@pytest.mark.parametrize("job", [["grep", "-E", "^Sig(Blk|Ign)|^Umask", "/proc/self/status"],
                                 ["cat", "/proc/self/limits"], ["env"]])
def test_inheritance(lab, job, setting):
    # A sanitizer would otherwise lower runprof's own limit on core files.
    options = {"preexec_fn": setting, "env": {"ASAN_OPTIONS": "disable_coredump=0"}}
    assert lab.record(*job, **options).stdout == lab.run(*job, **options).stdout


def test_broken_pipe(lab):
    result = lab.run("bash", "-c", f"{RUNPROF} yes | head -1; echo ${{PIPESTATUS[0]}}")
    assert result.stdout == "y\n141\n"


def test_returns_before_the_first_sample(lab):
    run = lab.record("--interval", "1h", "true")
    assert lab.ask("report", run.path)["command"] == ["true"]
    assert run.metrics["cpu_s"] > 0 and run.metrics["idle_cpu_percent"] is None


def test_daemon_is_named_and_left_alone(lab):
    run = lab.record("sh", "-c", "setsid sleep 60 >/dev/null 2>&1 & echo $!; sleep 0.5")
    pid = int(run.stdout)
    try:
        assert state_of(pid) != "Z"
        assert "survivors" in run.warnings
        assert f"sleep (pid {pid})" in " ".join(run.stderr.split()) and "--follow" in run.stderr
    finally:
        os.kill(pid, signal.SIGKILL)


def test_empty_environment(lab):
    bare = {"PATH": "", "HOME": None, "RUNPROF_STORE": None}
    run = lab.record("--stacks", TRUTH, "hold", 1, 0, env=bare)
    assert run.truth["workload"] == "hold"
    assert f"recording to {run.path}" in run.stderr
    assert lab.ask("report", run.path)["complete"]


def test_read_only_home(lab):
    (lab.folder / "home").mkdir(0o500)
    run = lab.record("echo", "ran", prefix=UNPRIVILEGED,
                     env={"HOME": lab.folder / "home", "RUNPROF_STORE": None})
    assert run.stdout == "ran\n" and "Permission denied; recording to" in run.stderr
    assert not codes(lab.ask("report", run.path))


def test_default_store_and_clean_working_directory(lab):
    (lab.folder / "work").mkdir()
    for variables, place in [({}, ".local/state"), ({"XDG_STATE_HOME": lab.folder / "x"}, "x")]:
        run = lab.record("true", cwd=lab.folder / "work", env={"RUNPROF_STORE": None, **variables})
        assert run.path == str(lab.folder / place / "runprof" / f"{run.id}.h5")
    assert not os.listdir(lab.folder / "work")


@pytest.mark.parametrize("arguments, cause", [
    (["--frobnicate"], "--frobnicate"), (["--interval", "soon"], "soon"),
    (["--interval", "0"], "1ms"), (["--stacks=0"], "--stacks"), (["--tag", "alone"], "KEY=VALUE"),
    (["--record", "missing/run.h5"], "No such file"), (["--record", "%z"], "%h"),
    (["-f", "%{nonsense}"], "nonsense"), (["-o", "missing/out"], "No such file"),
    (["--json", "missing/out"], "No such file"), (["--no-record", "-r", "x"], "contradict"),
])
def test_wrong_use_runs_nothing(lab, arguments, cause):
    assert cause in lab.refusal(RUNPROF, *arguments, "touch", "ran")
    assert not (lab.folder / "ran").exists() and lab.rows("list") == []

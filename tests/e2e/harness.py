"""Runs the built programs as a user would, each test in a folder and a store of its own."""
import json
import os
import pathlib
import re
import select
import shutil
import signal
import subprocess
import sys
import time

import h5py
import pytest

ROOT = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("RUNPROF_BUILD", ROOT / "build"))
RUNPROF, ANALYZE = BUILD / "bin/runprof", BUILD / "bin/runprof-analyze"
WORKLOADS, SOURCES = BUILD / "workloads", ROOT / "tests/workloads"
TRUTH, CASES = WORKLOADS / "truth", WORKLOADS / "cases"
AGENT = BUILD / "lib/runprof/librunprof-agent.so"
SHIELDED_AGENT = BUILD / "lib/runprof/librunprof-agent-shielded.so"
GENERATE = BUILD / "support/generate"
SANITIZED = b"__asan_init" in RUNPROF.read_bytes()
PYTHON = sys.executable
# In a conda environment, the tools lie beside the interpreter.
PATH = f"{os.path.dirname(PYTHON)}:/usr/bin:/bin:/usr/sbin:/sbin"
TIME = shutil.which("time", path=PATH)
MIB = 1 << 20
# A pattern for this machine's name, but not within the page's packed numbers, which use ? to ~.
HOST = rf"(?<![0-9?-~]){re.escape(os.uname().nodename)}(?![0-9?-~])"
TIMEOUT_S = 120

# Root sees what others cannot; this takes that away.
UNPRIVILEGED = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
SYSTEM_CALLS = {"flock": 73, "ptrace": 101, "perf_event_open": 298, "process_vm_readv": 310,
                "kcmp": 312, "getrandom": 318, "memfd_create": 319, "statx": 332}


def forbidding(action, *calls):
    """A prefix under which those system calls "kill" the caller, or "refuse" it."""
    return [CASES, "forbid", action, ",".join(str(SYSTEM_CALLS[call]) for call in calls)]


def shim(**rules):
    """The environment that makes tests/support/shim.c apply the rules."""
    return {"LD_PRELOAD": WORKLOADS / "shim.so",
            **{f"SHIM_{name.upper()}": rule for name, rule in rules.items()}}


def cgroup(lab, version, limits, place="slurm/job"):
    """A folder that stands in for a hierarchy in which the job is in that place."""
    for name, value in limits.items():
        lab.write(f"cgroup/{name}", f"{value}\n")
    member, mount = {1: ("4:cpu,memory:", "cgroup cgroup rw,cpu,memory"),
                     2: ("0::", "cgroup2 cgroup2 rw")}[version]
    own = lab.write("own", f"{member}/{place}\n")
    mounts = lab.write("mounts", f"30 20 0:26 / {lab.folder}/cgroup rw - {mount}\n")
    return shim(replace=f"[0-9]*/cgroup={own}|[0-9]*/mountinfo={mounts}")


def kernel_files(lab, status, rollup=None, **rules):
    """Every process shows these figures, in MiB."""
    def write(name, figures):
        lines = "".join(f"{key}:\t{mib * 1024} kB\n" for key, mib in figures.items())
        return lab.write(name, f"Name:\tjob\nState:\tS\n{lines}")
    replaced = [f"[0-9]*/status={write('status', status)}",
                f"sys/kernel/osrelease={lab.write('release', '6.8.0-generic')}"]
    if rollup:
        replaced.append(f"[0-9]*/smaps_rollup={write('rollup', rollup)}")
    return shim(replace="|".join(replaced), **rules)


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_S / 2
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result


def read_until(terminal, pattern, patience_s=TIMEOUT_S / 2):
    seen = ""
    while not (match := re.search(pattern, seen)):
        assert select.select([terminal], [], [], patience_s)[0], seen
        more = os.read(terminal, 4096)
        assert more, seen
        seen += more.decode(errors="replace")
    return match


def state_of(pid):
    """The process's state letter; "Z" if it is gone."""
    try:
        return pathlib.Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


def codes(document):
    return {warning["code"] for warning in document["warnings"]}


def by(key, rows):
    """The first row with each value of the key."""
    return {row[key]: row for row in reversed(rows)}


def words(arguments):
    return [word if isinstance(word, bytes) else str(word) for word in arguments]


HOSTILE = "=cmd()</script><script>alert(1)</script><img src=x>;\"'&\x1b[2J"


def hostile_run(lab):
    """With that text, and invalid UTF-8, as its name, a tag, an argument, a span and a function."""
    text = HOSTILE.encode() + b"\xff"
    return lab.record("--stacks", "--marks", "-n", text, "-t", b"tag=" + text, PYTHON, "-c", """
import os, sys, time
def work():
    while time.process_time() < 0.2: sum(range(9999))
work.__code__ = work.__code__.replace(co_name=sys.argv[1], co_filename=sys.argv[1])
work(); os.write(1, b"[PERF] %s: 5 ms\\n" % os.fsencode(sys.argv[1]))
""", text)


class Run:
    """A finished run: its summary, and what the job printed."""

    def __init__(self, summary, result):
        self.summary, self.stdout, self.stderr = summary, result.stdout, result.stderr
        self.metrics, self.path, self.id = summary["metrics"], summary["recording"], summary["id"]
        self.warnings = codes(summary)

    @property
    def truth(self):
        return json.loads(self.stdout.splitlines()[-1])


class Lab:
    def __init__(self, folder):
        self.folder, self.store, self.started = folder, folder / "store", []
        self.environment = {
            "PATH": PATH, "HOME": folder, "TMPDIR": folder, "LANG": "C.UTF-8",
            "TZ": "UTC", "RUNPROF_STORE": self.store, "PYTHONDONTWRITEBYTECODE": "1",
            "ASAN_OPTIONS": "verify_asan_link_order=0:exitcode=99",
            "UBSAN_OPTIONS": "print_stacktrace=1:exitcode=99",
        }

    def env(self, changes=None):
        merged = {**self.environment, **(changes or {})}
        return {name: str(value) for name, value in merged.items() if value is not None}

    def start(self, *command, env=None, **options):
        """Starts a command in a session of its own, which ends with the test."""
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "cwd": self.folder,
                   "stderr": subprocess.PIPE, "errors": "surrogateescape", **options}
        self.started.append(subprocess.Popen(words(command), env=self.env(env),
                                             start_new_session=True, **options))
        return self.started[-1]

    def run(self, *command, status=0, input=None, timeout_s=TIMEOUT_S, **options):
        if input is not None:
            options["stdin"] = subprocess.PIPE
        process = self.start(*command, **options)
        stdout, stderr = process.communicate(input, timeout=timeout_s)
        assert status is None or process.returncode == status, (process.returncode, stderr)
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)

    def record(self, *arguments, prefix=(), **options):
        summary = self.folder / "summary.json"
        result = self.run(*prefix, RUNPROF, "--json", summary, *arguments, **options)
        return Run(json.loads(summary.read_text()), result)

    def analyze(self, *arguments, **options):
        return self.run(ANALYZE, *arguments, **options).stdout

    def ask(self, *arguments, **options):
        return json.loads(self.analyze(*arguments, "--format", "json", **options))

    def rows(self, *arguments, **options):
        return self.ask(*arguments, **options)["rows"]

    def refusal(self, program, *arguments, **options):
        """The one line with which the program refuses the arguments."""
        options.setdefault("status", 125 if program == RUNPROF else 2)
        result = self.run(program, *arguments, **options)
        assert result.stdout == "" and result.stderr.count("\n") == 1, result.stderr
        assert result.stderr.startswith(f"{program.name}: ")
        return result.stderr

    def write(self, name, contents, mode=0o644):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        path.chmod(mode)
        return path

    def series(self, path, *names):
        with h5py.File(self.folder / path) as file:
            return [file[name][:] for name in names]

    def need(self, program):
        return shutil.which(program, path=PATH) or pytest.skip(f"{program} is not installed")

    def compile(self, source, *flags, compiler="cc"):
        program = self.folder / source.stem
        self.run(self.need(compiler), "-D_GNU_SOURCE", "-O2", "-g", "-pthread", *flags,
                 "-o", program, source)
        return program

    def close(self):
        for process in self.started:
            # Until it is reaped, its id cannot have gone to another group.
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()

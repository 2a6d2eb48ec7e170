"""Stacks on aarch64 with Linux 5.10, on a processor with pointer authentication and SVE."""
import pytest
from pytest import approx

from harness import by

SECONDS = 0.4
PROGRAMS = ["leaves-protected", pytest.param("leaves", marks=pytest.mark.long)]
PYTHON = f"""
import _thread, time
def burn():
    end = time.thread_time() + {SECONDS}
    while time.thread_time() < end:
        sum(range(2000))
def outer():
    sorted([1], key=lambda _: burn())
def nap():
    time.sleep({2 * SECONDS})
    done.release()
outer()
done = _thread.allocate_lock()
done.acquire()
_thread.start_new_thread(nap, ())
done.acquire()
"""


@pytest.fixture(scope="module")
def guest(boot):
    guest = boot("arm64", "5.10", CPU="max,pauth-impdef=on")
    assert {"paca", "sve"} <= set(guest.run("grep Features /proc/cpuinfo").stdout.split())
    return guest


def stacks_of(guest, run, clock, *options):
    """Each stack, as its frames from the root with `;` after each, and its seconds."""
    lines = guest.lab.analyze("export", run.summary["recording"], "--as", "folded", "--clock",
                              clock, "--all-threads", *options).splitlines()
    return {stack + ";": int(ms) / 1000 for stack, ms in (line.rsplit(" ", 1) for line in lines)}


def seconds(stacks, *pieces):
    """Of the stacks that have all the pieces, and were followed to their root."""
    return sum(time for stack, time in stacks.items()
               if all(piece in stack for piece in pieces) and "[unwinding failed]" not in stack)


def test_split(guest):
    run = guest.record("--stacks=250", "--running-stacks=on", "truth", "split", 6, 1)
    running = stacks_of(guest, run, "cpu")
    parts = {name: seconds(running, "_start;", f";{name};")
             for name in ("split_a", "split_b", "split_c")}
    shares = {name: time / sum(parts.values()) for name, time in parts.items()}
    print(shares, parts, run.truth)
    assert "Arm implementer 0x00, part 0x051" in str(run.summary)
    assert shares == approx({name: run.truth[name] for name in shares}, abs=0.05)
    assert sum(parts.values()) == approx(6, rel=0.15)
    waits = by("function", guest.lab.rows("hot", run.summary["recording"], "--clock", "wait"))
    assert waits["_start"]["total_s"] >= waits["split_blocked"]["total_s"] > 0.6
    assert seconds(stacks_of(guest, run, "wait"), ";main;run_split;split_blocked;", "nanosleep;")


@pytest.mark.parametrize("program", PROGRAMS)
def test_running_where_the_rules_do_not_suffice(guest, program):
    run = guest.record("--stacks=250", "--running-stacks=on", program, "run", SECONDS)
    stacks = stacks_of(guest, run, "cpu")
    for pieces in ([";main;with_alloca;compute;"], [";main;in_vdso;"], [";main;through_stubs;"],
                   [";main;in_handler;raise;", ";[signal];on_signal;compute;"]):
        assert seconds(stacks, "_start;", *pieces) > SECONDS / 2, (pieces, stacks)
    assert seconds(stacks, ";main;in_vdso;now;clock_gettime;__kernel_clock_gettime;")
    assert seconds(stacks, f";main;through_stubs;{program}+0x")
    assert not [stack for stack in stacks if "[unwinding failed]" in stack and "gettime" in stack]


@pytest.mark.parametrize("agent", ["on", pytest.param("off", marks=pytest.mark.long)])
@pytest.mark.parametrize("program", PROGRAMS)
def test_waiting_in_a_function_that_saves_no_return_address(guest, program, agent):
    run = guest.record("--running-stacks", agent, program, "wait", 5 * SECONDS)
    stacks = stacks_of(guest, run, "wait")
    assert seconds(stacks, "_start;", ";main;directly;on_futex;syscall;"), stacks
    assert seconds(stacks, ";on_mutex;pthread_mutex_lock;"), stacks
    # Where the caller cannot be told, no other is put in its place.
    right = [";on_futex;syscall;", ";on_clock;syscall;", "[unwinding failed];syscall;",
             ";through_pointer;[caller unknown];syscall;"]
    in_leaf = [stack for stack in stacks if ";syscall;" in stack]
    assert all(any(end in stack for end in right) for stack in in_leaf), stacks
    if program == "leaves-protected":
        assert seconds(stacks, "_start;", ";main;through_pointer;", ";syscall;"), stacks


def test_python(guest):
    guest.lab.write("job.py", PYTHON)
    run = guest.record("--stacks", "--running-stacks=on", "python3", "-S", "job.py")
    running, waiting = (stacks_of(guest, run, clock) for clock in ("cpu", "wait"))
    assert seconds(running, "__libc_start_main;", ";<module> (job.py);outer (job.py);"
                   "<lambda> (job.py);burn (job.py);") > SECONDS / 2, running
    assert seconds(waiting, ";nap (job.py);", "nanosleep;"), waiting
    assert seconds(waiting, "__libc_start_main;", ";<module> (job.py);"), waiting


@pytest.mark.long
def test_generated_programs_behave_the_same(guest):
    """They move handlers between signal stacks. Writes to the host's folder are slow."""
    guest.lab.write("all.sh", "for seed in {1..12}; do\n"
                    'odd_programs "$seed" "$1" 2>&1; echo "seed $seed: status $?"; done >/tmp/all\n'
                    "cat /tmp/all\n")
    sampled = guest.record("--stacks=250", "--running-stacks=on", "bash", "all.sh", 2)
    plain = guest.record("bash", "all.sh", 0)
    assert sampled.stdout.splitlines() == plain.stdout.splitlines()
    assert "handler" in plain.stdout and sampled.summary["stacks"]["samples"]

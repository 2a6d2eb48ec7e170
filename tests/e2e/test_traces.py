"""The agent trusts no memory of the job's, keeps inside its limits, and leaves no trace."""
import pytest

from harness import CASES, PYTHON, TRUTH, WORKLOADS, by, forbidding

TRACES = WORKLOADS / "traces"
SYS_TIMER_CREATE = 222
NO_TIMERS = [CASES, "forbid", "kill", SYS_TIMER_CREATE]


@pytest.mark.parametrize("prefix, case, output", [
    ([], "masked_coroutine", "0\n"), ([], "stale_signal_stack", "0\n"),
    ([], "fills_its_own_limit", "allocated\n"), ([], "keeps_loader_error", "kept\n"),
    ([], "gives_up_privileges", "0\n"),
    (forbidding("kill", "process_vm_readv"), "masked_coroutine", "0\n")])
def test_unharmed_and_still_sampled(lab, prefix, case, output):
    assert lab.record("--stacks=250", TRACES, case, prefix=prefix).stdout == output
    functions = by("function", lab.rows("hot"))
    assert functions["compute"]["total_s"] > 0.15


@pytest.mark.parametrize("case", ["ignores_urgent_signal", "more_threads_than_signals"])
def test_unharmed(lab, case):
    assert lab.record("--stacks", TRACES, case).stdout == lab.run(TRACES, case).stdout


def test_tight_limit_is_named(lab):
    lab.record("--stacks", "sh", "-c", f"ulimit -v 30000; exec {TRUTH} split 0.3 0")
    assert "ulimit" in lab.ask("hot")["coverage"]["missing"][0]["reason"]


@pytest.mark.parametrize("sandbox", [NO_TIMERS, forbidding("kill", "process_vm_readv")])
def test_filter_inherited_across_exec(lab, sandbox):
    lab.record("--stacks", *sandbox, TRUTH, "split", 0.3, 0)
    assert "sandboxed" in lab.ask("hot")["coverage"]["missing"][0]["reason"]


def test_filter_of_a_launcher_that_has_no_agent(lab):
    script = 'a=$LD_PRELOAD; unset LD_PRELOAD; exec "$@" env LD_PRELOAD=$a echo alive'
    assert lab.record("--stacks", "sh", "-c", script, "sh", *NO_TIMERS).stdout == "alive\n"


def test_filter_from_before_the_launch_that_forbids_timers(lab):
    run = lab.record("--stacks", "echo", "alive", prefix=NO_TIMERS)
    assert run.stdout == "alive\n" and "agent-off" in run.warnings


def test_ldd_lists_only_the_programs_own_libraries(lab):
    def libraries(output):
        return [line.split()[0] for line in output.splitlines()]

    command = [lab.need("ldd"), TRUTH]
    assert libraries(lab.record("--stacks", *command).stdout) == libraries(lab.run(*command).stdout)


BEGINS_IN_THE_KERNEL = """
import mmap, threading, time
def fill():
    kept.append(mmap.mmap(-1, 400 << 20, flags=mmap.MAP_PRIVATE | mmap.MAP_POPULATE))
    spent.append(time.thread_time())
kept, spent = [], []
while sum(spent) < 0.5:
    thread = threading.Thread(target=fill)
    thread.start(); thread.join(); kept.clear()
print(sum(spent))
"""


def test_a_thread_that_begins_with_a_long_system_call_has_that_time(lab):
    spent_s = lab.record("--stacks", PYTHON, "-c", BEGINS_IN_THE_KERNEL).truth
    seen_s = by("function", lab.rows("hot", "--top", 999))["fill"]["total_s"]
    assert seen_s == pytest.approx(spent_s, rel=0.3)


def test_brief_threads_are_covered_without_bias(lab):
    ticked = lab.record("--stacks", TRACES, "brief_threads", 600).truth
    rows = by("function", lab.rows("hot"))
    truth = {"first_third": 0.6, "the_rest": 1.2, "briefer": 0.6}
    seen = {name: rows[name]["total_s"] for name in truth}
    assert seen == pytest.approx(ticked, rel=0.15)
    if ticked != pytest.approx(truth, rel=0.1):
        pytest.skip("this machine is so crowded that threads start in step with its ticks")
    assert sum(seen.values()) > 0.85 * sum(truth.values())
    # Four standard errors of counting ticks of 4 ms.
    assert seen == pytest.approx(truth, abs=0.2)

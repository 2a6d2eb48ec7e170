"""The shield, for kernels whose CPU timers interrupt calls. tests/platforms has a real one."""
import os
import shutil

import pytest
from pytest import approx

from harness import AGENT, BUILD, RUNPROF, SHIELDED_AGENT, TRUTH, WORKLOADS, by, shim
from stacks import CPU, samples
from test_versions import exported

SHIELD = WORKLOADS / "shield"
SHIELDED = ["--stacks=250", "--running-stacks=shielded"]
SHOW_PRELOAD = ["sh", "-c", "echo $LD_PRELOAD"]


def broken(run):
    return {name for name, count in run.truth.items() if count}


def booted(lab, boot, **rules):
    return shim(replace=f"*/boot_id={lab.write('boot_id', boot)}", **rules)


def unshielded(lab):
    """An environment in which the kernel has passed its test, whichever it is."""
    lab.write(f"runprof-{os.getuid()}/timers-passed", "safe\n").parent.chmod(0o700)
    return booted(lab, "passed")


def test_a_storm_of_our_signal_breaks_no_call(lab):
    job = [SHIELD, "calls", 0.03, 0, "storm"]
    run = lab.record(*SHIELDED, *job)
    assert broken(run) == set()
    assert set(exported(SHIELDED_AGENT)) - set(exported(AGENT)) <= set(run.truth)
    control = lab.record("--stacks", *job, env=unshielded(lab))
    assert "poll" in broken(control) and len(broken(control)) > 20


def test_waits_for_any_signal_never_get_ours(lab):
    run = lab.record(*SHIELDED, SHIELD, "calls", 0.5, 0.001)
    assert broken(run) == set() and run.summary["stacks"]["samples"] > 50
    lab.record(*SHIELDED, SHIELD, "reads_signals")


def test_every_way_out_of_a_call_lowers_the_shield(lab):
    run = lab.record(*SHIELDED, SHIELD, "ways_out")
    assert run.stdout == lab.run(SHIELD, "ways_out").stdout
    rows = by("function", lab.rows("hot", "--top", 0))
    for name in ("in_handler", "after_jump", "in_cleanup", "in_forked_child", "after_system"):
        assert rows[name]["total_s"] > 0.05, name


@pytest.mark.parametrize("case", ["resets_handlers", "blocks_all_signals", "jumps_out_of_a_mask",
                                  "works_in_a_masked_handler"])
def test_hazard_is_harmless_and_still_sampled(lab, case):
    lab.record(*SHIELDED, WORKLOADS / "hazards", case)
    assert by("function", lab.rows("hot"))["compute"]["total_s"] > 0.15


def test_time_in_a_call_goes_to_that_call(lab):
    run = lab.record(*SHIELDED, SHIELD, "reads", 1)
    stacks = [(sample, [frame.function for frame in sample.frames]) for sample in samples(run.path)]
    reading_s = sum(sample.seconds for sample, names in stacks
                    if sample.activity == CPU and "reads" in names and names[-1].endswith("read"))
    assert reading_s / run.metrics["cpu_s"] == approx(run.truth, abs=0.1)
    waits = [sample for sample, names in stacks if names and names[-1].endswith("poll")]
    assert waits and all("main" in [frame.function for frame in wait.frames] for wait in waits)
    assert not [frame for wait in waits for frame in wait.frames if "runprof" in frame.module]


def test_only_a_kernel_whose_timers_interrupt_gets_the_shield(lab):
    run = lab.record("--stacks", *SHOW_PRELOAD, env=booted(lab, "first", interrupt_poll=1))
    assert SHIELDED_AGENT.name in run.stdout and not run.warnings
    # The verdict is kept until the next boot.
    assert lab.record("--stacks", *SHOW_PRELOAD, env=booted(lab, "first")).stdout == run.stdout
    assert AGENT.name in lab.record("--stacks", *SHOW_PRELOAD, env=booted(lab, "second")).stdout


def test_a_shield_that_is_not_proven_is_used_only_if_forced(lab):
    for part in ("bin", "lib"):
        shutil.copytree(BUILD / part, lab.folder / part)
    shutil.copy(WORKLOADS / "shim.so", lab.folder / SHIELDED_AGENT.relative_to(BUILD))
    job = ["sh", "-c", "grep -c shielded /proc/$$/maps; exec sleep 0.6"]
    env = booted(lab, "first", interrupt_poll=1)
    result = lab.run("bin/runprof", "--stacks", *job, env=env)
    assert result.stdout == "0\n" and "could not be tested" in " ".join(result.stderr.split())
    assert lab.ask("hot", "--clock", "wait")["reasons"][0]["reason"] == "sleep"
    assert int(lab.run("bin/runprof", "--running-stacks=on", *job, env=env).stdout) > 0


def test_running_stacks_off_leaves_the_waits(lab):
    assert lab.record("--running-stacks=off", *SHOW_PRELOAD).stdout == "\n"
    lab.record("--running-stacks=off", TRUTH, "split", 0, 0.5)
    assert by("function", lab.rows("hot", "--clock", "wait"))["split_blocked"]["total_s"] > 0.3


@pytest.mark.parametrize("arguments", [["--running-stacks=maybe", "true"],
                                       ["--running-stacks=shielded", "--pid", 1]])
def test_refusals(lab, arguments):
    assert "running" in lab.refusal(RUNPROF, *arguments)

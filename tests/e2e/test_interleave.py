"""--interleave: the order of runs and hooks, and the record of it."""
import signal

import pytest

from harness import RUNPROF

BATTERY = [RUNPROF, "--interleave", "--repeat", 2, "--param", "v=a,b"]


def turns(lab):
    return [(row["tags"]["v"], row["tags"].get("round"), row["failed"])
            for row in reversed(lab.rows("list", "battery=last"))]


def test_combinations_take_turns_after_the_warmup(lab):
    result = lab.run(*BATTERY, "--warmup", 1, "--prepare", "printf +", "printf", "{v}")
    assert result.stdout == "+a+b" * 3
    assert turns(lab) == [(v, round, False) for round in "12" for v in "ab"]


def test_a_warmup_follows_each_setup(lab):
    result = lab.run(*BATTERY, "--warmup", 1, "--setup", 'printf "[$v]"', "printf", "{v}")
    assert result.stdout == "[a]aa[b]bb" * 2 and len(turns(lab)) == 4


def test_one_combination_has_no_rounds(lab):
    result = lab.run(*BATTERY[:-1], "v=a", "--setup", "printf +", "printf", "{v}")
    assert result.stdout == "+aa" and turns(lab) == [("a", None, False)] * 2


def test_a_failed_combination_is_not_tried_again(lab):
    result = lab.run(*BATTERY, "--setup", "test $v = b", "printf", "{v}", status=125)
    assert result.stdout == "bb" and result.stderr.count("--setup failed") == 1
    assert turns(lab) == [(v, round, v == "a") for round in "12" for v in "ab"]


def test_interruption_keeps_the_finished_rounds(lab):
    process = lab.start(*BATTERY, "sh", "-c", "test -e {v} || exec touch {v}; echo; exec sleep 99")
    process.stdout.readline()
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert turns(lab) == [("a", "1", False), ("b", "1", False), ("a", "2", True)]


@pytest.mark.parametrize("option", ["--param", "--tag"])
def test_the_name_round_is_taken_only_when_interleaving(lab, option):
    assert "'round'" in lab.refusal(*BATTERY, option, "round=1", "true")
    assert lab.run(RUNPROF, "--repeat", 1, option, "round=1", "echo", "ran").stdout == "ran\n"

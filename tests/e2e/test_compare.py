"""compare on matrices and batteries: which runs it pairs, how sure it is, and what it blames."""
import csv
import datetime
import io
import itertools
import random
import re

import numpy
import pytest
import scipy.stats
from pytest import approx

from harness import ANALYZE, PYTHON, RUNPROF, by, codes


def battery(lab, heading, rows):
    """Imports runs that started a minute apart, in this order."""
    start = datetime.datetime(2026, 1, 1)
    lines = [f"name,started,{heading}"]
    for minute, row in enumerate(rows):
        started = (start + datetime.timedelta(minutes=minute)).isoformat()
        lines.append(",".join(map(str, ["m", started, *row])))
    lab.analyze("import", lab.write("runs.csv", "\n".join(lines)))


OPERATIONS = {"create": 40, "update": 4, "extract_with_a_long_name": 10, "check": 2}
CELLS = list(itertools.product(OPERATIONS, ["build", "run"], [1, 2]))


def seconds(operation, folder, workers, version):
    faster = version == "new" and (operation, folder) == ("check", "run")
    return OPERATIONS[operation] * len(folder) / workers / (2 if faster else 1)


def matrix(lab, cells=CELLS):
    battery(lab, "tag.v,tag.op,tag.dir,workers,repeat,wall_s",
            [(version, *cell, repeat, seconds(*cell, version) * (1 + repeat % 2 / 500))
             for version in ("old", "new") for cell in cells for repeat in range(5)])


@pytest.mark.parametrize("options", [[], ["--by", "op"], ["--by", "name"],
                                     ["--by", "op,dir,workers"], ["--by", "parameters"]])
def test_unlike_cells_are_never_pooled(lab, options):
    matrix(lab)
    rows = lab.rows("compare", "v=old", "v=new", *options)
    assert {(row["op"], row["dir"], int(row["workers"])): (row["base"], row["new"], row["new_runs"])
            for row in rows} == {
                cell: approx((seconds(*cell, "old"), seconds(*cell, "new"), 5)) for cell in CELLS}
    assert sorted(row["verdict"] for row in rows) == ["better"] * 2 + ["same"] * 14


def test_a_matrix_is_pivoted_for_people_only(lab):
    matrix(lab)
    text = lab.analyze("compare", "v=old", "v=new")
    assert "…" not in text and max(map(len, text.splitlines())) <= 80
    assert re.findall(r"extract_with_a_long_name  build  (.*) →", text) == ["50 s", "25 s"]
    markdown = lab.analyze("compare", "v=old", "v=new", "--format", "markdown").replace("\\", "")
    assert "| op | dir | workers=1 | workers=2 |" in markdown
    (line,) = (line for line in markdown.splitlines() if line.startswith("| check | run |"))
    assert "6.00 s → 3.00 s, -50.0%; better" in line and "3.00 s → 1.50 s" in line
    assert "6 more" in lab.analyze("compare", "v=old", "v=new", "--format", "markdown", "--top", 2)
    rows = list(csv.DictReader(io.StringIO(
        lab.analyze("compare", "v=old", "v=new", "--format", "csv"))))
    assert len(rows) == 16 and (rows[0]["op"], rows[0]["base"]) == ("create", "200")
    stats = lab.analyze("stats", "v=old", "--by", "op,dir,workers")
    assert "workers=2" in stats and "extract_with_a_long_name  run    30 s (0.20%, 5)" in stats


def test_labels_too_long_for_the_screen_stay_whole(lab):
    folders = ["/a" * 50 + "/one" + "/b" * 20, "/a" * 50 + "/two" + "/b" * 20]
    battery(lab, "tag.v,tag.dir,wall_s", [(v, folder, 1) for v in "ab" for folder in folders])
    text = lab.analyze("compare", "v=a", "v=b")
    assert all(folder in text for folder in folders) and "unclear" in text


def test_cells_without_a_partner_are_named(lab):
    battery(lab, "tag.v,tag.op,workers,wall_s", [
        ("old", "check", 1, 5), ("old", "check", 2, 3), ("old", "update", 1, 9),
        ("new", "check", 1, 4), ("new", "check", 8, 1), ("far", "x", 3, 1), ("far", "x", 4, 1)])
    answer = lab.ask("compare", "v=old", "v=new")
    assert [(row["base"], row["new"]) for row in answer["rows"]] == [(5, 4)]
    assert [(row["side"], row["op"], row["workers"]) for row in answer["unpaired"]] == [
        ("base", "check", "2"), ("base", "update", "1"), ("new", "check", "8")]
    unpaired = by("code", answer["warnings"])["unpaired"]
    assert "workers=8 op=check (only in NEW)" in unpaired["message"]
    assert "workers=4 (only in NEW)" in lab.refusal(ANALYZE, "compare", "v=old", "v=far")


def test_a_name_that_repeats_a_parameter_is_no_label(lab):
    rows = [f"tool {workers},{v},{workers},{workers},1" for v in "ab" for workers in (1, 2)]
    lab.analyze("import", lab.write("runs.csv", "\n".join(["name,tag.v,workers,n,wall_s", *rows])))
    for command in (["compare", "v=a", "v=b"], ["stats", "v=a"]):
        assert [row["name"] for row in lab.rows(*command)] == ["tool 1", "tool 2"]
        text = lab.analyze(*command)
        assert "tool" not in text and re.search(r"workers=2.* wall_s", text)
    lab.analyze("import", lab.write("more.csv", "name,tag.v,n,wall_s\nsea,c,1,1\nice,c,2,1"))
    for command in (["compare", "v=c", "v=c"], ["stats", "v=c"]):
        assert [row["group"] for row in lab.rows(*command)] == ["sea n=1", "ice n=2"]


def test_one_setting_is_set_against_each_of_several(lab):
    battery(lab, "workers,wall_s", [(1, 8), (2, 4), (4, 2)])
    rows = lab.rows("compare", "workers=1", "workers=[24]")
    assert [(row["group"], row["new"]) for row in rows] == [
        ("workers=1 → 2", 4), ("workers=1 → 4", 2)]


def test_a_recorded_battery_is_paired_by_cell_and_round(lab):
    lab.run(RUNPROF, "--interleave", "--repeat", 2, "--param", "v=a,b", "--param", "op=x y,z",
            "--name", "job {v} {op}", "echo", "{v}{op}")
    rows = lab.rows("compare", "v=a", "v=b", "--metric", "wall_s")
    assert [(row["cell"], row["rounds"]) for row in rows] == [
        ({"op": "x y"}, 2), ({"op": "z"}, 2)]


@pytest.mark.parametrize("aggregate", ["median", "mean"])
def test_no_interval_goes_below_all_of_the_time(lab, aggregate):
    cells = {"few": ([9.2, 10.6], [3.8, 5.8]), "loose": ([2.38, 2.42], [2.15, 2.69]),
             "outliers": ([1, 1, 1, 30, 40], [1, 1, 0.9, 1, 1]), "zero": ([0, 2], [0, 1])}
    battery(lab, "tag.v,tag.op,wall_s", [(side, name, value) for name, sides in cells.items()
                                         for side in (0, 1) for value in sides[side]])
    rows = lab.rows("compare", "v=0", "v=1", "--agg", aggregate)
    assert len(rows) == 4
    assert all(-100 <= row["low_percent"] <= row["change_percent"] for row in rows)


def test_two_runs_a_side_show_only_a_large_change(lab):
    times = {"old": [9.0, 9.1], "lucky": [5.95, 6.0], "rewritten": [0.9, 0.91]}
    battery(lab, "tag.v,wall_s,peak_memory_bytes",
            [(v, time, time * 1e9) for v in times for time in times[v]])
    answer = lab.ask("compare", "v=old", "v=lucky")
    assert [row["verdict"] for row in answer["rows"]] == ["unclear", "better"]
    assert answer["rows"][0]["high_percent"] > 0 and answer["rows"][0]["p_value"] > 0.05
    assert all("--interleave" in warning["message"] for warning in answer["warnings"])
    assert codes(answer) == {"few-runs", "not-interleaved"}
    assert lab.rows("compare", "v=old", "v=rewritten")[0]["verdict"] == "better"


def test_a_sliding_machine_is_no_change(lab):
    battery(lab, "tag.v,wall_s", [(turn // 10, 10 * 0.98 ** turn) for turn in range(20)])
    answer = lab.ask("compare", "v=0", "v=1")
    assert answer["rows"][0]["change_percent"] < -18 and answer["rows"][0]["verdict"] == "unclear"
    assert codes(answer) == {"not-interleaved"}


@pytest.mark.parametrize("rounds", [4, 12, 60])
def test_rounds_agree_with_scipy(lab, rounds):
    chance = random.Random(rounds)
    base, new = (numpy.array([round(level * 1.3 ** (turn % 7) * chance.gauss(1, 0.01), 5)
                              for turn in range(rounds)]) for level in (10, 11))
    runs = [("b1", turn, side, values[turn])
            for turn in range(rounds) for side, values in enumerate([base, new])]
    battery(lab, "tag.battery,tag.round,tag.v,wall_s", [*runs, ("b1", rounds, 0, 20)])
    answer = lab.ask("compare", "v=0", "v=1")
    (row,) = answer["rows"]
    assert (row["verdict"], row["rounds"]) == ("worse", rounds)
    assert row["change_percent"] == approx(10, abs=2)
    assert "not-interleaved" not in codes(answer)

    def p_value(ratio):
        logarithms = numpy.log(new / base / ratio)
        if rounds < 6:
            return scipy.stats.ttest_1samp(logarithms, 0).pvalue
        return scipy.stats.binomtest(int(sum(logarithms > 0)), rounds).pvalue
    assert row["p_value"] == approx(p_value(1), rel=1e-4, abs=1e-9)
    for end, outwards in [(row["low_percent"], -1e-6), (row["high_percent"], 1e-6)]:
        assert p_value(1 + end / 100 + outwards) <= 0.05 < p_value(1 + end / 100 - outwards)


SCRIPT = """
import fractions, sys, time
def compute(end):
    while time.process_time() < end:
        sum(fractions.Fraction(1, n) for n in range(1, 300))
def fetch(seconds):
    time.sleep(seconds)
compute(time.process_time() + float(sys.argv[1])); fetch(float(sys.argv[2]))
"""


def test_changes_in_the_users_terms(lab):
    script = lab.write("model.py", SCRIPT)
    lab.record("--stacks", PYTHON, script, 0.1, 0.6)
    lab.record("--stacks", PYTHON, script, 0.6, 0.1)
    answers = {view: lab.ask("compare", "last~1", "last", *view.split())
               for view in ("", "--own", "--python")}
    for view, sleeper in [("", "clock_nanosleep"), ("--own", "fetch"), ("--python", "fetch")]:
        (wait,) = (row for row in answers[view]["functions_waiting"] if row["reason"] == "sleep")
        assert wait["function"] == sleeper and wait["change_s"] < -0.2
        assert sleeper not in by("function", answers[view]["functions_cpu"])
    own, python = (answers[view]["functions_cpu"] for view in ("--own", "--python"))
    change_s = sum(row["change_s"] for row in own if row["module"] == "model.py")
    assert change_s == approx(0.5, abs=0.1)
    assert "fractions.py" in by("module", python) and "fractions.py" not in by("module", own)
    assert any(row.get("call") for row in own)
    assert "fractions.py" in by("module", lab.ask(
        "compare", "last~1", "last", "--own", "--own-code", "*/fractions.py")["functions_cpu"])
    text = lab.analyze("compare", "last~1", "last", "--own")
    assert text.index("CPU time that changed") < text.index("Waiting that") < text.index("fetch")


def test_views_say_what_they_lack(lab):
    battery(lab, "tag.v,wall_s", [("a", 1), ("b", 2)])
    assert "no-stacks" in codes(lab.ask("compare", "v=a", "v=b", "--own"))
    assert "--python" in lab.refusal(ANALYZE, "compare", "v=a", "v=b", "--own", "--python")


def test_contention_in_one_cell_is_said_of_that_cell(lab):
    battery(lab, "tag.v,workers,wall_s,cpu_s,runqueue_wait_s",
            [("old", 1, 10, 10, 0), ("new", 1, 10, 10, 0),
             ("old", 2, 10, 10, 0), ("new", 2, 10, 10, 6)])
    message = by("code", lab.ask("compare", "v=old", "v=new")["warnings"])["contention-differs"]
    assert "at workers=2: " in message["message"] and "60% in the new" in message["message"]

"""Where trend places a step, and the commits that it gives git bisect."""
import datetime
import random
import shlex

import pytest

COMMITS = [f"c{night}" for night in range(60)]


def history(lab, commits=COMMITS, after=112, slow=()):
    """The level changes on night 40."""
    chance = random.Random(2)
    lines = ["name,started,commit,wall_s"]
    for night, commit in enumerate(commits):
        level = 150 if night in slow else after if night >= 40 else 100
        day = datetime.date(2026, 1, 1) + datetime.timedelta(night)
        lines.append(f"model,{day},{commit},{level * chance.gauss(1, 0.01):.2f}")
    runs = lab.rows("import", lab.write("nights.csv", "\n".join(lines)))
    answer = lab.ask("trend", "name=model")
    (step,) = answer["rows"]
    return [run["id"] for run in runs], step, answer["outliers"]


@pytest.mark.parametrize("slow, named, earliest, latest", [
    ([], 40, 40, 40), ([39], 40, 39, 40), ([38, 39], 40, 38, 40), ([40], 41, 40, 41),
    ([41], 40, 40, 40)])
def test_an_outlier_widens_the_range_and_takes_no_blame(lab, slow, named, earliest, latest):
    ids, step, outliers = history(lab, slow=slow)
    assert (step["id"], step["commit"]) == (ids[named], f"c{named}")
    assert (step["earliest_id"], step["latest_id"]) == (ids[earliest], ids[latest])
    assert step["range_runs"] == latest - earliest + 1
    assert step["bisect"] == f"git bisect start c{latest} c{earliest - 1}"
    assert step["bisect"] in lab.analyze("trend", "name=model")
    assert sorted(row["commit"] for row in outliers) == [f"c{night}" for night in slow]


@pytest.mark.parametrize("after", [112, 88])
def test_git_finds_the_commit_from_the_printed_command(lab, after):
    git = [lab.need("git"), "-c", "user.name=a", "-c", "user.email=a@example.invalid"]
    lab.run(*git, "init", "-q")
    for number in range(5):
        lab.run(*git, "commit", "-q", "--allow-empty", "-m", number)
    hashes = lab.run(*git, "rev-list", "--reverse", "HEAD").stdout.split()
    history(lab, [hashes[0]] * 39 + [hashes[1]] + [hashes[4]] * 20, after, slow=[39])
    (command,) = [line for line in lab.analyze("trend", "name=model").splitlines() if "git" in line]
    lab.run(*shlex.split(command))
    found = lab.run(*git, "bisect", "run", "sh", "-c", "test $(git log -1 --format=%s) -lt 3")
    assert f"{hashes[3]} is the first" in found.stdout


def test_runs_without_a_commit_widen_the_search(lab):
    step = history(lab, COMMITS[:38] + [""] * 4 + COMMITS[42:])[1]
    assert (step["commit"], step["old_commit"], step["new_commit"]) == (None, "c37", "c42")


@pytest.mark.parametrize("commit, stayed", [("abc1234", True), ("", False)])
def test_nothing_to_bisect(lab, commit, stayed):
    assert history(lab, [commit] * 60)[1]["bisect"] is None
    text = lab.analyze("trend", "name=model")
    assert "git" not in text and ("The commit stayed" in text) == stayed


def test_a_commit_stays_one_word(lab):
    step = history(lab, ["v1 $old"] * 40 + ["v2 (new)"] * 20)[1]
    assert shlex.split(step["bisect"])[3:] == ["v2 (new)", "v1 $old"]

"""The output is checked against /usr/bin/time itself."""
import re

import pytest

from harness import MIB, RUNPROF, TIME, TRUTH


def shape(text):
    """What is left when the figures, which differ between two runs, are taken out."""
    return re.sub(r"(?<![.:\d])\d+|\?(?=%)", "N", re.sub(r"(?<=[.:])\d\d", "nn", text))


@pytest.mark.parametrize("script", ["exit 0", "exit 3", "kill -TERM $$"])
@pytest.mark.parametrize("options", [["-v"], ["-p"], ["-q"], ["-q", "-v"], ["-p", "-f", "%e"],
                                     ["-f", "%e %E %U %S %P %M %F %R %c %w %I %O"]])
def test_same_layout(lab, options, script):
    ours, theirs = (lab.run(program, *options, "sh", "-c", script, status=None).stderr
                    for program in (RUNPROF, TIME))
    assert shape(ours) == shape(theirs)


@pytest.mark.parametrize("text", ["%C|%x|%Z", r"a\tb\nc\\d\qe", "%% %y", "%X %D %K %p %t %W", "",
                                  "%r %s %k", "end%"])
def test_same_text(lab, text):
    job = ["sh", "-c", "exit 3", "two words"]
    expected = lab.run(TIME, "-f", text, *job, status=3).stderr
    # After a lone % at the end, GNU time 1.10 ends the line. runprof keeps to 1.9, which does not.
    expected = expected.rstrip("\n") if text.endswith("%") else expected
    assert lab.run(RUNPROF, "-f", text, *job, status=3).stderr == expected
    assert lab.run(RUNPROF, *job, status=3, env={"TIME": text}).stderr == expected


def test_same_figures(lab):
    outer = lab.run(RUNPROF, "-f", "%M %R %U %S", TIME, "-f", "%M %R %U %S",
                    TRUTH, "threads", 1, 100, 0.2)
    theirs, ours = ([float(word) for word in line.split()] for line in outer.stderr.splitlines())
    assert ours[:2] == pytest.approx(theirs[:2], rel=0.03)
    assert sum(ours[2:]) == pytest.approx(sum(theirs[2:]), abs=0.04)


def test_output_file_and_append(lab):
    for options in (["-f", "lost"], ["-f", "first"], ["-a", "-f", "second"]):
        assert lab.run(RUNPROF, "-o", "out", *options, "true").stderr == ""
    assert (lab.folder / "out").read_text() == "first\nsecond\n"


def test_metrics_in_a_format(lab):
    run = lab.record("-f", "%{peak_memory_bytes} %{startup_s}", TRUTH, "hold", 50, 0.1)
    assert run.stderr == f"{run.metrics['peak_memory_bytes']} null\n"
    assert run.metrics["peak_memory_bytes"] > 50 * MIB

"""The manual keeps up with the programs."""
import re

import pytest

from harness import ANALYZE, BUILD, ROOT, RUNPROF, TRUTH


def manual(lab, program):
    page = lab.run(lab.need("man"), "--warnings", "-l", BUILD / f"share/man/man1/{program.name}.1",
                   env={"MANWIDTH": 200})
    assert page.stderr == ""
    return page.stdout


def commands(lab):
    return re.findall(r"(?m)^  ([a-z]+) ", lab.analyze("--help"))


def test_runprof_manual_has_every_option(lab):
    options = set(re.findall(r"--[a-z-]+", lab.run(RUNPROF, "--help").stdout))
    assert len(options) > 15
    assert options <= set(re.findall(r"--[a-z-]+", manual(lab, RUNPROF)))


def test_analyze_manual_has_every_command_and_option(lab):
    page = manual(lab, ANALYZE)
    for command in commands(lab):
        assert re.search(rf"(?m)^ +{command}\b", page), command
        options = set(re.findall(r"--[a-z-]+", lab.analyze(command, "--help")))
        assert options <= set(re.findall(r"--[a-z-]+", page))


def test_metrics_page_is_the_metric_table(lab):
    page = (ROOT / "docs/metrics.md").read_text()
    for row in lab.rows("metrics"):
        assert f"| `{row['metric']}` | {row['found_in']} | {row['meaning']} |" in page


def test_findings_page_is_the_table_of_rules(lab):
    table = lab.analyze("rules", "--format", "markdown").strip()
    assert table.count("\n") > 6 and (ROOT / "docs/findings.md").read_text().strip().endswith(table)


@pytest.mark.parametrize("page", ["README.md", *sorted(
    str(path.relative_to(ROOT)) for path in ROOT.glob("docs/**/*.md"))])
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", (ROOT / page).read_text()):
        assert ((ROOT / page).parent / target).exists(), target


def test_example_compares_two_revisions(lab):
    commit = ["git", "-c", "user.name=a", "-c", "user.email=a@example.invalid", "commit", "-qam."]
    lab.run("git", "init", "-q")
    for seconds in (0.05, 0.2):
        lab.run("git", "add", lab.write("job", f"{TRUTH} split {seconds} 0", 0o755))
        lab.run(*commit)
    result = lab.run(ROOT / "docs/examples/revisions.sh", "HEAD~", "HEAD", "true", "./job",
                     env={"PATH": f"{BUILD}/bin:/usr/bin:/bin", "REPEAT": 4})
    assert re.search(r"cpu_s .* worse", result.stdout) and "split_a" in result.stdout

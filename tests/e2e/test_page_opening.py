"""What the page of a run opens on, the commands' answers on it, and copying."""
import re

import pytest
from pytest import approx
from selenium.webdriver import ActionChains, Keys

from harness import GENERATE, HOSTILE, MIB, PYTHON, ROOT, wait_until
from history import nights
from made_up import LENGTH_S, rewritten

CPU, SLEEP = 0, 6
HELPERS = 30
LONG_COMMAND = "helper " + "--option=value " * 40 + "the-end"

JOB = """
import time
def crunch():
    end = time.process_time() + 0.5
    while time.process_time() < end: sum(range(9999))
def resting(): time.sleep(1.2)
crunch(); resting()
"""


def staged(lab):
    """A model computes in function_0 for 30 s and sleeps in function_1 for 40. Then a packer, with
    200 MiB at 80 s, computes in function_1 to the end. Helpers use 1 to 30 ms at 10 s."""
    def packer_s(time):
        return max(time - 70, 0)

    seconds = range(1, LENGTH_S + 1)
    samples = [(t, 0, 0, float(t), 50 * MIB) for t in range(31)]
    samples += [(t, 1, 0, packer_s(t), (200 if t == 80 else 20) * MIB) for t in range(71, 101)]
    samples += [(10, 2 + n, 1, (n + 1) / 1000, 0) for n in range(HELPERS)]
    stacks = [(t, t - 1, 1, 0, 1, 0, CPU) for t in range(1, 31)] + [(70, 30, 40, 0, 1, 1, SLEEP)]
    stacks += [(t, t - 1, 1, 1, 2, 1, CPU) for t in range(71, 101)]
    commands = [LONG_COMMAND, HOSTILE, *(f"helper {n}" for n in range(2, HELPERS))]
    return rewritten(lab, {
        "": ["time cpu_s", *((t, float(min(t, 30) + packer_s(t))) for t in (0, *seconds))],
        "processes": ["pid parent start_s role command", (1, -1, 0, "model", "model"),
                      (2, 0, 70, "packer", "packer"),
                      *((3 + n, 0, 9, "helper", text) for n, text in enumerate(commands))],
        "process_samples": ["time process fate cpu_s memory_bytes", *sorted(samples)],
        "thread_samples": ["time process tid name cpu_s",
                           *((t, 0, 1, "solver-1", 1.0) for t in range(1, 31)),
                           *((t, 1, 2, "zip", 1.0) for t in range(71, 101))],
        "stack_samples": ["time start_s seconds process tid stack activity file flags",
                          *((*row, -1, 0) for row in stacks)],
        "labels": ["name", ("step",), ("handover",)],
        "spans": ["time duration_s label", (5, 1, 0), (15, 2, 0), (20, 3, 0), (25, 4, 0),
                  (75, 15, 1)],
    }, metrics={"wall_s": LENGTH_S, "cpu_s": 60, "processes": 2 + HELPERS, "peak_threads": 2,
                "memory_growth_bytes_per_s": 1},
        tags={"ranks": "4", "rank": "1", "job": "7", "step": "0"})


@pytest.fixture(scope="module")
def made(shared_lab):
    path = staged(shared_lab)
    shared_lab.analyze("html", path, "-o", "staged.html")
    return path


@pytest.fixture
def page(chromium, shared_lab, made):
    chromium.open(shared_lab.folder / "staged.html")
    yield chromium
    chromium.check_quiet()


def select(page, **values):
    """As whoever is sent an address does."""
    address = page.driver.current_url.partition("#")[0]
    page.driver.get("about:blank")
    page.driver.get(address + "#" + "&".join(f"{key}={value}" for key, value in values.items()))


def cells(page, section):
    """Those of the section's first table, folded or not, below its headings."""
    return page.driver.execute_script("""
        const rows = [...document.querySelector(`#${arguments[0]} table`).rows].slice(1);
        return rows.map((row) => [...row.cells].map((cell) => cell.textContent));""", section)


def scope(page, section):
    return page.one(f"#{section} .scope-line").text


def press(page, element):
    element.send_keys(Keys.ENTER)
    return page.driver.switch_to.active_element


def link(page, within, words):
    (found,) = [each for each in page.all(f"{within} a") if words in each.text]
    return found


def is_in_view(page, selector):
    return page.driver.execute_script(
        "const { top } = arguments[0].getBoundingClientRect(); return top >= 0 && top < 400",
        page.one(selector))


def copied_by(page, button):
    press(page, button)
    wait_until(lambda: page.driver.execute_script(
        "return arguments[0].textContent.startsWith('Copy') === false", button))
    page.driver.execute_script("""
        const field = document.body.appendChild(make("textarea"));
        field.onpaste = (event) => (window.pasted = event.clipboardData.getData("text/html"));
        field.focus();""")
    field = page.driver.switch_to.active_element
    ActionChains(page.driver).key_down(Keys.CONTROL).send_keys("v").key_up(Keys.CONTROL).perform()
    return page.driver.execute_script("arguments[0].remove(); return arguments[0].value", field)


def test_it_opens_on_the_findings_and_each_leads_to_its_evidence(show, lab):
    lab.record("--stacks", PYTHON, "-S", lab.write("job.py", JOB))
    page = show(lab)
    assert [section.get_attribute("id") for section in page.all("main > section")[:2]] == [
        "summary", "budget"]
    answer = lab.ask("why")
    assert [" ".join(text.text for text in item.find_elements("css selector", ".evidence, .advice"))
            for item in page.all(".findings li")] == [
        finding["message"].replace("`", "") for finding in answer["findings"]]
    assert [row[2:] for row in cells(page, "budget")] == [
        [row["cause"], row["where"]] for row in answer["rows"]]
    assert "time.sleep(1.2)" in page.one("[data-code=sleeping] code").text

    page.one("#from").send_keys(Keys.CONTROL, "a", Keys.NULL, "0.1", Keys.ENTER)
    assert scope(page, "summary") == "For the whole run. This does not follow the selected window."
    focused = press(page, link(page, "[data-code=sleeping]", "Flame graph"))
    assert focused.get_attribute("id") == "stacks" and is_in_view(page, "#stacks")
    assert page.one("#search").get_attribute("value") == "resting"
    assert page.one("#views [aria-pressed=true]").text.startswith("Waiting")
    assert page.one("#from").get_attribute("value") == "0" and not scope(page, "summary")
    press(page, link(page, "#budget tr.cause-computing", "crunch"))
    assert page.one("#search").get_attribute("value") == "crunch"
    assert page.one("#views [aria-pressed=true]").text.startswith("On CPU")


def test_every_command_that_a_finding_can_name_has_its_evidence(page):
    sources = "".join(path.read_text() for path in (ROOT / "analyze/findings").glob("*.c"))
    named = {text for value in re.findall(r"\.question =([^,]*?)[,}]", sources)
             for text in re.findall(r'"(.*?)"', value)}
    assert named == set(page.driver.execute_script("return Object.keys(EVIDENCE_OF_QUESTION)"))


def test_the_budget_follows_a_window_and_a_span(page):
    def causes():
        return [cause.text for cause in page.all("#budget-causes b")]

    assert causes() == ["computing 60%", "sleep 40%"]
    bar, computing = page.one("#budget-bar"), page.one("#budget-bar .cause-computing")
    assert computing.rect["width"] / bar.rect["width"] == approx(0.6, abs=0.005)
    select(page, **{"from": 35, "to": 65})
    assert causes() == ["sleep 100%"] and scope(page, "budget") == "From 35 to 65 s."
    select(page, **{"from": 20, "to": 60})
    assert [row[:3] for row in cells(page, "budget")] == [
        ["75%", "30.0 s", "sleep"], ["25%", "10.0 s", "computing"]]
    # No computing from before the window gets in by rounding.
    select(page, **{"from": 30.05, "to": 31.1})
    assert causes() == ["sleep 100%"]
    assert scope(page, "budget") == "From 30.2 to 31 s: the window, rounded to steps of 200 ms."
    select(page, span="handover", role="packer")
    assert causes() == ["sleep 67%", "computing 33%"]
    assert scope(page, "budget").endswith("was open. This does not follow the selected role.")


def test_the_tables_follow_the_selection(page):
    select(page, **{"from": 25, "to": 85})
    assert [row[:4] for row in cells(page, "roles")] == [
        ["packer", "15 s", "75%", "200 MiB"], ["model", "5.00 s", "25%", "50 MiB"]]
    assert [row[:3] for row in cells(page, "threads")] == [
        ["zip", "packer", "15 s"], ["solver", "model", "5.00 s"]]
    assert [row[1] for row in cells(page, "processes")] == ["model", "packer"]
    assert "does not follow the selected window" in scope(page, "commands")
    select(page, **{"from": 10, "to": 30})
    assert cells(page, "spans")[0][:6] == ["step", "3", "9.00 s", "3.00 s", "3.90 s", "4.00 s"]
    select(page, span="handover")
    assert [row[:2] for row in cells(page, "roles")][0] == ["packer", "5.00 s"]
    assert [row[0] for row in cells(page, "spans")] == ["handover"]
    select(page, thread="zip")
    assert [row[0] for row in cells(page, "threads")] == ["zip"]

    select(page)
    press(page, link(page, "#roles", "helper"))
    assert page.one("#choose-role").get_attribute("value") == "helper"
    assert len(cells(page, "processes")) == HELPERS and "There are none" in scope(page, "threads")
    page.one("#whole").click()
    press(page, link(page, "#idle", "idle"))
    assert [page.one(end).get_attribute("value") for end in ("#from", "#to")] == ["30", "70"]


def test_it_has_the_commands_answers_and_names_none_of_them(page, shared_lab, made):
    for section, command in (("roles", "procs"), ("threads", "procs --by thread"),
                             ("memory", "memory"), ("idle", "idle"), ("spans", "spans")):
        printed = " ".join(shared_lab.analyze(*command.split(), made).split())
        rows = cells(page, section)
        assert rows and page.one(f"#contents a[href='#{section}']")
        assert all(" ".join(" ".join(row).split()) in printed for row in rows), section
    assert "still growing" in page.one("#capacity .notable").text
    assert "runprof-analyze" in shared_lab.analyze("spans", made)
    assert "runprof-analyze" not in page.one("main").get_attribute("textContent")
    ids = page.driver.execute_script("return [...document.querySelectorAll('[id]')].map(e => e.id)")
    assert len(ids) == len(set(ids))


def test_a_table_is_copied_whole_and_every_row_can_be_reached(page):
    def shown():
        return page.driver.execute_script(
            "return [...document.querySelectorAll('#commands td:first-child')]"
            ".filter((cell) => cell.offsetHeight).length")

    assert shown() == 10
    lines = copied_by(page, page.one("#commands .copy")).splitlines()
    assert lines[0].startswith("ROLE\t") and len(lines) == 1 + 2 + HELPERS
    assert lines[-1].endswith("\t" + LONG_COMMAND) and HOSTILE[:50] in lines[-2]
    markup = page.driver.execute_script("return window.pasted")
    assert LONG_COMMAND in markup and "&lt;img src=x&gt;" in markup and "<img" not in markup
    assert press(page, page.one("#commands .unfold")).text == "Show fewer rows"
    assert shown() == 2 + HELPERS and "the-end" in page.one("#commands").text

    select(page, **{"from": 35, "to": 65})
    assert copied_by(page, page.one("#budget .copy")).startswith(
        "SHARE\tTIME\tCAUSE\tWHERE\n100%\t30.0 s\tsleep\t")
    assert len(page.all("#budget .copy")) == 1
    assert "one rank of 4" in page.one("#capacity").text


def test_the_lines_for_slurm_are_copied(chromium, lab):
    lab.analyze("html", rewritten(lab, {}), "-o", "whole.html")
    chromium.open(lab.folder / "whole.html")
    assert copied_by(chromium, chromium.all("#capacity .copy")[-1]).startswith("#SBATCH --mem=")


def test_an_imported_run_has_no_budget(show, lab):
    (imported,) = nights(lab, wall_s=[5])
    page = show(lab, imported["id"])
    assert "was imported" in page.one("#summary").text and not page.all("#budget")


def test_a_table_too_long_for_the_page_says_so(show, lab):
    lab.run(GENERATE, "run", "many.h5", 100, 1200, 0)
    page = show(lab, "many.h5")
    held = len(cells(page, "processes"))
    assert 900 < held <= 1000
    assert f"the first {held} of 1200 rows" in page.one("#processes").text


def test_the_contents_lead_around_a_narrow_page_by_keyboard(page):
    page.driver.set_window_size(500, 900)
    try:
        wait_until(lambda: page.driver.execute_script(
            "return innerWidth <= 500 && document.documentElement.scrollWidth <= innerWidth"))
        assert not is_in_view(page, "#threads")
        assert press(page, link(page, "#contents", "Threads")).get_attribute("id") == "threads"
        assert is_in_view(page, "#threads")
        ActionChains(page.driver).send_keys(Keys.TAB, Keys.ENTER, Keys.TAB).perform()
        assert page.driver.switch_to.active_element.text == "Findings"
    finally:
        page.driver.set_window_size(1200, 1600)

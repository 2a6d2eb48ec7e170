"""The page, in a real browser."""
import pytest
from pytest import approx
from selenium.webdriver import ActionChains, Keys

from harness import HOSTILE, PYTHON, RUNPROF, TRUTH, by, hostile_run, wait_until
from history import nights
from made_up import with_folded_samples, with_new_source

JOB = """
import time
def first():
    while time.process_time() < 0.6: sum(range(9999))
def resting(): time.sleep(1.2)
def second():
    data = b"x" * (100 << 20)
    while time.process_time() < 1.4: sum(range(9999))
first(); resting(); second(); print("[PERF] ending: 300 ms")
"""


@pytest.fixture(scope="module")
def recorded(shared_lab):
    shared_lab.record("--stacks", "--marks", PYTHON, "-c", JOB)
    return shared_lab


def hot(page):
    return {row.text.split()[4]: float(row.get_attribute("data-seconds"))
            for row in page.all("#hot tr[data-seconds]")}


def window(page):
    return [float(page.one(name).get_attribute("value")) for name in ("#from", "#to")]


def box(page, name):
    return page.one(f"#flame button[aria-label^='{name}']")


def test_numbers_equal_the_json(show, recorded):
    page = show(recorded)
    metrics = recorded.ask("report")["metrics"]
    rows = by("function", recorded.rows("hot"))
    for name in ("first", "second"):
        assert hot(page)[name] == approx(rows[name]["self_s"], abs=1e-3)
    assert float(page.one("svg[aria-label=Memory]").get_attribute("data-highest")) == approx(
        metrics["peak_memory_bytes"], rel=0.01)
    assert page.one("#peak").text == f"peak {metrics['peak_memory_bytes'] / 2 ** 20:.0f} MiB"
    assert "ending" in page.one("#lanes").text and "#SBATCH" in page.one("#capacity").text
    assert "python" in box(page, "first").get_attribute("class")


def test_dragging_limits_the_stacks(show, recorded):
    page = show(recorded)
    chart = page.one("svg[aria-label=CPU]")
    ActionChains(page.driver).move_to_element(chart).move_by_offset(60, 0).click_and_hold() \
        .move_by_offset(380, 0).release().perform()
    start, end = window(page)
    assert 0.5 < start / recorded.ask("report")["metrics"]["wall_s"] < 0.56
    rows = by("function", recorded.rows("hot", "--from", start, "--to", end))
    assert hot(page)["second"] == approx(rows["second"]["self_s"], abs=0.021)
    assert hot(page).get("first", 0) == approx(rows.get("first", {}).get("self_s", 0), abs=0.021)
    assert "Memory: " in page.one("#tip").text
    page.one("#whole").click()
    assert window(page)[0] == 0 and hot(page)["first"] > 0.4


def test_search_zoom_and_waiting(show, recorded):
    page = show(recorded)
    page.one("#search").send_keys("SECOND")
    share = by("function", recorded.rows("hot"))["second"]["total_percent"]
    assert float(page.one("#found").text.split("%")[0]) == approx(share, abs=0.06)
    assert [match.text for match in page.all("#flame .match")] == ["second"]
    box(page, "first").click()
    assert box(page, "first").rect["width"] == box(page, "all").rect["width"]
    page.one("#search").send_keys(Keys.ESCAPE)
    page.all("#views button")[1].click()
    waited = recorded.rows("hot", "--clock", "wait")[0]
    assert hot(page)[waited["qualified_name"]] == approx(waited["self_s"], abs=1e-3)


def test_keyboard_narrow_window_and_dark(show, recorded):
    page = show(recorded)
    length = window(page)[1]
    page.one("#lanes").send_keys("+", Keys.ARROW_RIGHT)
    assert window(page) == approx([0.375 * length, 0.875 * length], abs=0.01)
    page.one("#lanes").send_keys(Keys.ESCAPE)
    box(page, "all").send_keys(Keys.ARROW_DOWN, Keys.ARROW_DOWN)
    assert page.driver.switch_to.active_element.text == "second"
    light = page.one("body").value_of_css_property("background-color")
    page.one("#theme").click()
    assert page.one("body").value_of_css_property("background-color") != light
    page.driver.set_window_size(400, 900)
    wait_until(lambda: page.driver.execute_script(
        "return innerWidth < 600 && document.documentElement.scrollWidth <= innerWidth"))
    page.driver.set_window_size(1200, 1600)


def test_empty_plain_imported_and_incomplete_runs(show, lab):
    lab.record("true")
    assert "no stacks" in show(lab).one("#stacks").text
    lab.record("--stacks", "true")
    assert show(lab).one("#flame")
    process = lab.start(RUNPROF, "--stacks", TRUTH, "split", 60, 0)
    wait_until(lambda: lab.rows("list")[0]["name"] == "truth split" and lab.rows("hot"))
    process.kill()
    wait_until(lambda: "incomplete" in lab.analyze("report"))
    assert "incomplete" in show(lab).one("#summary").text
    (imported,) = nights(lab, wall_s=[5])
    assert "no samples" in show(lab, imported["id"]).one("#time").text


def test_history(show, lab):
    nights(lab, wall_s=[100 + n % 3 + 20 * (n >= 20) + 500 * (n == 9) for n in range(40)])
    lab.analyze("bless", "commit=c5")
    page = show(lab, "name=nightly")
    assert len(page.all("#history .dot")) == 39 and len(page.all("#history .blessed")) == 1
    assert "at c20" in page.one("#history").text
    assert "outlier: " in page.one("#history .outlier").get_attribute("textContent")
    assert page.all("#distributions .dot")


def test_battery_and_comparison(show, lab):
    lab.run(RUNPROF, "--stacks", "--repeat", 2, "--param", "s=0.1,0.3", TRUTH, "split", "{s}", 0)
    page = show(lab, "battery=last")
    assert len(page.all(".bar")) == 6 and "Scaling of CPU time" in page.one("main").text
    page = show(lab, "s=0.1", "s=0.3", "--metric", "cpu_s")
    (row,) = lab.rows("compare", "s=0.1", "s=0.3", "--metric", "cpu_s")
    base, new = (bar.rect for bar in page.all("#comparison .bar"))
    assert base["y"] < new["y"]
    assert new["width"] / base["width"] == approx(row["new"] / row["base"], rel=0.05)
    assert f"×{row['new'] / row['base']:.2f}" in page.one("#comparison").text
    assert "slower" in box(page, "split_a").get_attribute("class")


def test_hostile_names_stay_text(show, lab):
    for _ in range(3):
        hostile_run(lab)
    for arguments in ([], ["name=*"], ["last~1", "last"]):
        page = show(lab, *arguments)
        assert len(page.all("script")) == 2 and not page.all("img")
    assert HOSTILE[:30] in show(lab).one("#hot").text


def test_a_new_source_is_charted(show, lab):
    page = show(lab, with_new_source(lab, HOSTILE))
    wire = page.one("svg[aria-label='Whole machine: wire.sent_bytes per second']")
    assert float(wire.get_attribute("data-highest")) == approx(3 * 2 ** 20)
    assert page.one("svg[aria-label='oven.heat_percent']").get_attribute("data-highest") == "95"
    assert HOSTILE[:30] in page.one("#lanes").text and "How hot it is" in page.one("#lanes").text
    ActionChains(page.driver).move_to_element(wire).perform()
    assert "eth0: 1 MiB/s" in page.one("#tip").text and page.one("#tip").text.endswith("unknown")


def test_folded_samples_are_said_to_be(show, lab):
    page = show(lab, with_folded_samples(lab))
    assert hot(page) == approx({"function_0": 30, "function_1": 20})
    assert "only to about 80 s" in page.one("#stacks").text

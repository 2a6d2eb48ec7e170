"""Figures as files, judged by their pixels: cairo's, and librsvg's of the SVG."""
import collections
import itertools
import xml.etree.ElementTree

import numpy
import pytest
from pytest import approx

from harness import ANALYZE, BUILD, HOSTILE, RUNPROF, TRUTH
from history import nights
from made_up import with_new_source

Image = pytest.importorskip("PIL.Image", reason="Pillow is missing")
BLUE, GREY, PAPER = (0, 0x72, 0xb2), (0xaa, 0xb2, 0xbf), (255, 255, 255)
OPS = ["create", "update", "extract", "check"]
FOLDERS = ["build", "archive/ocn/hist/mpaso.hist.am.timeSeriesStatsMonthly_WITH_WIDE_LETTERS"]
CELLS = list(itertools.product(OPS, FOLDERS, [1, 2]))
SIDES = ["v=old", "v=new"]


def seconds(cell, side):
    return (20 + CELLS.index(cell)) * (0.5 if (cell[0], side) == ("extract", "new") else 1)


@pytest.fixture(scope="module")
def store(shared_lab):
    lines = ["name,started,tag.v,op,dir,workers,wall_s"]
    for cell, side, noise in itertools.product(CELLS, ["old", "new"], [-0.01, 0, 0.01]):
        started = f"2026-01-01T00:{len(lines) // 60:02}:{len(lines) % 60:02}"
        lines.append(",".join(map(str, ["m", started, side, *cell, seconds(cell, side) + noise])))
    shared_lab.rows("import", shared_lab.write("matrix.csv", "\n".join(lines)))
    nights(shared_lab, wall_s=[100 + night % 3 + 20 * (night >= 20) for night in range(40)])
    shared_lab.record("--stacks", TRUTH, "split", 0.1, 0)
    return shared_lab


def need_png():
    if not (BUILD / "lib/runprof/librunprof-png.so").exists():
        pytest.skip("built without cairo")


def pixels(path):
    with Image.open(path) as image:
        assert image.format == "PNG"
        return numpy.asarray(image.convert("RGB")).astype(int)


def both_pictures(lab, *command):
    """Each at twice the figure's size."""
    need_png()
    lab.analyze(*command, "-o", "ours.png")
    lab.analyze(*command, "-o", "ours.svg")
    lab.run(lab.need("rsvg-convert"), "--zoom", 2, "ours.svg", "-o", "theirs.png")
    return pixels(lab.folder / "ours.png"), pixels(lab.folder / "theirs.png")


def marks(svg, name):
    return [mark for mark in xml.etree.ElementTree.fromstring(svg)
            if name in mark.get("class", "").split()]


def texts(svg, name):
    return [mark.text or "" for mark in marks(svg, name) if mark.tag.endswith("text")]


def bar_lengths(picture, colour):
    """Of each bar in the left half, from the top, and then the right. Legend keys are too low."""
    lengths = []
    for half in numpy.array_split((picture == colour).all(axis=2), 2, axis=1):
        lengths += [length for length, rows in itertools.groupby(half.sum(axis=1))
                    if length and len(list(rows)) > 22]
    return lengths


@pytest.mark.parametrize("command", [
    "plot last --chart cpu", "plot last --chart memory", "plot last --chart io",
    "plot last --chart rss_bytes", "export last --as flamegraph", "plot name=nightly",
    "plot v=old --by workers", "plot v=old --by workers --chart scaling",
    "plot v=old --chart distribution"])
def test_every_kind_draws_alike_outside_a_browser(store, command):
    ours, theirs = both_pictures(store, *command.split())
    assert ours.shape == theirs.shape
    for picture in ours, theirs:
        assert (picture[0] == PAPER).all() and (picture[:, -1] == PAPER).all()
        assert (picture[:44].max(axis=2) < 100).sum() > 500, "the title's letters"
    colourful = [numpy.ptp(picture, axis=2) > 60 for picture in (ours, theirs)]
    assert colourful[0].sum() > 200
    assert (colourful[0] != colourful[1]).sum() < 0.15 * colourful[0].sum()


def test_the_bars_of_16_cells_are_as_long_as_their_times(store):
    in_columns = sorted(CELLS, key=lambda cell: OPS.index(cell[0]) % 2)
    for picture in both_pictures(store, "plot", *SIDES):
        assert (picture[:, -1] == PAPER).all() and (picture[:, 0] == PAPER).all()
        for side, colour in ("old", GREY), ("new", BLUE):
            lengths = numpy.array(bar_lengths(picture, colour))
            wanted = numpy.array([seconds(cell, side) for cell in in_columns])
            assert lengths / lengths.max() == approx(wanted / wanted.max(), abs=0.01)


def test_a_comparison_has_the_cells_of_the_table_with_whole_labels(store):
    svg, rows = store.analyze("plot", *SIDES), store.rows("compare", *SIDES)
    assert texts(svg, "panel") == [f"op={op}" for op in OPS]
    assert texts(svg, "label")[:2] == ["baseline: v=old", "current: v=new"]
    labels = "".join(f"workers={workers}dir={folder}" for _, folder, workers in CELLS)
    assert "".join(texts(svg, "label")[2:]).replace(" ", "") == labels
    assert collections.Counter(texts(svg, "better")) == {"×0.50": 4, "better": 4}
    assert [text for text in texts(svg, "tick") if " to " in text] == [
        row["interval"] for row in rows]
    page = store.analyze("html", *SIDES)
    figure = page[page.index("<svg"):page.index("</svg>") + 6]
    assert [(bar.get("y"), bar.get("width")) for bar in marks(figure, "bar")] == [
        (bar.get("y"), bar.get("width")) for bar in marks(svg, "bar")]


@pytest.mark.parametrize("arguments, panels, bars", [
    ([*SIDES, "--by", "workers,op"], ["workers=1", "workers=2"], 32),
    ([*SIDES, "--panel", "tag.workers"], ["workers=1", "workers=2"], 32),
    (["v=old", "--by", "workers"], [f"op={op}" for op in OPS], 16),
    (["name=m", "--by", "workers", "--panel", "v"], SIDES, 32),
    (["v=old", "--by", "op", "--panel", "op"], [f"op={op}" for op in OPS], 16)])
def test_panels(store, arguments, panels, bars):
    svg = store.analyze("plot", *arguments)
    assert texts(svg, "panel") == panels and len(marks(svg, "bar")) == bars


def test_scales_that_differ_and_cells_left_out_are_said(lab):
    nights(lab, **{"tag.v": ["old", "new"] * 4 + ["old"]}, op=list("aaaabbbbc"),
           size=[1, 1, 2, 2] * 2 + [1], wall_s=[1] * 4 + [50] * 5)
    captions = " ".join(texts(lab.analyze("plot", *SIDES, "--panel", "op"), "tick"))
    assert "scale of its own" in captions and "Left out: 1 cell with" in captions


def test_a_step_is_shaded_over_its_range(lab):
    nights(lab, wall_s=[100 + night % 3 for night in range(19)] + [111]
           + [120 + night % 3 for night in range(20)])
    (step,) = lab.rows("trend", "name=nightly")
    svg = lab.analyze("plot", "name=nightly")
    (band,) = marks(svg, "range")
    places = {mark[0].text.split()[-1]: float(mark.get("cx")) for mark in marks(svg, "dot")}
    assert step["range_runs"] > 1 and float(band.get("x")) == places[step["old_commit"]]
    end = float(band.get("x")) + float(band.get("width"))
    assert end == approx(places[step["new_commit"]], abs=0.2)
    assert f"in {step['old_commit']}..{step['new_commit']}" in texts(svg, "note")[0]


@pytest.mark.parametrize("arguments, cause", [
    (["plot", "-o", "x.pdf"], "as '.pdf'; name a .png or an .svg"),
    (["export", "--as", "flamegraph", "-o", "x.jpg"], "as '.jpg'"),
    (["plot", *SIDES, "--panel", "colour", "-o", "x.svg"], "'colour' does not tell"),
    (["plot", "v=old", "--by", "op", "--panel", "v", "-o", "x.svg"], "do not differ in 'v'"),
    (["plot", "v=old", "--by", "colour", "-o", "x.svg"], "has a tag 'colour'"),
    (["plot", "v=old", "--by", "op", "--metric", "cpu_s", "-o", "x.svg"], "a value of cpu_s"),
    (["plot", "last", "--panel", "op", "-o", "x.svg"], "--panel is for")])
def test_refusals(store, arguments, cause):
    assert cause in store.refusal(ANALYZE, *arguments)
    assert not list(store.folder.glob("x.*"))


def test_without_fonts_there_is_a_message_and_no_picture(store):
    need_png()
    settings = store.write("fonts.conf", "<fontconfig><cachedir>cache</cachedir></fontconfig>")
    assert "has no fonts" in store.refusal(ANALYZE, "plot", "-o", "bare.png",
                                           env={"FONTCONFIG_FILE": settings})
    assert not (store.folder / "bare.png").exists()


def test_foreign_text_is_drawn_and_a_missing_letter_is_named(lab):
    ours, theirs = both_pictures(lab, "plot", with_new_source(lab, HOSTILE[:30]), "--chart",
                                 "wire.sent_bytes")
    assert ours.shape == theirs.shape
    nights(lab, name="odd\U0010fffd", wall_s=[1, 2, 3])
    said = lab.run(ANALYZE, "plot", "name=odd*", "-o", "ODD.PNG").stderr
    assert "no font here has every letter of 'History of wall time, in seconds: odd" in said
    assert pixels(lab.folder / "ODD.PNG").size


def test_only_a_png_loads_cairo(store):
    need_png()

    def loads_cairo(*command):
        return "libcairo" in store.run(*command, env={"LD_DEBUG": "files"}).stderr
    assert loads_cairo(ANALYZE, "plot", "-o", "run.png")
    assert not loads_cairo(ANALYZE, "plot", "-o", "run.svg") and not loads_cairo(RUNPROF, "-V")

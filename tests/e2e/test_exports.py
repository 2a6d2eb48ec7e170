"""Each format, read by a real reader."""
import csv
import gzip
import io
import json
import re
import xml.etree.ElementTree

import jsonschema
import pandas
import pytest
from pytest import approx

from harness import (ANALYZE, HOST, HOSTILE, MIB, PYTHON, ROOT, RUNPROF, TRUTH, by, codes,
                     hostile_run)
from history import nights
from made_up import with_folded_samples, with_new_source

FORMATS = ["folded", "flamegraph", "speedscope", "pprof", "trace", "csv"]
SCHEMA = ROOT / "tests/web/node_modules/speedscope/dist/release/file-format-schema.json"


@pytest.fixture(scope="module")
def recorded(shared_lab):
    shared_lab.record("--stacks", "--marks", "sh", "-c",
                      f"{TRUTH} split 0.6 0.2; {TRUTH} hold 30 0.3; echo '[PERF] part: 150 ms'")
    return shared_lab


def svg_texts(text):
    return [element.text or "" for element in xml.etree.ElementTree.fromstring(text).iter()
            if element.tag.endswith(("text", "title"))]


def split_a(lab):
    return by("function", lab.rows("hot"))["split_a"]["total_s"]


def test_flamegraph(recorded):
    texts = svg_texts(recorded.analyze("export", "--as", "flamegraph"))
    assert f"split_a (truth): {1000 * split_a(recorded):.0f} ms" in " ".join(texts)


def test_speedscope(recorded):
    file = json.loads(recorded.analyze("export", "--as", "speedscope"))
    names, profile = [frame["name"] for frame in file["shared"]["frames"]], file["profiles"][0]
    assert sum(weight for stack, weight in zip(profile["samples"], profile["weights"])
               if names.index("split_a") in stack) == approx(split_a(recorded))
    if not SCHEMA.exists():
        pytest.skip("speedscope's schema is missing: make tests/web/node_modules")
    jsonschema.validate(file, json.loads(SCHEMA.read_text()))


def test_pprof(recorded):
    recorded.analyze("export", "--as", "pprof", "-o", "profile")
    top = recorded.run(recorded.need("go"), "tool", "pprof", "-top", "-unit=ms", "profile").stdout
    total_ms = re.search(r"([\d.]+)ms +[\d.]+% +split_a", top).group(1)
    assert float(total_ms) == approx(1000 * split_a(recorded), abs=0.1)


def test_trace(recorded):
    events = json.loads(recorded.analyze("export", "--as", "trace"))["traceEvents"]
    slices = by("name", [event for event in events if event["ph"] == "X"])
    assert slices["part"]["dur"] == 150000 and slices["truth split"]["args"]["cpu_s"] > 0.6
    assert max(event["args"]["value"] for event in events if event["name"] == "memory_bytes") == \
        approx(recorded.ask("report")["metrics"]["peak_memory_bytes"], abs=2 ** 20)


def test_csv(recorded):
    table = pandas.read_csv(io.StringIO(recorded.analyze("export", "--as", "csv")))
    assert table.columns[0] == "time" and table.time.is_monotonic_increasing
    assert table.cpu_s.iloc[-1] == approx(recorded.ask("report")["metrics"]["cpu_s"], abs=1e-5)
    text = recorded.analyze("export", "--as", "csv", "--table", "processes")
    assert "truth split" in set(pandas.read_csv(io.StringIO(text)).role)


@pytest.mark.parametrize("arguments, text", [
    (["--chart", "cpu"], "cores"), ([], "truth split"), (["--chart", "io"], "written")])
def test_plots_of_a_run(recorded, arguments, text):
    assert text in svg_texts(recorded.analyze("plot", *arguments))


def test_plots_of_many(lab):
    nights(lab, workers=[1, 2, 4] * 4, wall_s=[80, 40, 20] * 4)
    for arguments, text in [(["--chart", "history", "--by", "name"],
                             "History of wall time, in seconds: nightly"),
                            (["--by", "workers"], "workers=2: 40 s"),
                            (["--chart", "scaling", "--by", "workers"], "workers=4: 20 s"),
                            (["--chart", "distribution", "--by", "name"], "median 40 s of 12")]:
        texts = svg_texts(lab.analyze("plot", "name=nightly", *arguments))
        assert text in texts
    assert "×0.25" in svg_texts(lab.analyze("plot", "workers=1", "workers=4"))
    assert "needs --by" in lab.refusal(ANALYZE, "plot", "name=*", "--chart", "bars")


def test_output_never_replaces_a_recording(lab):
    run = lab.record("true")
    assert "is a recording" in lab.refusal(ANALYZE, "html", "-o", run.path)
    assert "no stacks" in lab.refusal(ANALYZE, "export", "--as", "pprof")


def test_anonymize(lab):
    script = lab.write("home/zelda/secretproject/job.py", "import time\n"
                       "while time.process_time() < 0.2: sum(range(9999))\n"
                       "print('[PERF] read /home/zelda/secretproject/in: 5 ms')")
    lab.run(RUNPROF, "--repeat", 3, "--stacks", "--marks", "-t", "who=zelda", "sh", "-c",
            f"{PYTHON} {script} secretword --in=/secretdata; env -i {TRUTH} split 0.1 0",
            cwd=script.parent)
    outputs = [["html"], ["html", "name=*"], ["html", "last~1", "last"],
               *(["export", "--as", name] for name in FORMATS),
               *(["export", "--as", "csv", "--table", name] for name in ("processes", "frames"))]
    private = re.compile(rf"secret|zelda|{lab.folder.name}|{HOST}".encode())
    assert private.search(lab.analyze("html").encode())
    for arguments in outputs:
        lab.analyze(*arguments, "--anonymize", "-o", "out")
        data = (lab.folder / "out").read_bytes()
        data = gzip.decompress(data) if "pprof" in arguments else data
        assert not private.search(data), arguments
    assert "job.py" in lab.analyze("html", "--anonymize")


def test_anonymize_other_spellings(lab):
    lab.run(RUNPROF, "--stacks", "--param", "f=../secret/a.nc,secrethost:/data/b.nc", "-t",
            "url=file:///home/secret/x", "bash", "-c", f"""
        echo 'sleep 0.1' | bash -s secretword; (exec -a 'cylc[secret]' sleep 0.1)
        echo 'import time; busy = "while time.process_time() < 0.2: sum(range(9999))"
exec(compile(busy, "<from /secret/x.j2>", "exec"))' |
            {PYTHON} - secretword""")
    for arguments in (["html"], ["html", "battery=last"], ["export", "--as", "trace"],
                      ["export", "--as", "csv", "--table", "frames"]):
        assert "secret" in lab.analyze(*arguments)
        assert "secret" not in lab.analyze(*arguments, "--anonymize"), arguments


def test_filters_and_tooltips_are_by_role(lab):
    lab.record("--stacks", "sh", "-c", f"{TRUTH} hold 50 1 & sleep 1; wait")
    assert "--role" in lab.refusal(ANALYZE, "export", "--as", "csv", "--role", "sleep")
    waits = pandas.read_csv(io.StringIO(lab.analyze(
        "export", "--as", "csv", "--table", "stack_samples", "--role", "sleep", "--from", 0.7,
        "--to", 0.701)))
    assert len(set(waits.process)) == 1
    trace = json.loads(lab.analyze("export", "--as", "trace", "--role", "sleep"))
    assert {event["ph"] for event in trace["traceEvents"]} == {"M", "X"}
    chart = lab.analyze("plot", "--chart", "memory")
    assert re.search(r"sleep: up to (\d+ KiB|\d\.\d+ MiB)", chart)


def test_names_stay_text_in_every_format(lab):
    assert "\x1b" not in hostile_run(lab).stderr
    for command in ("report", "hot", "procs", "spans", "list", "memory", "capacity"):
        for style in ("text", "markdown", "csv", "json"):
            text = lab.analyze(command, "--format", style)
            assert "\x1b" not in text and text.encode(), (command, style)
        assert not re.search(r"(?<!\\)<script", re.sub(
            r"(?m)^    .*", "", lab.analyze(command, "--format", "markdown")))
        for row in csv.reader(io.StringIO(lab.analyze(command, "--format", "csv"))):
            assert not any(cell.startswith("=") for cell in row)
    assert lab.rows("hot")[0]["function"].startswith(HOSTILE[:30])
    for line in lab.analyze("export", "--as", "folded").splitlines():
        assert "\x1b" not in line and ">;" not in line.replace("<module>", "")
    for arguments in (["export", "--as", "flamegraph"], ["plot"]):
        assert any(HOSTILE[:12] in text for text in svg_texts(lab.analyze(*arguments)))
    for name in ("speedscope", "trace"):
        assert "=cmd()" in str(json.loads(lab.analyze("export", "--as", name)))
    frames = pandas.read_csv(io.StringIO(lab.analyze("export", "--as", "csv", "--table", "frames")))
    assert not frames.function.str.startswith("=").any()
    lab.analyze("export", "--as", "pprof", "-o", "profile")
    assert "=cmd()" in lab.run(lab.need("go"), "tool", "pprof", "-raw", "profile").stdout
    lab.analyze("check", "--junit", "out.xml", status=3)
    assert "<script>" in xml.etree.ElementTree.parse(lab.folder / "out.xml").getroot()[0].get(
        "classname")


def counters(lab, *arguments):
    found = {}
    for event in json.loads(lab.analyze("export", "--as", "trace", *arguments))["traceEvents"]:
        if event["ph"] == "C":
            found.setdefault(event["name"], []).append((event["ts"] / 1e6, event["args"]["value"]))
    return found


def table_of(lab, *arguments):
    return pandas.read_csv(io.StringIO(lab.analyze("export", "--as", "csv", *arguments)))


def test_a_new_source_is_exported(lab):
    path = with_new_source(lab)
    samples = table_of(lab, path, "--table", "series_samples", "--from", 45, "--to", 46)
    assert samples[["time", "name", "scope", "value"]].fillna("unknown").values.tolist() == [
        [46, "sent_bytes", "machine", 46 * MIB], [46, "sent_bytes", "machine", "unknown"],
        [46, "heat_percent", "job", 50]]
    assert list(table_of(lab, path, "--table", "series").unit) == ["bytes", "bytes", "percent"]
    tracks = counters(lab, path)
    assert tracks["Whole machine: wire.sent_bytes per second (eth0)"] == [(0, MIB)]
    assert tracks["Whole machine: wire.sent_bytes per second (eth1)"] == [(0, 3 * MIB)]
    assert tracks["oven.heat_percent"] == [(0, 50), (30, 95), (32, 50), (70, -5), (72, 50)]


def test_a_new_source_is_plotted(lab):
    path = with_new_source(lab, HOSTILE[:30])
    chart = lab.analyze("plot", path, "--chart", "wire.sent_bytes")
    texts = svg_texts(chart)
    assert "eth0: 1 MiB/s to 1 MiB/s" in texts and f"{HOSTILE[:30]}: 3 MiB/s to 3 MiB/s" in texts
    assert texts[0].startswith("Whole machine: ")
    assert [line.count("M") for line in re.findall(r'class="line c\d" d="(.*?)"', chart)] == [1, 2]
    heat = ["plot", path, "--chart", "oven.heat_percent"]
    assert "heat_percent: -5% to 95%" in svg_texts(lab.analyze(*heat))
    assert "heat_percent: 50% to 50%" in svg_texts(lab.analyze(*heat, "--from", 33, "--to", 69))
    refusal = lab.refusal(ANALYZE, "plot", path, "--chart", "x")
    assert "wire.sent_bytes, oven.heat_percent" in refusal


def test_the_node_of_format_1_is_a_source(lab):
    path, = (ROOT / "tests/format1").glob("*.h5")
    samples = table_of(lab, path, "--table", "series_samples")
    assert list(samples[samples.name == "available_bytes"].value) == \
        list(lab.series(path, "node/available_bytes")[0])
    assert "Whole machine: Available memory" in counters(lab, path)


def test_every_gauge_is_exported_and_plotted(recorded):
    gauges = [row["metric"] for row in recorded.rows("metrics") if row["found_in"] == "series"]
    table, tracks = table_of(recorded), counters(recorded)
    known = [name for name in gauges if table[name].notna().any()]
    assert "rss_bytes" in known
    for name in known:
        assert max(value for _, value in tracks[name]) == table[name].max()
        assert svg_texts(recorded.analyze("plot", "--chart", name))[0].startswith(name)


def test_folded_samples_count_by_overlap(lab):
    path = with_folded_samples(lab)

    def seconds(*window):
        answer = lab.ask("hot", path, *window)
        rows = by("function", answer["rows"])
        return [rows[f"function_{i}"]["self_s"] for i in (0, 1)], "folded-window" in codes(answer)

    assert seconds() == ([30, 20], False)
    assert seconds("--from", 40, "--to", 80) == ([10, 10], True)
    result = lab.run(ANALYZE, "export", path, "--as", "speedscope", "--from", 40, "--to", 80)
    assert json.loads(result.stdout)["profiles"][0]["weights"] == [10, 10]
    assert "estimate" in result.stderr


def test_folded_samples_share_the_growth(lab):
    answer = lab.ask("memory", with_folded_samples(lab))
    # Of 1 MB a second, function_0 gets all for 20 s, and then two thirds for 40 s.
    assert {row["function"]: row["bytes"] for row in answer["growth_stacks"]} == \
        approx({"function_0": 140e6 / 3, "function_1": 160e6 / 3})
    assert "folded-growth" in codes(answer)

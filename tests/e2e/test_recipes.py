"""Follows the recipe in docs/architecture.md for a new metric, in a copy of the source."""
import csv
import io
import os
import re
import shutil

import pytest
from pytest import approx

from harness import MIB, PYTHON, ROOT

# Each is (the name in `enum metric` that it follows, its name, its unit, its source, its key).
METRICS = [
    ("HIGH_WATER", "data_bytes", "BYTES", "STATUS", "VmData"),
    ("STALLED_THREADS", "virtual_bytes", "BYTES", "STATUS", "VmSize"),
    ("MEMORY", "dirty_bytes", "BYTES", "ROLLUP", "Private_Dirty"),
    ("THREADS", "writes_so_far", "COUNT", "IO", "syscw"),
    ("STORAGE_WRITE", "write_calls", "COUNT", "IO", "syscw"),
    ("VOLUNTARY_SWITCHES", "sleeps", "COUNT", "STATUS", "voluntary_ctxt_switches"),
    ("CPU", "most_referenced_bytes", "BYTES", "ROLLUP", "Referenced"),
]
JOB = """
import mmap, os, re, time
untouched, touched = mmap.mmap(-1, 300 << 20, flags=mmap.MAP_PRIVATE), b"x" * (100 << 20)
null = os.open(os.devnull, os.O_WRONLY)
for _ in range(5000): os.write(null, b"x")
for _ in range(200): time.sleep(0.001)
# Only a doubt about its files has a process scanned again so soon.
with open("mapped", "w+b") as file:
    file.truncate(32 << 20)
    mapped = mmap.mmap(file.fileno(), 0)
    sum(mapped[::4096])
status = open("/proc/self/status").read()
time.sleep(1.5)
print(*(int(re.search(key + r":\\s*(\\d+)", status)[1]) * 1024 for key in ("VmData", "VmSize")))
"""


@pytest.fixture
def source(lab):
    for folder in ("analyze", "proc", "sampler", "unwind", "writer", "packaging"):
        shutil.copytree(ROOT / folder, lab.folder / "source" / folder)
    lab.write("source/tests/tests.mk", "")
    shutil.copy(ROOT / "Makefile", lab.folder / "source")
    return lab.folder / "source"


def add_metric(source, after, name, unit, origin, key):
    header, table = source / "proc/metrics.h", source / "proc/metrics.c"
    line, constant = f"    METRIC_{after},\n", f"METRIC_{name.upper()}"
    header.write_text(header.read_text().replace(line, f"{line}    {constant},\n"))
    row = f'    [{constant}] = {{"{name}", UNIT_{unit}, "New", SOURCE_{origin}, "{key}"}},\n'
    text = table.read_text()
    table.write_text(text.replace("    [METRIC_WALL]", row + "    [METRIC_WALL]"))


def make(lab, source, *targets, **options):
    # The compiler and libraries that built the programs under test, as in a conda environment.
    kept = {name: os.environ.get(name)
            for name in ("PATH", "CC", "CPPFLAGS", "LDFLAGS", "PKG_CONFIG_PATH")}
    return lab.run(lab.need("make"), "-C", source, "-j4", "CFLAGS=-O0", *targets, env=kept,
                   timeout_s=600, **options)


def test_new_metrics_are_recorded_exported_and_charted(lab, source):
    for metric in METRICS:
        add_metric(source, *metric)
    make(lab, source, "build/bin/runprof", "build/bin/runprof-analyze")
    runprof, analyze = source / "build/bin/runprof", source / "build/bin/runprof-analyze"
    printed = lab.run(runprof, "--record", "run.h5", PYTHON, "-c", JOB).stdout
    data_bytes, virtual_bytes = map(int, printed.split())

    names = [metric[1] for metric in METRICS]
    most = dict(zip(names, map(max, lab.series("run.h5", *names))))
    assert data_bytes > 400 * MIB
    assert most["data_bytes"] == approx(data_bytes, abs=2 * MIB)
    assert most["virtual_bytes"] == approx(virtual_bytes, abs=2 * MIB)
    assert 100 * MIB < most["dirty_bytes"] < 160 * MIB
    assert 100 * MIB < most["most_referenced_bytes"] < 180 * MIB
    assert 5000 <= most["writes_so_far"] <= most["write_calls"] < 5010
    assert most["sleeps"] == max(lab.series("run.h5", "voluntary_switches")[0]) > 100

    exported = lab.run(analyze, "export", "run.h5", "--as", "csv").stdout
    rows = list(csv.DictReader(io.StringIO(exported)))
    assert {name: max(float(row[name] or 0) for row in rows) for name in names} == approx(most)

    chart = lab.run(analyze, "plot", "run.h5", "--chart", "data_bytes").stdout
    highest_mib = float(re.search(r"data_bytes: [^<]* to ([\d.]+) MiB", chart)[1])
    assert highest_mib == approx(data_bytes / MIB, abs=3)


def test_too_many_metrics_do_not_build(lab, source):
    for number in range(48):
        add_metric(source, "HIGH_WATER", f"extra_{number}", "BYTES", "STATUS", "VmData")
    result = make(lab, source, "build/objects/sampler/processes/tick_rows.o", status=2)
    assert "more counters and gauges than a table has columns" in result.stderr

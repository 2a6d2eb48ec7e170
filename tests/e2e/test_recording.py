"""The file: who can open it, and what is left of it after an accident."""
import os
import random
import resource
import shutil
import signal
import subprocess

import h5py
import pytest
import xarray

from harness import (ANALYZE, GENERATE, MIB, PYTHON, RUNPROF, SANITIZED, TRUTH, codes, shim,
                     wait_until)


@pytest.fixture(scope="module")
def recording(shared_lab):
    return shared_lab.record("--stacks", "sh", "-c", f"{TRUTH} threads 2 30 0.2; :", b"\xff")


def test_opens_in_h5py(recording):
    with h5py.File(recording.path) as file:
        assert file.attrs["format_version"] == 2
        assert file["pss_bytes"][:].max() == recording.metrics["peak_pss_bytes"]
        columns = []
        file.visititems(lambda name, item: columns.append(item) if hasattr(item, "shape") else None)
        assert len(columns) > 80
        for column in columns:
            assert column.ndim == 1 and column.dtype.names is None
            assert column.name.endswith("/row") or {"long_name", "units"} <= set(column.attrs)


def test_opens_in_ncdump(recording):
    text = subprocess.run(["ncdump", recording.path], capture_output=True, check=True).stdout
    assert b"double cpu_s(time)" in text and b"group: processes" in text


def test_opens_in_xarray(recording):
    with xarray.open_dataset(recording.path) as data:
        assert data.cpu_s.dims == ("time",) and data.time.dtype == float
        assert float(data.cpu_s[-1]) == pytest.approx(recording.metrics["cpu_s"], abs=1e-5)
    with xarray.open_dataset(recording.path, group="processes") as data:
        assert "truth threads" in data.role.values


def test_node_is_in_the_general_table_and_under_its_released_names(recording):
    with h5py.File(recording.path) as file:
        series, samples, node = file["series"], file["series_samples"], file["node"]
        names = {index: name for index, name in enumerate(series["name"].asstr())
                 if series["source"][index] == b"node"}
        assert [*names.values()] == ["available_bytes", "busy_s", "io_wait_s", "stolen_s", "load"]
        for index, name in names.items():
            own = samples["series"][:] == index
            assert list(samples["value"][:][own]) == list(node[name])
            assert list(samples["time"][:][own]) == list(node["time"])
        assert node["available_bytes"][0] > 100 * MIB and node["busy_s"][-1] > 0


@pytest.mark.parametrize("rows", [401, 8192, 8193, 3 * 8192])
def test_long_tables_open_with_every_value(lab, rows):
    lab.run(GENERATE, "run", "long.h5", rows - 1, 1, 0)
    for group in (None, "process_samples"):
        with xarray.open_dataset(lab.folder / "long.h5", group=group) as data:
            assert list(data.sizes.values()) == [rows]
            assert (data.threads == 4).all() and (data.swap_bytes == 0).all()
            assert list(data.voluntary_switches.values) == list(range(6, 6 * rows + 1, 6))


def test_is_private_and_describes_the_run(lab):
    lab.run("sh", "-c", "git init -q . && git -c user.name=a -c user.email=a@example.invalid "
                        "commit -q --allow-empty -m one")
    run = lab.record("--name", "night", "--tag", "size=a=b", "-r", "%h-%r.h5", "true")
    summary = lab.ask("report", run.path)
    assert os.stat(lab.folder / f"{os.uname().nodename}-0.h5").st_mode & 0o077 == 0
    assert summary["commit"] == lab.run("git", "rev-parse", "HEAD").stdout.strip()
    assert (summary["name"], summary["tags"]) == ("night", {"size": "a=b"})
    assert (summary["kernel"], summary["directory"]) == (os.uname().release, str(lab.folder))


def test_record_replaces_only_recordings(lab):
    precious = lab.write("thesis.h5", "four years")
    assert "not a recording" in lab.refusal(RUNPROF, "-r", precious, "true")
    assert precious.read_text() == "four years"
    ids = [lab.record("-r", "run.h5", "true").id for _ in range(2)]
    assert lab.ask("report", "run.h5")["id"] == ids[1]


def test_no_record(lab):
    assert lab.record("--no-record", "true").path is None and not lab.store.exists()


def test_killed_run_has_the_known_answers(lab):
    process = lab.start(RUNPROF, "--stacks", "--idle-below", 60, "--metric", r"sypd=sypd (\S+)",
                        PYTHON, "-c", """
import select, sys, time
held = b"x" * (100 << 20)
def work(seconds):
    until = time.process_time() + seconds
    while time.process_time() < until: sum(range(999))
work(0.3)
print("sypd 1.5\\nsypd 4.5", flush=True)
while not select.select([sys.stdin], [], [], 0.06)[0]: work(0.01)
open("survived", "w")
""", stdin=subprocess.PIPE)
    process.stdout.readline()
    wait_until(lambda: (lab.ask("report")["metrics"]["wall_s"] or 0) > 5)
    assert "running" in codes(lab.ask("report"))
    process.kill()
    process.communicate("\n")
    assert (lab.folder / "survived").exists()

    def check(summary):
        metrics = summary["metrics"]
        assert not summary["complete"] and "incomplete" in codes(summary)
        assert metrics["sypd"] == 4.5
        assert 100 < metrics["peak_memory_bytes"] / MIB < 120
        # A seventh of a core is idle only under --idle-below.
        assert metrics["idle_share"] > 0.5 and 5 < metrics["idle_cpu_percent"] < 30
        assert summary["stacks"]["samples"] >= 20 and summary["hot_python"][0]["function"] == "work"

    check(lab.ask("report"))
    (recovered,) = lab.rows("recover")
    assert [str(path) for path in lab.store.glob("[!.]*")] == [recovered["path"]]
    check(lab.ask("report"))
    assert lab.series(recovered["path"], "time")[0][-1] > 5


def test_kill_at_each_write_of_the_conversion(lab):
    for count in range(3, 1000):
        shutil.rmtree(lab.store, ignore_errors=True)
        result = lab.run(RUNPROF, "true", env=shim(kill_write=count), status=None)
        assert lab.ask("report")["command"] == ["true"]
        lab.analyze("recover")
        assert [name[-3:] for name in os.listdir(lab.store) if "index" not in name] == [".h5"]
        if result.returncode != -signal.SIGKILL:
            break
    assert count > 6 and result.returncode == 0


def test_failure_at_each_write(lab):
    """The journal's writes are tried again. After any other, the journal is kept whole."""
    warned = 0
    for count in range(1, 1000):
        shutil.rmtree(lab.store, ignore_errors=True)
        result = lab.run(RUNPROF, "sh", "-c", "echo ran; exit 7", status=7,
                         env=shim(fail_write=count))
        assert result.stdout == "ran\n" and "exit 7 after" in result.stderr
        summary = lab.ask("report")
        assert (summary["complete"], summary["exit_status"]) == (True, 7)
        if "warning" in result.stderr:
            assert result.stderr.count("warning") == 1 and "No space left" in result.stderr
            warned += 1
        elif warned:
            break
    assert 2 < warned < count - 2


def test_limit_on_file_size(lab):
    result = lab.run(RUNPROF, "-i", "2ms", TRUTH, "leak", 10, 4,
                     preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999)))
    assert result.stderr.count("warning") == 1 and "File too large" in result.stderr
    assert "Memory   40." in result.stderr
    assert 0 < lab.ask("report")["metrics"]["wall_s"] < 4


@pytest.mark.skipif(SANITIZED, reason="a sanitizer reserves terabytes of address space")
def test_limit_on_address_space(lab):
    run = lab.record(TRUTH, "hold", 20, 0.2,
                     preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (64 * MIB,) * 2))
    assert run.metrics["peak_pss_bytes"] > 20 * MIB and not run.warnings


@pytest.mark.parametrize("options", [[], ["--stacks"]])
def test_secrets_are_redacted(lab, options):
    script = ("sh -c 'sleep 0.3; :' child --api-key hunter4 $MY_TOKEN; "
              ": --password hunter2 https://me:hunter3@example.invalid/")
    process = lab.start(RUNPROF, *options, "sh", "-c", script + "; read line", "--token=hunter1",
                        env={"MY_TOKEN": "hunter5555", "PLAIN": "hunter6", "OMP_NUM_THREADS": 3},
                        stdin=subprocess.PIPE)
    journal = wait_until(lambda: [path.read_bytes() for path in lab.store.glob("*.journal")
                                  if b"child --api-key REDACTED REDACTED" in path.read_bytes()])
    printed = process.communicate("\n")[1]
    dump = lab.run("ncdump", lab.ask("report")["recording"]).stdout
    assert "hunter" not in printed + dump and b"hunter" not in journal[0]
    assert "--token=REDACTED" in dump
    assert lab.ask("report")["environment"] == {"OMP_NUM_THREADS": "3"}


def test_signed_urls_are_not_stored(lab):
    run = lab.record("true", "https://a.example.invalid/o?X-Amz-Signature=hunter1",
                     "https://b.example.invalid/o?sv=1&sig=hunter2", "mysql", "-phunter")
    page = lab.analyze("html")
    assert "hunter" not in page + lab.run("ncdump", run.path).stdout + run.stderr
    assert run.summary["command"][2] == "https://b.example.invalid/o?sv=1&sig=REDACTED"


def test_the_program_does_not_shadow_its_run(lab):
    lab.write("model", "#!/bin/sh\necho '[PERF] step: 5 ms'\n", mode=0o755)
    assert "not a runprof recording" in lab.refusal(ANALYZE, "report", "model")
    run = lab.record("--marks", "./model")
    assert lab.ask("report", "model")["id"] == lab.ask("report", "./model")["id"] == run.id
    assert [row["id"] for row in lab.rows("list", "model")] == [run.id]
    assert [row["count"] for row in lab.rows("spans", "model")] == [1]
    assert lab.rows("compare", "model", "model")


def test_unreadable_files_are_named(lab, recording):
    whole = open(recording.path, "rb").read()
    with h5py.File(lab.folder / "foreign.h5", "w") as file:
        file["x"] = [1]
    with h5py.File(lab.folder / "newer.h5", "w") as file, h5py.File(recording.path) as ours:
        file.attrs.update({**ours.attrs, "format_version": 99})
    for path, cause in [(lab.write("empty", ""), "empty"), (lab.write("text", "hi" * 99), "not a"),
                        (lab.write("cut", whole[:len(whole) // 2]), "truncated"),
                        ("foreign.h5", "not a runprof recording"), ("newer.h5", "newer"),
                        (lab.write("journal", b"RUNPROF JOURNAL\n\x63\0\0\0"), "newer"),
                        (lab.folder, "directory"), ("absent.h5", "not a file")]:
        assert cause in lab.refusal(ANALYZE, "report", path)


def test_damage_anywhere_is_noticed(lab, recording):
    whole, chance = open(recording.path, "rb").read(), random.Random(1)
    for _ in range(30):
        damaged = bytearray(whole)
        damaged[chance.randrange(16, len(whole) - 64)] ^= 0x55
        assert "damaged" in lab.refusal(ANALYZE, "hot", lab.write("damaged.h5", bytes(damaged)))

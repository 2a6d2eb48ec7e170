"""Nothing is lost when the store is slow, hung, full or removed, or when a journal is damaged."""
import json
import os
import shutil
import signal
import struct
import subprocess

import numpy
import pytest

from harness import (ANALYZE, MIB, RUNPROF, TIMEOUT_S, TRUTH, codes, shim, state_of, wait_until)


def start(lab, script, *options):
    """The job runs the script after one line of input, and ends with status 5 after another."""
    process = lab.start(RUNPROF, "--json", "summary.json", *options, "sh", "-c",
                        f"echo; read line; {script}; echo; read line; exit 5",
                        stdin=subprocess.PIPE, env=shim(store=f"{lab.store}/*"))
    process.stdout.readline()
    return process


def run_script(process):
    print(file=process.stdin, flush=True)
    while process.stdout.readline().strip():
        pass


def finish(lab, process):
    printed = process.communicate("\n", timeout=TIMEOUT_S)[1]
    assert process.returncode == 5 and "exit 5 after" in printed
    return json.loads((lab.folder / "summary.json").read_text()), printed


def begin(lab, trouble, evidence):
    (lab.folder / trouble).touch()
    wait_until((lab.folder / evidence).exists)


def assert_holds_the_burst(lab, path):
    """Three processes held 50 MiB each at one time, which only sampling then can show."""
    (pss,) = lab.series(path, "pss_bytes")
    assert pss.max() / MIB == pytest.approx(150, abs=8)
    summary = lab.ask("report", path)
    assert summary["complete"] and summary["exit_status"] == 5


BURST = f"for i in 1 2 3; do {TRUTH} hold 50 1.5 & done; wait"


@pytest.mark.parametrize("trouble, evidence", [("hung", "hanging"), ("full", "refused")])
def test_passing_trouble_costs_nothing(lab, trouble, evidence):
    process = start(lab, f"{BURST}; rm {trouble}")
    begin(lab, trouble, evidence)
    run_script(process)
    summary, _ = finish(lab, process)
    assert not summary["warnings"]
    assert_holds_the_burst(lab, summary["recording"])
    assert os.listdir(lab.store) == [f"{summary['id']}.h5"]


def test_store_that_stays_full(lab):
    process = start(lab, BURST)
    wait_until(lambda: lab.ask("report")["metrics"]["wall_s"])
    begin(lab, "full", "refused")
    run_script(process)
    summary, printed = finish(lab, process)
    assert codes(summary) == {"recording-moved"} and "No space left" in printed
    assert summary["recording"] in printed and "/store/" not in summary["recording"]
    assert_holds_the_burst(lab, summary["recording"])
    assert not lab.ask("report")["complete"]


def test_kill_while_the_store_is_full(lab):
    process = start(lab, BURST)
    begin(lab, "full", "refused")
    run_script(process)
    refuge = process.stderr.readline().split()[-1]
    process.kill()
    process.communicate("\n")
    assert lab.ask("report", refuge)["metrics"]["peak_pss_bytes"] / MIB == pytest.approx(150, abs=8)


@pytest.mark.parametrize("sent", [None, signal.SIGTERM])
def test_hung_store_does_not_keep_runprof(lab, sent):
    process = start(lab, BURST)
    begin(lab, "hung", "hanging")
    run_script(process)
    if sent:
        process.send_signal(sent)
        wait_until(lambda: process.send_signal(sent) or process.poll() is not None)
        assert process.returncode == -sent
    else:
        summary, printed = finish(lab, process)
        assert codes(summary) == {"recording-failed"} and "not answering" in printed
    (lab.folder / "hung").unlink()
    if not sent:
        wait_until(lambda: lab.ask("report")["complete"])
        assert_holds_the_burst(lab, lab.rows("recover")[0]["path"])


@pytest.mark.parametrize("options", [[], ["--repeat", 2], ["--detach"]])
def test_signal_ends_runprof_while_the_store_hangs_at_the_start(lab, options):
    (lab.folder / "hung").touch()
    process = lab.start(RUNPROF, *options, "touch", "ran", env=shim(store=f"{lab.store}/*"))
    wait_until((lab.folder / "hanging").exists)
    process.terminate()
    assert process.wait(TIMEOUT_S) == -signal.SIGTERM and not (lab.folder / "ran").exists()


def test_signal_ends_runprof_while_its_output_hangs(lab):
    (lab.folder / "hung").touch()
    process = lab.start(RUNPROF, "-o", "times", "true", env=shim(store="*/times"))
    wait_until((lab.folder / "hanging").exists)
    process.terminate()
    assert process.wait(TIMEOUT_S) == -signal.SIGTERM and lab.ask("report")["complete"]


def test_removed_store_is_made_again(lab):
    process = start(lab, f"rm -r store; {BURST}")
    run_script(process)
    wait_until(lambda: list(lab.store.glob("*.journal")))
    assert "running" in codes(lab.ask("report"))
    shutil.rmtree(lab.store)
    summary, _ = finish(lab, process)
    assert not summary["warnings"]
    assert_holds_the_burst(lab, lab.store / f"{summary['id']}.h5")


@pytest.mark.parametrize("then", ["mkdir out", "test ! -e out"])
def test_folder_that_the_job_removes_is_left_to_the_job(lab, then):
    (lab.folder / "out").mkdir()
    process = start(lab, f"rm -r out; {BURST}; {then} || exit", "-r", "out/run.h5")
    run_script(process)
    summary, _ = finish(lab, process)
    assert codes(summary) == (set() if "mkdir" in then else {"recording-moved"})
    assert (lab.folder / "out/run.h5").exists() == ("mkdir" in then)
    assert_holds_the_burst(lab, summary["recording"])
    assert not list(lab.folder.rglob("*.journal"))


def test_late_tick_is_a_warning(lab):
    process = start(lab, f"{TRUTH} threads 1 200 0.15; sleep 2.5")
    wait_until(lambda: lab.ask("report")["metrics"]["wall_s"])
    process.send_signal(signal.SIGSTOP)
    wait_until(lambda: state_of(process.pid) == "T")
    run_script(process)
    process.send_signal(signal.SIGCONT)
    summary, _ = finish(lab, process)
    assert codes(summary) == {"sampling-gap"} and summary["metrics"]["cpu_s"] > 0.3


@pytest.fixture(scope="module")
def killed(shared_lab):
    """A journal's bytes, where its blocks start, and the run's length."""
    process = shared_lab.start(RUNPROF, "-r", "killed.h5", "cat", stdin=subprocess.PIPE)
    path = shared_lab.folder / "killed.h5.journal"
    wait_until(lambda: path.exists() and path.stat().st_size > 100
               and (shared_lab.ask("report", path)["metrics"]["wall_s"] or 0) > 2)
    process.kill()
    process.communicate("")
    data, starts = path.read_bytes(), [20]
    while starts[-1] < len(data):
        starts.append(starts[-1] + 8 + struct.unpack_from("<I", data, starts[-1])[0])
    return data, starts[:-1], shared_lab.ask("report", path)["metrics"]["wall_s"]


@pytest.mark.parametrize("name", ["run.h5.journal", "renamed"])
@pytest.mark.parametrize("harm, all_read", [("length", True), ("rows", False), ("header", False),
                                            ("cut", False)])
def test_journal_is_kept_unless_all_of_it_was_saved(lab, killed, name, harm, all_read):
    whole, starts, wall_s = killed
    data, at = bytearray(whole), starts[2]
    if harm == "length":
        data[at + 2] ^= 0x10
    elif harm == "rows":
        data[at + 12] ^= 0x10
    elif harm == "header":
        data[at:at + 8] = b"\0\0\x10\0junk"
    else:
        del data[-3:]
    journal = lab.write(name, bytes(data))
    answer = lab.ask("recover", journal)
    assert journal.read_bytes() == data and "kept" in answer["warnings"][0]["message"]
    (times,) = lab.series(answer["rows"][0]["path"], "time")
    assert numpy.isclose(times[-1], wall_s) == all_read


def test_recover_never_replaces_a_run_by_its_first_part(lab, killed):
    whole, starts, wall_s = killed
    lab.analyze("recover", lab.write("run.h5.journal", whole))
    lab.run(ANALYZE, "recover", lab.write("run.h5.journal", whole[:starts[2]]))
    assert lab.ask("report", "run.h5")["metrics"]["wall_s"] == wall_s

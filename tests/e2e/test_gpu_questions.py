"""What the commands and the page say of GPUs."""
import csv
import re

import h5py
from numpy import nan
from pytest import approx

from fake_gpus import FakeGpus, job as steps
from harness import ANALYZE, HOSTILE, MIB, RUNPROF, by, codes, read_until
from made_up_gpus import WATTS, write_gpu_rank, write_sharing_job
from test_page_tables import ROWS, choose


def figures(row):
    return row["utilization"], row["peak_memory_bytes"] / MIB, row["energy_j"]


def idle_gpu(answer):
    return by("code", answer["findings"]).get("idle-gpu")


def test_one_run_in_every_format_and_in_part(lab):
    path = write_gpu_rank(lab, 0, 1, 2, 1000, name=HOSTILE)
    answer = lab.ask("gpu", path)
    [row], [process] = answer["rows"], answer["processes"]
    assert (row["uuid"], row["name"], row["covers"]) == ("GPU-secret-2", HOSTILE, "job")
    assert figures(row) == approx((0.3, 1000, 60 * WATTS))
    assert (process["pid"], process["role"], process["peak_memory_bytes"]) == (
        100, "model", 1000 * MIB)
    text = lab.analyze("gpu", path)
    assert re.search(r"GPU 2 .* 30% +1000 MiB +16 GiB +12 kJ", text) and "\x1b" not in text
    assert "| GPU 2 |" in lab.analyze("gpu", path, "--format", "markdown")
    [line] = csv.DictReader(lab.analyze("gpu", path, "--format", "csv").splitlines())
    assert (line["uuid"], float(line["energy_j"])) == ("GPU-secret-2", 60 * WATTS)
    assert figures(*lab.rows("gpu", path, "--from", 30, "--to", 50)) == approx(
        (0.25, 1000, 10 * WATTS))
    before = lab.ask("gpu", path, "--to", 30)
    assert (figures(*before["rows"]), before["processes"]) == ((0, 0, 0), [])
    assert "only" in lab.refusal(ANALYZE, "gpu", path, "--from", 200)


def test_a_window_in_a_gap_has_no_figures(lab):
    path = write_gpu_rank(lab, 0, 1, 0, 1000)
    with h5py.File(path, "a") as file:
        gap = {"time": [50] * 4 + [52] * 4, "series": [0, 1, 2, 3] * 2,
               "value": [nan] * 4 + [0.5, 1000 * MIB, WATTS, 10 * WATTS]}
        for column, cells in gap.items():
            old = list(file.pop(f"series_samples/{column}"))
            file[f"series_samples/{column}"] = old[:4] + cells + old[4:]
    [row] = lab.rows("gpu", path, "--from", 50.5, "--to", 51.5)
    assert (row["utilization"], row["peak_memory_bytes"], row["energy_j"]) == (None,) * 3
    assert "part of this time" in row["reason"]
    assert figures(*lab.rows("gpu", path, "--from", 60, "--to", 70))[:2] == approx((0.5, 1000))


def test_a_run_without_gpus_has_no_figures(lab):
    answer = lab.ask("gpu", lab.record("true").path)
    assert (answer["rows"], answer["gpu_energy_j"], answer["unused"]) == ([], None, None)


def test_a_gpu_that_ranks_share_is_the_jobs_and_counts_once(lab):
    job = write_sharing_job(lab)
    answer = lab.ask("gpu", job)
    shared, alone = answer["rows"]
    assert (shared["covers"], shared["ranks"], shared["reason"]) == ("job", [0, 1], None)
    assert figures(shared) == approx((0.3, 2000, 60 * WATTS))
    assert figures(alone) == approx((0.6, 500, 60 * WATTS))
    assert (answer["gpu_energy_j"], answer["unused"]) == (approx(120 * WATTS), 1)
    assert lab.ask("job", job)["gpus"] == answer["rows"]
    hidden = lab.analyze("gpu", job, "--anonymize", "--format", "json")
    assert "secret" not in hidden and hidden.count('"covers": "job"') == 2
    report = lab.analyze("report", job, "--format", "markdown", "--anonymize")
    assert "secret" not in report and "2 used, 45% busy on average" in report
    assert "never used 1 of them" in idle_gpu(lab.ask("why", job))["message"]
    assert "never used" not in str(idle_gpu(lab.ask("why", f"{job},rank=2")))


def test_a_stranger_or_a_missing_rank_leaves_it_shared(lab):
    answer = lab.ask("gpu", write_sharing_job(lab, stranger=[999]))
    shared = answer["rows"][0]
    assert (shared["covers"], figures(shared)) == ("shared", (None, 2000, None))
    assert (shared["device_energy_j"], answer["gpu_energy_j"]) == (approx(60 * WATTS), None)
    for rank in (0, 1):
        write_gpu_rank(lab, rank, 3, 0, 1000, others=[101 - rank, 102], allotted=2, job="8")
    answer = lab.ask("gpu", "job=8")
    assert (answer["rows"][0]["covers"], answer["unused"]) == ("shared", None)
    assert "missing-ranks" in codes(answer)


def test_recorded_ranks_recognise_each_other(lab):
    gpus = FakeGpus(lab)

    def start(rank, what):
        slurm = {"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0, "SLURM_PROCID": rank, "SLURM_NTASKS": 2}
        return lab.start(RUNPROF, *steps(what), env={**gpus.env, **slurm})
    first = start(0, "use 0 1000 30 readings 2 ready sleep 120")
    read_until(first.stdout.fileno(), "ready")
    assert start(1, "use 0 500 30 readings 12").wait() == 0
    first.terminate()
    first.wait()
    [row] = lab.rows("gpu", "job=7")
    assert (row["covers"], row["ranks"], row["peak_memory_bytes"]) == ("job", [0, 1], 1500 * MIB)
    assert 0 < row["energy_j"] <= 100 * 1.1 * lab.ask("job", "job=7")["wall_s"]
    assert lab.rows("gpu", "job=7,rank=1")[0]["covers"] == "shared"


def test_jobs_are_compared_and_gated(lab):
    base, new = write_sharing_job(lab), write_sharing_job(lab, "8", mib=1500)
    rows = by("metric", lab.rows("compare", base, new))
    assert rows["peak_gpu_memory_bytes"]["change_percent"] == approx(40)
    assert (rows["gpu_energy_j"]["new"], rows["gpu_utilization"]["new"]) == approx(
        (120 * WATTS, 0.45))
    lab.analyze("bless", base)
    rows = by("metric", lab.rows("check", new, status=1))
    assert rows["peak_gpu_memory_bytes"]["verdict"] == "fail" and "gpu_energy_j" not in rows
    rows = by("metric", lab.rows("check", new, "--tolerance", "gpu_energy_j=1", status=1))
    assert rows["gpu_energy_j"]["verdict"] == "pass"


def test_only_idle_time_is_at_stake(lab):
    finding = idle_gpu(lab.ask("why", write_gpu_rank(lab, 0, 1, 0, 1000, busy=1)))
    assert finding["at_stake_s"] == approx(40, abs=0.5)
    assert re.search(r"idle for 40% .* computed on the CPU, in advect", finding["message"])
    unknown = write_gpu_rank(lab, 0, 1, 0, 1000, busy=1, others=[999], job="8")
    assert not idle_gpu(lab.ask("why", unknown))


def test_the_page_follows_a_window(lab, show):
    page = show(lab, write_gpu_rank(lab, 0, 1, 2, 1000, name=HOSTILE))
    assert HOSTILE[:30] in page.one("#gpus").text and "GPU 2" in page.one("#time").text
    assert "GPU-secret" not in page.one("#time").text
    assert page.all("li[data-code=idle-gpu] a[href^='#gpus']")
    choose(page, start=30, to=50)
    [row] = page.driver.execute_script(ROWS, "gpus")
    assert (row["BUSY"], row["ENERGY"], row["OF"]) == approx((0.25, 10 * WATTS, 16384 * MIB))
    page.check_quiet()
    page = show(lab, write_sharing_job(lab, "8"))
    assert "counted once" in page.one("#gpus").text and "GPU MEMORY" in page.one("#ranks").text
    assert "GPU use" in page.one("#time").text and "GPU memory" in page.one("#time").text
    lines = page.driver.execute_script(
        "return JSON.parse(document.getElementById('data').textContent).time.series")
    ends = [[line["highest"][-1][1] for line in chart["lines"]] for chart in lines]
    assert ends == [[1, 0.5], [2000 * MIB, 500 * MIB]]
    page.check_quiet()

"""The job's cgroup, with folders that stand in for it. tests/platforms has real ones."""
import os
import signal

import pytest
from pytest import approx

from harness import ANALYZE, MIB, RUNPROF, cgroup, read_until, wait_until

TASK = "slurm/job_7/step_0/user/task_0"
SCOPE = "user.slice/run-1.scope"
PEAK = "peak_cgroup_memory_bytes"
START = {"anon": 2, "cache": 0}
FULL = {"anon": 200, "cache": 500, "dirty": 120, "shmem": 30, "slab": 8, "tables": 2}
# One of the cgroup's files is a pipe, so the job waits until runprof reads it, and holds runprof
# there while it changes the files.
SCRIPT = """exec 3>{folder}/{name}; rm {folder}/{name}; cp later/* {folder}; cat answer >&3
exec 3>&-"""
FIRST_READ = {1: "memory.usage_in_bytes", 2: "memory.current"}
LAST_READ = {1: "memory.max_usage_in_bytes", 2: "io.pressure"}


def files(version, anon, cache, dirty=0, shmem=0, slab=0, tables=0, locked=0, mark=None, stalled=0):
    """What a cgroup with that many MiB of each shows."""
    usage = anon + cache + shmem + slab + tables + locked
    if version == 1:
        stat = {"rss": 1, "shmem": 1, "total_cache": cache + shmem + locked, "total_rss": anon,
                "total_shmem": shmem, "total_dirty": dirty, "total_writeback": 0,
                "total_inactive_file": cache, "total_active_file": 0, "total_unevictable": locked}
        rest = {"usage_in_bytes": usage * MIB, "max_usage_in_bytes": (mark or usage) * MIB,
                "kmem.usage_in_bytes": (slab + tables) * MIB, "oom_control": "oom_kill 0"}
    else:
        stat = {"anon": anon, "file": cache + shmem + locked, "kernel": slab + tables, "sock": 0,
                "shmem": shmem, "file_dirty": dirty, "file_writeback": 0, "inactive_file": cache,
                "active_file": 0, "unevictable": locked, "slab_reclaimable": slab}
        rest = {"current": usage * MIB, "peak": (mark or usage) * MIB, "events": "oom_kill 0",
                "pressure": f"some avg10=0.00 total={(9 + stalled) * 10**6}\nfull total=1"}
    rest["stat"] = "\n".join(f"{key} {mib * MIB}" for key, mib in stat.items())
    return {f"memory.{name}": text for name, text in rest.items()}


def stand_in(lab, version, first, place=TASK, limit=1024):
    shown = {f"{place}/{name}": text for name, text in files(version, **first).items()}
    if limit:
        shown[f"{place.split('/')[0]}/memory.{'max' if version == 2 else 'limit_in_bytes'}"] = \
            limit * MIB
    return cgroup(lab, version, shown, place)


def prepare(lab, version, first, later=None, place=TASK, limit=1024):
    """A script and its environment. The cgroup shows `later` from runprof's second reading on."""
    env = stand_in(lab, version, first, place, limit)
    for name, text in files(version, **(later or first)).items():
        lab.write(f"later/{name}", f"{text}\n")
    pipe = lab.folder / "cgroup" / place / (LAST_READ if later else FIRST_READ)[version]
    lab.write("answer", pipe.read_text() if pipe.exists() else "")
    pipe.unlink(missing_ok=True)
    os.mkfifo(pipe)
    return SCRIPT.format(folder=f"cgroup/{place}", name=pipe.name), env


def record(lab, *scene, env=None, then="", **where):
    script, stand_ins = prepare(lab, *scene, **where)
    return lab.record("sh", "-c", script + then, env={**stand_ins, **(env or {})})


def flat(text):
    return " ".join(text.split())


def in_mib(section, *keys):
    return [section[f"{key}_bytes"] / MIB for key in keys]


@pytest.mark.parametrize("version", [1, 2])
def test_file_cache_explains_the_difference(lab, version):
    run = record(lab, version, START, {**FULL, "locked": 10})
    figures = run.summary["cgroup"]
    assert run.metrics[PEAK] == 750 * MIB and figures["limit_bytes"] == 1024 * MIB
    assert (figures["owner"], figures["version"], figures["peak_source"]) == \
        ("slurm", version, "kernel")
    assert in_mib(figures["highest_sample"], "anonymous", "cache", "dirty", "shmem", "kernel") == \
        [200, 500, 120, 30, 10]
    assert figures["unreclaimable_bytes"] / MIB == (242 if version == 2 else approx(241, abs=1))
    lab.analyze("html", "-o", "page.html")
    page = (lab.folder / "page.html").read_text()
    for text in (run.stderr, lab.analyze("report"), lab.analyze("memory"), page,
                 lab.analyze("report", "--format", "markdown"),
                 lab.analyze("report", "--anonymize")):
        assert "500 MiB of that is file cache" in flat(text)
        assert "sacct may say 750 MiB" in flat(text)
        assert ("or leave the cache out" in flat(text)) == (version == 1)
    assert "(120 MiB of it not yet written)" in flat(lab.analyze("memory"))
    assert lab.ask("memory")["cgroup"][PEAK] == 750 * MIB
    assert "cgroup" not in lab.ask("memory", "--role", "*")


def test_mark_from_before_the_launch_is_not_the_runs(lab):
    run = record(lab, 2, {**START, "mark": 900}, {**FULL, "mark": 900})
    figures = run.summary["cgroup"]
    assert run.metrics[PEAK] == 740 * MIB and figures["peak_source"] == "samples"
    # Under load the first sample may come too late to tell whose the mark is.
    if figures["initial_cache_bytes"] is not None:
        assert "From a peak before this run, sacct may say 900 MiB" in flat(run.stderr)


def test_mark_that_rose_between_samples_is_the_peak(lab):
    run = record(lab, 2, {**START, "mark": 800}, {**FULL, "mark": 900})
    assert run.metrics[PEAK] == 900 * MIB and run.summary["cgroup"]["earlier_peak_bytes"] is None
    assert "at the highest sample, 500 MiB of 740 MiB was file cache" in flat(run.stderr)


def test_pressure_counts_from_the_launch(lab):
    run = record(lab, 2, START, {**START, "stalled": 600})
    assert run.summary["cgroup"]["pressure"] == {
        "memory_pressure_s": 600, "cpu_pressure_s": None, "io_pressure_s": None}
    assert "waiting for memory" in flat(run.stderr)


@pytest.mark.parametrize("place, owner", [
    (SCOPE, "run"), ("pbs_jobs.service/jobid/7.server", "pbs"), ("lsf/site/job.7.1.2", "lsf")])
def test_sacct_is_named_only_under_slurm(lab, place, owner):
    run = record(lab, 2, START, {"anon": 2, "cache": 500}, place)
    assert run.summary["cgroup"]["owner"] == owner
    assert "500 MiB of that is file cache" in flat(run.stderr) and "sacct" not in run.stderr


@pytest.mark.parametrize("first, place", [(START, TASK), ({"anon": 2, "cache": 900}, SCOPE)])
def test_ordinary_run_says_nothing_unasked(lab, first, place):
    run = record(lab, 2, first, place=place)
    assert run.metrics[PEAK] > 0 and "could not be reclaimed" in flat(lab.analyze("memory"))
    if run.summary["cgroup"]["initial_cache_bytes"] is not None:
        assert "Cgroup" not in run.stderr


CROWD = {"anon": 500_000, "cache": 900}


def test_strangers_make_it_not_the_jobs(lab):
    run = record(lab, 2, CROWD, place=SCOPE, limit=None)
    assert run.metrics[PEAK] is None and run.summary["cgroup"]["owner"] == "shared"
    assert b"usage_bytes" not in lab.series(run.path, "series/name")[0]
    assert "Cgroup" not in run.stderr
    assert "not this job's own" in flat(lab.analyze("memory"))


def test_slurm_job_without_a_cgroup_of_its_own_is_told(lab):
    run = record(lab, 1, CROWD, place="system.slice/slurmd.service", env={"SLURM_CPUS_ON_NODE": 2})
    assert "not this job's own" in flat(run.stderr) and "sacct" not in run.stderr


def test_strangers_that_come_later(lab):
    wait = f"; until {ANALYZE} memory | grep -q 'not [t]his'; do sleep 0.3; done"
    assert record(lab, 2, START, CROWD, SCOPE, then=wait).metrics[PEAK] is None


def test_top_of_the_hierarchy_is_the_machine(lab):
    lab.write(f"cgroup/{SCOPE}/release_agent", "")
    assert record(lab, 1, START, place=SCOPE).metrics[PEAK] is None
    assert "the whole machine's" in flat(lab.analyze("memory"))


def test_other_processes_of_a_batch_job_are_named(lab):
    run = record(lab, 2, CROWD)
    assert run.metrics[PEAK] == 500_900 * MIB
    assert "GiB or more of other processes" in flat(run.stderr)


@pytest.mark.parametrize("text", ["", "anon lots\nfile -1\nshmem 1e999"])
def test_unreadable_parts_are_unknown(lab, text):
    script, env = prepare(lab, 2, FULL)
    lab.write("later/memory.stat", text)
    run = lab.record("sh", "-c", script, env=env)
    figures = run.summary["cgroup"]
    assert run.metrics[PEAK] == 740 * MIB
    assert figures["unreclaimable_bytes"] is figures["highest_sample"]["cache_bytes"] is None
    assert "unknown" not in run.stderr and "file cache" not in flat(run.stderr)


def test_killed_run_keeps_its_figures(lab):
    process = lab.start(RUNPROF, "sh", "-c", "echo up; exec sleep 600", env=stand_in(lab, 2, FULL))
    read_until(process.stdout.fileno(), "up")
    wait_until(lambda: lab.ask("report")["metrics"][PEAK])
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert "500 MiB of that is file cache" in flat(lab.analyze("report"))


@pytest.mark.parametrize("tasks, cgroups, words", [
    ((0, 0, 0), 1, "740 MiB peak on n1, in one cgroup; 500 MiB of that is file cache"),
    ((0, 1, 1), 2, "the peaks of the 2 cgroups on n1 add up to")])
def test_ranks_count_a_shared_cgroup_once(lab, tasks, cgroups, words):
    for rank, task in enumerate(tasks):
        script, env = prepare(lab, 2, FULL, place=f"{TASK[:-1]}{task}")
        lab.run(RUNPROF, "sh", "-c", script, env={
            **env, "SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0,
            "SLURM_PROCID": rank, "SLURM_NTASKS": 3, "SLURMD_NODENAME": "n1"})
    (node,) = lab.ask("job")["nodes"]
    assert (node["cgroups"], node[PEAK]) == (cgroups, cgroups * 740 * MIB)
    assert node["cgroup_unreclaimable_bytes"] == cgroups * 232 * MIB
    text = flat(lab.analyze("job"))
    assert words in text and "sacct may say 740 MiB" in text


def test_page_draws_the_parts_in_one_chart(lab, show):
    record(lab, 2, START, FULL)
    text = show(lab).driver.execute_script("return document.body.textContent")
    assert "Memory of the cgroupallcannot be reclaimedfile cache" in text

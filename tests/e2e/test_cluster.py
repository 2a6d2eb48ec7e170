"""Inside real launchers, and with their variables alone."""
import os
import signal
import subprocess
import time

import pytest
from pytest import approx

from harness import (ANALYZE, MIB, ROOT, RUNPROF, SOURCES, TIMEOUT_S, TRUTH, by, codes, forbidding,
                     wait_until)

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="Slurm's daemons need root")


def slurm(lab):
    lab.need("slurmctld")
    return [ROOT / "tests/targets/slurm.sh", lab.folder / "slurm", "run"]


def launcher(lab, kind):
    if kind == "slurm":
        return [*slurm(lab), "srun", "--mpi=pmi2", "-N2", "-n4"]
    if kind == "mpich":
        return [lab.need("mpirun.mpich"), "-n", 4]
    return [lab.need("mpirun.openmpi"), "--allow-run-as-root", "--oversubscribe", "-n", 4]


@pytest.mark.parametrize("kind", ["openmpi", "mpich", pytest.param("slurm", marks=needs_root)])
def test_uneven_ranks(lab, kind):
    compiler = lab.need("mpif90.openmpi" if kind == "openmpi" else "mpif90.mpich")
    lab.run(compiler, "-O1", "-g", "-fno-inline", "-o", "uneven", SOURCES / "uneven.f90")
    loopback = {"OMPI_MCA_btl": "self,vader", "OMPI_MCA_oob_tcp_if_include": "lo",
                "OMPI_MCA_pml": "ob1", "UCX_TLS": "self,sm", "PMIX_MCA_gds": "hash",
                "OMPI_MCA_mpi_yield_when_idle": "0"}
    result = lab.run(*launcher(lab, kind), RUNPROF, "--stacks", "./uneven", 0.6, 100, env=loopback)
    assert result.stderr.count("runprof:") == 1 and "rank 0 of 4" in result.stderr
    printed = sorted(line.split() for line in result.stdout.splitlines())
    assert [line[:2] for line in printed] == [[str(rank), "6"] for rank in range(4)]
    job = lab.ask("job", "job=last")
    for row, (_, _, cpu_s, pss_kib, _) in zip(job["rows"], printed):
        assert row["cpu_s"] == approx(float(cpu_s), rel=0.05)
        assert row["peak_memory_bytes"] == approx(1024 * int(pss_kib), rel=0.05)
    assert (job["straggler"], job["rows"][2]["hottest"]) == (2, "ocean::advect")
    assert job["rows"][0]["mpi_polling_s"] > job["rows"][2]["mpi_polling_s"]
    assert [node["host"] for node in job["nodes"]] == (
        ["n1", "n2"] if kind == "slurm" else [os.uname().nodename])
    assert by("function", lab.rows("hot", "job=last"))["ocean::advect"]["total_s"] == approx(
        4.2, rel=0.05)


@needs_root
def test_cancelled_slurm_job_leaves_recordings(lab):
    script = lab.write("cancel", f"""
        srun -N2 -n2 {RUNPROF} --journal-dir local sh -c \\
            '[ $SLURM_PROCID = 0 ] || trap "" TERM; touch up$SLURM_PROCID; exec sleep 60' &
        until [ -e up0 -a -e up1 ]; do sleep 0.1; done; sleep 1
        scancel $(squeue -h -o %i); wait""")
    lab.run(*slurm(lab), "sh", script)
    job = lab.ask("job")
    # Slurm kills one process at a time, so runprof may just see the command go first.
    assert job["rows"][0]["status"] == "killed by SIGTERM"
    assert job["rows"][1]["status"] in ("cut off", "killed by SIGKILL")
    assert job["killed_ranks"] == [0, 1] and all(row["wall_s"] > 0.5 for row in job["rows"])


def srun(rank, ranks, job=7, step=0, node="n1"):
    return {"SLURM_JOB_ID": job, "SLURM_STEP_ID": step, "SLURM_PROCID": rank,
            "SLURM_NTASKS": ranks, "SLURMD_NODENAME": node, "SLURM_CPUS_PER_TASK": 2}


def launch(lab, jobs, *options, ranks=None, **place):
    started = [lab.start(RUNPROF, *options, "sh", "-c", job,
                         env=srun(rank, ranks or len(jobs), **place))
               for rank, job in enumerate(jobs)]
    return [process.communicate(timeout=TIMEOUT_S)[1] for process in started]


@pytest.mark.parametrize("variables, tags", [
    ({"PBS_JOBID": "9.server", "PMI_RANK": 1, "PMI_SIZE": 3}, {"job": "9.server", "rank": "1"}),
    ({**srun(0, 2), "OMPI_COMM_WORLD_RANK": 5}, {"job": "7", "rank": "5"}),
    ({"SLURM_JOB_ID": 7, "SLURM_PROCID": 0, "SLURM_NTASKS": 4}, {"job": "7", "rank": None}),
    ({"CYLC_WORKFLOW_ID": "w", "CYLC_TASK_NAME": "t"},
     {"workflow": "w", "task": "t", "job": None})])
def test_tags(lab, variables, tags):
    lab.run(RUNPROF, "true", env=variables)
    found = lab.rows("list")[0]["tags"]
    assert {key: found.get(key) for key in tags} == tags


def test_node_peak_is_simultaneous(lab):
    launch(lab, [f"{TRUTH} hold 100 0.4; touch over",
                 f"until [ -e over ]; do sleep 0.1; done; sleep 0.3; {TRUTH} hold 150 0.4"])
    job = lab.ask("job")
    (node,) = job["nodes"]
    assert [node["peak_memory_bytes"] / MIB, node["sum_of_peaks_bytes"] / MIB] == approx(
        [150, 250], rel=0.03)


def test_cpu_efficiency(lab):
    """Two ranks with two cores each use 0.8 s of CPU time in all."""
    began_s = time.monotonic()
    launch(lab, [f"{TRUTH} split 0.2 0", f"{TRUTH} split 0.6 1"])
    longest_s, shortest_s = time.monotonic() - began_s, 1.6
    job = lab.ask("job")
    assert job["cpu_s"] == approx(0.82, abs=0.03)
    assert 0.8 / (4 * longest_s) <= job["cpu_efficiency"] <= 0.85 / (4 * shortest_s)


def test_missing_ranks_steps_and_chosen_stacks(lab):
    launch(lab, ["true"])
    printed = launch(lab, ["true", "exit 3", "kill -9 $$"], "--stack-ranks", "1-2", ranks=6, step=1)
    assert [bool(text) for text in printed] == [True, False, False]
    for command in ("job", "hot"):
        assert "step=0, step=1" in lab.refusal(ANALYZE, command, "job=7")
    job = lab.ask("job", "job=7,step=1")
    assert (job["missing_ranks"], job["failed_ranks"], job["killed_ranks"]) == ([3, 4, 5], [1], [2])
    assert "3 missing (rank 3-5)" in lab.analyze("job", "last")
    assert ["stacks" in lab.ask("report", row["id"]) for row in job["rows"]] == [False, True, True]


def test_each_rank_gets_a_file_of_its_own(lab):
    launch(lab, ["true"] * 2, "--record", "run.h5")
    assert sorted(path.name for path in lab.folder.glob("run*")) == ["run.0.h5", "run.1.h5"]


def test_a_job_is_one_run_in_history_and_pages(lab):
    launch(lab, [f"{TRUTH} split 0.2 0"] * 2, "--stacks", job=1)
    lab.analyze("bless", "last")
    launch(lab, [f"{TRUTH} split 0.2 0", f"{TRUTH} split 0.6 0"], "--stacks", job=2)
    for sides in (["job=1", "job=2"], ["last~1", "last"]):
        answer = lab.ask("compare", *sides, "--metric", "cpu_s")
        assert [answer["rows"][0][key] for key in ("base", "new", "new_runs")] == approx(
            [0.42, 0.82, 1], abs=0.05)  # with what starting the shells and programs takes
        assert answer["functions"][0]["change_s"] > 0.1
    assert lab.rows("check", "--metric", "cpu_s", status=1)[0]["value"] > 0.8
    assert "rank 1 on n1 is the straggler" in lab.analyze("html", "job=2")
    assert "n1" not in lab.analyze("html", "job=2", "--anonymize").split("<main>")[1]
    launch(lab, ["true"], ranks=2, job=3)
    assert "failed-runs" in codes(lab.ask("check", status=1))


def test_steps_are_judged_apart_and_deleted_whole(lab):
    launch(lab, [f"{TRUTH} split 0.2 0"] * 2, job=1)
    lab.analyze("bless", "last")
    for step, cpu_s in enumerate([0.2, 0.2, 0.5]):
        launch(lab, [f"{TRUTH} split {cpu_s} 0"] * 2, job=2, step=step)
    rows = lab.rows("check", "job=2", "--metric", "cpu_s", "--tolerance", 50, status=1)
    assert [row["verdict"] for row in rows] == ["pass", "pass", "fail"]
    assert "steps-pooled" in codes(lab.ask("compare", "job=1", "job=2"))
    assert len(lab.rows("delete", "last", "--yes")) == 2


def test_ranks_share_a_battery(lab):
    printed = launch(lab, ["true", "sleep 0.2"], "--repeat", 3)
    assert "runprof-analyze stats" in printed[0] and not printed[1]
    stats = lab.ask("stats")
    assert {row["runs"] for row in stats["rows"] if row["metric"] == "cpu_s"} == {3}
    assert "turn=1, turn=2, turn=3" in lab.refusal(ANALYZE, "job") and not stats["warnings"]
    launch(lab, ["true"] * 2, "--repeat", 1)
    assert [len(lab.rows("list", f"battery=last~{back}")) for back in (0, 1)] == [2, 6]


def test_journal_on_a_local_disk(lab):
    def start():
        process = lab.start(RUNPROF, "--journal-dir", "local", "sh", "-c", "echo; read line",
                            stdin=subprocess.PIPE)
        process.stdout.readline()
        return process

    process = start()
    assert len(os.listdir(lab.folder / "local")) == 1 and not os.listdir(lab.store)
    process.communicate("\n")
    assert not os.listdir(lab.folder / "local") and len(lab.rows("list")) == 1
    os.killpg(start().pid, signal.SIGKILL)
    wait_until(lambda: lab.rows("recover", "--store", "local"))
    assert not list(lab.folder.glob("local/[!.]*")) and len(lab.rows("list")) == 2


def test_no_lock_is_taken(lab):
    strict = forbidding("kill", "flock")
    run = lab.record("true", prefix=strict)
    for _ in range(2):
        assert run.id[:8] in lab.run(*strict, ANALYZE, "report").stdout

"""Each launcher and scheduler: the real one where Debian has it, and otherwise its variables."""
import json
import os
import subprocess

import pytest

from harness import PYTHON, RUNPROF, TIMEOUT_S, codes, wait_until
from test_cluster import launcher, needs_root, slurm, srun

LOOPBACK = {"OMPI_MCA_btl": "self,vader", "OMPI_MCA_oob_tcp_if_include": "lo",
            "OMPI_MCA_pml": "ob1", "UCX_TLS": "self,sm"}
PROXY = {"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0, "SLURM_NTASKS": 2, "SLURM_STEP_NUM_TASKS": 2}
RANKS = {
    "intel": lambda rank: {**PROXY, "SLURM_PROCID": rank // 2, "PMI_RANK": rank, "PMI_SIZE": 4,
                           "MPI_LOCALNRANKS": 2, "I_MPI_HYDRA_UUID": "9d260000-7c26"},
    "pals": lambda rank: {"PBS_JOBID": "7", "PALS_RANKID": rank, "PMIX_RANK": rank,
                          "PALS_LOCAL_SIZE": 2, "PALS_APID": "5e-a1"},
    "flux": lambda rank: {**PROXY, "SLURM_PROCID": 1, "FLUX_JOB_ID": "ƒ3ET", "FLUX_JOB_SIZE": 4,
                          "FLUX_TASK_RANK": rank},
    "jsrun": lambda rank: {"LSB_JOBID": 7, "LSB_JOBINDEX": 0, "JSM_NAMESPACE_RANK": rank,
                           "JSM_NAMESPACE_SIZE": 4, "PMIX_NAMESPACE": 3},
    "blaunch": lambda rank: {"LSB_JOBID": 7, "LSF_PM_TASKID": rank + 1},
}


def names(lab, pattern):
    return sorted(path.name for path in lab.folder.glob(pattern))


@pytest.mark.parametrize("kind", RANKS)
def test_ranks_make_one_job_and_share_no_file(lab, kind):
    for rank in range(4):
        lab.run("sh", "-c", '"$0" true; "$0" -r run.h5 -o time --json run.json true; true', RUNPROF,
                env=RANKS[kind](rank))
    assert [row["rank"] for row in lab.rows("job", "job=7")] == [0, 1, 2, 3]
    assert [len(names(lab, pattern)) for pattern in ("run*.h5", "run*.json", "time*")] == [4, 4, 4]
    assert (lab.folder / "time").read_text()


@pytest.mark.parametrize("variables, tags", [
    ({**srun(0, 4), "SLURM_PTY_PORT": 45418, "PMIX_RANK": 0}, {"job": "7"}),
    (srun(0, 4, step=4294967290), {"job": "7"}),
    ({"SLURM_JOB_ID": 9, "SLURM_ARRAY_JOB_ID": 7, "SLURM_ARRAY_TASK_ID": 0},
     {"job": "9", "array": "7", "array_index": "0"}),
    ({"PBS_JOBID": "7[2].pbs", "PBS_ARRAY_ID": "7[].pbs", "PBS_ARRAY_INDEX": 2},
     {"job": "7[2].pbs", "array": "7[].pbs", "array_index": "2"}),
    ({"LSB_JOBID": 7, "LSB_JOBINDEX": 2}, {"job": "7[2]", "array": "7", "array_index": "2"}),
    ({"FLUX_JOB_ID": "ƒ3ET"}, {"job": "f3ET"})])
def test_runs_that_are_no_rank(lab, variables, tags):
    lab.run(RUNPROF, "true", env=variables)
    assert [row["tags"] for row in lab.rows("list", f"job={tags['job']}")] == [tags]


def test_names_that_ranks_keep(lab):
    for rank in range(2):
        for options in (["-o", f"own{rank}"], ["-a", "-o", "log"], ["-o", "/dev/null"],
                        ["--json", "/dev/null"], ["--repeat", 2, "--json", "turns.json"]):
            lab.run(RUNPROF, "-f", "%x", *options, "true", env=srun(rank, 2))
    assert names(lab, "[olt]*") == ["log", "own0", "own1", "turns.1.json", "turns.json"]
    assert (lab.folder / "log").read_text() == "0\n0\n"


@pytest.mark.parametrize("options", [[], ["--journal-dir", "local"]])
def test_an_unknown_launcher_loses_no_file(lab, options):
    lab.run(RUNPROF, "-r", "run.h5", "true")
    started = [lab.start(RUNPROF, *options, "-n", rank, "-r", "run.h5", "--json", "run.json", "-o",
                         "time", "-f", rank, "sh", "-c", f"touch up{rank}; cat",
                         stdin=subprocess.PIPE) for rank in range(4)]
    wait_until(lambda: len(names(lab, "up*")) == 4)
    for process in started:
        process.stdin.close()
    printed = "".join(process.stderr.read() for process in started)
    assert [process.wait(TIMEOUT_S) for process in started] == [0] * 4
    assert printed.count("another run wrote") == 9 and not names(lab, ".*")
    summaries = [json.loads(path.read_text()) for path in lab.folder.glob("run*.json")]
    assert sorted(lab.ask("report", summary["recording"])["name"] for summary in summaries) == list(
        "0123")
    assert sorted(path.read_text().strip() for path in lab.folder.glob("time*")) == list("0123")


def test_mpirun_shares_the_cores_of_one_task(lab):
    lab.run(*launcher(lab, "mpich"), RUNPROF, "true",
            env={"SLURM_CPUS_PER_TASK": 1, "SLURM_CPUS_ON_NODE": 1})
    assert [node["cores"] for node in lab.ask("job")["nodes"]] == [1]
    assert lab.ask("report", "job=last,rank=1")["allocation"]["requested_cores"] == 0.25


def test_mpirun_shares_the_cores_of_a_cpuset(lab):
    core = min(os.sched_getaffinity(0))
    lab.run("taskset", "-c", core, *launcher(lab, "mpich"), RUNPROF, "true")
    assert [node["cores"] for node in lab.ask("job")["nodes"]] == [1]


@pytest.mark.parametrize("variables, warns", [
    ({"SLURM_JOB_NUM_NODES": 2}, True), ({"SLURM_JOB_NUM_NODES": 1}, False),
    ({"PBS_NODEFILE": "two"}, True), ({"PBS_NODEFILE": "one"}, False),
    ({"LSB_MCPU_HOSTS": "a 4 b 4 "}, True), ({"LSB_MCPU_HOSTS": "a 4 "}, False)])
def test_wrapping_mpirun_gets_no_advice(lab, variables, warns):
    lab.write("two", "a\na\nb\n")
    lab.write("one", "a\na\n")
    run = lab.record(lab.write("mpirun.any", "#!/bin/sh\nsleep 0.3", 0o755), env=variables)
    answer = lab.ask("capacity")
    assert ["launcher" in run.warnings, "launcher" in codes(answer)] == [warns] * 2
    assert [not answer["sbatch"], not answer["rows"]] == [warns] * 2


@pytest.mark.parametrize("kind", ["openmpi", "mpich"])
def test_an_mpi_program_is_not_repeated_inside_mpirun(lab, kind):
    source = lab.write("model.c", "#include <mpi.h>\n"
                       "int main(void) { MPI_Init(0, 0); return MPI_Finalize(); }")
    lab.compile(source, compiler=f"mpicc.{kind}")
    repeat = [*launcher(lab, kind)[:-1], 2, RUNPROF, "--repeat", 3]
    result = lab.run(*repeat, "./model", env=LOOPBACK, status=125)
    assert "do mpirun runprof COMMAND; done" in result.stderr and not lab.store.exists()
    lab.run(*repeat, "true", env=LOOPBACK)
    assert len(lab.rows("list")) == 6


def test_hidden_mpi_is_explained_when_it_fails(lab):
    result = lab.run(RUNPROF, "--repeat", 3, "mkdir", "once", status=1,
                     env={"OMPI_COMM_WORLD_RANK": 0})
    assert result.stderr.count("start MPI only once") == 1


@needs_root
def test_inside_a_slurm_allocation(lab):
    shell = lab.write("shell", f"""
        [ $SLURM_PROCID = 0 ] || exit 0
        {RUNPROF} -n typed true
        srun --overlap -n2 sh -c '{RUNPROF} -n nested true; true'""")
    script = lab.write("script", f"""
        {PYTHON} -c 'import pty; pty.spawn("srun -N2 -n4 --pty sh {shell}".split())'
        salloc -N2 -n4 {RUNPROF} -n outside sh -c '{lab.need("mpirun.mpich")} sleep 0.5; true'""")
    lab.run(*slurm(lab), "sh", script)
    assert [row["tags"].get("rank") for row in lab.rows("list", "name=typed")] == [None]
    assert sorted(row["tags"]["rank"] for row in lab.rows("list", "name=nested")) == ["0", "1"]
    assert "launcher" in codes(lab.ask("capacity", "name=outside"))

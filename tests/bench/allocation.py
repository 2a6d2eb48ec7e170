"""What the sources of GPUs, the cgroup, the network and shared file systems cost."""
import os
import signal
import subprocess
import time
from statistics import median

from fake_gpus import FakeGpus, job
from harness import BUILD, RUNPROF
from made_up_node import INFINIBAND, Node
from measure import cpu_s, own_processes, total_cpu_s

PARTS = ["sources"]
FEW_SOURCES = BUILD / "support/runprof-few-sources"
# By then GPUs are read at their usual pace.
SETTLE_S, WINDOW_S = 22, 60
MOST_PERCENT = 0.05


def cluster_node(lab):
    """The environment of a stand-in node with four GPUs, a fabric, NFS and Lustre."""
    node, gpus = Node(lab), FakeGpus(lab, count=4)
    node.interface("eth0", 1, 1, "device")
    node.interface("ib0", 1, 1, "device", kind=INFINIBAND)
    node.port("mlx5_0", 1, 1)
    node.nfs("/home", 50, 1, 1, 1)
    node.lustre("proc", "scratch", 1, 1, 1)
    return {**node.environment(), **gpus.env}


def percent_beside_few(lab, command, env):
    """Of a core, with all sources and with few. They run at once, so both meet the same noise."""
    tools = [lab.start(tool, *command, env=env, stdout=subprocess.DEVNULL)
             for tool in (RUNPROF, FEW_SOURCES)]
    time.sleep(SETTLE_S)
    pids = [own_processes(tool.pid) for tool in tools]
    before = [cpu_s(own) for own in pids]
    time.sleep(WINDOW_S)
    percents = [100 * (cpu_s(own) - start) / WINDOW_S for own, start in zip(pids, before)]
    for tool in tools:
        os.killpg(tool.pid, signal.SIGKILL)
        tool.wait()
    return percents


def sources(lab):
    for subject, command, env in [
            ("All sources on, with stand-ins", job("use 0 1000 50 sleep 600"), cluster_node(lab)),
            ("The sources that this machine has", ["sleep", 600], {})]:
        ours, few = percent_beside_few(lab, command, env)
        yield (subject, f"{MOST_PERCENT}% of a core more",
               f"{ours - few:.3f}% more ({ours:.3f}% against {few:.3f}%)",
               ours - few < MOST_PERCENT)
    pairs = []
    for turn in range(600):
        tools = [RUNPROF, FEW_SOURCES][::1 if turn % 2 else -1]
        costs = {tool: total_cpu_s(lab, tool, "true") for tool in tools}
        pairs.append((costs[RUNPROF], costs[FEW_SOURCES]))
    ratio = median(ours / few for ours, few in pairs)
    ours, few = map(median, zip(*pairs))
    yield ("Wrapping `true` with all sources", "no slower, within 2%",
           f"{ratio:.3f} × ({1000 * ours:.1f} ms against {1000 * few:.1f} ms)", ratio <= 1.02)

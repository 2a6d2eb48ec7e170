"""The network, the fabric, NFS and Lustre: real namespaces, and folders for the rest."""
import csv
import io
import json
import signal
import subprocess

import h5py
import pytest
from pytest import approx

from harness import MIB, PYTHON, RUNPROF, read_until, wait_until
from made_up_job import write_job
from made_up_node import INFINIBAND, LUSTRE_PLACES, Node

GIB = 1 << 30
OLD = 2 ** 60  # more than a double counts exactly
UNSHARE = ["unshare", "--user", "--map-root-user", "--net"]
LOOPBACK_UP = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
SEND = """
import socket, sys
server = socket.create_server((sys.argv[2], 0), family=socket.getaddrinfo(sys.argv[2], 0)[0][0])
sender = socket.create_connection(server.getsockname()[:2])
receiver = server.accept()[0]
for _ in range(int(sys.argv[1]) * 32):
    sender.sendall(bytes(32768))
    receiver.recv(32768, socket.MSG_WAITALL)
print("sent", flush=True)
sys.stdin.read()
"""


def sending(mib, address="127.0.0.1"):
    return [PYTHON, "-c", SEND, mib, address]


@pytest.fixture
def namespaces(lab):
    lab.need("ip")
    if lab.run(*UNSHARE, *LOOPBACK_UP, "true", status=None).returncode:
        pytest.skip("this machine allows no network namespaces")


def totals(run, kind):
    return {key: value for key, value in run.summary["node_traffic"][kind].items()
            if key != "from_s"}


def series_of(lab, run):
    """The last value of each series of traffic, and whose it is."""
    rows = csv.DictReader(io.StringIO(
        lab.analyze("export", run.path, "--as", "csv", "--table", "series_samples")))
    return {(row["source"], row["name"], row["instance"]): (float(row["value"]), row["scope"])
            for row in rows if row["value"]
            and row["source"] in ("network", "own_network", "fabric", "nfs", "lustre")}


def words_of(text):
    return " ".join(text.split())


@pytest.mark.parametrize("place", ["inside", "outside"])
def test_100_mib_over_loopback(lab, namespaces, place):
    if place == "inside":
        # What was sent before the launch is not the job's.
        earlier = ["sh", "-c", '"$0" -c "$1" 30 127.0.0.1 && shift && exec "$@"', PYTHON, SEND]
        run = lab.record(*sending(100), prefix=[*UNSHARE, *LOOPBACK_UP, *earlier])
    else:
        run = lab.record(*UNSHARE, *LOOPBACK_UP, *sending(100))
    for name in ("network_received_bytes", "network_sent_bytes"):
        assert 100 * MIB < run.metrics[name] < 102 * MIB
    assert "Network 100 MiB received, 100 MiB sent, all over loopback" in words_of(run.stderr)
    assert series_of(lab, run)["own_network", "sent_bytes", ""] == (
        run.metrics["network_sent_bytes"], "job")
    assert "network" not in run.summary.get("node_traffic", {})


def test_ipv6_counts_and_gates(lab, namespaces):
    if lab.run(*UNSHARE, *LOOPBACK_UP, *sending(0, "::1"), status=None).returncode:
        pytest.skip("this machine has no IPv6")
    lab.record(*UNSHARE, *LOOPBACK_UP, *sending(20, "::1"))
    lab.analyze("bless", "last")
    lab.record(*UNSHARE, *LOOPBACK_UP, *sending(40, "::1"))
    row, = (row for row in lab.rows("check", "--tolerance", "network_sent_bytes=10", status=1)
            if row["metric"] == "network_sent_bytes")
    assert (row["verdict"], row["value"]) == ("fail", approx(40 * MIB, rel=0.02))


def test_each_run_of_a_battery_has_its_own_figure(lab, namespaces):
    lab.run(*UNSHARE, *LOOPBACK_UP, RUNPROF, "--repeat", 2, *sending(20))
    for run in ("last", "last~1"):
        assert lab.ask("report", run)["metrics"]["network_sent_bytes"] == approx(20 * MIB, rel=0.02)


def test_a_namespace_with_a_stranger_is_not_the_jobs(lab, namespaces):
    stranger = lab.start(*UNSHARE, *LOOPBACK_UP, "sh", "-c", "echo up; exec cat",
                         stdin=subprocess.PIPE)
    read_until(stranger.stdout.fileno(), "up")
    enter = ["nsenter", "--target", stranger.pid, "--user", "--net", "--preserve-credentials"]
    inside = lab.record(*sending(30), prefix=enter)
    assert totals(inside, "network")["loopback_bytes"] == approx(30 * MIB, rel=0.02)
    for run in (inside, lab.record(*enter, *sending(30))):
        assert run.metrics["network_sent_bytes"] is None and "own_network" not in run.summary


def test_a_stranger_who_comes_later(lab, namespaces):
    job = lab.start(*UNSHARE, *LOOPBACK_UP, RUNPROF, *sending(30), stdin=subprocess.PIPE)
    read_until(job.stdout.fileno(), "sent")
    stranger = lab.start("nsenter", "--target", job.pid, "--user", "--net",
                         "--preserve-credentials", *sending(10), stdin=subprocess.PIPE)
    read_until(stranger.stdout.fileno(), "sent")
    job.communicate("")
    summary = lab.ask("report")
    assert summary["metrics"]["network_sent_bytes"] is None
    assert summary["node_traffic"]["network"]["loopback_bytes"] == approx(40 * MIB, rel=0.02)


def test_a_killed_run_keeps_its_traffic(lab, namespaces):
    job = lab.start(*UNSHARE, *LOOPBACK_UP, RUNPROF, *sending(20), stdin=subprocess.PIPE)
    read_until(job.stdout.fileno(), "sent")
    wait_until(lambda: (lab.ask("report")["metrics"]["network_sent_bytes"] or 0) > 20 * MIB)
    job.send_signal(signal.SIGKILL)
    job.communicate("")
    summary = lab.ask("report")
    assert not summary["complete"]
    assert summary["metrics"]["network_sent_bytes"] == approx(20 * MIB, rel=0.02)


def set_counters(node, base, step):
    """Everything that should count gains `step` bytes one way, and twice that the other."""
    one, two = base + step, base + 2 * step
    is_first = not step
    for name, *entries in (["eth0", "device", "master"], ["eth1", "device", "master"],
                           ["bond0", "lower_eth0"], ["bond0.7", "lower_bond0"], ["veth3"],
                           ["vf0", "device", "master/device"]):
        node.interface(name, one, two, *entries * is_first)
    node.interface("ib0", one, two, *["device"] * is_first, kind=INFINIBAND)
    node.interface("lo", one, one)
    node.port("mlx5_0", one // 4, two // 4)
    node.port("mlx5_1", one, two, state="1: DOWN")
    node.port("mlx4_0", one // 4, two // 4, files="counters_ext/port_{}_data_64")
    node.port("efa_0", one, two, files="hw_counters/{}_bytes", ways=("rx", "tx"))
    node.slingshot("cxi0", one, two)
    for point in ("/home/jo smith", "/bound/again"):
        node.nfs(point, 50, one, two, 70 + 5000 * bool(step))
    node.lustre("proc", "scratch", one, two, 9000 * bool(step))


@pytest.fixture(scope="module")
def busy_node(shared_lab):
    node = Node(shared_lab)
    for number in range(100):
        node.interface(f"idle{number}", 5 * GIB, 5 * GIB, "device")
    for number in range(20):
        node.nfs(f"/idle/{number}", 100 + number, GIB, GIB, 9000)
    set_counters(node, OLD, 0)

    def during():
        set_counters(node, OLD, GIB)
        node.nfs("/automounted", 51, read=GIB, age_s=0)
    return node.record(during, "--interval", "1m")


def test_each_byte_of_the_node_counts_once(busy_node):
    exact = {"lower_bound": False}
    assert totals(busy_node, "network") == {
        "received_bytes": 2 * GIB, "sent_bytes": 4 * GIB, "loopback_bytes": GIB, **exact}
    assert totals(busy_node, "fabric") == {
        "received_bytes": 4 * GIB, "sent_bytes": 8 * GIB, **exact}
    assert totals(busy_node, "nfs") == {
        "read_bytes": 2 * GIB, "written_bytes": 2 * GIB, "requests": 5000, "request_s": 10, **exact}
    assert totals(busy_node, "lustre") == {
        "read_bytes": GIB, "written_bytes": 2 * GIB, "metadata_calls": 9000, **exact}


def test_only_what_moves_has_a_series(shared_lab, busy_node):
    series = series_of(shared_lab, busy_node)
    assert {instance for _, _, instance in series} == {
        "eth0", "eth1", "lo", "mlx5_0:1", "mlx4_0:1", "efa_0:1", "cxi0", "/home/jo smith",
        "/automounted", "scratch"}
    assert {scope for _, scope in series.values()} == {"machine"}
    assert series["fabric", "sent_bytes", "mlx5_0:1"][0] == 2 * GIB


def test_the_nodes_figures_never_pass_as_the_jobs(shared_lab, busy_node):
    assert busy_node.metrics["network_received_bytes"] is None
    assert busy_node.metrics["network_sent_bytes"] is None
    for text in (busy_node.stderr, shared_lab.analyze("report"),
                 shared_lab.analyze("report", "--format", "markdown"),
                 shared_lab.analyze("report", "--anonymize")):
        for line in ("whole node: 2 GiB received, 4 GiB sent",
                     "whole node: 4 GiB received, 8 GiB sent",
                     "whole node: 2 GiB read, 2 GiB written, 5000 requests of 2 ms on average",
                     "whole node: 1 GiB read, 2 GiB written, 9000 metadata calls"):
            assert line in words_of(text)
    page = shared_lab.analyze("html", "--anonymize")
    assert "Whole machine: Read from NFS" in page
    assert not any(name in page for name in ("jo smith", "automounted", "mlx5", "scratch"))


def test_the_page_names_its_charts(show, shared_lab, busy_node):
    page = show(shared_lab)
    for title in ("Sent over the fabric", "Read from Lustre", "Available memory"):
        assert page.one(f"svg[aria-label='Whole machine: {title}']")
    assert "/home/jo smith" in page.one("#lanes").text
    assert "whole node: 4 GiB received" in page.one("body").text


def test_counters_that_reset_stop_or_are_out_of_reach(lab):
    node = Node(lab)
    node.interface("eth0", 2 ** 32 - 5, 0, "device")
    node.port("mlx4_0", 2 ** 32 - 1, 2 ** 32 - 1)
    node.nfs("/home", 50, read=9 * GIB)
    node.lustre("debug", "scratch", read=GIB)
    node.counters = {path for path in node.counters if path.name != "stats"}

    def during():
        node.interface("eth0", GIB, GIB)
        node.nfs("/home", 50, read=GIB, age_s=0)
    run = node.record(during, denied=LUSTRE_PLACES["debug"])
    assert "whole node: at least 1 GiB received, 1 GiB sent" in words_of(run.stderr)
    assert totals(run, "fabric") == {
        "received_bytes": None, "sent_bytes": None, "lower_bound": True}
    assert totals(run, "nfs")["read_bytes"] == GIB
    assert totals(run, "lustre")["denied"] and totals(run, "lustre")["read_bytes"] is None
    assert "Fabric" not in run.stderr and "Lustre" not in run.stderr


def test_a_container_and_a_newer_lustre(lab):
    node = Node(lab)
    interfaces = [["eth0"], ["docker0", "lower_veth1"], ["veth1", "master"]]
    for name, *entries in interfaces:
        node.interface(name, 0, 0, *entries)
    node.lustre("debug", "my-scratch")

    def during():
        for name, *_ in interfaces:
            node.interface(name, MIB, 0)
        node.lustre("debug", "my-scratch", written=MIB, opens=3)
    run = node.record(during)
    assert totals(run, "network")["received_bytes"] == MIB
    assert totals(run, "lustre") == {
        "read_bytes": 0, "written_bytes": MIB, "metadata_calls": 3, "lower_bound": False}
    assert ("lustre", "written_bytes", "my-scratch") in series_of(lab, run)
    assert "whole node" not in run.stderr


def test_a_card_that_hangs_costs_only_the_fabric(lab):
    node = Node(lab)
    node.nfs("/home", 50)
    counters = set(node.counters)
    node.port("mlx5_0", 0, 0)
    node.counters = counters
    run = node.record(lambda: node.nfs("/home", 50, written=MIB), stuck="*/port_rcv_data")
    assert "fabric figures are missing" in words_of(run.stderr)
    assert "fabric" not in run.summary["node_traffic"]
    assert totals(run, "nfs")["written_bytes"] == MIB and run.summary["complete"]


def test_a_job_counts_each_node_once(lab):
    write_job(lab, 16, straggler=3)
    for path in lab.store.glob("*.h5"):
        with h5py.File(path, "r+") as file:
            summary = json.loads(file.attrs["summary"])
            rank = int(summary["tags"]["rank"])
            summary["node_traffic"] = {"fabric": {
                "received_bytes": (10 + rank // 8 * 5) * GIB - rank % 8 * MIB, "sent_bytes": GIB,
                "from_s": 0.01 * (1 + rank % 8), "lower_bound": False}}
            if rank < 8:
                summary["node_traffic"]["nfs"] = {
                    "read_bytes": GIB, "written_bytes": 0, "from_s": 0.01, "lower_bound": False}
            file.attrs["summary"] = json.dumps(summary)
    job = lab.ask("job", "job=7")
    assert job["node_traffic"]["fabric"]["received_bytes"] == 25 * GIB
    assert [node["node_traffic"]["fabric"]["sent_bytes"] for node in job["nodes"]] == [GIB, GIB]
    assert job["network_sent_bytes"] is None
    for text in (lab.analyze("job", "job=7"), lab.analyze("html", "job=7"),
                 lab.analyze("report", "job=7", "--format", "markdown")):
        assert "2 whole nodes: 25 GiB received, 2 GiB sent" in words_of(text)
        assert "2 whole nodes: at least 1 GiB read" in words_of(text)

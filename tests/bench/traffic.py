"""What the network, the fabric, NFS and Lustre add to the cost. Parts are as in cost.py."""
from statistics import median

from harness import RUNPROF, shim
from made_up_node import Node
from measure import steady, total_cpu_s

PARTS = ["traffic"]
# With the shim, as the others have it, and none of the four.
ABSENT = shim(missing="*/net/dev|/sys/class|/proc/fs/nfsfs|*/llite")


def under(environment, *command):
    return ["/usr/bin/env", *(f"{name}={value}" for name, value in environment.items()), *command]


def node_with(lab, interfaces, ports, mounts):
    node = Node(lab)
    for number in range(interfaces):
        node.interface(f"eth{number}", 10 ** 12, 10 ** 12, *["device"] * (number < 2))
    for number in range(ports):
        node.port(f"mlx5_{number}", 10 ** 12, 10 ** 12)
    for number in range(mounts):
        node.nfs(f"/home/{number}", number, 10 ** 12, 10 ** 12, 10 ** 6)
    node.lustre("proc", "scratch", 10 ** 12, 10 ** 12, 10 ** 6)
    return node.environment()


def traffic(lab):
    job = [RUNPROF, "-i", "1s", "sleep", 1000]
    bare = steady(lab, *under(ABSENT, *job), settle_s=6, windows_s=[40]).percent
    for sizes in [(4, 2, 4), (500, 8, 200)]:
        lab.run("rm", "-rf", "node")
        present = node_with(lab, *sizes)
        more = steady(lab, *under(present, *job), settle_s=6, windows_s=[40]).percent - bare
        yield ("Traffic of {} interfaces, {} ports, {} NFS mounts and Lustre".format(*sizes),
               "0.05% of a core more", f"{more:.3f}%", more <= 0.05)
    pairs = [[total_cpu_s(lab, *under(environment, RUNPROF, "true"))
              for environment in (shim(), ABSENT)] for _ in range(200)]
    ratio = median(ours / without for ours, without in pairs)
    yield "Wrapping `true` with those sources", "1.02 × the CPU", f"{ratio:.3f} ×", ratio <= 1.02

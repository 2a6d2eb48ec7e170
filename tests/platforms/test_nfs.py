"""Linux's own NFS client, against its own server in the same guest."""
import pathlib
import shutil

import pytest
from pytest import approx

from guest import fetch
from harness import MIB

pytestmark = pytest.mark.long
MODULES = "sunrpc auth_rpcgss grace lockd nfs_acl dns_resolver nfs nfsv4 nfsd".split()
# It tells the kernel's caches what exportfs and mountd would, so neither need be installed.
SERVE = r"""
set -e
for module in %s; do /run/busybox insmod $module.ko; done
ip link set lo up
mkdir /tmp/export /tmp/first /tmp/second
mount -t tmpfs tmpfs /tmp/export
head -c 8M /dev/zero >/tmp/export/in
mount -t nfsd nfsd /proc/fs/nfsd
echo -3 +4 >/proc/fs/nfsd/versions
echo 10 >/proc/fs/nfsd/nfsv4gracetime
echo 2 >/proc/fs/nfsd/threads
never=2147483647
echo "nfsd 127.0.0.1 $never guest" >/proc/net/rpc/auth.unix.ip/channel
echo "guest /tmp/export $never $((0x2402)) 65534 65534 0" >/proc/net/rpc/nfsd.export/channel
echo "guest 1 \x00000000 $never /tmp/export" >/proc/net/rpc/nfsd.fh/channel
for place in first second; do
    mount -i -t nfs4 -o vers=4.2,addr=127.0.0.1,clientaddr=127.0.0.1 127.0.0.1:/ /tmp/$place
done
touch /tmp/first/once-the-server-is-ready
runprof --record /tmp/first.h5 sleep 1
""" % " ".join(MODULES)
JOB = """
sleep 4
cat /tmp/first/in /tmp/second/in >/dev/null
head -c 24M /dev/zero >/tmp/second/out
sleep 12
"""


def test_one_file_system_mounted_twice(boot):
    kernel = pathlib.Path(fetch("kernel", "bookworm", "amd64"))
    guest = boot("amd64", "6.1")
    for module in MODULES:
        shutil.copy(next(kernel.rglob(f"{module}.ko")), guest.lab.folder)
    guest.run(SERVE)
    run = guest.record("sh", "-c", JOB)
    nfs = run.summary["node_traffic"]["nfs"]
    assert (nfs["read_bytes"], nfs["written_bytes"]) == (8 * MIB, 24 * MIB)
    assert nfs["requests"] > 32 and nfs["request_s"] > 0 and not nfs["lower_bound"]
    assert "whole node: 8 MiB read, 24 MiB written" in run.stderr
    assert run.summary["node_traffic"]["network"]["loopback_bytes"] == approx(32 * MIB, rel=0.02)
    assert run.metrics["network_sent_bytes"] is None

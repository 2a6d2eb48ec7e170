"""An emulated machine that stays up while tests run scripts in it."""
import json
import os
import pathlib
import shlex
import subprocess

from harness import BUILD, Run, read_until

HERE = pathlib.Path(__file__).parent
SUITES = {"5.10": "bullseye", "6.1": "bookworm"}
PATIENCE_S = 600
# Runs its arguments with no privilege.
AS_USER = "setpriv --reuid 1000 --regid 1000 --clear-groups"
SERVER = ('echo ready; while read -r name; do'
          ' bash "$name.sh" >"$name.out" 2>"$name.err" </dev/null; echo "status $?."; done')
MOUNT = {
    2: "mount -t cgroup2 none /sys/fs/cgroup\n"
       "echo +memory +cpu >/sys/fs/cgroup/cgroup.subtree_control",
    1: "mount -t cgroup -o memory,cpu none /sys/fs/cgroup\n"
       "echo 1 >/sys/fs/cgroup/memory.use_hierarchy"}


def fetch(*what):
    return subprocess.run([HERE / "fetch.sh", *what], check=True, text=True,
                          stdout=subprocess.PIPE).stdout.strip()


class Guest:
    """The lab's folder is /mnt in the guest, so the lab can analyse what is recorded there."""

    def __init__(self, lab, architecture, linux, **settings):
        self.lab, self.scripts = lab, 0
        if architecture == "amd64":
            settings = {"BUILD": BUILD, **settings}
        else:
            settings = {"BUILD": BUILD / architecture, "ROOT": fetch("root", architecture),
                        **settings}
        lab.folder.chmod(0o777)
        self.process = lab.start(HERE / "vm.sh", fetch("kernel", SUITES[linux], architecture),
                                 lab.folder, "bash", "-c", SERVER, env=settings,
                                 stdin=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.await_line("ready\n")

    def await_line(self, pattern):
        try:
            return read_until(self.process.stdout.fileno(), pattern, PATIENCE_S)
        except AssertionError:
            self.lab.close()  # so that the next tests fail at once, without waiting as long again
            raise

    def run(self, script, status=0):
        """Runs a bash script as root, in /mnt."""
        self.scripts += 1
        name = f"script{self.scripts}"
        self.lab.write(f"{name}.sh", f"export RUNPROF_STORE=/mnt/store\n{script}\n")
        os.write(self.process.stdin.fileno(), f"{name}\n".encode())
        returned = int(self.await_line(r"status (\d+)\.")[1])
        stdout, stderr = ((self.lab.folder / f"{name}.{stream}").read_text(errors="replace")
                          for stream in ("out", "err"))
        assert status is None or returned == status, (returned, stdout, stderr)
        return subprocess.CompletedProcess(script, returned, stdout, stderr)

    def record(self, *arguments, before="", status=0):
        """Runs runprof as an ordinary user, after `before` has run as root in the same shell."""
        result = self.run(f"{before}\nexec {AS_USER} runprof --json summary.json "
                          + shlex.join(str(word) for word in arguments), status)
        summary = json.loads((self.lab.folder / "summary.json").read_text())
        summary["recording"] = summary["recording"].replace("/mnt", str(self.lab.folder), 1)
        return Run(summary, result)

"""Runs COUNT copies of PROGRAM, each with a build id of its own, as a test suite would.

    many_programs.py PROGRAM COUNT keep|delete

It prints what its parent, which is runprof, and that parent's other children held meanwhile."""
import json
import os
import pathlib
import subprocess
import sys
import time

program, count, fate = sys.argv[1], int(sys.argv[2]), sys.argv[3]
image = pathlib.Path(program).read_bytes()
note = b"\x14\0\0\0\3\0\0\0GNU\0"
at = image.index(note) + len(note)
parent = pathlib.Path(f"/proc/{os.getppid()}")


def rss_mib():
    children = (parent / "task" / parent.name / "children").read_text().split()
    pids = {parent.name, *children} - {str(os.getpid())}
    return sum(int(pathlib.Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in pids) / 256


def held():
    """The copies that are open or mapped."""
    paths = (parent / "maps").read_text().split()
    for link in (parent / "fd").iterdir():
        try:
            paths += os.readlink(link).split()
        except FileNotFoundError:
            pass
    return len({path for path in paths if os.path.basename(path).startswith("copy")})


peak_mib = 0
for number in range(count):
    copy = pathlib.Path(f"copy{number}").absolute()
    copy.write_bytes(image[:at] + number.to_bytes(20, "big") + image[at + 20:])
    copy.chmod(0o755)
    subprocess.run([copy], check=True)
    if fate == "delete":
        copy.unlink()
    peak_mib = max(peak_mib, rss_mib())
deadline = time.monotonic() + 20
while held() > (0 if fate == "delete" else 16) and time.monotonic() < deadline:
    time.sleep(0.1)
print(json.dumps({"peak_mib": peak_mib, "held": held()}))

"""Programs that use files badly."""
import os

import pytest

from harness import PYTHON, SOURCES
from pairs import Pair
from pairs.computing import compiled, python

UNBUFFERED = """
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) void save(FILE *out, int values) {
    for (int i = 0; i < values; i++) { fwrite(&i, sizeof i, 1, out); if (SLOW) fflush(out); }
}
int main(int count, char **words) {
    FILE *out = fopen("values.bin", "w");
    do save(out, 100000 * atoi(words[1])); while (GOES_ON);
}
"""

BYTE_BY_BYTE = """
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
char block[4096];
__attribute__((noinline)) void save(int out, int length) {
    while (length > 0) length -= write(out, block, SLOW ? 1 : sizeof block);
}
int main(int count, char **words) {
    int out = creat("bytes.bin", 0600);
    do save(out, 100000 * atoi(words[1])); while (GOES_ON);
}
"""

POLLING_NAMES = """
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
__attribute__((noinline)) int exists(const char *folder, int step) {
    char path[4096];
    struct stat status;
    snprintf(path, sizeof path, "%s/restart-%d.nc", folder, step);
    return stat(path, &status) == 0;
}
int main(int count, char **words) {
    char *folder = getcwd(NULL, 0);
    do for (int i = 0; i < (SLOW ? 50000 : 100); i++) exists(folder, i % 100); while (GOES_ON);
}
"""

UNPACKING = """
import gzip
def record(number, cache={}):
    if SLOW or not cache:
        cache["all"] = gzip.open("table.gz").read()
    return cache["all"][number]
for number in turns(50 * SCALE):
    record(number)
"""


def unpacking(lab, slow, scale):
    if not (lab.folder / "table.gz").exists():
        lab.run("sh", "-c", "seq 500000 | gzip -1 >table.gz")
    return python(UNPACKING)(lab, slow, scale)


SCANNING = """
import sqlite3
def look_up(base, number):
    return base.execute("select * from files where name = ?", (str(number),)).fetchall()
base = sqlite3.connect("index.db")
base.executescript("pragma cache_size = 20; pragma synchronous = off; drop table if exists files")
base.execute("create table files (name text" + ("" if SLOW else " primary key") + ", digest text)")
base.executemany("insert into files values (?, ?)", ((i, "x" * 200) for i in range(10000)))
base.commit()
for number in turns(700 * SCALE):
    look_up(base, number)
"""


def scanning(lab, slow, scale):
    """Only part of a scan is reading, and that part must be long enough for a finding."""
    return python(SCANNING)(lab, slow, 3 * scale)


SYNCING = """
import os
def save(out, last):
    if SLOW or last: os.fsync(out)
out = os.open("slow/data", os.O_RDWR)
for left in reversed(range(40 * SCALE)):
    save(out, not left)
"""

FETCHING = """
def fetch():
    return open("slow/data" if SLOW else __file__, "rb").read()
fetch()
"""


def distant(kind, delay_s):
    """The folder `slow` is on a server that answers such requests late."""
    def launch(lab, slow):
        os.makedirs(lab.folder / "slow", exist_ok=True)
        server = ["unshare", "--mount", PYTHON, SOURCES / "slow_files.py", "slow", kind]
        if lab.run(*server, 0, "true", status=None).returncode != 0:
            pytest.skip("FUSE cannot be mounted here")
        return {"prefix": [*server, delay_s]}
    return launch


PAIRS = [
    Pair("small-io", "write", r"writes of 1 B .*bytes.bin.* save \(bytes.c:7",
         compiled("bytes.c", BYTE_BY_BYTE, "cc")),
    Pair("small-io", "stdio", r"values.bin.* save \(flushing.c:5",
         compiled("flushing.c", UNBUFFERED, "cc")),
    Pair("file-metadata", "stat", r"files under /.* exists \(looking.c:10",
         compiled("looking.c", POLLING_NAMES, "cc")),
    Pair("repeated-reads", "gzip", r"table.gz .* times over and decompressed.* record \(job.py:7",
         unpacking),
    Pair("repeated-reads", "table", r"index.db .* times over.* look_up \(job.py:6.*Add an index",
         scanning),
    Pair("file-sync", "fsync", r"\d0 times.*slow/data.* save \(job.py:6", python(SYNCING),
         distant("every-fsync", 0.025)),
    Pair("file-wait", "read", r"slow/data.* fetch \(job.py:5", python(FETCHING),
         distant("read", 1.5)),
]

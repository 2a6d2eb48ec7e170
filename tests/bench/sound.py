"""Sound programs get no finding but their hot spot."""
import random
import shutil

from harness import PATH, PYTHON, ROOT

PARTS = ["sound"]
# Other work on the machine is no fault of the program's.
ALLOWED = {"hot-spot", "contended"}

CXX = """#include <iostream>
#include <map>
int main() { std::map<std::string, int> counts{{"a", 1}}; std::cout << counts.size(); }
"""
FORTRAN = """program heat
  real(8) :: t(500, 500) = 0
  t(1, :) = 1
  do i = 1, 3000
    t(2:499, 2:499) = (t(1:498, 2:499) + t(3:500, 2:499) + t(2:499, 1:498) + t(2:499, 3:500)) / 4
  end do
  print *, sum(t)
end
"""
MAKEFILE = f"""all: $(notdir $(patsubst %.c,%.o,$(wildcard {ROOT}/proc/base/[a-f]*.c)))
%.o: {ROOT}/proc/base/%.c
\tcc -O2 -D_GNU_SOURCE -I{ROOT} -c $<
"""
NUMPY = """import numpy
field = numpy.random.default_rng(1).random((400, 400))
for _ in range(60):
    numpy.fft.fft2(field), numpy.sort(field), numpy.linalg.solve(field, field[0])
"""
JSON = """import json
rows = [{"step": i, "name": str(i), "value": i / 7} for i in range(2000)]
for _ in range(200):
    json.loads(json.dumps(rows))
"""
SQL = """create table t as with recursive c(x) as (select 1 union all select x + 1 from c limit 6e5)
select x, x * 7919 % 10007 as y from c; create index i on t (y); select count(distinct y) from t"""

COMMANDS = {
    "gzip": ["gzip", "-kf", "table.txt"],
    "bzip2": ["bzip2", "-kf", "table.txt"],
    "xz": ["xz", "-1", "-T1", "-kf", "table.txt"],
    "zstd": ["zstd", "-9", "-qf", "table.txt"],
    "tar": ["tar", "czf", "table.tgz", "table.txt"],
    "sha512sum": ["sha512sum", *["table.txt"] * 25],
    "sort": ["sort", "-k2,2n", "-o", "sorted.txt", "table.txt"],
    "awk": ["awk", "{ sum[$2] += $3 } END { print length(sum) }", *["table.txt"] * 3],
    "sed": ["sed", "-nE", r"s/([0-9]+)7 (12345) /\2/p", *["table.txt"] * 2],
    "grep": ["grep", "-cE", r"([0-9])\1{3}", "short.txt"],
    "perl": ["perl", "-ane", "$sum{$F[1]} += $F[2]", "table.txt"],
    "bash": ["bash", "-c", "for ((i = 0; i < 300000; i++)); do ((sum += i)); done"],
    "git": ["git", "hash-object", "-w", "table.txt"],
    "sqlite3": ["sqlite3", "table.db", SQL],
    "gcc": ["gcc", "-O2", "-g", "-D_GNU_SOURCE", f"-I{ROOT}", "-c",
            *sorted(ROOT.glob("writer/parse/*.c"))],
    "g++": ["g++", "-O2", "counts.cpp"],
    "make -j2": ["make", "-j2"],
    "a Fortran stencil": ["./heat"],
    "numpy": [PYTHON, "fields.py"],
    "Python's json": [PYTHON, "rows.py"],
}


def prepare(lab):
    numbers = random.Random(1)
    lines = [f"{i} {numbers.randrange(99999)} {numbers.random():.6f}\n" for i in range(500000)]
    for name, text in {"table.txt": "".join(lines), "short.txt": "".join(lines[:50000]),
                       "counts.cpp": CXX, "heat.f90": FORTRAN, "Makefile": MAKEFILE,
                       "fields.py": NUMPY, "rows.py": JSON}.items():
        lab.write(name, text)
    for command in (["git", "init", "-q"], ["gfortran", "-O2", "-g", "-o", "heat", "heat.f90"]):
        if shutil.which(command[0], path=PATH):
            lab.run(*command)


def sound(lab):
    prepare(lab)
    for name, command in COMMANDS.items():
        subject, target = f"Findings for {name}", "only a hot spot"
        if not shutil.which(command[0], path=PATH) and not (lab.folder / command[0]).is_file():
            yield subject, target, "not installed", False
            continue
        run = lab.record("--stacks", *command)
        findings = lab.ask("report", run.path)["findings"]
        told = [row["code"] + ("" if row["code"] in ALLOWED else f": {row['message']}")
                for row in findings]
        yield (subject, target, "; ".join(told) or "none",
               all(row["code"] in ALLOWED for row in findings))

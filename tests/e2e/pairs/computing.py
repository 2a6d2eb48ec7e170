"""Programs that compute more than they need to."""
from harness import PYTHON
from pairs import Pair


def python(source, interpreter=PYTHON):
    """The source gets SLOW, and SCALE: about the seconds of CPU time to use when it is slow."""
    def program(lab, slow, scale):
        head = f"import time\nSLOW, SCALE = {slow}, {scale}\n"
        return [interpreter, lab.write("job.py", head + source)]
    return program


UNINDEXED = """
import sqlite3
def look_up(database, name):
    return database.execute("select size from files where name = ?", [name]).fetchall()
database = sqlite3.connect(":memory:")
database.execute("create table files (name, size)")
database.executemany("insert into files values (?, 1)", ([str(i)] for i in range(20000)))
if not SLOW:
    database.execute("create index by_name on files (name)")
for i in range(1000 * SCALE):
    look_up(database, str(i))
    if time.process_time() > 3 * SCALE:
        break
"""

PAIRS = [
    Pair("hot-spot", "query", r"look_up \(job.py:6\).*add an index", python(UNINDEXED)),
]

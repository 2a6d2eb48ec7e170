"""Makes histories by importing them."""
import datetime


def nights(lab, name="nightly", start=0, host="node1", **columns):
    """One run a night from 2026-01-01, with commits c0, c1, ..."""
    lines = [",".join(["name", "host", "commit", "started", *columns])]
    for night, values in enumerate(zip(*columns.values()), start):
        day = datetime.date(2026, 1, 1) + datetime.timedelta(night)
        lines.append(",".join(map(str, [name, host, f"c{night}", day, *values])))
    return lab.rows("import", lab.write("nights.csv", "\n".join(lines)))

/* The tables of roles, threads and spans, worked out again for a window. */
/* global selectedWindow, sumSlices */
/* exported USAGE_TABLES */

function busiestFirst(rows) {
  const total = rows.reduce((sum, row) => sum + (row.cpu_s ?? 0), 0);
  return rows
    .map((row) => ({ ...row, cpu_percent: (100 * row.cpu_s) / total }))
    .sort((a, b) => (b.cpu_s ?? 0) - (a.cpu_s ?? 0));
}

/* A process is sampled only when it has run, so one that lived and has no sample used no CPU. */
function rolesInWindow({ slices }) {
  const { rows, from, to, words } = sumSlices(slices);
  const lived = rows.filter((row) => row.cpu_s > 0 || (row.from < to && row.to > from));
  const own = lived.filter((row) => row.role !== undefined);
  const unseen = lived.filter((row) => row.role === undefined && row.cpu_s > 0.001);
  return {
    words,
    rows: busiestFirst([
      ...own.map((row) => ({ cpu_s: 0, ...row })),
      ...unseen.map((row) => ({ ...row, role: `(unseen children of ${row.parent_role})` })),
    ]),
  };
}

function threadsInWindow({ slices }) {
  const { rows, words } = sumSlices(slices);
  return {
    words: `${words} Threads are read only now and then, and count when they are read.`,
    rows: busiestFirst(rows.filter((row) => "cpu_s" in row)),
  };
}

function quantile(sorted, share) {
  const position = share * (sorted.length - 1);
  const below = sorted[Math.floor(position)];
  return below + (sorted[Math.ceil(position)] - below) * (position % 1);
}

function spansInWindow({ ends }) {
  const [from, to] = selectedWindow(Infinity);
  const rows = ends.map(({ label, spans }) => {
    const endsInside = (end) => (end > from || from === 0) && end <= to;
    const lengths = spans.filter((_, i) => i % 2 && endsInside(spans[i - 1]));
    lengths.sort((a, b) => a - b);
    return {
      label,
      count: lengths.length,
      total_s: lengths.reduce((sum, length) => sum + length, 0),
      median_s: quantile(lengths, 0.5),
      p95_s: quantile(lengths, 0.95),
      max_s: lengths.at(-1),
    };
  });
  return {
    words: "The spans that end in the window, each with its whole length.",
    rows: rows.filter((row) => row.count).sort((a, b) => b.total_s - a.total_s),
  };
}

/* `needs` is the member of its data without which a table cannot follow a window. A column is a
 * heading, a row's member, and the kind of a quantity. */
const USAGE_TABLES = {
  roles: {
    needs: "slices",
    inWindow: rolesInWindow,
    columns: [
      ["ROLE", "role"],
      ["CPU", "cpu_s", "seconds"],
      ["SHARE", "cpu_percent", "percent"],
      ["MEMORY", "peak_memory_bytes", "bytes"],
      ["READ", "syscall_read_bytes", "bytes"],
      ["WRITTEN", "syscall_write_bytes", "bytes"],
    ],
  },
  threads: {
    needs: "slices",
    inWindow: threadsInWindow,
    columns: [
      ["THREAD", "thread"],
      ["IN", "process"],
      ["CPU", "cpu_s", "seconds"],
      ["SHARE", "cpu_percent", "percent"],
      ["WAKEUPS", "voluntary_switches", "plain"],
      ["NO CORE", "runqueue_wait_s", "seconds"],
    ],
  },
  spans: {
    needs: "ends",
    inWindow: spansInWindow,
    columns: [
      ["SPAN", "label"],
      ["COUNT", "count", "plain"],
      ["TOTAL", "total_s", "seconds"],
      ["MEDIAN", "median_s", "seconds"],
      ["P95", "p95_s", "seconds"],
      ["MAX", "max_s", "seconds"],
    ],
  },
};

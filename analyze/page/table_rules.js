/* What each of the commands' tables needs beyond the sums of its ledgers. */
/* global ledgers, selectedCpu, sumOf */
/* exported TABLE_RULES */

function setShares(rows, shareKey, key, whole) {
  for (const row of rows) row[shareKey] = row[key] === null ? null : (100 * row[key]) / whole;
}

const WAIT_RULES = {
  order: ["seconds"],
  complete(rows, filters) {
    setShares(rows, "percent", "seconds", ledgers.sum("reasons.seconds", filters).total);
  },
};

function addCpuShares(rows, filters) {
  setShares(rows, "cpu_percent", "cpu_s", sumOf([...ledgers.counted("cpu", filters).values()]));
}

/* As `sorted_quantile`. */
function quantile(sorted, share) {
  const position = share * (sorted.length - 1);
  const below = sorted[Math.floor(position)];
  return below + (sorted[Math.ceil(position)] - below) * (position % 1);
}

/* They are known while the ledger has each span by itself. */
function addSpanQuantiles(rows, filters) {
  const durations = new Map(rows.map((row) => [row.item, []]));
  ledgers.each("spans.total_s", filters, ({ item }, { amount, isRough }) =>
    durations.get(item)?.push(isRough ? NaN : amount),
  );
  for (const row of rows) {
    const sorted = durations.get(row.item).sort((a, b) => a - b);
    const isKnown = sorted.length === row.count && !sorted.includes(NaN);
    row.median_s = isKnown ? quantile(sorted, 0.5) : null;
    row.p95_s = isKnown ? quantile(sorted, 0.95) : null;
  }
}

/* As in `hot`, what rounds to no wakeup has no row. */
function completeSleepers(rows, filters) {
  const sampled = ledgers.sum("sleepers.wakeups", filters);
  const unseen = ledgers.unsampled("wakeups", sampled, filters);
  rows.push({ function: "[wakeups with no stack]", wakeups: unseen });
  const length = ledgers.sum("run.length", { ...filters, role: null, thread: null }).total;
  for (const row of rows) row.wakeups_per_s = row.wakeups / length;
  setShares(rows, "percent", "wakeups", sampled.total + unseen);
  rows.splice(0, rows.length, ...rows.filter((row) => row.wakeups >= 0.5));
}

/* The ledger of utilization holds busy seconds. */
function completeGpus(rows, filters, wholeRows) {
  const known = ledgers.sum("gpus.known_s", filters).byItem;
  for (const row of rows) {
    const isKnown = row.utilization !== null && known.get(row.item) > 0;
    row.utilization = isKnown ? row.utilization / known.get(row.item) : null;
    row.total_memory_bytes = wholeRows[row.item]?.total_memory_bytes;
  }
}

/* By table:
 *   order     the figures whose sum sorts its rows; those of `ties` come next
 *   lacks     figures that are unknown under some filters, and `whyLacking`
 *   complete  adds the figures that are worked out from others
 *   remark    holds for any selection in time */
const TABLE_RULES = {
  reasons: WAIT_RULES,
  "waited files": WAIT_RULES,
  "waiting lines": WAIT_RULES,
  imports: {
    order: ["self_s"],
    ties: ["total_s"],
    complete(rows, filters) {
      const whole = selectedCpu(filters);
      setShares(rows, "self_percent", "self_s", whole);
      setShares(rows, "total_percent", "total_s", whole);
    },
  },
  files: {
    order: ["wait_s", "cpu_s"],
    ties: ["read_bytes", "write_bytes"],
    lacks: { keys: ["read_bytes", "write_bytes", "calls"], under: ["role", "thread", "span"] },
    whyLacking: "Bytes and calls are counted for the whole job, and follow only a window of time.",
    remark:
      "Bytes and calls belong to the moment when they were collected, twice a second at most.",
  },
  gpus: {
    order: [],
    complete: completeGpus,
    remark: "The rest is for the whole run.",
  },
  sleepers: { order: ["wakeups"], complete: completeSleepers },
  roles: {
    order: ["cpu_s"],
    ties: ["life_s"],
    complete: addCpuShares,
  },
  threads: {
    order: ["cpu_s"],
    complete: addCpuShares,
    remark: "A thread's figures belong to the moment when it was read, which is only now and then.",
  },
  spans: {
    order: ["total_s"],
    complete: addSpanQuantiles,
    remark: "These are the spans that end there, each with its whole length.",
  },
};

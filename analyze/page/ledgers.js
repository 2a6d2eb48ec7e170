/* Sums of a recording's amounts over a selection. ledger.h says what a ledger holds. */
/* global selection, FILTERS, NAMED_FILTERS, human */
/* exported ledgers, unpack, selectedFilters, isFiltered, describeEstimate, OTHER_ITEMS */

const OTHER_ITEMS = -1;
/* As `enum spread`. */
const SPREAD_NOT_IDLE = 1;
const SPREAD_IDLE = 2;
const NOTABLE_ESTIMATE_SHARE = 0.005;

/* The numbers that `ledger_pack` wrote. */
function unpack(text) {
  const numbers = [];
  for (let i = 0, number = 0, place = 1; i < text.length; i++) {
    const letter = text.charCodeAt(i) - 63;
    number += (letter % 32) * place;
    place *= 32;
    if (letter >= 32) continue;
    numbers.push(number);
    number = 0;
    place = 1;
  }
  return numbers;
}

/* The selection's filters, with null for those that are not set or are to be ignored. */
function selectedFilters(ignored = []) {
  return Object.fromEntries(
    FILTERS.map((key) => [key, ignored.includes(key) ? null : selection.get(key)]),
  );
}

function isFiltered(filters) {
  return FILTERS.some((key) => filters[key] !== null);
}

/* Words for how much of a sum is not exact, or "". */
function describeEstimate({ total, estimate, longestCut }) {
  if (!(estimate > NOTABLE_ESTIMATE_SHARE * total)) return "";
  const share = Math.max(1, Math.round((100 * estimate) / total));
  return (
    `${share}% of this is an estimate: the window cuts through samples that are placed in time ` +
    `only to about ${human("seconds", longestCut)}, and takes them to be spread evenly.`
  );
}

/* How long a run had been idle by any time. */
function idleClock(phases) {
  const before = [0];
  for (const [start, end] of phases) before.push(before.at(-1) + end - start);
  return (time) => {
    let [low, high] = [0, phases.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (phases[middle][1] <= time) low = middle + 1;
      else high = middle;
    }
    return before[low] + Math.max(0, time - (phases[low]?.[0] ?? time));
  };
}

const ledgers = {
  runs: [],
  byName: {},
  unpacked: new Map(),

  load(data = {}) {
    Object.assign(this, data);
    for (const run of this.runs) run.idleBy = idleClock(run.idle ?? []);
  },

  has(name) {
    return Object.hasOwn(this.byName, name);
  },

  /* The filters that name something of which there are no figures. */
  lacking(filters) {
    return NAMED_FILTERS.filter(
      (key) => filters[key] !== null && !this[key]?.includes(filters[key]),
    );
  },

  accounts(name) {
    if (!this.unpacked.has(name)) {
      const { texts = [], scale } = this.byName[name] ?? {};
      this.unpacked.set(
        name,
        texts.flatMap((text) => this.readAccounts(unpack(text), scale)),
      );
    }
    return this.unpacked.get(name);
  },

  readAccounts(numbers, scale) {
    let at = 0;
    const next = () => numbers[at++];
    const [run, tick] = [this.runs[next()], next()];
    const accounts = [];
    while (at < numbers.length) {
      const [item, [role, thread], span] = [next() - 1, this.owners[next()], next() - 1];
      const account = { run, item, role, thread, span: this.span?.[span] ?? null, spread: next() };
      account.cells = [];
      for (let left = next(), start = 0; left > 0; left--) {
        start += next();
        const lengthAndRough = next();
        account.cells.push({
          start: (start * tick) / 1e6,
          end: ((start + Math.floor(lengthAndRough / 2)) * tick) / 1e6,
          isRough: lengthAndRough % 2 === 1,
          amount: next() / scale,
        });
      }
      accounts.push(account);
    }
    return accounts;
  },

  /* A moment stands for the time just before it, as in `window_includes`. */
  shareInside({ run, spread }, { start, end }, from, to) {
    if (end <= from || start > to) return 0;
    if (start >= from && end <= to) return 1;
    const [first, last] = [Math.max(start, from), Math.min(end, to)];
    const counted = (a, b) => {
      const idle = run.idleBy(b) - run.idleBy(a);
      if (spread === SPREAD_IDLE) return idle;
      return spread === SPREAD_NOT_IDLE ? b - a - idle : b - a;
    };
    const whole = counted(start, end);
    const share = whole > 0 ? counted(first, last) / whole : (last - first) / (end - start);
    return share > 1e-9 ? share : 0;
  },

  /* Calls `visit` with the account, the cell and its share, for each cell in the selection. */
  each(name, filters, visit) {
    const [from, to] = [filters.from || -Infinity, filters.to ?? Infinity];
    const differs = (key, value) => filters[key] !== null && filters[key] !== value;
    for (const account of this.accounts(name)) {
      if (account.span !== filters.span || differs("rank", account.run.rank)) continue;
      if (differs("role", account.role) || differs("thread", account.thread)) continue;
      for (const cell of account.cells) {
        const share = this.shareInside(account, cell, from, to);
        if (share > 0) visit(account, cell, share);
      }
    }
  },

  /* `estimate` is the part of `total` that comes from rough cells which the window cuts. The items
   * of a ledger that keeps the highest amounts are `unsure` if such a cell gives theirs. With
   * `hasShed`, any item may have lost small amounts to OTHER_ITEMS. */
  sum(name, filters) {
    const sum = { byItem: new Map(), byRun: new Map(), unsure: new Set() };
    Object.assign(sum, { total: 0, estimate: 0, longestCut: 0 });
    const keepsHighest = this.byName[name]?.keepsHighest;
    this.each(name, filters, ({ item, run }, cell, share) => {
      const isCut = cell.isRough && share < 1;
      const known = sum.byItem.get(item) ?? 0;
      if (keepsHighest) {
        if (cell.amount < known || (cell.amount === known && isCut)) return;
        sum.byItem.set(item, cell.amount);
        if (isCut) sum.unsure.add(item);
        else sum.unsure.delete(item);
        return;
      }
      const amount = share * cell.amount;
      sum.byItem.set(item, known + amount);
      sum.byRun.set(run, (sum.byRun.get(run) ?? 0) + amount);
      sum.total += amount;
      if (!isCut) return;
      sum.estimate += amount;
      sum.longestCut = Math.max(sum.longestCut, cell.end - cell.start);
    });
    sum.hasShed = this.byName[name]?.hasShed && sum.byItem.has(OTHER_ITEMS);
    return sum;
  },

  /* What the kernel counted in each run, as `usage_query_total` gives it. It knows no threads. */
  counted(counter, filters) {
    const name = `${counter}.${filters.role === null ? "tree" : "roles"}`;
    const { byRun } = this.sum(name, { ...filters, thread: null });
    if (filters.role !== null || filters.span !== null || filters.from) return byRun;
    for (const run of this.runs)
      if ((filters.to ?? Infinity) >= run.length && (filters.rank ?? run.rank) === run.rank)
        byRun.set(run, run[counter] ?? 0);
    return byRun;
  },

  /* What the kernel counted beyond the samples, which belongs to no thread. */
  unsampled(counter, sampled, filters) {
    if (filters.thread !== null) return 0;
    let rest = 0;
    for (const [run, amount] of this.counted(counter, filters))
      rest += Math.max(0, amount - (sampled.byRun.get(run) ?? 0));
    return rest;
  },
};

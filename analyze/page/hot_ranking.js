/* Stacks summed by function, module or own line, by the rules of `hot`. */
/* global subtreeSums, sumOf, ELSEWHERE */
/* exported RANKINGS, Ranking */

function functionRow(frame) {
  return frame && { key: frame.key, frame, where: frame.module, source: "" };
}

function moduleRow(frame) {
  const name = frame?.module || frame?.name;
  return (
    frame && {
      key: name,
      frame: { name, isOwn: frame.isOwn, searched: name.toLowerCase() },
      where: "",
      source: "",
    }
  );
}

function ownFunctionRow({ folded }) {
  return folded?.isOwn || folded?.isGap ? functionRow(folded) : null;
}

function ownLineRow(node) {
  const row = ownFunctionRow(node);
  return row && node.line ? { ...row, ...node.line, key: node.line } : row;
}

/* `row` says what a node counts as. One that counts as nothing, or that `yields`, gives its own
 * time to its caller. */
const RANKINGS = {
  function: {
    row: (node) => functionRow(node.folded),
    yields: (node) => node.folded.language === "inlined",
  },
  frame: { row: (node) => functionRow(node.frame) },
  module: { row: (node) => moduleRow(node.folded) },
  ownFunction: { row: ownFunctionRow, isOfOwnCode: true },
  ownLine: { row: ownLineRow, isOfOwnCode: true },
};

/* As `hot --own` names the call that own code made: the first function with a name beneath it, or
 * else the first other library. Takes what it gave for the node's parent. */
function callAt({ frame, folded, place }, above = {}) {
  if (!place || folded?.isOwn) return {};
  if (above.isNamed || frame.language === "none") return above;
  if (!frame.name.startsWith(`${frame.module}+0x`))
    return { name: (folded ?? frame).name, isNamed: true };
  return above.name || frame.module === place.frame.module ? above : { name: frame.module };
}

function credit(sums, text, seconds) {
  sums.set(text, (sums.get(text) ?? 0) + seconds);
}

/* The text with the greatest sum, if that is more than `least`. */
function heaviest(sums, least) {
  let found = "";
  for (const [text, seconds] of sums) if (seconds > least) [found, least] = [text, seconds];
  return found;
}

class Ranking {
  constructor(nodes, rules) {
    Object.assign(this, { nodes, rules, rows: new Map() });
    /* By node. A function that is among its own callers counts only where it is outermost. */
    Object.assign(this, { subjects: [], owners: [], isOutermost: [], calls: [] });
    for (const node of nodes) {
      const subject = this.intern(rules.row(node));
      const caller = this.owners[node.parent?.index];
      const isOwner = subject && !(caller && rules.yields?.(node));
      this.subjects.push(subject);
      this.owners.push(isOwner ? subject : (caller ?? this.intern(functionRow(ELSEWHERE))));
      this.isOutermost.push(Boolean(subject) && !this.isAbove(subject, node));
      if (rules.isOfOwnCode) this.calls.push(callAt(node, this.calls[node.parent?.index]));
    }
  }

  intern(row) {
    if (row && !this.rows.has(row.key)) this.rows.set(row.key, row);
    return row && this.rows.get(row.key);
  }

  isAbove(subject, node) {
    for (let above = node.parent; above; above = above.parent)
      if (this.subjects[above.index] === subject) return true;
    return false;
  }

  /* The rows that have time, each with its `self` and `total` amounts. Own code has its
   * costliest `call`, and a library's the own line that is the `caller` for most of its time.
   * `weights` are by side and node. */
  sum(weights) {
    const totals = weights.map((side) => subtreeSums(this.nodes, side));
    const sums = new Map();
    const sumFor = (row) => {
      const zeros = () => weights.map(() => 0);
      if (!sums.has(row))
        sums.set(row, {
          ...row,
          self: zeros(),
          total: zeros(),
          calls: new Map(),
          callers: new Map(),
        });
      return sums.get(row);
    };
    for (const { index, place } of this.nodes) {
      if (this.isOutermost[index] && totals.some((side) => side[index] > 0)) {
        const { total } = sumFor(this.subjects[index]);
        totals.forEach((side, i) => (total[i] += side[index]));
      }
      const seconds = sumOf(weights.map((side) => side[index]));
      if (!(seconds > 0)) continue;
      const { self, total, calls, callers, frame } = sumFor(this.owners[index]);
      weights.forEach((side, i) => (self[i] += side[index]));
      if (frame === ELSEWHERE) self.forEach((sum, i) => (total[i] = sum));
      if (this.rules.isOfOwnCode) credit(calls, this.calls[index].name ?? "", seconds);
      else if (place?.line && !frame.isOwn) credit(callers, place.line.where, seconds);
    }
    for (const row of sums.values()) {
      row.call = heaviest(row.calls, 0);
      row.caller = heaviest(row.callers, sumOf(row.self) / 2);
    }
    return [...sums.values()];
  }
}

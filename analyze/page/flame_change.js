/* The measure of a comparison: its sides are the baseline and the current, each a mean run. */
/* global human, chosen, sumOf, CLOCKS */
/* exported ChangeMeasure, WIDTHS */

const LEAST_CHANGE = 0.1;

const VERDICTS = {
  appeared: "new",
  slower: "slower",
  same: "no clear change",
  faster: "faster",
  vanished: "gone",
};

/* With the greater of the two, what vanished has room as well as what grew. */
const WIDTHS = {
  both: { label: "Both", of: Math.max },
  baseline: { label: "Baseline", of: (base) => base },
  current: { label: "Current", of: (base, current) => current },
};

function signedSeconds(seconds) {
  if (Math.abs(seconds) < 1e-6) return "0";
  return `${seconds < 0 ? "−" : "+"}${human("seconds", Math.abs(seconds))}`;
}

/* Without the remarks at the top, such as the wait for a core on a busy machine. */
function changeInCode(nodes, [base, current]) {
  const inCode = nodes.filter((node) => node.parent || node.frame.language !== "none");
  return Math.abs(sumOf(inCode.map(({ index }) => current[index] - base[index])));
}

class ChangeMeasure {
  constructor({ sides, only_cpu_compared: onlyCpu }, nodes) {
    this.sides = sides;
    this.clocks = { cpu: CLOCKS.cpu, wait: CLOCKS.wait };
    this.headings = ["BASELINE", "CURRENT", "CHANGE", "VERDICT"];
    this.title = "By the change in their own time";
    this.key = Object.entries(VERDICTS);
    const [running, waiting] = this.weigh().map((weights) => changeInCode(nodes, weights));
    this.usualClock = waiting > running && !onlyCpu ? "wait" : "cpu";
  }

  weigh() {
    return Object.values(this.clocks).map(({ view }) =>
      this.sides.map((side) => Float64Array.from(side.microseconds[view], (time) => time / 1e6)),
    );
  }

  width([base, current]) {
    return WIDTHS[chosen("widths", WIDTHS, "both")].of(base, current);
  }

  /* CPU time is a count of samples, so two standard errors of that count are chance. A wait is
   * timed, to about a sample at each end. */
  chance(amounts, clock) {
    const samples = this.sides.map((side) => side.sample_s ?? 0);
    if (clock === CLOCKS.wait) return samples[0] + samples[1];
    return 2 * Math.sqrt(amounts[0] * samples[0] + amounts[1] * samples[1]);
  }

  verdict([base, current], clock) {
    const least = Math.max(LEAST_CHANGE * base, this.chance([base, current], clock));
    if (Math.abs(current - base) <= least) return "same";
    if (current > base) return base ? "slower" : "appeared";
    return current ? "faster" : "vanished";
  }

  classes(frame, amounts, clock) {
    return `${this.verdict(amounts, clock)}${frame.isOwn ? " yours" : ""}`;
  }

  note([base, current], clock) {
    return this.verdict([base, current], clock) === "same" ? "" : signedSeconds(current - base);
  }

  amount(amounts) {
    return amounts.map((seconds) => human("seconds", seconds)).join(" → ");
  }

  figures([base, current]) {
    const [before, after] = [base, current].map((seconds) => human("seconds", seconds));
    return `baseline ${before}, current ${after} (${signedSeconds(current - base)})`;
  }

  rank([base, current]) {
    return Math.abs(current - base);
  }

  cells({ self }, { clock }) {
    const [base, current] = self;
    const times = self.map((seconds) => human("seconds", seconds));
    const verdict = this.verdict(self, clock);
    return [...times, signedSeconds(current - base), verdict === "same" ? "" : VERDICTS[verdict]];
  }
}

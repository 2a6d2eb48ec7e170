/* What the flame graph of one run or job measures, and its words for that. A measure has one or
 * more sides, and `amounts` are seconds by side. flame_change.js has the measure with two. */
/* global human, selectedWeights */
/* exported CLOCKS, TimeMeasure, percent */

const CLOCKS = {
  cpu: { view: 0, label: "On CPU", noun: "CPU time" },
  wait: { view: 1, label: "Waiting", noun: "waiting" },
  wall: { view: 2, label: "Together", noun: "CPU time and waiting" },
};

function percent(part, whole) {
  return `${((100 * part) / (whole || 1)).toFixed(1)}%`;
}

function interpretedLanguages(nodes) {
  const has = (language) => nodes.some((node) => node.frame.language === language);
  if (!has("r")) return "Python";
  return has("python") ? "Python or R" : "R";
}

class TimeMeasure {
  constructor(stacks, nodes) {
    const interpreted = interpretedLanguages(nodes);
    this.stacks = stacks;
    this.clocks = CLOCKS;
    this.usualClock = "cpu";
    this.headings = ["SELF", "TOTAL", "TIME"];
    this.title = "Hot functions";
    this.key = [
      ["own python", `your ${interpreted}`],
      ["own native", "your compiled code"],
      ["python", `${interpreted} library`],
      ["native", "compiled library"],
      ["none", "remark"],
    ];
  }

  /* For each clock's view and each side, the seconds of the stacks that end at each node. */
  weigh() {
    const [running, waiting] = selectedWeights(this.stacks);
    return [[running], [waiting], [running.map((seconds, node) => seconds + waiting[node])]];
  }

  /* The width that the stacks which end at a box give it. */
  width([seconds]) {
    return seconds;
  }

  classes(frame) {
    return frame.isOwn ? `own ${frame.language}` : frame.language;
  }

  /* For the start of a box's label. */
  note() {
    return "";
  }

  amount([seconds]) {
    return human("seconds", seconds);
  }

  figures([seconds], [whole]) {
    return `${percent(seconds, whole)}, ${human("seconds", seconds)}`;
  }

  /* Rows of a table, and lines, are in falling order of this. */
  rank([seconds]) {
    return seconds;
  }

  cells({ self: [self], total: [total] }, { whole: [whole] }) {
    return [percent(self, whole), percent(total, whole), human("seconds", self)];
  }
}

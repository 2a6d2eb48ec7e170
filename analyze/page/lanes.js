/* The panels that show phases, marked sections and processes as bars along the time axis. */
/* global make, human, selection, chartLegend, chartCanvas, roleColour */
/* global LaneList, laneBars, LANE_HEIGHT */
/* exported phasePanel, spanPanel, processPanel */

const PHASE_COLOURS = ["c1", "c0", "none"];
/* Among more processes than this, those that take up less than this share of the window are left
 * out. */
const FEW_PROCESSES = 12;
const BRIEF_SHARE = 0.005;

function stretchBars({ label, stretches }, style) {
  return stretches.map(([start, end]) => {
    return { start, end, style, tip: `${label}: ${human("seconds", end - start)}` };
  });
}

function byStart(a, b) {
  return a.start - b.start;
}

function phasePanel({ phases }) {
  const bars = phases.flatMap((lane, i) => stretchBars(lane, PHASE_COLOURS[i])).sort(byStart);
  const keys = phases.flatMap(({ label, count }, i) =>
    count ? [make("span", { class: PHASE_COLOURS[i] }, label)] : [],
  );
  const holder = make("div", { id: "phases" });
  const redraw = (view) => {
    const canvas = chartCanvas(view, LANE_HEIGHT + 4, { role: "img", "aria-label": "Phases" });
    canvas.append(...laneBars(view, bars));
    holder.replaceChildren(canvas);
  };
  return { element: make("div", {}, chartLegend("Phases", ...keys), holder), redraw };
}

function spanLane(lane) {
  const bars = stretchBars(lane, "c2").sort(byStart);
  const thinned = bars.length < lane.count ? `, of which the longest ${bars.length} are drawn` : "";
  return {
    name: lane.label,
    label: lane.label,
    tip: `${lane.label}: ${lane.count === 1 ? "once" : `${lane.count} times`}${thinned}`,
    bars,
    start: bars[0].start,
    end: Math.max(...bars.map(({ end }) => end)),
  };
}

function spanPanel({ spans, labelCount }) {
  const list = new LaneList("Marked sections", "span", spans.map(spanLane));
  const remark = make("small", { class: "quiet" });
  const isThinned = spans.length < labelCount || spans.some((s) => s.stretches.length < s.count);
  const redraw = (view) => {
    const span = selection.get("span");
    list.redraw(view, ({ name }) => {
      if (span === null) return "shown";
      return name === span ? "selected" : "pale";
    });
    remark.textContent = isThinned ? "Only the longest are drawn." : "";
    if (!view.cover.length) remark.textContent = "This span does not occur in the window.";
    if (view.lacksSpan)
      remark.textContent = "The page lacks this span's times, so the charts do not follow it.";
  };
  return { element: make("div", {}, chartLegend("Marked sections", remark), list.element), redraw };
}

/* Each process under its parent. */
function processLanes(time) {
  const children = new Map([-1, ...time.processes.keys()].map((index) => [index, []]));
  time.processes.forEach((process, index) =>
    children.get(process.parent).push({ ...process, index }),
  );
  const lanes = [];
  const visit = (index, parent, depth) => {
    for (const process of children.get(index).sort(byStart)) {
      const { role, start, end } = process;
      const tip =
        `${process.command}\npid ${process.pid}, in its ${human("seconds", end - start)}: ` +
        `${human("seconds", process.cpu)} of CPU, peak ${human("bytes", process.memory)}`;
      const label = `${"›".repeat(Math.min(depth, 6))} ${role}`.trim();
      const bars = [{ start, end, style: roleColour(time, role), tip }];
      lanes.push({ name: role, label, tip, bars, start, end, parent });
      visit(process.index, lanes.at(-1), depth + 1);
    }
  };
  visit(-1, null, 0);
  return lanes;
}

function processPanel(time) {
  const lanes = processLanes(time);
  const list = new LaneList("Processes", "role", lanes);
  const remark = make("small", { class: "quiet" });
  const redraw = (view, { threads }) => {
    const role = selection.get("role");
    const living = lanes.filter(
      ({ name, start, end }) =>
        (role === null || name === role) &&
        (threads?.inRoles?.includes(name) ?? true) &&
        view.touches(start, end),
    );
    const least = living.length > FEW_PROCESSES ? BRIEF_SHARE * (view.to - view.from) : 0;
    const long = living.filter(({ start, end }) => end - start >= least);
    const chosen = new Set(role === null && long.length ? long : living);
    const ancestors = new Set();
    for (const lane of chosen)
      for (let above = lane.parent; above; above = above.parent) ancestors.add(above);
    list.redraw(view, (lane) => {
      if (chosen.has(lane)) return role === null ? "shown" : "selected";
      return ancestors.has(lane) && view.touches(lane.start, lane.end) ? "pale" : "hidden";
    });
    remark.textContent = [
      lanes.length < time.processCount &&
        `The page holds the ${lanes.length} busiest of ${time.processCount}.`,
      chosen.size < living.length && `Zoom in for ${living.length - chosen.size} brief ones.`,
      !living.length && "None is in the selection.",
    ]
      .filter(Boolean)
      .join(" ");
  };
  return { element: make("div", {}, chartLegend("Processes", remark), list.element), redraw };
}

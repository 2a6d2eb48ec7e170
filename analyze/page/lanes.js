/* The charts that share the time axis. Each is drawn afresh for a view of the run. */
/* global make, draw, human, ticks */
/* exported drawLanes, MARGIN */

const MARGIN = {
  left: 76,
  right: 22,
};
const ROW = 16;
const COLOURS = 6;
const FEW_PROCESSES = 12;
const BRIEF_SHARE = 0.005;

function legend(title, entries) {
  return make(
    "div",
    { class: "legend" },
    make("b", {}, title),
    ...entries.map(([colour, text]) => make("span", { class: colour }, text)),
  );
}

function canvas(view, height, name) {
  const svg = draw("svg", {
    class: "chart",
    width: view.width,
    height,
    role: "img",
    "aria-label": name,
  });
  for (const [time] of view.ticks)
    svg.append(draw("path", { class: "grid", d: `M${view.x(time)} 0v${height}` }));
  return svg;
}

function timeAxis(view) {
  return draw(
    "svg",
    { class: "chart", width: view.width, height: 20, "aria-hidden": true },
    draw("text", { class: "tick", y: 13 }, "Time"),
    ...view.ticks.map(([time, label]) =>
      draw("text", { class: "tick middle", x: view.x(time), y: 13 }, label),
    ),
  );
}

/* An area rests on zero. A line breaks where its value is unknown. */
function stepPath(view, values, first, last, y, isLine) {
  const step = view.length / values.length;
  let path = isLine ? "" : `M${MARGIN.left} ${y(0)}`;
  for (let i = first; i < last; i++) {
    if (isLine && values[i] === null) continue;
    const starts = isLine && (i === first || values[i - 1] === null);
    path += starts ? `M${view.x(i * step).toFixed(1)} ` : "V";
    path += `${y(values[i]).toFixed(1)}H${view.x((i + 1) * step).toFixed(1)}`;
  }
  return isLine ? path : `${path}V${y(0)}`;
}

/* `shapes` are [class, values] from back to front. Every step is drawn, so no peak is lost. */
function seriesChart(view, name, kind, floor, shapes, height) {
  const count = shapes[0][1].length;
  const step = view.length / count;
  const first = Math.floor(view.from / step);
  const last = Math.min(count, Math.ceil(view.to / step));
  const shown = shapes.map(([, values]) => values.slice(first, last));
  const highest = Math.max(...shown.map((values) => Math.max(...values)));
  const bottom = 1.12 * Math.min(0, ...shown.map((values) => Math.min(...values)));
  const top = 1.12 * Math.max(floor, highest) || 1;
  const y = (value) => ((height - 6) * (top - value)) / (top - bottom);
  const svg = canvas(view, height, name);
  svg.dataset.highest = highest;
  for (const [value, label] of ticks(kind, bottom, top, 3))
    svg.append(
      draw("path", {
        class: "grid",
        d: `M${MARGIN.left} ${y(value)}H${view.width - MARGIN.right}`,
      }),
      draw("text", { class: "tick end", x: MARGIN.left - 6, y: Math.max(10, y(value) + 4) }, label),
    );
  for (const [style, values] of shapes) {
    const path = stepPath(view, values, first, last, y, style.startsWith("line"));
    svg.append(draw("path", { class: style, d: path }));
  }
  return [svg, y];
}

/* The recording's other series, drawn from what their sources declared. */
function declaredCharts(view, time, nodeWide) {
  return time.series.flatMap(({ caption, help, kind, lines, nodeWide: wide }, index) => {
    if (wide !== nodeWide) return [];
    const colour = (i) => `c${i % COLOURS}`;
    const shapes = lines.flatMap(({ lowest, highest }, i) => [
      ...(lowest ? [[`line lower ${colour(i)}`, lowest]] : []),
      [`line ${colour(i)}`, highest],
    ]);
    const [svg] = seriesChart(view, caption, kind, 0, shapes, 64);
    svg.dataset.series = index;
    const key = legend(
      caption,
      lines.flatMap(({ instance }, i) => (instance ? [[colour(i), instance]] : [])),
    );
    key.append(make("small", { class: "quiet" }, help));
    return [key, svg];
  });
}

function memoryChart(view, time) {
  let below = time.memory.map(() => 0);
  const layers = time.layers.map(({ bytes }, index) => {
    below = below.map((sum, i) => sum + (bytes[i] ?? 0));
    return [`c${index}`, below];
  });
  const [svg, y] = seriesChart(
    view,
    "Memory",
    "bytes",
    1024,
    [["faint c0", time.memory], ...layers.reverse()],
    120,
  );
  if (time.peakTime !== null && time.peakTime >= view.from && time.peakTime <= view.to) {
    const x = view.x(time.peakTime);
    const leftwards = x > view.width / 2;
    svg.append(
      draw("path", { class: "rule", d: `M${x} 0V${y(0)}` }),
      draw(
        "text",
        {
          id: "peak",
          class: leftwards ? "note end" : "note",
          x: x + (leftwards ? -5 : 5),
          y: 10,
        },
        `peak ${human("bytes", time.peakMemory)}`,
      ),
    );
  }
  return svg;
}

/* `rows` are [label, bars], and each bar is [start, end, class, tooltip, text]. */
function barChart(view, name, rows) {
  const svg = canvas(view, rows.length * ROW + 4, name);
  rows.forEach(([label, bars], index) => {
    const y = index * ROW + 2;
    for (const [start, end, style, tip] of bars) {
      if (end < view.from || start > view.to) continue;
      const width = Math.max(1.5, view.x(end) - view.x(start) - 0.5);
      svg.append(
        draw("rect", {
          class: style,
          x: view.x(start),
          y,
          width,
          height: ROW - 3,
          "data-tip": tip,
        }),
      );
    }
    const left = view.x(Math.min(...bars.map(([start]) => start)));
    const right = view.x(Math.max(...bars.map(([, end]) => end)));
    const room = 7 * label.length + 8;
    const [style, x] =
      left > room
        ? ["tick end", left - 5]
        : right + room < view.width
          ? ["tick", right + 5]
          : ["note", left + 4];
    if (label)
      svg.append(draw("text", { class: style, x, y: y + 11, "pointer-events": "none" }, label));
  });
  return svg;
}

function stretchBars(lane, style) {
  return lane.stretches.map(([start, end]) => [
    start,
    end,
    style,
    `${lane.label}: ${human("seconds", end - start)}`,
  ]);
}

/* Each process under its parent, leaving out those that lived in the view only briefly, or not at
 * all. */
function processRows(view, time) {
  const rows = [];
  const visit = (parent, depth) => {
    const children = time.processes.filter((process) => process.parent === parent);
    for (const process of children.sort((a, b) => a.start - b.start)) {
      const layer = time.layers.findIndex(({ role }) => role === process.role);
      const tip = `${process.command}\npid ${process.pid}: ${human(
        "seconds",
        process.cpu,
      )} of CPU, ${human("bytes", process.memory)}`;
      const inView = Math.min(process.end, view.to) - Math.max(process.start, view.from);
      if (
        inView > (time.processes.length > FEW_PROCESSES ? BRIEF_SHARE * (view.to - view.from) : 0)
      )
        rows.push([
          `${"›".repeat(Math.min(depth, 6))} ${process.role}`.trim(),
          [[process.start, process.end, layer < 0 ? "c5" : `c${layer}`, tip]],
        ]);
      visit(time.processes.indexOf(process), depth + 1);
    }
  };
  visit(-1, 0);
  return rows;
}

function drawLanes(view, time) {
  const phaseColours = ["c1", "c0", "none"];
  const shown =
    time.processes.length < time.processCount
      ? ` (the ${time.processes.length} busiest of ${time.processCount})`
      : "";
  const thinned = time.spans.some((lane) => lane.count > lane.stretches.length)
    ? " (the longest)"
    : "";
  const spans = barChart(
    view,
    "Marked sections",
    time.spans.map((lane) => [lane.label, stretchBars(lane, "c2")]),
  );
  const machine = declaredCharts(view, time, true);
  return [
    legend(
      "Phases",
      time.phases.flatMap((lane, i) => (lane.count ? [[phaseColours[i], lane.label]] : [])),
    ),
    barChart(view, "Phases", [
      ["", time.phases.flatMap((lane, i) => stretchBars(lane, phaseColours[i]))],
    ]),
    legend("CPU, in cores", []),
    seriesChart(
      view,
      "CPU",
      "cores",
      1,
      [
        ["faint c0", time.peakCores],
        ["c0", time.cores],
      ],
      80,
    )[0],
    legend(
      "Memory",
      time.layers.map(({ role }, i) => [`c${i}`, role]),
    ),
    memoryChart(view, time),
    legend("I/O", [
      ["c0", "read"],
      ["c1", "written"],
    ]),
    seriesChart(
      view,
      "I/O",
      "rate",
      1024,
      [
        ["faint c0", time.peakTraffic],
        ["line c0", time.read],
        ["line c1", time.written],
      ],
      70,
    )[0],
    ...declaredCharts(view, time, false),
    timeAxis(view),
    ...(time.spans.length ? [legend(`Marked sections${thinned}`, []), spans] : []),
    legend(
      `Processes${shown}${
        time.processes.length > FEW_PROCESSES ? ": zoom in for the briefest" : ""
      }`,
      [],
    ),
    make("div", { class: "tall" }, barChart(view, "Processes", processRows(view, time))),
    ...machine,
    ...(machine.length ? [timeAxis(view)] : []),
  ];
}

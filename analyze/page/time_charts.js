/* The charts of CPU, memory, I/O and other series. Each is a panel: an `element` that stays, so
 * that focus does, and a `redraw` for a view and the selected series. */
/* global make, draw, human, selection, chartLegend, stepChart, cpuFigure, peakFigure */
/* exported cpuPanel, memoryPanel, trafficPanel, declaredPanels, roleColour */

const SERIES_COLOURS = 6;
const NOT_HELD = "The page holds no series for this selection.";

function roleColour(time, role) {
  const layer = time.layers.findIndex((other) => other.role === role);
  return layer < 0 ? "c5" : `c${layer}`;
}

/* `content` gives the chart, or null, and a remark on it. */
function chartPanel(legend, content) {
  const remark = make("small", { class: "quiet" });
  const holder = make("div");
  legend.append(remark);
  const redraw = (view, series) => {
    const [chart, text] = content(view, series);
    holder.replaceChildren(chart ?? "");
    remark.textContent = chart ? text : NOT_HELD;
  };
  return { element: make("div", {}, legend, holder), redraw };
}

function notByThread() {
  if (selection.get("thread") === null) return "";
  return `Not known by thread: this is the whole ${selection.get("role") === null ? "job" : "role"}.`;
}

function cpuPanel(time) {
  const figure = make("strong", { id: "selected-cpu" });
  const settings = { name: "CPU", kind: "cores", floor: 1, height: 80 };
  return chartPanel(chartLegend("CPU, in cores", figure), (view, { threads }) => {
    figure.textContent = threads ? `CPU time: ${cpuFigure(view, time, threads)}` : "";
    if (!threads) return [null];
    const role = selection.get("role");
    const shapes = [[role === null ? "c0" : roleColour(time, role), threads.cores]];
    if (threads.peakCores) shapes.unshift(["faint c0", threads.peakCores]);
    const remark = threads.placedBy === "rows" ? "Threads are read only every 1 to 60 s." : "";
    return [stepChart(view, settings, shapes), remark];
  });
}

function stackedLayers(time) {
  let below = time.memory.map(() => 0);
  const layers = time.layers.map(({ role, isRole, bytes }, index) => {
    below = below.map((sum, i) => sum + (bytes[i] ?? 0));
    return [`c${index}`, below, isRole && time.layers.length > 1 ? { "data-role": role } : {}];
  });
  return [["faint c0", time.memory], ...layers.reverse()];
}

function peakMark(view, { peakTime = null, peakMemory }, height) {
  if (peakTime === null || peakTime < view.from || peakTime > view.to) return [];
  const x = view.x(peakTime);
  const [style, offset] = x > view.width / 2 ? ["note end", -5] : ["note", 5];
  const text = `peak ${human("bytes", peakMemory)}`;
  return [
    draw("path", { class: "rule", d: `M${x} 0V${height - 6}` }),
    draw("text", { id: "peak", class: style, x: x + offset, y: 10 }, text),
  ];
}

function layerKey({ role, isRole }, index) {
  const swatch = make("span", { class: `c${index}` }, role);
  if (!isRole) return swatch;
  const button = make("button", { type: "button", "data-role": role }, swatch);
  selection.follow(["role"], () =>
    button.setAttribute("aria-pressed", selection.get("role") === role),
  );
  return button;
}

function memoryPanel(time) {
  const figure = make("strong", { id: "selected-peak" });
  const settings = { name: "Memory", kind: "bytes", floor: 1024, height: 120 };
  const legend = chartLegend("Memory", figure, ...time.layers.map(layerKey));
  return chartPanel(legend, (view, { processes }) => {
    figure.textContent = processes ? `Peak: ${peakFigure(view, processes)}` : "";
    if (!processes) return [null];
    const shapes =
      processes === time
        ? stackedLayers(time)
        : [[roleColour(time, processes.role), processes.memory]];
    const chart = stepChart(view, settings, shapes);
    chart.append(...peakMark(view, processes, settings.height));
    return [chart, notByThread()];
  });
}

function trafficPanel() {
  const settings = { name: "I/O", kind: "rate", floor: 1024, height: 70 };
  const legend = chartLegend(
    "I/O",
    make("span", { class: "c0" }, "read"),
    make("span", { class: "c1" }, "written"),
  );
  return chartPanel(legend, (view, { processes }) => {
    if (!processes) return [null];
    const shapes = [
      ["line c0", processes.read],
      ["line c1", processes.written],
    ];
    if (processes.peakTraffic) shapes.unshift(["faint c0", processes.peakTraffic]);
    return [stepChart(view, settings, shapes), notByThread()];
  });
}

/* The recording's other series, drawn from what their sources declared. */
function declaredPanels(time, ofNode) {
  return time.series.flatMap(({ caption, help, kind, lines, nodeWide }, index) => {
    if (nodeWide !== ofNode) return [];
    const colour = (i) => `c${i % SERIES_COLOURS}`;
    const keys = lines.flatMap(({ instance }, i) =>
      instance ? [make("span", { class: colour(i) }, instance)] : [],
    );
    const shapes = lines.flatMap(({ lowest, highest }, i) => [
      ...(lowest ? [[`line lower ${colour(i)}`, lowest]] : []),
      [`line ${colour(i)}`, highest],
    ]);
    const legend = chartLegend(caption, ...keys, make("small", { class: "quiet" }, help));
    return chartPanel(legend, (view) => {
      const chart = stepChart(view, { name: caption, kind, floor: 0, height: 64 }, shapes);
      chart.dataset.series = index;
      const isNarrowed = selection.get("role") !== null || selection.get("thread") !== null;
      return [chart, isNarrowed && !nodeWide ? "Not known by role or thread." : ""];
    });
  });
}

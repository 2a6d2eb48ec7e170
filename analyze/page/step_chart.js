/* Draws series in equal steps against the time axis. */
/* global make, draw, ticks, MARGIN */
/* exported chartLegend, chartCanvas, chartVeil, timeAxis, stepChart */

function chartLegend(title, ...entries) {
  return make("div", { class: "legend" }, make("b", {}, title), ...entries);
}

function chartCanvas(view, height, attributes) {
  const grid = view.ticks.map(([time]) => `M${view.x(time)} 0v${height}`).join("");
  return draw(
    "svg",
    { class: "chart", width: view.width, height, ...attributes },
    draw("path", { class: "grid", d: grid }),
  );
}

/* Pales the time that lies outside the selected span. */
function chartVeil(view, height) {
  let [path, reached] = ["", MARGIN.left];
  for (const [start, end] of [...view.cover, [view.to, view.to]]) {
    if (view.x(start) > reached) path += `M${reached} 0H${view.x(start)}v${height}H${reached}z`;
    reached = Math.max(reached, view.x(end), view.x(start) + 1);
  }
  return path ? [draw("path", { class: "veil", d: path })] : [];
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

/* The first step in the window, and the one after its last. */
function stepsInView(view, values) {
  const step = view.length / values.length;
  return [Math.floor(view.from / step), Math.min(values.length, Math.ceil(view.to / step))];
}

/* An area rests on zero. A line breaks where its value is unknown. */
function stepPath(view, values, y, isLine) {
  const step = view.length / values.length;
  const [first, last] = stepsInView(view, values);
  let path = isLine ? "" : `M${MARGIN.left} ${y(0)}`;
  for (let i = first; i < last; i++) {
    if (isLine && values[i] === null) continue;
    const starts = isLine && (i === first || values[i - 1] === null);
    path += starts ? `M${view.x(i * step).toFixed(1)} ` : "V";
    while (i + 1 < last && values[i + 1] === values[i]) i++;
    path += `${y(values[i]).toFixed(1)}H${view.x((i + 1) * step).toFixed(1)}`;
  }
  return isLine ? path : `${path}V${y(0)}`;
}

/* `shapes` are [class, values, attributes] from back to front. Every step is drawn, so no peak is
 * lost. The scale reaches at least `floor`. */
function stepChart(view, { name, kind, floor, height }, shapes) {
  const shown = shapes.map(([, values]) => values.slice(...stepsInView(view, values)));
  const highest = Math.max(...shown.map((values) => Math.max(...values)));
  const bottom = 1.12 * Math.min(0, ...shown.map((values) => Math.min(...values)));
  const top = 1.12 * Math.max(floor, highest) || 1;
  const y = (value) => ((height - 6) * (top - value)) / (top - bottom);
  const svg = chartCanvas(view, height, { role: "img", "aria-label": name });
  svg.dataset.highest = highest;
  const right = view.width - MARGIN.right;
  for (const [value, label] of ticks(kind, bottom, top, 3))
    svg.append(
      draw("path", { class: "grid", d: `M${MARGIN.left} ${y(value)}H${right}` }),
      draw("text", { class: "tick end", x: MARGIN.left - 6, y: Math.max(10, y(value) + 4) }, label),
    );
  for (const [style, values, attributes] of shapes) {
    const d = stepPath(view, values, y, style.startsWith("line"));
    svg.append(draw("path", { class: style, d, ...attributes }));
  }
  svg.append(...chartVeil(view, height));
  return svg;
}

/* Making elements, and writing quantities. Text from a recording only ever becomes text nodes. */
/* exported byId, make, draw, human, ticks, showTip, hideTip */

function byId(id) {
  return document.getElementById(id);
}

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function make(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function draw(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const BYTES = ["B", "KiB", "MiB", "GiB", "TiB"].map((name, power) => [1024 ** power, name]);
const UNITS = {
  bytes: BYTES,
  rate: BYTES.map(([size, name]) => [size, `${name}/s`]),
  seconds: [
    [0.001, "ms"],
    [1, "s"],
    [60, "min", 600],
    [3600, "h", 10800],
    [86400, "d", 259200],
  ],
  cores: [[1, ""]],
  plain: [
    [1, ""],
    [1e3, "k", 1e5],
    [1e6, "M"],
    [1e9, "G"],
  ],
  frequency: [
    [1, "/s"],
    [1e3, "k/s", 1e5],
    [1e6, "M/s"],
  ],
  percent: [[1, "%"]],
  share: [[0.01, "%"]],
  joules: ["J", "kJ", "MJ", "GJ"].map((name, power) => [1000 ** power, name]),
  watts: [[1, "W"]],
};

function unitFor(kind, value) {
  return UNITS[kind].findLast(([size, , from = size]) => Math.abs(value) >= from) ?? UNITS[kind][0];
}

function human(kind, value) {
  if (value === null || Number.isNaN(value)) return "unknown";
  const [size, name] = unitFor(kind, value);
  const scaled = value / size;
  return `${Math.abs(scaled) >= 100 ? scaled.toFixed(0) : Number(scaled.toPrecision(3))} ${name}`.trim();
}

/* About `count` round values from low to high, each with its label. */
function ticks(kind, low, high, count) {
  const [size, name] = unitFor(
    kind,
    kind === "seconds" ? Math.max(high - low, Math.min(high, 1)) : high,
  );
  const rough = (high - low) / size / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const found = [];
  for (let i = Math.ceil(low / size / step); i * step * size <= high; i++)
    found.push([i * step * size, `${Number((i * step).toPrecision(10))} ${name}`]);
  return found;
}

function showTip(x, y, text) {
  const tip = byId("tip");
  tip.textContent = text;
  tip.hidden = false;
  tip.style.left = `${Math.max(4, Math.min(x + 14, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${y + tip.offsetHeight + 24 < innerHeight ? y + 18 : y - tip.offsetHeight - 10}px`;
}

function hideTip() {
  byId("tip").hidden = true;
}

/* The CPU time and the peak of memory in the selected time. A step that is only partly selected
 * does not tell where in it things happened, so each figure has a least and a most. */
/* global human */
/* exported cpuFigure, peakFigure */

/* Samples are no closer than this, in seconds, so nothing is lost by cutting such a step. */
const FINE_STEP = 0.1;
/* Bounds that are within this share of each other are given as one figure. */
const CLOSE_BOUNDS = 0.02;
const ROUNDING_SHARE = 1e-6;

/* Each selected step as { index, least, most, likely }, which are seconds of it that are selected. */
function selectedSteps(view, count) {
  const step = view.length / count;
  const steps = new Map();
  for (const [start, end, share] of view.cover) {
    for (let i = Math.floor(start / step); i < count && i * step < end; i++) {
      const inside = Math.min(end, (i + 1) * step) - Math.max(start, i * step);
      if (inside < ROUNDING_SHARE * step) continue;
      if (!steps.has(i)) steps.set(i, { index: i, least: 0, most: 0, likely: 0 });
      /* A share is of a whole step of the span's, which the window may have cut. */
      const marked = share === 1 ? inside : share * view.spanStep;
      const found = steps.get(i);
      found.likely += share * inside;
      found.most += Math.min(inside, marked);
      found.least += share === 1 ? inside : Math.max(0, inside + marked - view.spanStep);
    }
  }
  return [...steps.values()];
}

/* The most cores that the whole job can have used at any sample between the two times. */
function busiestCores(time, from, to) {
  const step = time.length / time.cores.length;
  const range = [Math.max(0, Math.floor(from / step) - 1), Math.ceil(to / step) + 1];
  return Math.max(...time.cores.slice(...range), ...time.peakCores.slice(...range));
}

/* Whether the selected stretches are mostly too brief for samples to tell what they used. */
function isBetweenSamples({ cover, spanStep }, { sampleGap }) {
  const seconds = cover.reduce((sum, [start, end, share]) => sum + share * (end - start), 0);
  const isThinned = spanStep > 0;
  return isThinned || seconds / cover.length < 2 * sampleGap;
}

function boundsText(kind, least, most) {
  const texts = [human(kind, least), human(kind, most)];
  if (texts[0] === texts[1]) return texts[0];
  return least > 0 ? `between ${texts[0]} and ${texts[1]}` : `at most ${texts[1]}`;
}

function cpuFigure(view, time, { cpu, cores, placedBy }) {
  if (view.isWhole) return human("seconds", cpu);
  const step = view.length / cores.length;
  const steps = selectedSteps(view, cores.length);
  if (view.lacksSpan || steps.some(({ index }) => cores[index] === null)) return "unknown";
  let [least, most, likely] = [0, 0, 0];
  for (const selected of steps) {
    const used = cores[selected.index] * step;
    const busiest = busiestCores(time, selected.index * step, (selected.index + 1) * step);
    const fastest = Math.max(busiest, cores[selected.index]);
    likely += cores[selected.index] * selected.likely;
    most += Math.min(used, fastest * selected.most);
    least += Math.max(0, used - fastest * (step - selected.least));
  }
  const isClose = step <= FINE_STEP || most - least <= CLOSE_BOUNDS * most;
  if (!isClose) return boundsText("seconds", least, most);
  const isRough = placedBy || (likely > 0 && isBetweenSamples(view, time));
  return `${isRough ? "roughly " : ""}${human("seconds", likely)}`;
}

function peakFigure(view, { memory, peakMemory, peakTime = null }) {
  const holdsPeak =
    peakTime !== null &&
    view.cover.some(([start, end, share]) => share === 1 && start <= peakTime && peakTime <= end);
  if (view.lacksSpan) return "unknown";
  if (view.isWhole || holdsPeak) return human("bytes", peakMemory);
  const step = view.length / memory.length;
  const steps = selectedSteps(view, memory.length).filter(({ index }) => memory[index] !== null);
  if (!steps.length) return "unknown";
  const highest = (some) => Math.max(0, ...some.map(({ index }) => memory[index]));
  const most = highest(steps);
  const least = highest(steps.filter((selected) => selected.least > (1 - 1e-4) * step));
  return boundsText("bytes", least, most);
}

/* Adds up what slices.c cut into slices of time. */
/* global selectedWindow, asCommands */
/* exported sumSlices */

/* So that rounding does not lose a slice that the window holds exactly. */
const SLICE_TOLERANCE = 1e-4;
/* Rounding by less than this share of the window is not worth a word. */
const SLIGHT_ROUNDING = 0.01;

/* The whole slices within the window, or if there is none, those around it. A sample at the very
 * end of the window counts, so fine slices of samples may reach just past it. */
function slicesOfWindow({ length, step }, areSamples) {
  const [from, to] = selectedWindow(length);
  const isFine = 2 * step < SLIGHT_ROUNDING * (to - from);
  const first = Math.ceil(from / step - SLICE_TOLERANCE);
  const end =
    to >= length || (areSamples && isFine)
      ? Math.ceil(to / step - SLICE_TOLERANCE)
      : Math.floor(to / step + SLICE_TOLERANCE);
  return first < end ? [first, end] : [Math.floor(from / step), Math.ceil(to / step)];
}

function describeStretch({ length, step }, from, to) {
  const [wantedFrom, wantedTo] = selectedWindow(length);
  const moved = Math.abs(from - wantedFrom) + Math.abs(to - wantedTo);
  if (moved < SLIGHT_ROUNDING * (wantedTo - wantedFrom)) return `From ${wantedFrom} to ${wantedTo} s.`;
  const decimals = Math.max(0, 1 - Math.floor(Math.log10(step)));
  const [start, end] = [from, to].map((time) => Number(time.toFixed(decimals)));
  return `From ${start} to ${end} s: the window, rounded to steps of ${asCommands("seconds", step)}.`;
}

/* Gives the stretch that was added up, `words` that name it, and the rows. A row that has no
 * figure in that stretch lacks the member. */
function sumSlices(slices, { areSamples = false } = {}) {
  const { cells, figures, step, length } = slices;
  const [first, end] = slicesOfWindow(slices, areSamples);
  const rows = slices.rows.map((row) => ({ ...row }));
  for (let at = 0; at < cells.length; at += 2 + figures.length) {
    if (cells[at] < first || cells[at] >= end) continue;
    const row = rows[cells[at + 1]];
    figures.forEach(({ key, takesHighest }, i) => {
      const [sum, value] = [row[key] ?? 0, cells[at + 2 + i]];
      if (value !== null) row[key] = takesHighest ? Math.max(sum, value) : sum + value;
    });
  }
  const [from, to] = [first * step, Math.min(end * step, length)];
  return { from, to, rows, words: describeStretch(slices, from, to) };
}

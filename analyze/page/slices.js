/* Adds up what slices.c cut into slices of time. */
/* global selectedWindow, asCommands */
/* exported sumSlices */

/* So that rounding does not lose a slice that the window holds exactly. */
const SLICE_TOLERANCE = 1e-4;

/* The whole slices within the window, or if there is none, those around it. */
function slicesOfWindow({ length, step }) {
  const [from, to] = selectedWindow(length);
  const first = Math.ceil(from / step - SLICE_TOLERANCE);
  const end =
    to >= length
      ? Math.ceil(length / step - SLICE_TOLERANCE)
      : Math.floor(to / step + SLICE_TOLERANCE);
  return first < end ? [first, end] : [Math.floor(from / step), Math.ceil(to / step)];
}

function describeStretch({ length, step }, from, to) {
  const [wantedFrom, wantedTo] = selectedWindow(length);
  const moved = Math.abs(from - wantedFrom) + Math.abs(to - wantedTo);
  if (moved < 0.01 * (wantedTo - wantedFrom)) return `From ${wantedFrom} to ${wantedTo} s.`;
  const decimals = Math.max(0, 1 - Math.floor(Math.log10(step)));
  const [start, end] = [from, to].map((time) => Number(time.toFixed(decimals)));
  return `From ${start} to ${end} s: the window, rounded to steps of ${asCommands("seconds", step)}.`;
}

/* Gives the stretch that was added up, `words` that name it, and the rows. A row that has no
 * figure in that stretch lacks the member. */
function sumSlices(slices) {
  const { cells, figures, step, length } = slices;
  const [first, end] = slicesOfWindow(slices);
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

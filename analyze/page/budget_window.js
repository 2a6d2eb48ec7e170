/* The budget of a window, added up from the steps that budget_data.c cut the run into. */
/* global selectedWindow, asCommands */
/* exported budgetOfWindow */

/* So that rounding does not lose a step that the window holds exactly. */
const STEP_TOLERANCE = 1e-4;
/* Rounding by less than this share of the window is not worth a word. */
const SLIGHT_ROUNDING = 0.01;

/* The whole steps within the window, or if there is none, those around it. */
function stepsOfWindow({ length, step }) {
  const [from, to] = selectedWindow(length);
  const first = Math.ceil(from / step - STEP_TOLERANCE);
  const end =
    to >= length
      ? Math.ceil(length / step - STEP_TOLERANCE)
      : Math.floor(to / step + STEP_TOLERANCE);
  return first < end ? [first, end] : [Math.floor(from / step), Math.ceil(to / step)];
}

function describeStretch({ length, step }, from, to) {
  const [wantedFrom, wantedTo] = selectedWindow(length);
  const moved = Math.abs(from - wantedFrom) + Math.abs(to - wantedTo);
  if (moved < SLIGHT_ROUNDING * (wantedTo - wantedFrom))
    return `From ${wantedFrom} to ${wantedTo} s.`;
  const decimals = Math.max(0, 1 - Math.floor(Math.log10(step)));
  const [start, end] = [from, to].map((time) => Number(time.toFixed(decimals)));
  return `From ${start} to ${end} s: the window, rounded to steps of ${asCommands("seconds", step)}.`;
}

/* Gives the rows, and `words` that name the stretch which they are of. */
function budgetOfWindow(steps) {
  const { cells, step, length } = steps;
  const [first, end] = stepsOfWindow(steps);
  const rows = steps.rows.map((row) => ({ ...row, seconds: 0, samples: null }));
  for (const [at, row, seconds] of cells) if (at >= first && at < end) rows[row].seconds += seconds;
  return { rows, words: describeStretch(steps, first * step, Math.min(end * step, length)) };
}

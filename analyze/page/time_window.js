/* The selection's window of time: which ones there can be, and how one is written and read. */
/* global selection */
/* exported selectedWindow, windowValues, parseWindow, exactSeconds, narrowestWindow */

const TIME_UNITS = { "": 1, ms: 0.001, s: 1, m: 60, min: 60, h: 3600, d: 86400 };

function selectedWindow(length) {
  return [selection.get("from") ?? 0, selection.get("to") ?? length];
}

/* For `selection.set`. An end of the run is no limit. */
function windowValues(from, to, length) {
  return { from: from > 0 ? from : null, to: to < length ? to : null };
}

function narrowestWindow(length) {
  return Math.max(0.001, length / 1e8);
}

/* Without the noise that arithmetic leaves in the last digits. */
function exactSeconds(seconds) {
  return Number(seconds.toPrecision(13));
}

/* As the command line takes a time. NaN if it is none. */
function parseTime(text) {
  const [, number, unit] = /^(-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?) *([a-z]*)$/.exec(text) ?? [];
  return Object.hasOwn(TIME_UNITS, unit) ? exactSeconds(number * TIME_UNITS[unit]) : NaN;
}

/* Gives `values` for the selection unless the texts name no window, and a `remark` unless they
 * are taken as they stand. An empty text is that end of the run. */
function parseWindow(fromText, toText, length) {
  const texts = [fromText.trim(), toText.trim()];
  const from = texts[0] ? parseTime(texts[0]) : 0;
  const to = texts[1] ? parseTime(texts[1]) : length;
  if (Number.isNaN(from) || Number.isNaN(to)) {
    const text = texts[Number.isNaN(from) ? 0 : 1].slice(0, 40);
    return { remark: `“${text}” is not a time. Write 1.5, 250ms, 5m or 2h.` };
  }
  if (from >= length) return { remark: `The run ends at ${length} s, so no window starts later.` };
  if (to <= Math.max(from, 0))
    return { remark: `The end, ${to} s, must come after the start, ${Math.max(from, 0)} s.` };
  let [start, end] = [Math.max(from, 0), Math.min(to, length)];
  let reason = `the run lasts from 0 to ${length} s`;
  const narrowest = narrowestWindow(length);
  if (exactSeconds(start + narrowest) > end) {
    end = Math.min(exactSeconds(start + narrowest), length);
    start = Math.max(0, Math.min(start, exactSeconds(end - narrowest)));
    reason = "no window can be shorter";
  }
  const values = windowValues(start, end, length);
  if (start === from && end === to) return { values };
  return { values, remark: `Rounded to ${start} to ${end} s: ${reason}.` };
}

/* Which of the peaks that the page keeps holders for suits the selection. */
/* global byId, make, human, selection, FILTERS, selectedFilters, isFiltered */
/* exported followHolders */

/* Those of the selected role and span. Failing that, one of the two is given up, or both. */
function comparablePeaks(peaks, { role, span }) {
  const tries = [
    [role, span],
    [role, null],
    [null, span],
    [null, null],
  ];
  return tries
    .map((both) => peaks.filter((peak) => peak.role === both[0] && peak.span === both[1]))
    .find((found) => found.length);
}

function highestOf(peaks) {
  return peaks.reduce((best, peak) => (peak.bytes > best.bytes ? peak : best));
}

/* `rival` is the most that the window may hold elsewhere, by the shortest steps that cover it. */
function choosePeak(peaks, filters) {
  const [from, to] = [filters.from ?? 0, filters.to ?? Infinity];
  const inside = peaks.filter(({ time }) => time >= from && time <= to);
  if (!inside.length) return {};
  const steps = peaks.length > 1 ? peaks.slice(1) : peaks;
  const touched = steps.filter((step) => step.from < to && (step.to ?? Infinity) > from);
  return { peak: highestOf(inside), rival: highestOf([...inside, ...touched]).bytes };
}

function holderRemarks(comparable, { peak, rival }, filters) {
  const unmet = ["role", "thread", "span"].filter(
    (key) => filters[key] !== (comparable[0][key] ?? null),
  );
  const remarks = [];
  if (!peak) {
    const middle = ((filters.from ?? 0) + (filters.to ?? filters.from)) / 2;
    const [nearest] = comparable.toSorted(
      (a, b) => Math.abs(a.time - middle) - Math.abs(b.time - middle),
    );
    const when = human("seconds", nearest.time);
    remarks.push(`This page keeps holders for no moment in the window. The nearest is at ${when}.`);
  } else if (rival > 1.01 * peak.bytes) {
    remarks.push(
      "At the highest moment in the window for which this page keeps holders. " +
        `Near its edges, up to ${human("bytes", rival)} may have been held.`,
    );
  } else if (unmet.length < FILTERS.filter((key) => filters[key] !== null).length) {
    remarks.push("At the selection's peak.");
  }
  if (unmet.length) remarks.push(`The choice of ${unmet.join(" and ")} does not apply here.`);
  return remarks;
}

/* Takes the data's "holders". The first is the whole run's. */
function followHolders(peaks) {
  const parts = [...byId("holders").querySelectorAll(".peak")];
  const remark = make("p", { class: "remark" });
  parts[0].before(remark);
  selection.follow(FILTERS, () => {
    const filters = selectedFilters();
    const comparable = comparablePeaks(peaks, filters);
    const isTimed = filters.from !== null || filters.to !== null;
    const chosen = isTimed ? choosePeak(comparable, filters) : { peak: comparable[0] };
    parts.forEach((part, i) => part.classList.toggle("unselected", peaks[i] !== chosen.peak));
    const remarks = isFiltered(filters) ? holderRemarks(comparable, chosen, filters) : [];
    remark.textContent = remarks.join(" ");
  });
}

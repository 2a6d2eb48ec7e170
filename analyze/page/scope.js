/* The line under a section's heading that says what its figures are of, once something is selected. */
/* global selection, FILTERS */
/* exported describeScope, hasWindow, markWholeRunSections */

const FILTER_NOUNS = { from: "window", to: "window" };

function hasWindow() {
  return selection.get("from") !== null || selection.get("to") !== null;
}

/* `followed` are the filters that the figures follow now, and `words` say how. */
function describeScope(section, followed = [], words = "") {
  const ignored = FILTERS.filter((key) => selection.get(key) !== null && !followed.includes(key));
  const nouns = [...new Set(ignored.map((key) => FILTER_NOUNS[key] ?? key))].join(" or ");
  const line = section.querySelector(".scope-line");
  const caveat = nouns && `This does not follow the selected ${nouns}.`;
  line.textContent = [words || (caveat && "For the whole run."), caveat].filter(Boolean).join(" ");
  line.classList.toggle("caveat", caveat !== "");
}

/* For the sections whose line no other module writes. */
function markWholeRunSections(others) {
  for (const line of document.querySelectorAll(".scope-line")) {
    const section = line.closest("section");
    if (!others.includes(section.id)) selection.follow(FILTERS, () => describeScope(section));
  }
}

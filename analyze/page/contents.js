/* The ways around a long page: a list of its sections, and a link to that from each heading. */
/* global make */
/* exported addContents */

const FEWEST_LISTED_SECTIONS = 3;
/* Any other section goes by its id. */
const SECTION_NAMES = {
  summary: "Findings",
  brief: "In brief",
  time: "Over time",
  gpus: "GPUs",
  stacks: "Flame graph",
};

function contentsEntry(section) {
  const { id } = section;
  const name = SECTION_NAMES[id] ?? id[0].toUpperCase() + id.slice(1).replaceAll("-", " ");
  const title = section.querySelector("h2")?.textContent ?? name;
  return make("a", { href: `#${id}`, title }, name);
}

/* Marks the last section that begins in the upper part of the window. */
function markCurrent(sections, entries) {
  const current = sections.findLastIndex(
    (section) => section.getBoundingClientRect().top < innerHeight / 4,
  );
  entries.forEach((entry, i) => entry.setAttribute("aria-current", i === Math.max(current, 0)));
}

/* To be called when every section is there. */
function addContents() {
  const sections = [...document.querySelectorAll("main > section[id]:not([hidden])")];
  if (sections.length < FEWEST_LISTED_SECTIONS) return;
  const entries = sections.map(contentsEntry);
  document
    .querySelector("header")
    .after(make("nav", { id: "contents", "aria-label": "Contents" }, ...entries));
  for (const section of sections.slice(1))
    section
      .querySelector(":scope > h2")
      ?.before(make("a", { class: "to-contents", href: "#contents" }, "↑ Contents"));
  addEventListener("scroll", () => markCurrent(sections, entries), { passive: true });
  entries[0].setAttribute("aria-current", true);
}

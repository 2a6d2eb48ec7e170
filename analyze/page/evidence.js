/* Links from a finding, or from a row of the budget, to the sections that show its evidence. */
/* global byId, make */
/* exported sectionAddress, evidenceOfCause, linkFindings */

/* Each has the words of its link, and the keys of the selection that make it show the evidence. */
const EVIDENCE = {
  lines: { section: "lines", words: "Its lines", searches: true },
  running: { section: "stacks", words: "Flame graph", searches: true },
  waiting: {
    section: "stacks",
    words: "Flame graph of the waiting",
    searches: true,
    keys: { clock: "wait" },
  },
  either: { section: "stacks", words: "Flame graph", searches: true, keys: { clock: "wall" } },
  waits: { section: "waits", words: "Waits" },
  gpus: { section: "gpus", words: "GPUs" },
  files: { section: "files", words: "Files" },
  imports: { section: "imports", words: "Imports" },
  wakeups: { section: "wakeups", words: "Wakeups" },
  holders: { section: "holders", words: "Who holds the memory" },
  memory: { section: "memory", words: "Memory" },
  capacity: { section: "capacity", words: "What to ask for" },
  time: { section: "time", words: "Charts over time" },
  idle: { section: "idle", words: "Idle phases" },
  threads: { section: "threads", words: "Threads" },
  roles: { section: "roles", words: "Who used what" },
  processes: { section: "processes", words: "Each process" },
  commands: { section: "commands", words: "Each command line" },
};

/* By the command that a finding names. */
const EVIDENCE_OF_QUESTION = {
  capacity: ["capacity", "threads"],
  files: ["files", "lines"],
  gpu: ["gpus", "time", "either"],
  "hot --by import": ["imports"],
  "hot --by import --clock wall": ["imports", "files"],
  "hot --by line": ["lines", "running"],
  "hot --by stack": ["running", "lines"],
  "hot --clock wait --by line": ["waits", "waiting"],
  "hot --clock wakeups --phase idle": ["wakeups", "idle"],
  "hot --own": ["lines", "running"],
  memory: ["memory", "time"],
  "memory --by line": ["holders", "memory"],
  "memory --growth": ["holders", "time"],
  procs: ["processes", "running"],
  "procs --by command": ["commands", "roles"],
  "procs --by thread": ["threads", "time"],
  "procs --by thread --phase idle": ["threads", "idle"],
};

/* The first of each that the page has. Other causes are waits. */
const EVIDENCE_OF_CAUSE = {
  computing: ["running", "roles"],
  polling: ["running"],
  mpi: ["either"],
  gpu: ["either"],
  "no core": ["threads"],
  processes: ["commands", "roles"],
  file: ["files", "time"],
  unseen: [],
};

/* A link with any key replaces the whole selection, and a window from 0 selects nothing. */
function sectionAddress(section, keys) {
  const given = Object.entries(keys).filter(([, value]) => value !== null && value !== undefined);
  return `#${section}&${new URLSearchParams(given.length ? given : { from: 0 })}`;
}

function isOnPage({ section }) {
  return section === "stacks" ? byId("flame") : byId(section);
}

function evidenceLink({ section, searches, keys }, filters, name, text) {
  const href = sectionAddress(section, { ...filters, ...keys, search: searches ? name : null });
  return make("a", { href }, text);
}

/* The row's place as a link, or as text if the page has no more on it. `filters` are those that the
 * row is for, and `roles` those that can be selected. */
function evidenceOfCause(row, filters, roles) {
  const names = row.importing ? ["imports"] : EVIDENCE_OF_CAUSE[row.cause];
  const waits = row.function ? ["waiting"] : ["waits", "idle"];
  const evidence = (names ?? waits).map((name) => EVIDENCE[name]).find(isOnPage);
  if (!evidence) return row.where;
  const role = roles.length > 1 && roles.includes(row.role) ? row.role : null;
  const link = evidenceLink(evidence, { ...filters, role }, row.function, row.where);
  link.title = evidence.words;
  return link;
}

/* To be called when every section is there. `filters` are those that the findings are for. */
function linkFindings(filters) {
  for (const finding of document.querySelectorAll(".findings > li")) {
    const { question, function: name } = finding.dataset;
    const links = (EVIDENCE_OF_QUESTION[question] ?? [])
      .map((key) => EVIDENCE[key])
      .filter((evidence) => isOnPage(evidence) && (name || !evidence.searches))
      .map((evidence) => evidenceLink(evidence, filters, name, evidence.words));
    if (!links.length)
      links.push(
        evidenceLink(EVIDENCE[byId("flame") ? "running" : "time"], filters, null, "The run"),
      );
    finding
      .querySelector("details")
      .before(make("p", { class: "see" }, make("span", { class: "quiet" }, "Evidence"), ...links));
  }
}

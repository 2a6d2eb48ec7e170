/* The budget of the wall time, as a bar of its causes and a table of its places. */
/* global byId, make, selection, FILTERS, asCommands, budgetOfWindow, describeScope, hasWindow */
/* global evidenceOfCause */
/* exported Budget */

/* What the job was doing. */
const CAUSE_WORDS = {
  computing: "running on a core",
  polling: "running only to ask whether something is ready",
  mpi: "waiting or spinning in MPI",
  gpu: "waiting or spinning until the GPU has finished",
  "no core": "ready to run while the cores were taken",
  processes: "starting processes, or waiting for brief ones",
  file: "waiting for storage",
  network: "waiting for a connection",
  pipe: "waiting for a pipe or a terminal",
  lock: "waiting for a lock, a queue or a join",
  sleep: "asleep",
  waiting: "in other or unknown waits",
  unseen: "between samples",
};
const NAMED_BUDGET_ROWS = 10;
const SMALLEST_NAMED_SHARE = 0.01;
const FEW_SAMPLES = 10;

function totalSeconds(rows) {
  return rows.reduce((sum, row) => sum + row.seconds, 0);
}

function longestFirst(rows) {
  return rows.toSorted((a, b) => b.seconds - a.seconds);
}

/* One row for each cause; a cause that has only one keeps it. */
function rowsByCause(rows) {
  const causes = [...new Set(rows.map((row) => row.cause))];
  return causes.map((cause) => {
    const its = rows.filter((row) => row.cause === cause);
    return its.length === 1 ? its[0] : { cause, where: "elsewhere", seconds: totalSeconds(its) };
  });
}

function withRestMerged(rows) {
  const sorted = longestFirst(rows.filter((row) => row.seconds > 0));
  const least = SMALLEST_NAMED_SHARE * totalSeconds(sorted);
  const named = sorted
    .filter((row) => row.where !== "elsewhere" && row.seconds >= least)
    .slice(0, NAMED_BUDGET_ROWS);
  return longestFirst([...named, ...rowsByCause(sorted.filter((row) => !named.includes(row)))]);
}

function causeClass(cause) {
  return `cause-${cause.replace(" ", "-")}`;
}

class Budget {
  /* `chooseRun` gives the `budget`, if there is one, and in a job its `rank` and the `words` that
   * name it. `roles` are those that can be selected. */
  constructor(chooseRun, roles) {
    Object.assign(this, { chooseRun, roles, section: byId("budget") });
    this.bar = make("div", { id: "budget-bar", role: "img" });
    this.causes = make("ul", { id: "budget-causes" });
    this.frame = make("div", { class: "scrolls" });
    this.note = make("p", { class: "quiet" });
    this.parts = make("div", {}, this.bar, this.causes, this.frame, this.note);
    this.section.append(this.parts);
    selection.follow(FILTERS, () => this.show());
  }

  /* The rows, the filters that they follow, and the words for that. */
  choose() {
    const { spans = [], steps, rows, folded } = this.budget;
    const span = spans.find(({ label }) => label === selection.get("span"));
    if (span) return [span.rows, ["span"], `While “${span.label}” was open.`];
    if (!hasWindow() || !steps) return [rows, [], ""];
    const summed = budgetOfWindow(steps);
    const caveat = folded ? " Samples were folded over time, so this is an estimate." : "";
    return [withRestMerged(summed.rows), ["from", "to"], summed.words + caveat];
  }

  show() {
    const { budget, rank, words: whose = "" } = this.chooseRun();
    this.budget = budget;
    this.parts.hidden = !budget;
    if (!budget) {
      describeScope(this.section, FILTERS, whose);
      return;
    }
    const [rows, followed, words] = this.choose();
    const filters = Object.fromEntries(followed.map((key) => [key, selection.get(key)]));
    describeScope(this.section, [...followed, "rank"], `${whose} ${words}`.trim());
    this.wall = totalSeconds(rows);
    this.drawCauses(longestFirst(rowsByCause(rows)));
    this.drawTable(rows, { ...filters, rank });
    this.note.textContent = this.explain(rows);
  }

  share(seconds) {
    return asCommands("percent", (100 * seconds) / this.wall);
  }

  drawCauses(causes) {
    const caption = ({ cause, seconds }) => `${cause} ${this.share(seconds)}`;
    this.bar.setAttribute("aria-label", causes.map(caption).join(", "));
    this.bar.replaceChildren(
      ...causes.map((row) => {
        const part = make("div", { class: causeClass(row.cause), title: caption(row) });
        part.style.width = `${(100 * row.seconds) / this.wall}%`;
        return part;
      }),
    );
    this.causes.replaceChildren(
      ...causes.map((row) =>
        make(
          "li",
          { class: causeClass(row.cause) },
          make("b", {}, caption(row)),
          ` ${asCommands("seconds", row.seconds)} ${CAUSE_WORDS[row.cause]}`,
        ),
      ),
    );
  }

  drawTable(rows, filters) {
    const number = (tag, text) => make(tag, { class: "number" }, text);
    const small = rows.filter((row) => row.seconds < SMALLEST_NAMED_SHARE * this.wall);
    const folded = small.length > 2 ? small : [];
    const drawRow = (row) => {
      const share = make("td", { class: "number share" }, this.share(row.seconds));
      share.style.setProperty("--share", row.seconds / rows[0].seconds);
      const style = `${causeClass(row.cause)}${folded.includes(row) ? " more" : ""}`;
      return make(
        "tr",
        { class: style, "data-seconds": row.seconds },
        share,
        number("td", asCommands("seconds", row.seconds)),
        make("td", {}, row.cause),
        make("td", { class: "where" }, evidenceOfCause(row, filters, this.roles)),
      );
    };
    const headings = [number("th", "SHARE"), number("th", "TIME")];
    headings.push(make("th", {}, "CAUSE"), make("th", {}, "WHERE"));
    const head = make("tr", {}, ...headings);
    this.frame.replaceChildren(make("table", {}, head, ...rows.map(drawRow)));
  }

  explain(rows) {
    const { hz } = this.budget;
    const isUnsure = (row) =>
      !["no core", "unseen"].includes(row.cause) && (row.samples ?? row.seconds * hz) < FEW_SAMPLES;
    const unsure = hz && rows.find(isUnsure);
    return [
      `All rows add up to ${asCommands("seconds", this.wall)}: each second counts once, for whatever held the job up.`,
      unsure &&
        `Rows of ${asCommands("seconds", unsure.seconds)} or less may rest on fewer than ${FEW_SAMPLES} samples.`,
      !hz && "Without stacks, it cannot tell where the job computes or what it waits for.",
    ]
      .filter(Boolean)
      .join(" ");
  }
}

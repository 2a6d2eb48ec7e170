/* The table of a job's ranks, a page at a time. The ranks that matter stay in view on every page. */
/* global byId, make, selection, asCommands */
/* exported RankTable, rankButton */

const RANKS_A_PAGE = 16;
/* A column with no `kind` holds texts. */
const RANK_COLUMNS = [
  { key: "rank", heading: "RANK", kind: "plain" },
  { key: "host", heading: "NODE" },
  { key: "wall_s", heading: "WALL", kind: "seconds" },
  { key: "cpu_s", heading: "CPU", kind: "seconds" },
  { key: "work_s", heading: "WORK", kind: "seconds" },
  { key: "mpi_polling_s", heading: "POLLING", kind: "seconds" },
  { key: "peak_memory_bytes", heading: "MEMORY", kind: "bytes" },
  { key: "gpu_utilization", heading: "GPU BUSY", kind: "share" },
  { key: "peak_gpu_memory_bytes", heading: "GPU MEMORY", kind: "bytes" },
  { key: "status", heading: "STATUS" },
  { key: "hottest", heading: "HOTTEST" },
];

function rankButton(rank) {
  const attributes = { type: "button", class: "rank", "aria-label": `Rank ${rank}` };
  const button = make("button", { ...attributes, "data-rank": rank }, String(rank));
  button.setAttribute("aria-pressed", selection.get("rank") === String(rank));
  button.addEventListener("click", () => selection.toggle("rank", String(rank)));
  return button;
}

function rankRows(columns) {
  const valueOf = ({ key, kind }, i) => (kind ? columns[key][i] : columns.texts[columns[key][i]]);
  return columns.rank.map((_, i) =>
    Object.fromEntries(RANK_COLUMNS.map((column) => [column.key, valueOf(column, i)])),
  );
}

function rankCellText(row, { key, kind }) {
  return kind ? asCommands(kind, row[key]) : row[key];
}

/* Figures come largest first, and what is unknown last. */
function rankComparison({ key, kind }) {
  if (key === "rank") return (a, b) => a.rank - b.rank;
  if (key === "status") return (a, b) => (a.status === "ok") - (b.status === "ok");
  if (kind) return (a, b) => (b[key] ?? -1) - (a[key] ?? -1);
  const { compare } = new Intl.Collator("en", { numeric: true });
  return (a, b) => compare(a[key], b[key]);
}

class RankTable {
  constructor(job) {
    Object.assign(this, { job, rows: rankRows(job.ranks) });
    this.columns = RANK_COLUMNS.filter(({ key }) =>
      this.rows.some((row) => row[key] !== null && row[key] !== ""),
    );
    this.isPaged = this.rows.length > RANKS_A_PAGE;
    this.body = make("tbody");
    this.headings = this.columns.map((column) => this.heading(column));
    const head = make("thead", {}, make("tr", {}, ...this.headings));
    const table = make("table", { id: "rank-table" }, head, this.body);
    table.allRows = () => [
      this.columns.map(({ heading }) => heading),
      ...this.listed.map((row) => this.columns.map((column) => rankCellText(row, column))),
    ];
    const hint = "Choose a rank here or in a chart, and the rest of the page shows that rank.";
    byId("ranks").append(
      make("p", { class: "quiet" }, hint),
      this.isPaged ? this.controls() : "",
      make("div", { class: "scrolls" }, table),
    );
    selection.follow(["rank-order", "rank-find"], () => this.list());
    selection.follow(["rank-order", "rank-find", "rank-page", "rank"], () => this.show());
  }

  heading({ key, heading, kind }) {
    const button = make("button", { type: "button", title: "Sort by this" }, heading);
    button.addEventListener("click", () => selection.set({ "rank-order": key, "rank-page": null }));
    return make("th", { class: kind && key !== "rank" ? "number" : "" }, button);
  }

  controls() {
    const words = "Find a rank, node or status";
    this.find = make("input", { id: "rank-find", type: "search", placeholder: words });
    this.find.setAttribute("aria-label", words);
    this.find.addEventListener("input", () =>
      selection.set({ "rank-find": this.find.value || null, "rank-page": null }),
    );
    this.turns = [this.turn("Previous", -1), this.turn("Next", 1)];
    this.place = make("span", { id: "rank-place", role: "status" });
    return make("div", { class: "controls" }, this.find, ...this.turns, this.place);
  }

  turn(label, step) {
    const button = make("button", { type: "button", id: `rank-${label.toLowerCase()}` }, label);
    button.addEventListener("click", () => {
      const page = this.within(this.page + step);
      selection.set({ "rank-page": page > 1 ? String(page) : null });
    });
    return button;
  }

  within(page) {
    return Math.max(1, Math.min(page, Math.ceil(this.listed.length / RANKS_A_PAGE)));
  }

  order() {
    const usual = this.isPaged ? ["work_s", "cpu_s"] : [];
    return [selection.get("rank-order"), ...usual, "rank"]
      .map((key) => this.columns.find((column) => column.key === key))
      .find(Boolean);
  }

  /* A number finds that rank alone, and not every node that has it in its name. */
  list() {
    const wanted = ((this.isPaged && selection.get("rank-find")) || "").trim().toLowerCase();
    const matches = /^\d+$/.test(wanted)
      ? (row) => row.rank === Number(wanted)
      : (row) => `${row.host}\n${row.status}\n${row.hottest}`.toLowerCase().includes(wanted);
    const order = this.order();
    this.listed = this.rows.filter(matches).sort(rankComparison(order));
    const direction = order.kind && order.key !== "rank" ? "descending" : "ascending";
    this.headings.forEach((heading, i) =>
      heading.setAttribute("aria-sort", this.columns[i] === order ? direction : "none"),
    );
  }

  marksOf({ rank }) {
    const { straggler, slowest } = this.job;
    if (rank === straggler) return "straggler";
    return rank === slowest && this.rows.length > 1 ? "slowest" : "";
  }

  drawRow(row, isPinned) {
    const cells = this.columns.slice(1).map((column) => {
      const isBad = column.key === "status" && row.status !== "ok";
      const style = column.kind ? "number" : isBad ? "bad" : "";
      return make("td", { class: style }, rankCellText(row, column));
    });
    const mark = this.marksOf(row);
    const first = make("td", {}, rankButton(row.rank), mark && make("b", {}, ` ${mark}`));
    return make("tr", { class: isPinned ? "pinned" : "" }, first, ...cells);
  }

  show() {
    this.page = this.within(Number.parseInt(selection.get("rank-page"), 10) || 1);
    const first = (this.page - 1) * RANKS_A_PAGE;
    const shown = this.listed.slice(first, first + RANKS_A_PAGE);
    const pinned = this.rows.filter(
      (row) =>
        (this.marksOf(row) || String(row.rank) === selection.get("rank")) && !shown.includes(row),
    );
    const focused = this.body.contains(document.activeElement) && document.activeElement;
    this.body.replaceChildren(
      ...pinned.map((row) => this.drawRow(row, true)),
      ...shown.map((row) => this.drawRow(row, false)),
    );
    if (focused) {
      const same = this.body.querySelector(`[data-rank="${focused.dataset.rank}"]`);
      (same ?? this.body.querySelector("button")).focus({ preventScroll: true });
    }
    if (this.isPaged) this.showPlace(first, shown.length);
  }

  showPlace(first, count) {
    const all = this.listed.length;
    this.find.value = selection.get("rank-find") ?? "";
    this.place.textContent = all
      ? `${first + 1} to ${first + count} of ${all}`
      : "No rank matches.";
    this.turns[0].setAttribute("aria-disabled", first === 0);
    this.turns[1].setAttribute("aria-disabled", first + count >= all);
  }
}

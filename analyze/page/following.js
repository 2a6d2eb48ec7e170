/* Makes a command's table follow the selection: its rows are filtered, or worked out again. */
/* global byId, make, selection, FILTERS, selectedWindow, hasWindow, describeScope */
/* global sectionAddress, LiveTable, ledgers, selectedFilters */
/* exported FollowingTable */

const UNFOLDED_ROWS = 10;
const MOST_UNFOLDED_ROWS = 13;

const roleOfRow = (row) => row.parent_role ?? row.role;
/* By section: the name that a row has for each filter that the table follows. */
const ROW_NAMES = {
  memory: { role: roleOfRow },
  roles: { role: roleOfRow },
  processes: { role: roleOfRow },
  commands: { role: roleOfRow },
  threads: { thread: (row) => row.thread, role: (row) => row.process },
  spans: { span: (row) => row.label },
};
/* By section: the words for a table whose rows each have a stretch of time. */
const OVERLAP_WORDS = {
  idle: "The phases that reach into the window, each as a whole. The rest is for the whole run.",
  processes: "The processes that lived in the window, each with its whole life's figures.",
};

class FollowingTable {
  constructor(id, data, choices) {
    Object.assign(this, { id, data, choices, section: byId(id), names: ROW_NAMES[id] ?? {} });
    this.frame = this.section.querySelector(".scrolls");
    const [head, ...rows] = this.frame.querySelector("table").rows;
    this.whole = { head, rows: rows.map((element, i) => ({ element, row: data.rows[i] })) };
    this.live = data.live?.length ? new LiveTable(data.live[0]) : null;
    this.isWhole = false;
    selection.follow(FILTERS, () => this.show());
  }

  /* The whole job's table, worked out again. */
  summed(filters) {
    const { head, rows, remarks } = this.live.select(filters);
    const { span } = filters;
    const words = [
      span === null
        ? "In the window."
        : `While “${span}” was open${hasWindow() ? " in the window" : ""}.`,
      ...remarks,
    ];
    for (const each of rows) each.row = { ...this.data.rows[each.row.item], ...each.row };
    return [{ head, rows }, ["from", "to", ...(span === null ? [] : ["span"])], words.join(" ")];
  }

  /* The table for the selected time, the filters that it follows, and the words for that. */
  choose() {
    const filters = selectedFilters(["role", "thread", "rank"]);
    if (ledgers.lacking(filters).length) filters.span = null;
    if (this.live && (hasWindow() || filters.span !== null)) return this.summed(filters);
    if (hasWindow() && OVERLAP_WORDS[this.id]) {
      const [from, to] = selectedWindow(Infinity);
      const overlaps = ({ row }) => row.start_s < to && (row.end_s ?? Infinity) > from;
      const table = { ...this.whole, rows: this.whole.rows.filter(overlaps) };
      return [table, ["from", "to"], OVERLAP_WORDS[this.id]];
    }
    return [this.whole, [], ""];
  }

  /* What selecting the row would select, or null. */
  selectionOf(row) {
    if (this.id === "idle") return { from: row.start_s, to: row.end_s };
    if (!ROW_NAMES[this.id]) return null;
    const [[key, nameOf]] = Object.entries(this.names);
    const offered = this.choices[key] ?? [];
    const isChoice = offered.length > (key === "span" ? 0 : 1) && offered.includes(nameOf(row));
    return isChoice && !row.parent_role ? { [key]: nameOf(row) } : null;
  }

  rowElement({ element, row }, isFolded) {
    const copy = element.cloneNode(true);
    copy.classList.toggle("more", isFolded);
    const cell = copy.querySelector("td:not(.number)");
    const selected = cell && byId("lanes") && this.selectionOf(row);
    if (selected) {
      const link = { href: sectionAddress("time", selected), title: "Select it" };
      cell.replaceChildren(make("a", link, cell.textContent));
    }
    return copy;
  }

  show() {
    const [table, followed, words] = this.choose();
    const named = Object.keys(this.names).filter(
      (key) => selection.get(key) !== null && !followed.includes(key),
    );
    const isWhole = table === this.whole && !named.length;
    const kept = table.rows.filter(({ row }) =>
      named.every((key) => this.names[key](row) === selection.get(key)),
    );
    const sentences = [
      words,
      named.length &&
        `Only the rows of the selected ${named.join(" and ")}; the rest is for the whole job.`,
      !kept.length && "There are none.",
    ];
    describeScope(this.section, [...followed, ...named], sentences.filter(Boolean).join(" "));
    if (isWhole && this.isWhole) return;
    this.isWhole = isWhole;
    const unfolded = kept.length > MOST_UNFOLDED_ROWS ? UNFOLDED_ROWS : kept.length;
    const rows = kept.map((each, position) => this.rowElement(each, position >= unfolded));
    this.frame.replaceChildren(make("table", {}, table.head.cloneNode(true), ...rows));
    this.frame.hidden = !kept.length;
  }
}

/* The commands' tables, drawn again for the selection. live_table.h says what describes them. */
/* global byId, make, asCommands, selection, FILTERS, TABLE_RULES, OTHER_ITEMS */
/* global ledgers, selectedFilters, isFiltered, describeEstimate */
/* exported LiveTable, followTables */

const LONGEST_UNBROKEN_CELL = 40;
const FEWEST_UNFOLDED_ROWS = 5;

class LiveTable {
  constructor({ name, heading, shown, columns, rows }) {
    Object.assign(this, { name, heading, shown, columns, rules: TABLE_RULES[name] });
    this.wholeRows = rows.map((cells) =>
      Object.fromEntries(columns.map(({ key }, i) => [key, cells[i]])),
    );
  }

  lackedKeys(filters) {
    const { keys = [], under = [] } = this.rules.lacks ?? {};
    return under.some((key) => filters[key] !== null) ? keys : [];
  }

  /* The sums of its ledgers, by the key of the figure that each gives. */
  sums(filters) {
    const { order, ties = [] } = this.rules;
    const keys = new Set([...order, ...ties, ...this.columns.map(({ key }) => key)]);
    const lacked = this.lackedKeys(filters);
    return new Map(
      [...keys]
        .filter((key) => ledgers.has(`${this.name}.${key}`) && !lacked.includes(key))
        .map((key) => [key, ledgers.sum(`${this.name}.${key}`, filters)]),
    );
  }

  /* Nothing in the selection is zero, unless the figure is not one that is known for the row. */
  figure(item, key, sum) {
    const name = `${this.name}.${key}`;
    const whole = this.wholeRows[item]?.[key];
    if (whole === null) return null;
    if (ledgers.byName[name].keepsHighest)
      return item === OTHER_ITEMS ? null : (sum.byItem.get(item) ?? null);
    if (sum.byItem.has(item)) return sum.byItem.get(item);
    if (sum.hasShed) return null;
    return whole === 0 || ledgers.accounts(name).some((account) => account.item === item)
      ? 0
      : null;
  }

  row(item, sums) {
    const texts = this.columns.filter(({ kind }) => kind === "text");
    const row = { item, unsure: [] };
    for (const { key } of texts) row[key] = this.wholeRows[item]?.[key];
    if (item === OTHER_ITEMS) row[texts[0].key] = "[smaller rows]";
    for (const [key, sum] of sums) {
      row[key] = this.figure(item, key, sum);
      if (sum.unsure.has(item)) row.unsure.push(key);
    }
    return row;
  }

  rows(sums, filters) {
    const items = new Set([...sums.values()].flatMap((sum) => [...sum.byItem.keys()]));
    const rows = [...items].sort((a, b) => a - b).map((item) => this.row(item, sums));
    this.rules.complete?.(rows, filters, this.wholeRows);
    const lead = (keys, a, b) => keys.reduce((sum, key) => sum + (b[key] ?? 0) - (a[key] ?? 0), 0);
    return rows.sort((a, b) => lead(this.rules.order, a, b) || lead(this.rules.ties ?? [], a, b));
  }

  cell(row, { key, kind }) {
    if (kind === "text") {
      const text = row[key] ?? "";
      return make("td", text.length > LONGEST_UNBROKEN_CELL ? { class: "long" } : {}, text);
    }
    const limit = row.unsure?.includes(key) && row[key] !== null ? "≤ " : "";
    const attributes = { class: "number", "data-value": row[key] ?? "" };
    return make("td", attributes, limit + asCommands(kind, row[key]));
  }

  remarks(sums, filters) {
    const isTimed = filters.from !== null || filters.to !== null || filters.span !== null;
    return [
      this.lackedKeys(filters).length ? this.rules.whyLacking : isTimed && this.rules.remark,
      [...sums.values()].map(describeEstimate).find(Boolean),
      [...sums.values()].some((sum) => sum.hasShed) &&
        "Small parts of any row may be in [smaller rows].",
    ].filter(Boolean);
  }

  /* The row of headings, each row with its element, and what there is to say of them. A column
   * with nothing known in it is left out, as the commands do. */
  select(filters) {
    const sums = this.sums(filters);
    const rows = this.rows(sums, filters);
    const columns = this.columns.filter(({ key }) => rows.some((row) => (row[key] ?? "") !== ""));
    const headings = columns.map(({ heading, kind }) =>
      make("th", kind === "text" ? {} : { class: "number" }, heading),
    );
    const element = (row) => make("tr", {}, ...columns.map((column) => this.cell(row, column)));
    return {
      head: make("tr", { "data-table": this.name }, ...headings),
      rows: rows.map((row) => ({ row, element: element(row) })),
      remarks: rows.length ? this.remarks(sums, filters) : [],
    };
  }
}

/* A section that is the whole run's answer until something is selected. */
class LiveSection {
  constructor(id, tables) {
    this.tables = tables.map((table) => new LiveTable(table));
    this.ofWhole = byId(id).querySelector(".whole-run");
    this.remark = make("p", { class: "remark" });
    this.selected = make("div");
    this.ofWhole.before(this.remark, this.selected);
    selection.follow(FILTERS, () => this.draw());
  }

  /* Gives the table's remarks. */
  drawTable(table, filters) {
    const { head, rows, remarks } = table.select(filters);
    if (!rows.length) return [];
    const elements = rows.map(({ element }) => element);
    for (const element of elements.slice(Math.max(table.shown, FEWEST_UNFOLDED_ROWS)))
      element.classList.add("more");
    if (table.heading) this.selected.append(make("h3", {}, table.heading));
    this.selected.append(
      make("div", { class: "scrolls", tabindex: 0 }, make("table", {}, head, ...elements)),
    );
    return remarks;
  }

  drawSelected(filters) {
    const [lacking] = ledgers.lacking(filters);
    if (lacking) return `This page has no such figures for that ${lacking}.`;
    const remarks = new Set(this.tables.flatMap((table) => this.drawTable(table, filters)));
    if (!this.selected.childElementCount) return "Nothing in the selection.";
    return ["In the selection.", ...remarks].join(" ");
  }

  draw() {
    const filters = selectedFilters();
    this.ofWhole.hidden = isFiltered(filters);
    this.selected.replaceChildren();
    this.remark.textContent = isFiltered(filters) ? this.drawSelected(filters) : "";
  }
}

/* Takes the data's "tables". */
function followTables(sections = {}) {
  for (const [id, tables] of Object.entries(sections)) new LiveSection(id, tables);
}

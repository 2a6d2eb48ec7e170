/* A table of a ranking's rows, for the flame graph's view: its clock, its zoom and its search. */
/* global byId, make, selection, copyButton, sumOf, Ranking */
/* exported HotTable */

const HOT_ROWS = 12;

class HotTable {
  constructor(id, nodes) {
    Object.assign(this, { nodes, rankings: new Map(), isUnfolded: false });
    this.caption = make("p", { class: "quiet scope" });
    this.head = make("thead");
    this.body = make("tbody");
    this.unfold = make("button", { type: "button", class: "link" });
    this.unfold.addEventListener("click", () => {
      this.isUnfolded = !this.isUnfolded;
      this.draw();
      if (!this.isUnfolded) this.unfold.scrollIntoView({ block: "nearest" });
    });
    this.foot = make("tfoot", {}, make("tr", {}, make("td", { colspan: 8 }, this.unfold)));
    const table = make("table", { id, class: "ranking" }, this.head, this.body, this.foot);
    table.allRows = () => this.allRows();
    this.scroller = make("div", { class: "scrolls", tabindex: 0 }, table);
    this.element = make("div", {}, this.caption, this.scroller);
  }

  /* A search keeps the functions that match, callers included. Of own code it keeps whatever leads
   * to a match, and so does a search for a line. */
  show(view, rules, subject) {
    if (!this.rankings.has(rules)) this.rankings.set(rules, new Ranking(this.nodes, rules));
    const { measure, search } = view;
    this.listsMatches = search.wanted !== "" && !rules.isOfOwnCode && !search.isForLine;
    this.rows = this.rankings
      .get(rules)
      .sum(search.weights)
      .filter((row) => (this.listsMatches ? search.matches(row.frame) : sumOf(row.self) > 0))
      .sort(
        (a, b) =>
          measure.rank(b.self) - measure.rank(a.self) ||
          measure.rank(b.total) - measure.rank(a.total),
      );
    const texts = [
      ["WHERE", "where"],
      ["MOSTLY FROM", "caller"],
      ["CALLS", "call"],
      ["SOURCE", "source"],
    ];
    this.texts = texts.filter(([, key]) => this.rows.some((row) => row[key]));
    Object.assign(this, { view, subject });
    this.caption.textContent = this.explain();
    this.scroller.hidden = !this.rows.length;
    this.draw();
  }

  explain() {
    const { whole, clock, search } = this.view;
    if (!sumOf(whole)) return `No ${clock.noun} in this selection.`;
    const scope = `Of ${this.view.scope()}`;
    if (!search.wanted) return `${scope}.`;
    if (!this.rows.length) return `${scope}, nothing here matches “${search.text}”.`;
    const kept = this.listsMatches ? "the rows that match" : "only the stacks that have";
    return `${scope}, ${kept} “${search.text}”.`;
  }

  figures(row) {
    return this.view.measure.cells(row, this.view);
  }

  allRows() {
    return [
      [...this.view.measure.headings, this.subject, ...this.texts.map(([heading]) => heading)],
      ...this.rows.map((row) => [
        ...this.figures(row),
        row.frame.name,
        ...this.texts.map(([, key]) => row[key]),
      ]),
    ];
  }

  nameCell({ name, isOwn, searched }) {
    if (!searched) return make("td", { class: "name" }, name);
    const find = make(
      "button",
      { type: "button", class: isOwn ? "link yours" : "link", title: "Find it in the flame graph" },
      name,
    );
    find.addEventListener("click", () => {
      selection.set({ search: name });
      byId("search").focus();
    });
    return make(
      "td",
      { class: "name" },
      find,
      copyButton("Copy", () => name),
    );
  }

  /* A line's text goes beneath its figures, where it has the table's whole width. */
  rowElements(row, columns) {
    const figures = make(
      "tr",
      { "data-seconds": row.self.at(-1) },
      ...this.figures(row).map((text) => make("td", { class: "number" }, text)),
      this.nameCell(row.frame),
      ...columns.map(([, key]) => make("td", { class: key }, row[key])),
    );
    if (!row.source) return [figures];
    const source = make("td", { colspan: 4 + columns.length, class: "code" }, row.source);
    return [figures, make("tr", { class: "source" }, source)];
  }

  draw() {
    const columns = this.texts.filter(([, key]) => key !== "source");
    this.head.replaceChildren(
      make(
        "tr",
        {},
        ...this.view.measure.headings.map((text) => make("th", { class: "number" }, text)),
        make("th", {}, this.subject),
        ...columns.map(([heading]) => make("th", {}, heading)),
      ),
    );
    this.body.replaceChildren();
    for (const row of this.isUnfolded ? this.rows : this.rows.slice(0, HOT_ROWS))
      this.body.append(...this.rowElements(row, columns));
    this.foot.hidden = this.rows.length <= HOT_ROWS;
    this.unfold.setAttribute("aria-expanded", this.isUnfolded);
    this.unfold.textContent = this.isUnfolded
      ? "Show fewer rows"
      : `Show all ${this.rows.length.toLocaleString("en")} rows`;
  }
}

/* The flame graph and the hot functions, for a window of time or for the change between two runs.
 */
/* global byId, make, human, showTip, hideTip, selection, FILTERS, selectedWeights */
/* exported Flame */

const NARROWEST_SHARE = 0.002;
const HOT_ROWS = 12;
const BOX_HEIGHT = 20;

class Flame {
  constructor(stacks) {
    Object.assign(this, { stacks, view: stacks.differential ? 1 : 0 });
    this.root = { name: "all", module: "", language: "none", children: [], depth: 0 };
    this.nodes = [];
    for (const [index, frame] of stacks.nodes) {
      const parent = this.nodes[index] ?? this.root;
      const [name, module, language] = stacks.frames[frame];
      this.nodes.push({ name, module, language, parent, children: [], depth: parent.depth + 1 });
      parent.children.push(this.nodes.at(-1));
    }
    this.zoomed = this.root;
    byId("stacks").append(byId("stack-parts").content);
    this.addControls();
    selection.follow(FILTERS, () => this.weigh());
  }

  addControls() {
    const { differential } = this.stacks;
    (differential ? ["Baseline", "Current"] : ["On CPU", "Waiting"]).forEach((label, view) => {
      const button = make("button", { type: "button" }, label);
      button.addEventListener("click", () => {
        this.view = view;
        this.redraw();
      });
      byId("views").append(button);
    });
    const key = differential
      ? { slower: "slower", none: "the same", faster: "faster" }
      : { python: "Python", native: "native", none: "remark" };
    for (const [style, text] of Object.entries(key))
      byId("key").append(make("span", { class: style }, text));
    byId("search").addEventListener("input", () => this.redraw());
    byId("flame").addEventListener("pointerleave", hideTip);
    byId("flame").addEventListener("focusout", hideTip);
  }

  weigh() {
    const views = selectedWeights(this.stacks);
    Object.assign(this.root, { own: [0, 0], total: [0, 0] });
    this.nodes.forEach((node, index) =>
      Object.assign(node, { own: views.map((weights) => weights[index]), total: [0, 0] }),
    );
    for (const node of this.nodes.toReversed())
      for (const view of [0, 1]) node.parent.total[view] += node.total[view] += node.own[view];
    this.redraw();
  }

  matches(node) {
    const wanted = byId("search").value.toLowerCase();
    return (
      wanted !== "" &&
      node !== this.root &&
      `${node.name} ${node.module}`.toLowerCase().includes(wanted)
    );
  }

  share(seconds) {
    return `${((100 * seconds) / (this.root.total[this.view] || 1)).toFixed(1)}%`;
  }

  describe(node) {
    const [before, after] = node.total.map((seconds) => human("seconds", seconds));
    const seconds = node.total[this.view];
    const figures = this.stacks.differential
      ? `${before} → ${after}`
      : `${human("seconds", seconds)}, ${this.share(seconds)}`;
    return [node.name, node.module, figures].filter(Boolean).join("\n");
  }

  colour(node) {
    if (!this.stacks.differential) return node.language;
    const change = node.total[1] - node.total[0];
    if (Math.abs(change) < 0.1 * Math.max(...node.total)) return "none";
    return change > 0 ? "slower" : "faster";
  }

  box(node, left, width) {
    const searching = byId("search").value !== "";
    const mark = searching ? (this.matches(node) ? "match" : "dimmed") : "";
    const style = `left:${100 * left}%;width:${100 * width}%;top:${node.depth * BOX_HEIGHT}px`;
    node.button = make(
      "button",
      {
        type: "button",
        class: `${this.colour(node)} ${mark}`,
        style,
        tabindex: node === this.zoomed ? 0 : -1,
        "aria-label": this.describe(node),
      },
      node === this.root ? `all: ${human("seconds", node.total[this.view])}` : node.name,
    );
    node.button.addEventListener("click", () => this.zoom(node));
    node.button.addEventListener("keydown", (event) => this.key(event, node));
    node.button.addEventListener("pointermove", (event) =>
      showTip(event.clientX, event.clientY, this.describe(node)),
    );
    return node.button;
  }

  shownChildren(node) {
    const least = NARROWEST_SHARE * this.zoomed.total[this.view];
    return node.children
      .filter((child) => child.total[this.view] > least)
      .sort((a, b) => b.total[this.view] - a.total[this.view]);
  }

  zoom(node) {
    this.zoomed = node;
    this.redraw();
    node.button.focus({ preventScroll: true });
  }

  key(event, node) {
    const siblings = node.parent ? this.shownChildren(node.parent) : [];
    const at = siblings.indexOf(node);
    const next = {
      ArrowUp: node.parent,
      ArrowDown: this.shownChildren(node)[0],
      ArrowLeft: siblings[at - 1],
      ArrowRight: siblings[at + 1],
    };
    if (event.key === "Escape") this.zoom(this.root);
    if (!Object.hasOwn(next, event.key)) return;
    event.preventDefault();
    const target = next[event.key];
    if (!target?.button?.isConnected) return;
    target.button.focus();
    const { left, top } = target.button.getBoundingClientRect();
    showTip(left, top, this.describe(target));
  }

  redraw() {
    if (!this.zoomed.total[this.view]) this.zoomed = this.root;
    [...byId("views").children].forEach((button, view) =>
      button.setAttribute("aria-pressed", view === this.view),
    );
    const boxes = [];
    let deepest = 0;
    const place = (node, left, width) => {
      boxes.push(this.box(node, left, width));
      deepest = Math.max(deepest, node.depth);
      for (const child of this.shownChildren(node)) {
        const childWidth = child.total[this.view] / this.zoomed.total[this.view];
        place(child, left, childWidth);
        left += childWidth;
      }
    };
    for (let above = this.zoomed.parent; above; above = above.parent)
      boxes.unshift(this.box(above, 0, 1));
    place(this.zoomed, 0, 1);
    byId("flame").replaceChildren(...boxes);
    byId("flame").style.height = `${(deepest + 1) * BOX_HEIGHT}px`;
    const found = (node) =>
      this.matches(node)
        ? node.total[this.view]
        : node.children.reduce((sum, child) => sum + found(child), 0);
    byId("found").textContent = byId("search").value
      ? `${this.share(found(this.root))} matches`
      : "";
    this.drawTable();
  }

  /* As in `hot`: inlined code's own time is its function's, and a recursion counts once. */
  functions() {
    const rows = new Map();
    const visit = (node, owner) => {
      const key = `${node.name}\n${node.module}`;
      if (!rows.has(key)) rows.set(key, { node, own: 0, total: 0, open: 0 });
      const row = rows.get(key);
      const holder = node.language === "inlined" && owner ? owner : row;
      holder.own += node.own[this.view];
      if (row.open++ === 0) row.total += node.total[this.view];
      for (const child of node.children) if (child.total[this.view]) visit(child, holder);
      row.open--;
    };
    for (const child of this.root.children) visit(child, null);
    return [...rows.values()].filter((row) => row.own > 0).sort((a, b) => b.own - a.own);
  }

  drawTable() {
    const line = (tag, cells, attributes) =>
      make(
        "tr",
        attributes,
        ...cells.map((text, i) => make(tag, { class: i < 3 ? "number" : "" }, text)),
      );
    byId("hot").replaceChildren(
      line("th", ["SELF", "TOTAL", "TIME", "FUNCTION", "WHERE"], {}),
      ...this.functions()
        .slice(0, HOT_ROWS)
        .map(({ node, own, total }) =>
          line(
            "td",
            [this.share(own), this.share(total), human("seconds", own), node.name, node.module],
            { "data-seconds": own },
          ),
        ),
    );
  }
}

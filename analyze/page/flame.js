/* The sections "stacks" and "lines": puts their parts together, and has them follow the selection. */
/* global byId, make, selection, FILTERS, readNodes, FOLDINGS, BoxTree, TimeMeasure */
/* global ChangeMeasure, WIDTHS, FlameView, sumOf, FlameGraph, FlameDetails, RANKINGS, HotTable */
/* global Switch, SearchField */
/* exported Flame */

const HOT_GROUPS = { function: { label: "Functions" }, module: { label: "Modules" } };
const OWN_GROUPS = {
  line: { label: "Lines", rules: RANKINGS.ownLine },
  function: { label: "Functions", rules: RANKINGS.ownFunction },
};

function controlsRow(...parts) {
  return make("div", { class: "controls" }, ...parts);
}

function captioned(text, element) {
  return make("span", { class: "captioned" }, make("span", { class: "quiet" }, text), element);
}

class Flame {
  constructor(stacks) {
    this.nodes = readNodes(stacks);
    const Measure = stacks.sides ? ChangeMeasure : TimeMeasure;
    this.measure = new Measure(stacks, this.nodes);
    this.hasOwnCode = this.nodes.some((node) => node.place);
    this.trees = new Map();
    this.makeSwitches();
    if (stacks.sides) this.nameSides(stacks.sides);
    this.addGraph(Boolean(stacks.sides));
    this.addHotTable();
    if (!stacks.sides) this.addLines(stacks.lines.length > 0);
    selection.follow(FILTERS, () => (this.weights = this.measure.weigh()));
    const keys = ["clock", "fold", "widths", "frame", "search", "hot", "own"];
    selection.follow([...FILTERS, ...keys], () => this.show());
  }

  makeSwitches() {
    const add = (id, key, title, choices, usual) => new Switch({ id, key, title, choices, usual });
    const { libraries, none } = FOLDINGS;
    this.clock = add("views", "clock", "Clock", this.measure.clocks, this.measure.usualClock);
    this.folding = this.hasOwnCode
      ? add("folding", "fold", "Frames to show", FOLDINGS, "own")
      : add("folding", "fold", "Frames to show", { libraries, none }, "libraries");
    this.widths = add("widths", "widths", "Widths", WIDTHS, "both");
    this.hotGroup = add("hot-by", "hot", "Rows", HOT_GROUPS, "function");
    this.ownGroup = add("own-by", "own", "Rows", OWN_GROUPS, "line");
  }

  nameSides([base, current]) {
    const side = (role, { caption }) => [make("dt", {}, role), make("dd", {}, caption)];
    byId("stacks").append(
      make("dl", { id: "stack-sides" }, ...side("Baseline", base), ...side("Current", current)),
    );
  }

  addGraph(hasSides) {
    const details = new FlameDetails();
    this.search = new SearchField();
    this.graph = new FlameGraph((view, box) => details.show(view, box));
    this.remark = make("p", { id: "flame-remark", role: "status" });
    const key = this.measure.key.map(([style, text]) => make("span", { class: style }, text));
    byId("stacks").append(
      controlsRow(
        this.clock.element,
        captioned("Show", this.folding.element),
        ...(hasSides ? [captioned("Widths", this.widths.element)] : []),
      ),
      controlsRow(this.search.field, this.search.found),
      this.remark,
      this.graph.element,
      make("div", { id: "key", class: "legend" }, ...key),
      details.element,
    );
  }

  addHotTable() {
    this.hot = new HotTable("hot", this.nodes);
    byId("stacks").append(
      controlsRow(make("h3", {}, this.measure.title), this.hotGroup.element),
      this.hot.element,
    );
  }

  addLines(hasLines) {
    const section = make("section", { id: "lines" }, make("h2", {}, "Your hottest lines"));
    byId("stacks").after(section);
    const words = this.hasOwnCode
      ? "Each has the time of the library calls beneath it, and names the costliest."
      : "No stack holds code that counts as yours. runprof --own-code GLOB says which does.";
    section.append(
      controlsRow(
        ...(hasLines ? [this.ownGroup.element] : []),
        make("span", { class: "quiet" }, words),
      ),
    );
    if (!this.hasOwnCode) return;
    this.own = new HotTable("own-lines", this.nodes);
    section.append(this.own.element);
  }

  hotRules() {
    if (this.hotGroup.name === "module") return RANKINGS.module;
    return this.folding.name === "none" ? RANKINGS.frame : RANKINGS.function;
  }

  explain({ absent, clock, widths, zoomed, whole }) {
    if (!sumOf(whole)) return `No ${clock.noun} in this selection.`;
    if (!widths[zoomed.index]) return `This side has no ${clock.noun}.`;
    return absent ? `${absent.frame.label} has no ${clock.noun} here, so all is shown.` : "";
  }

  show() {
    const { nodes, measure } = this;
    const folding = this.folding.choice;
    if (!this.trees.has(folding)) this.trees.set(folding, new BoxTree(nodes, folding));
    const clock = this.clock.choice;
    const weights = this.weights[clock.view];
    const view = new FlameView({ nodes, tree: this.trees.get(folding), measure, clock, weights });
    for (const [name, { label, view }] of Object.entries(measure.clocks)) {
      const amount = measure.amount(this.weights[view].map(sumOf));
      this.clock.buttons.get(name).textContent = `${label}: ${amount}`;
    }
    this.remark.textContent = this.explain(view);
    this.search.show(view);
    this.graph.show(view);
    this.hot.show(view, this.hotRules(), this.hotGroup.name.toUpperCase());
    this.own?.show(view, this.ownGroup.choice.rules, "FUNCTION");
  }
}

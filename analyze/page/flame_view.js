/* The stacks as the selection has them: weighed, folded, zoomed and searched. */
/* global selection, subtreeSums, ELSEWHERE */
/* exported FlameView, chosen, sumOf */

/* The name of the choice that a key of the selection makes. */
function chosen(key, choices, usual) {
  return Object.hasOwn(choices, selection.get(key)) ? selection.get(key) : usual;
}

function sumOf(numbers) {
  return numbers.reduce((sum, number) => sum + number, 0);
}

class FlameView {
  /* `weights` are by side and node. */
  constructor({ nodes, tree, measure, clock, weights }) {
    Object.assign(this, { nodes, tree, measure, clock, weights });
    this.nodeTotals = weights.map((side) => subtreeSums(nodes, side));
    const own = weights.map((side) => this.sumByBox(side));
    this.boxTotals = own.map((side) => subtreeSums(tree.boxes, side));
    this.widths = subtreeSums(
      tree.boxes,
      tree.boxes.map(({ index }) => measure.width(own.map((side) => side[index]))),
    );
    this.zoomTo(this.boxAt(selection.get("frame")));
    this.search(selection.get("search") ?? "");
  }

  sumByBox(weights) {
    const sums = new Float64Array(this.tree.boxes.length);
    this.tree.boxOfNode.forEach((box, node) => (sums[box.index] += weights[node]));
    return sums;
  }

  total(box) {
    return this.boxTotals.map((side) => side[box.index]);
  }

  /* The ways into a box, heaviest first: each node at which stacks enter it, with their amounts. */
  entrances(box) {
    const found = new Map();
    const entranceOf = new Map();
    for (const node of box.nodes) {
      const entrance = entranceOf.get(node.parent) ?? node;
      entranceOf.set(node, entrance);
      if (!found.has(entrance))
        found.set(
          entrance,
          this.nodeTotals.map((side) => (box.children.size ? side[node.index] : 0)),
        );
      if (!box.children.size)
        this.weights.forEach((side, i) => (found.get(entrance)[i] += side[node.index]));
    }
    return [...found]
      .map(([node, amounts]) => ({ node, amounts }))
      .sort((a, b) => sumOf(b.amounts) - sumOf(a.amounts));
  }

  /* A box goes by one of its nodes, so that a zoom outlasts a change of folding. */
  addressOf(box) {
    if (box === this.tree.root) return null;
    return box.frame === ELSEWHERE ? "elsewhere" : String(this.entrances(box)[0].node.index);
  }

  boxAt(address) {
    if (address === "elsewhere") return this.tree.root.children.get(ELSEWHERE.key);
    return /^\d+$/.test(address) ? this.tree.boxOfNode[Number(address)] : undefined;
  }

  /* Sets `zoomed`, its amounts as `whole`, and as `inside` the weights of its stacks alone. A box
   * that has no time is `absent`. */
  zoomTo(box) {
    const { boxes, boxOfNode, root } = this.tree;
    this.zoomed = box && this.widths[box.index] > 0 ? box : root;
    this.absent = box && box !== this.zoomed ? box : null;
    this.whole = this.total(this.zoomed);
    const isInside = [];
    for (const each of boxes)
      isInside.push(each === this.zoomed || Boolean(isInside[each.parent?.index]));
    this.inside = this.weights.map((side) =>
      side.map((seconds, node) => (isInside[boxOfNode[node].index] ? seconds : 0)),
    );
  }

  matches(frame) {
    return this.wanted !== "" && Boolean(frame?.searched.includes(this.wanted));
  }

  /* Sets `found`, the amounts of the zoomed stacks that have a match, shown or folded away, and
   * `hiding`, the boxes into which a match is folded. */
  search(text) {
    this.wanted = text.trim().toLowerCase();
    this.found = this.inside.map(() => 0);
    this.hiding = new Set();
    if (!this.wanted) return;
    const isShown = [];
    for (const { parent, frame } of this.tree.boxes)
      isShown.push(Boolean(parent) && (isShown[parent.index] || this.matches(frame)));
    const isFound = [];
    for (const { index, parent, frame, folded } of this.nodes) {
      const box = this.tree.boxOfNode[index];
      isFound.push(isFound[parent?.index] || this.matches(frame) || this.matches(folded));
      if (!isFound[index] && !isShown[box.index]) continue;
      this.inside.forEach((side, i) => (this.found[i] += side[index]));
      if (!isShown[box.index] && this.inside.some((side) => side[index] > 0)) this.hiding.add(box);
    }
  }

  /* The own lines that a box's time is spent on or called from, in the measure's order. */
  lines(box) {
    const sums = new Map();
    for (const { node, amounts } of this.entrances(box)) {
      const line = node.place?.line;
      if (!line || !sumOf(amounts)) continue;
      sums.set(
        line,
        amounts.map((seconds, i) => seconds + (sums.get(line)?.[i] ?? 0)),
      );
    }
    return [...sums]
      .map(([line, amounts]) => ({ ...line, amounts }))
      .sort((a, b) => this.measure.rank(b.amounts) - this.measure.rank(a.amounts));
  }

  /* What the figures are of, such as "1.2 s of CPU time in solve". */
  scope() {
    const within = this.zoomed === this.tree.root ? "" : ` in ${this.zoomed.frame.label}`;
    return `${this.measure.amount(this.whole)} of ${this.clock.noun}${within}`;
  }
}

/* The stacks as the selection has them: weighed, folded, zoomed and searched. */
/* global selection, subtreeSums, ELSEWHERE, StackSearch */
/* exported FlameView, chosen, sumOf */

/* The name of the choice that a key of the selection makes. */
function chosen(key, choices, usual) {
  return Object.hasOwn(choices, selection.get(key)) ? selection.get(key) : usual;
}

function sumOf(numbers) {
  return numbers.reduce((sum, number) => sum + number, 0);
}

function addAmounts(sums, key, amounts) {
  const added = amounts.map((seconds, side) => seconds + (sums.get(key)?.[side] ?? 0));
  sums.set(key, added);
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
    this.search = new StackSearch(this, selection.get("search") ?? "");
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
    /* A box at the end of a folded run has only the stacks that end in it. */
    const isLeaf = !box.children.size;
    for (const node of box.nodes) {
      const entrance = entranceOf.get(node.parent) ?? node;
      entranceOf.set(node, entrance);
      if (entrance !== node && !isLeaf) continue;
      const amounts = (isLeaf ? this.weights : this.nodeTotals).map((side) => side[node.index]);
      addAmounts(found, entrance, amounts);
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

  /* A node that has time but no box to show for it goes by the box that it is folded into. */
  boxAt(address) {
    if (address === "elsewhere") return this.tree.root.children.get(ELSEWHERE.key);
    if (!/^\d+$/.test(address)) return undefined;
    const node = Number(address);
    let box = this.tree.boxOfNode[node];
    if (this.nodeTotals.some((side) => side[node] > 0))
      while (box.parent && !this.widths[box.index]) box = box.parent;
    return box;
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

  /* The own lines that a box's time is spent on or called from, in the measure's order. */
  lines(box) {
    const sums = new Map();
    for (const { node, amounts } of this.entrances(box)) {
      const line = node.place?.line;
      if (line && sumOf(amounts)) addAmounts(sums, line, amounts);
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

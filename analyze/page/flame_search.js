/* The stacks that have a function, a module or an own line, whether it is shown or folded away. */
/* exported StackSearch */

/* `weights` are those of the view's zoomed stacks that have a match, or of all if nothing is
 * `wanted`. A box is `matched` if it is a match, and `hiding` if one is folded into it.
 * The `unsearched` amounts are of stacks that the page does not have whole. */
class StackSearch {
  constructor({ nodes, tree, inside }, text) {
    this.text = text.trim();
    this.wanted = this.text.toLowerCase();
    Object.assign(this, { weights: inside, matched: new Set(), hiding: new Set() });
    if (!this.wanted) return;
    const isFound = [];
    for (const node of nodes) {
      const box = tree.boxOfNode[node.index];
      const isLine = this.matchesLine(node.line);
      const isMatch = isLine || this.matches(node.frame) || this.matches(node.folded);
      isFound.push(isMatch || Boolean(isFound[node.parent?.index]));
      if (this.matches(box.frame) || (isLine && node.place === node)) this.matched.add(box);
    }
    const isShown = [];
    for (const box of tree.boxes) isShown.push(this.matched.has(box) || isShown[box.parent?.index]);
    this.weights = inside.map((side) => side.map((seconds, node) => (isFound[node] ? seconds : 0)));
    const unlisted = nodes.filter((node) => node.frame.isUnlisted && !isFound[node.index]);
    this.unsearched = inside.map((side) =>
      unlisted.reduce((sum, { index }) => sum + side[index], 0),
    );
    tree.boxOfNode.forEach((box, node) => {
      if (!isShown[box.index] && this.weights.some((side) => side[node] > 0)) this.hiding.add(box);
    });
  }

  get isForLine() {
    return /:\d+$/.test(this.wanted);
  }

  matches(frame) {
    return Boolean(frame?.searched.includes(this.wanted));
  }

  /* "model.py:12" is not line 120. */
  matchesLine(line) {
    return this.isForLine && Boolean(line?.where.toLowerCase().endsWith(this.wanted));
  }
}

/* The nodes merged into the boxes of a flame graph, in one of three ways. */
/* global remarkFrame, ELSEWHERE */
/* exported FOLDINGS, BoxTree */

/* Each places a node, given what it gave for the node's parent, and gives at least the `box` at
 * which the node's stacks end. */
const FOLDINGS = {
  own: { label: "Your code", place: placeAmongOwn },
  libraries: {
    label: "Libraries too",
    place: (tree, node, { box } = { box: tree.root }) => ({
      box: node.folded ? tree.child(box, node.folded) : box,
    }),
  },
  none: {
    label: "Every frame",
    place: (tree, node, { box } = { box: tree.root }) => ({ box: tree.child(box, node.frame) }),
  },
};

/* A run of library frames is two boxes: the `call` that own code made, and the function in which
 * the time went. An import's time is too scattered for that, so its second box is what it loads. */
function placeAmongOwn(tree, node, above = {}) {
  const frame = node.folded;
  const { call, importing } = above;
  if (!frame) return { box: tree.root, ...above };
  if (frame.isOwn || frame.isGap) {
    const caller = node.parent?.place ? (importing ?? call ?? above.box) : tree.root;
    return { box: tree.child(caller, frame) };
  }
  if (!call) {
    const box = tree.child(node.place ? above.box : tree.child(tree.root, ELSEWHERE), frame);
    return { box, call: box, importing: frame.isImport ? box : null };
  }
  if (importing) {
    const isLoaded = above.box === importing && frame.name === "<module>";
    return isLoaded ? { ...above, box: tree.child(importing, frame) } : above;
  }
  if (frame.language === "inlined") return above;
  const box = tree.child(call, frame);
  box.skipsFrames ||= above.box !== call;
  return { box, call, importing: frame.isImport ? box : null };
}

/* A parent comes before its children in `boxes`. `boxOfNode` is by the node's index. */
class BoxTree {
  constructor(nodes, folding) {
    Object.assign(this, { folding, boxes: [] });
    this.root = this.add(null, remarkFrame("all"));
    const placed = [];
    for (const node of nodes) placed.push(folding.place(this, node, placed[node.parent?.index]));
    this.boxOfNode = placed.map(({ box }) => box);
    for (const node of nodes) this.boxOfNode[node.index].nodes.push(node);
  }

  add(parent, frame) {
    const depth = parent ? parent.depth + 1 : 0;
    const box = { index: this.boxes.length, parent, frame, depth, children: new Map(), nodes: [] };
    this.boxes.push(box);
    return box;
  }

  child(parent, frame) {
    if (!parent.children.has(frame.key)) parent.children.set(frame.key, this.add(parent, frame));
    return parent.children.get(frame.key);
  }
}

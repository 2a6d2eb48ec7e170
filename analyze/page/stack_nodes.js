/* The tree of stack_tree.h as objects, and a stack as text. */
/* exported readNodes, remarkFrame, ELSEWHERE, subtreeSums, stackText */

function makeFrame([name, module, language, isOwn, firstLine, isGap]) {
  return {
    name,
    module,
    language,
    isOwn: Boolean(isOwn),
    isGap: Boolean(isGap),
    isUnlisted: language === "none" && name.startsWith("[small"),
    isImport: name === "import" && module === "importlib",
    /* Equal for frames of one function. */
    key: `${name}\n${module}\n${firstLine}`,
    /* Every Python file has one of these. */
    label: name === "<module>" ? `${module} ${name}` : name,
    searched: `${name} ${module}`.toLowerCase(),
  };
}

/* It is in no stack, so no search finds it. */
function remarkFrame(name) {
  return { ...makeFrame([name, "", "none"]), searched: "" };
}

const ELSEWHERE = remarkFrame("[not under your code]");

/* A node's `place` is the nearest node of own code, itself included. */
function readNodes(stacks) {
  const frames = stacks.frames.map(makeFrame);
  const lines = stacks.lines.map(([where, source]) => ({ where, source: source ?? "" }));
  const nodes = [];
  for (const [parent, frame, folded, line] of stacks.nodes) {
    const node = {
      index: nodes.length,
      parent: nodes[parent] ?? null,
      frame: frames[frame],
      folded: frames[folded] ?? null,
      line: lines[line] ?? null,
    };
    node.place = node.folded?.isOwn ? node : (node.parent?.place ?? null);
    nodes.push(node);
  }
  return nodes;
}

/* From the weight of the stacks that end at each item, that of the stacks that pass through it.
 * Items have an `index` and a `parent`, which comes before them. */
function subtreeSums(items, weights) {
  const sums = Float64Array.from(weights);
  for (let i = items.length - 1; i >= 0; i--)
    if (items[i].parent) sums[items[i].parent.index] += sums[i];
  return sums;
}

/* Every frame on a line of its own, the outermost first, as in a traceback. */
function stackText(node) {
  const lines = [];
  for (; node; node = node.parent) {
    const where = node.line?.where ?? node.frame.module;
    if (node.line?.source) lines.push(`    ${node.line.source}\n`);
    lines.push(where ? `${node.frame.name} (${where})\n` : `${node.frame.name}\n`);
  }
  return lines.reverse().join("");
}

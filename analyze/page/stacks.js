/* The stacks' samples, summed over the selection. */
/* global selection */
/* exported selectedWeights */

/* Takes the data's "stacks". Gives, for each of the two views, the seconds of the stacks that end
 * at each node. A sample that lies partly inside the window counts in part. */
function selectedWeights({ samples, slices, nodes, length }) {
  const from = length ? ((selection.get("from") ?? 0) / length) * slices : 0;
  const to = length ? ((selection.get("to") ?? length) / length) * slices : slices;
  const views = [0, 1].map(() => new Float64Array(nodes.length));
  for (let i = 0; i < samples.length; i += 5) {
    const [first, count, node, view, microseconds] = samples.slice(i, i + 5);
    const inside = Math.min(first + count, to) - Math.max(first, from);
    if (inside > 0) views[view][node] += (microseconds / 1e6) * (inside / count);
  }
  return views;
}

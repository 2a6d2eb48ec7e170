/* The stacks' samples, summed over the selection. */
/* global byId, make, selection, FILTERS, OTHER_ITEMS */
/* global ledgers, unpack, selectedFilters, isFiltered, describeEstimate */
/* exported selectedWeights, selectedCpu, explainSelectedStacks */

const STACK_LEDGERS = ["stacks.running", "stacks.waiting"];

/* The CPU time that shares are taken of, as in `hot`. */
function selectedCpu(filters) {
  const sampled = ledgers.sum(STACK_LEDGERS[0], filters);
  return sampled.total + ledgers.unsampled("cpu", sampled, filters);
}

/* Takes the data's "stacks". Gives, for each of the two views, the seconds of the stacks that end
 * at each node. A sample that lies partly inside the window counts in part. */
function selectedWeights({ nodes, whole, unseenNode, othersNode }) {
  const filters = selectedFilters();
  const views = whole.map(() => new Float64Array(nodes.length));
  if (!isFiltered(filters)) {
    views.forEach((weights, view) => weights.set(unpack(whole[view]).map((micro) => micro / 1e6)));
    return views;
  }
  const sums = STACK_LEDGERS.map((name) => ledgers.sum(name, filters));
  sums.forEach(({ byItem }, view) => {
    for (const [node, seconds] of byItem)
      views[view][node === OTHER_ITEMS ? othersNode : node] += seconds;
  });
  views[0][unseenNode] += ledgers.unsampled("cpu", sums[0], filters);
  return views;
}

function stackRemarks(filters) {
  const [lacking] = ledgers.lacking(filters);
  if (lacking) return [`This page has no stacks of that ${lacking}.`];
  return STACK_LEDGERS.flatMap((name, view) => {
    const sum = ledgers.sum(name, filters);
    const merged = Math.round((100 * (sum.byItem.get(OTHER_ITEMS) ?? 0)) / sum.total);
    const remarks = [
      describeEstimate(sum),
      merged > 0 ? `${merged}% is in small stacks, which only the whole run tells apart.` : "",
    ].filter(Boolean);
    return remarks.length ? [`${["On CPU", "Waiting"][view]}:`, ...remarks] : [];
  });
}

/* What was said of the whole run gives way to what holds for the selection. */
function explainSelectedStacks() {
  const ofWhole = byId("stacks")?.querySelector(".whole-run");
  if (!ofWhole) return;
  const remark = make("p", { class: "remark", role: "status" });
  ofWhole.after(remark);
  selection.follow(FILTERS, () => {
    const filters = selectedFilters();
    ofWhole.hidden = isFiltered(filters);
    remark.textContent = isFiltered(filters) ? stackRemarks(filters).join(" ") : "";
  });
}

/* Starts the parts that link to others, and so must come after them. */
/* global Budget, FollowingTable, markWholeRunSections, linkFindings, addContents */
/* exported finishPage */

function finishPage({ budget, following = {} }, choices, job) {
  const ofJob = job?.start() ?? [];
  if (budget) new Budget(() => ({ budget }), choices.role ?? []);
  for (const [id, table] of Object.entries(following)) new FollowingTable(id, table, choices);
  markWholeRunSections(["budget", ...Object.keys(following), ...ofJob]);
  linkFindings(job ? { rank: job.slowest } : {});
  addContents();
}

/* global offerBisectCommands, equipTables */
/* global byId, SelectionBar, choicesWithTime, Address, Timeline, Flame */
/* global finishPage, Job */
/* global ledgers, followTables, followHolders, explainSelectedStacks */

const data = JSON.parse(byId("data").textContent);
const job = data.job && new Job(data);
const choices = job?.choices ?? choicesWithTime(data);
const selectionBar = new SelectionBar(data.time?.length ?? 0, choices);
new Address((texts) => selectionBar.admit(texts));
equipTables();
offerBisectCommands();
ledgers.load(data.ledgers);
followTables(data.tables);
if (data.holders) followHolders(data.holders);
explainSelectedStacks();
if (data.stacks) new Flame(data.stacks);
if (data.time && !job) new Timeline(() => data.time);
finishPage(data, choices, job);

byId("theme").addEventListener("click", () => {
  const settings = document.documentElement.dataset;
  const dark = settings.theme
    ? settings.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  settings.theme = dark ? "light" : "dark";
});

/* global byId, SelectionBar, Address, Timeline, Flame */
/* global offerBisectCommands, equipTables */

const data = JSON.parse(byId("data").textContent);
const selectionBar = new SelectionBar(data.time?.length ?? 0, data.choices ?? {});
new Address((texts) => selectionBar.admit(texts));
equipTables();
offerBisectCommands();
if (data.stacks) new Flame(data.stacks);
if (data.time) new Timeline(data.time);

byId("theme").addEventListener("click", () => {
  const settings = document.documentElement.dataset;
  const dark = settings.theme
    ? settings.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  settings.theme = dark ? "light" : "dark";
});

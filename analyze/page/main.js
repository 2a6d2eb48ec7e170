/* global byId, SelectionBar, Address, Timeline, Flame */
/* global equipTables */

const data = JSON.parse(byId("data").textContent);
equipTables();
if (data.stacks) new Flame(data.stacks);
if (data.time) new Timeline(data.time);

byId("theme").addEventListener("click", () => {
  const settings = document.documentElement.dataset;
  const dark = settings.theme
    ? settings.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  settings.theme = dark ? "light" : "dark";
});

/* global byId, Timeline, Flame */

const data = JSON.parse(byId("data").textContent);
const flame = data.stacks ? new Flame(data.stacks) : null;
if (data.time) new Timeline(data.time, (from, to) => flame?.limit(from, to));

byId("theme").addEventListener("click", () => {
  const settings = document.documentElement.dataset;
  const dark = settings.theme
    ? settings.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  settings.theme = dark ? "light" : "dark";
});

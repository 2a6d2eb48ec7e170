/* The buttons under every table, whoever draws it and whenever. */
/* global make, copyButton, tableText, tableMarkup */
/* exported equipTables */

/* Rows of the class "more" are folded away until the table has the class "unfolded". */
function unfoldButton(table) {
  const all = `Show all ${(table.rows.length - 1).toLocaleString("en")} rows`;
  const button = make("button", { type: "button", class: "unfold", "aria-expanded": false }, all);
  button.addEventListener("click", () => {
    const unfolded = table.classList.toggle("unfolded");
    button.setAttribute("aria-expanded", unfolded);
    button.textContent = unfolded ? "Show fewer rows" : all;
    if (!unfolded) button.scrollIntoView({ block: "nearest" });
  });
  return button;
}

function toolsFor(table) {
  const copy = copyButton(
    "Copy table",
    () => tableText(table),
    () => tableMarkup(table),
  );
  const unfold = table.querySelector("tr.more") ? [unfoldButton(table)] : [];
  return make("div", { class: "table-tools" }, ...unfold, copy);
}

/* Lines such as a batch script's, and the run's command. */
function equipCode() {
  for (const code of document.querySelectorAll("main :is(div.lines, dd.code)")) {
    const text = code.textContent;
    const button = copyButton("Copy", () => text);
    if (code.matches("dd")) code.append(" ", button);
    else code.after(make("div", { class: "table-tools" }, button));
  }
}

function equipTables() {
  equipCode();
  const main = document.querySelector("main");
  const tables = main.getElementsByTagName("table");
  const equipped = new Map();
  const equip = () => {
    for (const [table, tools] of equipped) {
      if (table.isConnected) continue;
      tools.remove();
      equipped.delete(table);
    }
    for (const table of [...tables]) {
      if (!equipped.has(table)) equipped.set(table, toolsFor(table));
      const frame = table.closest(".scrolls") ?? table;
      if (!equipped.get(table).isConnected) frame.after(equipped.get(table));
    }
  };
  equip();
  new MutationObserver(equip).observe(main, { childList: true, subtree: true });
}

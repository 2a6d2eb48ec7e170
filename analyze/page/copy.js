/* Putting things on the clipboard. */
/* global make */
/* exported copyButton, copyText, tableText, tableMarkup */

const CONFIRMATION_MS = 1500;

/* Unlike navigator.clipboard, this needs no permission, and works on a page served over HTTP. */
function copyByCommand(flavours) {
  let copied = false;
  const supply = (event) => {
    for (const [type, content] of Object.entries(flavours))
      event.clipboardData.setData(type, content);
    event.preventDefault();
    copied = true;
  };
  document.addEventListener("copy", supply);
  document.execCommand("copy");
  document.removeEventListener("copy", supply);
  return copied;
}

/* To be called from a click or a key press. Resolves to whether the browser took the text. */
async function copyText(text, markup) {
  if (copyByCommand({ "text/plain": text, ...(markup && { "text/html": markup }) })) return true;
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    return false;
  }
}

/* `text` and the optional `markup` are functions, called at each click. */
function copyButton(label, text, markup) {
  const button = make("button", { type: "button", class: "copy", "aria-live": "polite" }, label);
  let timer;
  button.addEventListener("click", async () => {
    button.style.minWidth = `${button.offsetWidth}px`;
    button.textContent = (await copyText(text(), markup?.())) ? "Copied" : "The browser refused";
    clearTimeout(timer);
    timer = setTimeout(() => (button.textContent = label), CONFIRMATION_MS);
  });
  return button;
}

/* Rows of texts, the headings first. A table that does not draw all of its rows gives them as its
 * `allRows()`, and a cell that shows more or less than its value has that as its `data-copy`. */
function tableRows(table) {
  if (table.allRows) return table.allRows();
  return [...table.rows].map((row) =>
    [...row.cells].map((cell) => cell.dataset.copy ?? cell.textContent),
  );
}

/* With tabs between cells, as a spreadsheet reads it. */
function tableText(table) {
  const quoted = (text) => (/^"|[\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
  return tableRows(table)
    .map((cells) => `${cells.map(quoted).join("\t")}\n`)
    .join("");
}

/* For editors that take a table as a table. */
function tableMarkup(table) {
  const rows = tableRows(table).map((cells, position) =>
    make("tr", {}, ...cells.map((text) => make(position ? "td" : "th", {}, text))),
  );
  return make("table", {}, ...rows).outerHTML;
}

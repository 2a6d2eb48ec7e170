/* The bar that shows the selection and changes it. */
/* global byId, make, selection, FILTERS, NAMED_FILTERS, selectedWindow, parseWindow */
/* exported SelectionBar */

class SelectionBar {
  /* `length` is the run's in seconds, or 0 on a page that has no time. `choices` has the values
   * that each of NAMED_FILTERS can take. */
  constructor(length, choices) {
    Object.assign(this, { length, choices, lists: new Map() });
    this.remark = make("p", { id: "selection-remark", role: "status" });
    this.clear = make("button", { id: "whole", type: "button" }, "Show all");
    this.clear.addEventListener("click", () => {
      selection.clearFilters();
      this.show();
    });
    this.times = length ? [this.timeField("from", 0), this.timeField("to", length)] : [];
    const offered = NAMED_FILTERS.filter((key) => choices[key]?.length);
    if (!length && !offered.length) return;
    const bar = make(
      "div",
      { id: "selection", role: "group", "aria-label": "Selection" },
      ...this.times.map((field) => make("label", {}, `${field.id} `, field, " s")),
      ...offered.map((key) => this.list(key)),
      this.clear,
      this.remark,
    );
    document.querySelector("main").before(bar);
    /* What is scrolled to or focused must not end up beneath the bar. */
    const leaveRoom = () => {
      document.documentElement.style.scrollPaddingTop = `${bar.offsetHeight + 4}px`;
    };
    new ResizeObserver(leaveRoom).observe(bar);
    /* The page may go to its address's section before the observer has run. */
    addEventListener("load", leaveRoom, { capture: true });
    selection.follow(FILTERS, () => this.show());
  }

  timeField(id, end) {
    const field = make("input", {
      id,
      type: "text",
      value: end,
      placeholder: end,
      autocomplete: "off",
      spellcheck: false,
      "aria-describedby": "selection-remark",
    });
    field.addEventListener("change", () => this.takeTyped(field));
    field.addEventListener("keydown", (event) => {
      if (event.key === "Escape") this.show();
    });
    return field;
  }

  list(key) {
    const list = make("select", { id: `choose-${key}`, autocomplete: "off" });
    list.append(new Option("all", ""), ...this.choices[key].map((name) => new Option(name, name)));
    list.addEventListener("change", () =>
      selection.set({ [key]: list.selectedIndex ? list.value : null }),
    );
    this.lists.set(key, list);
    return make("label", {}, `${key} `, list);
  }

  show() {
    const ends = selectedWindow(this.length);
    this.times.forEach((field, i) => {
      const wasEmptied = field.value === "" && selection.get(field.id) === null;
      if (!wasEmptied) field.value = ends[i];
      field.classList.toggle("chosen", selection.get(field.id) !== null);
      field.removeAttribute("aria-invalid");
    });
    for (const [key, list] of this.lists) {
      const name = selection.get(key);
      if (name !== null && ![...list.options].some((option) => option.value === name))
        list.append(new Option(name, name));
      list.value = name ?? "";
      list.classList.toggle("chosen", name !== null);
    }
    const isWhole = FILTERS.every((key) => selection.get(key) === null);
    this.clear.setAttribute("aria-disabled", isWhole);
    this.remark.textContent = "";
  }

  /* What is refused stays in its field, since changing the other end may yet make it right. */
  takeTyped(field) {
    const { values, remark } = parseWindow(byId("from").value, byId("to").value, this.length);
    if (values) {
      selection.set(values);
      this.show();
      this.remark.textContent = remark ?? "";
    } else {
      const [from, to] = selectedWindow(this.length);
      field.setAttribute("aria-invalid", true);
      this.remark.textContent = `${remark} The window is still ${from} to ${to} s.`;
    }
  }

  /* Makes an address's texts the whole selection, and says which of them this page cannot show. */
  admit({ from = "", to = "", ...values }) {
    const remarks = [];
    if (this.length) {
      const parsed = parseWindow(from, to, this.length);
      Object.assign(values, parsed.values);
      if (parsed.remark) remarks.push(parsed.remark);
    }
    for (const key of NAMED_FILTERS) {
      if (!Object.hasOwn(values, key) || this.choices[key]?.includes(values[key])) continue;
      remarks.push(`This page has no ${key} “${values[key].slice(0, 80)}”, so it shows all.`);
      delete values[key];
    }
    selection.replace(values);
    this.show();
    this.remark.textContent = remarks.join(" ");
  }
}

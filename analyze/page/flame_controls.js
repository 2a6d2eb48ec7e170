/* The controls that put the flame graph's state in the selection. */
/* global make, selection, chosen, sumOf */
/* exported Switch, SearchField */

/* A row of buttons, of which one is pressed. The usual choice leaves the address as it was. */
class Switch {
  /* Each of `choices`, by name, has a `label`. */
  constructor({ id, key, title, choices, usual }) {
    Object.assign(this, { key, choices, usual, buttons: new Map() });
    for (const [name, { label }] of Object.entries(choices)) {
      const button = make("button", { type: "button", value: name }, label);
      button.addEventListener("click", () =>
        selection.set({ [key]: name === usual ? null : name }),
      );
      this.buttons.set(name, button);
    }
    const attributes = { id, class: "switch", role: "group", "aria-label": title };
    this.element = make("span", attributes, ...this.buttons.values());
    selection.follow([key], () => {
      for (const [name, button] of this.buttons)
        button.setAttribute("aria-pressed", name === this.name);
    });
  }

  get name() {
    return chosen(this.key, this.choices, this.usual);
  }

  get choice() {
    return this.choices[this.name];
  }
}

class SearchField {
  constructor() {
    const label = "Find a function, module or file:line";
    this.field = make("input", {
      id: "search",
      type: "search",
      placeholder: label,
      "aria-label": label,
      autocomplete: "off",
      spellcheck: false,
    });
    this.found = make("span", { id: "found", role: "status" });
    this.field.addEventListener("input", () => selection.set({ search: this.field.value || null }));
    selection.follow(["search"], () => {
      const text = selection.get("search") ?? "";
      if (this.field.value !== text) this.field.value = text;
    });
  }

  show(view) {
    this.found.textContent = view.search.wanted ? this.result(view) : "";
  }

  result({ measure, search, whole, zoomed }) {
    const found = search.weights.map(sumOf);
    const within = zoomed.parent ? " in the zoomed box" : "";
    const parts = [
      sumOf(found) ? `${measure.figures(found, whole)}${within}` : `No match${within}`,
    ];
    if (search.hiding.size) parts.push("it is folded into the striped boxes");
    if (sumOf(search.unsearched))
      parts.push(`${measure.amount(search.unsearched)} is in stacks too small to search`);
    return parts.join("; ");
  }
}

/* Beneath the flame graph: the box that the reader is at, with its whole name and its lines. */
/* global byId, make, selection, copyButton, stackText, FOLDINGS */
/* exported FlameDetails */

class FlameDetails {
  constructor() {
    this.heading = make("p");
    this.lines = make("ul");
    this.unfold = make("button", { type: "button", id: "unfold-box" }, "Unfold its libraries");
    this.unfold.addEventListener("click", () => {
      selection.set({ fold: "libraries", frame: this.view.addressOf(this.box) });
      byId("flame").querySelector("[tabindex='0']").focus();
    });
    this.buttons = make(
      "div",
      { class: "controls" },
      copyButton("Copy function", () => this.box.frame.name),
      copyButton("Copy stack", () => stackText(this.entrance.node)),
      this.unfold,
    );
    this.element = make("div", { id: "frame-details" }, this.heading, this.lines, this.buttons);
  }

  show(view, box) {
    const { measure } = view;
    const { name, module, isOwn } = box.frame;
    const amounts = view.total(box);
    Object.assign(this, { view, box, entrance: view.entrances(box)[0] });
    this.buttons.hidden = !box.parent || !this.entrance;
    this.unfold.hidden = isOwn || view.tree.folding !== FOLDINGS.own;
    this.lines.replaceChildren();
    if (!box.parent) {
      this.heading.replaceChildren(
        make("span", { class: "quiet" }, "Choose a box to zoom to it and read about it here."),
      );
      return;
    }
    const figures = measure.figures(amounts, view.total(view.tree.root));
    this.heading.replaceChildren(
      make("b", { class: "code" }, name),
      make("span", { class: "quiet" }, ` ${module} `),
      make("span", {}, figures),
    );
    for (const { where, source, amounts } of view.lines(box))
      this.lines.append(
        make(
          "li",
          {},
          make("span", { class: "number" }, measure.amount(amounts)),
          make("span", { class: "quiet" }, ` ${isOwn ? "at" : "from"} ${where} `),
          make("code", { class: "code" }, source),
        ),
      );
  }
}

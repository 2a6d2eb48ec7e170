/* Beneath the flame graph: the box that the reader is at, with its whole name and its lines. */
/* global make, copyButton, stackText */
/* exported FlameDetails */

const DETAILED_LINES = 5;

class FlameDetails {
  constructor() {
    this.heading = make("p");
    this.lines = make("ul");
    this.buttons = make(
      "div",
      { class: "controls" },
      copyButton("Copy function", () => this.box.frame.name),
      copyButton("Copy stack", () => stackText(this.entrance.node)),
    );
    this.element = make("div", { id: "frame-details" }, this.heading, this.lines, this.buttons);
  }

  show(view, box) {
    const { measure } = view;
    const { name, module, isOwn } = box.frame;
    const amounts = view.total(box);
    Object.assign(this, { box, entrance: view.entrances(box)[0] });
    this.buttons.hidden = !box.parent || !this.entrance;
    this.lines.replaceChildren();
    if (!box.parent) {
      this.heading.replaceChildren(
        make("span", { class: "quiet" }, "Choose a box to zoom to it, see its lines and copy it."),
      );
      return;
    }
    const figures = measure.figures(amounts, view.total(view.tree.root));
    this.heading.replaceChildren(
      make("b", { class: "code" }, name),
      make("span", { class: "quiet" }, ` ${module} `),
      make("span", {}, figures),
    );
    const lines = view.lines(box);
    for (const { where, source, amounts } of lines.slice(0, DETAILED_LINES))
      this.lines.append(
        make(
          "li",
          {},
          make("span", { class: "number" }, measure.amount(amounts)),
          make("span", { class: "quiet" }, ` ${isOwn ? "at" : "from"} ${where} `),
          make("code", { class: "code" }, source),
        ),
      );
    if (lines.length > DETAILED_LINES)
      this.lines.append(
        make("li", { class: "quiet" }, "Zoom to it for the rest, under your lines."),
      );
  }
}

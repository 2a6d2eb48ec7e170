/* The flame graph's boxes, and moving among them by pointer and keyboard. */
/* global make, showTip, hideTip, selection, sumOf */
/* exported FlameGraph */

const NARROWEST_SHARE = 0.002;
const NARROWEST_LABEL = 20;
const BOX_HEIGHT = 20;

function placement(left, width, depth) {
  return `left:${100 * left}%;width:${100 * width}%;top:${depth * BOX_HEIGHT}px`;
}

class FlameGraph {
  /* `onVisit` gets the box that the reader is at, whenever it or its figures change. */
  constructor(onVisit) {
    Object.assign(this, { onVisit, buttons: new Map(), boxes: new WeakMap() });
    this.element = make("div", {
      id: "flame",
      role: "group",
      "aria-label":
        "Flame graph. Callers are above. The arrow keys move, Enter zooms in, and Escape zooms out.",
    });
    const onBox = (type, handle) =>
      this.element.addEventListener(type, (event) => {
        const box = this.boxes.get(event.target.closest("button"));
        if (box) handle(box, event);
        else hideTip();
      });
    onBox("click", (box) => this.zoom(box));
    onBox("focusin", (box) => this.visit(box));
    onBox("keydown", (box, event) => this.key(box, event));
    onBox("pointermove", (box, event) => showTip(event.clientX, event.clientY, this.tip(box)));
    this.element.addEventListener("pointerleave", hideTip);
    this.element.addEventListener("focusout", hideTip);
  }

  describe(box) {
    const { measure, whole, zoomed } = this.view;
    const amounts = this.view.total(box);
    const figures =
      box.depth < zoomed.depth ? measure.amount(amounts) : measure.figures(amounts, whole);
    return [box.frame.name, box.frame.module, figures].filter(Boolean).join("\n");
  }

  tip(box) {
    const [line] = this.view.lines(box);
    const where = line && `${box.frame.isOwn ? "Most at" : "Most from"} ${line.where}`;
    const folded = box.skipsFrames && "Library frames above it are folded away";
    return [this.describe(box), folded, where, line?.source].filter(Boolean).join("\n");
  }

  mark(box) {
    const { wanted, matched, hiding } = this.view.search;
    if (!wanted || !box.parent) return "";
    if (matched.has(box)) return "match";
    return hiding.has(box) ? "hides-match" : "dimmed";
  }

  button(box, left, width) {
    const { measure, clock, zoomed } = this.view;
    const amounts = this.view.total(box);
    const words = box.parent
      ? [measure.note(amounts, clock), box.skipsFrames && "…", box.frame.label]
      : ["all:", measure.amount(amounts)];
    const classes = [measure.classes(box.frame, amounts, clock), this.mark(box)];
    if (box.depth < zoomed.depth) classes.push("above");
    if (width * this.pixels < NARROWEST_LABEL) classes.push("sliver");
    const button = make(
      "button",
      {
        type: "button",
        class: classes.join(" "),
        style: placement(left, width, box.depth),
        tabindex: -1,
        "aria-label": this.describe(box),
      },
      words.filter(Boolean).join(" "),
    );
    this.buttons.set(box, button);
    this.boxes.set(button, box);
  }

  share(box) {
    const { widths, zoomed } = this.view;
    return box === zoomed ? 1 : widths[box.index] / widths[zoomed.index];
  }

  /* A gap in their place would look like the box's own time. */
  narrowOnes(box, left, children) {
    const width = sumOf(children.map((child) => this.share(child)));
    if (width <= NARROWEST_SHARE) return null;
    const text = `${children.length.toLocaleString("en")} narrow boxes`;
    const style = placement(left, width, box.depth + 1);
    const label = width * this.pixels < NARROWEST_LABEL ? "" : text;
    return make("span", { class: "narrow", style, title: text }, label);
  }

  /* The buttons are made row by row, and from left to right. */
  draw() {
    const { widths, zoomed } = this.view;
    this.pixels = this.element.clientWidth;
    this.buttons.clear();
    const callers = [];
    for (let box = zoomed.parent; box; box = box.parent) callers.push(box);
    for (const box of callers.reverse()) this.button(box, 0, 1);
    const queue = [{ box: zoomed, left: 0 }];
    const content = document.createDocumentFragment();
    let depth = 0;
    for (let { box, left } of queue) {
      this.button(box, left, this.share(box));
      const children = [...box.children.values()]
        .filter((child) => widths[child.index] > 0)
        .sort((a, b) => widths[b.index] - widths[a.index]);
      const narrow = children.filter((child) => this.share(child) <= NARROWEST_SHARE);
      for (const child of children.slice(0, children.length - narrow.length)) {
        queue.push({ box: child, left });
        left += this.share(child);
      }
      const rest = this.narrowOnes(box, left, narrow);
      if (rest) content.append(rest);
      depth = Math.max(depth, box.depth + (rest ? 1 : 0));
    }
    for (const button of this.buttons.values()) content.append(button);
    this.element.replaceChildren(content);
    this.element.style.height = `${(depth + 1) * BOX_HEIGHT}px`;
  }

  show(view) {
    const hadFocus = this.element.contains(document.activeElement);
    const isSameZoom = view.zoomed === this.view?.zoomed;
    const { zoomed } = view;
    this.view = view;
    this.draw();
    if (!isSameZoom) this.element.scrollTop = (zoomed.depth - 3) * BOX_HEIGHT;
    this.visit(isSameZoom && this.buttons.has(this.visited) ? this.visited : zoomed);
    if (hadFocus) this.buttons.get(this.visited).focus({ preventScroll: true });
  }

  /* Tab comes back to the box last visited. */
  visit(box) {
    this.buttons.get(this.visited)?.setAttribute("tabindex", -1);
    this.visited = box;
    this.buttons.get(box).setAttribute("tabindex", 0);
    this.onVisit(this.view, box);
  }

  zoom(box) {
    selection.set({ frame: this.view.addressOf(box) });
    this.buttons.get(this.view.zoomed).focus({ preventScroll: true });
  }

  key(box, event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const shown = [...this.buttons.keys()];
    const row = shown.filter((other) => other.depth === box.depth);
    const next = {
      ArrowUp: box.parent,
      ArrowDown: shown.find((other) => other.parent === box),
      ArrowLeft: row[row.indexOf(box) - 1],
      ArrowRight: row[row.indexOf(box) + 1],
      Home: row[0],
      End: row.at(-1),
    };
    if (event.key === "Escape") this.zoom(this.view.tree.root);
    if (!Object.hasOwn(next, event.key)) return;
    event.preventDefault();
    const target = next[event.key];
    if (!target) return;
    this.buttons.get(target).focus();
    const { left, top } = this.buttons.get(target).getBoundingClientRect();
    showTip(left, top, this.tip(target));
  }
}

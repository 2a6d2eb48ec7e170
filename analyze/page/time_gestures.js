/* What the pointer and the keys do to the selection, on the charts over time. */
/* global make, showTip, hideTip, selection, windowValues, narrowestWindow, exactSeconds */
/* exported TimeGestures */

const LEAST_DRAG = 4;

class TimeGestures {
  /* The timeline gives its `element`, its present `view`, and `tipAt(target, time)`. */
  constructor(timeline) {
    Object.assign(this, { timeline, pressedAt: null, isDragging: false });
    this.brush = make("div", { id: "brush", hidden: "" });
    const { element } = timeline;
    element.append(this.brush);
    element.addEventListener("pointerdown", (event) => this.press(event));
    element.addEventListener("pointermove", (event) => this.move(event));
    element.addEventListener("pointerup", (event) => this.release(event));
    element.addEventListener("pointercancel", () => this.endDrag());
    element.addEventListener("pointerleave", (event) => this.leave(event));
    element.addEventListener("click", (event) => this.choose(event));
    element.addEventListener("dblclick", (event) => {
      if (!event.target.closest(".lane, button, #phases")) selection.set({ from: null, to: null });
    });
    element.addEventListener("keydown", (event) => this.key(event));
  }

  xOf(event) {
    return event.clientX - this.timeline.element.getBoundingClientRect().left;
  }

  /* To round figures, which differ from those asked for by less than the screen can show. */
  zoom(from, to) {
    const { length } = this.timeline.view;
    const width = Math.min(to, length) - Math.max(from, 0);
    if (!(width >= narrowestWindow(length))) return;
    const grid = 10 ** Math.floor(Math.log10(width / 1000));
    const round = (time) => exactSeconds(Math.round(time / grid) * grid);
    selection.set(windowValues(round(from), to + grid > length ? length : round(to), length));
  }

  press(event) {
    const isScrollBar = event.target.classList.contains("tall");
    this.isDragging = false;
    this.pressedAt = event.button === 0 && !isScrollBar ? this.xOf(event) : null;
  }

  /* Only a drag captures the pointer, since a click must reach what it is on. */
  noteDrag(event) {
    if (this.pressedAt === null || Math.abs(this.xOf(event) - this.pressedAt) < LEAST_DRAG) return;
    this.isDragging = true;
    this.timeline.element.setPointerCapture(event.pointerId);
  }

  move(event) {
    if (!event.buttons) this.pressedAt = null;
    this.noteDrag(event);
    const { view } = this.timeline;
    const now = view.timeAt(this.xOf(event));
    const ends = [view.x(now), view.x(view.timeAt(this.pressedAt ?? this.xOf(event)))];
    this.brush.hidden = false;
    this.brush.style.left = `${Math.min(...ends)}px`;
    this.brush.style.width = `${Math.abs(ends[0] - ends[1])}px`;
    showTip(event.clientX, event.clientY, this.timeline.tipAt(event.target, now));
  }

  leave(event) {
    if (event.buttons) this.noteDrag(event);
    this.brush.hidden = true;
    hideTip();
  }

  endDrag() {
    this.pressedAt = null;
    this.brush.hidden = true;
  }

  release(event) {
    if (this.isDragging && this.pressedAt !== null) {
      const ends = [this.pressedAt, this.xOf(event)].map((x) => this.timeline.view.timeAt(x));
      this.zoom(Math.min(...ends), Math.max(...ends));
    }
    this.endDrag();
  }

  /* A role or a span is selected. A phase is zoomed to, and with Shift so is any bar or lane. */
  choose(event) {
    const followsDrag = this.isDragging && event.detail > 0;
    if (followsDrag || event.detail > 1) return;
    const stretch = event.target.closest("[data-start]")?.dataset;
    const named = event.target.closest("[data-role], [data-span]")?.dataset;
    const key = named?.role === undefined ? "span" : "role";
    if (stretch && (event.shiftKey || !named))
      this.zoom(Number(stretch.start), Number(stretch.end));
    else if (named) selection.toggle(key, named[key]);
  }

  key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const { from, to, length } = this.timeline.view;
    const quarter = (to - from) / 4;
    const [back, ahead] = [Math.min(quarter, from), Math.min(quarter, length - to)];
    const closer = () => this.zoom(from + quarter, to - quarter);
    const choose = event.target.matches(".lane") && (() => this.choose(event));
    const actions = new Map([
      ["+", closer],
      ["=", closer],
      ["-", () => this.zoom(from - 2 * quarter, to + 2 * quarter)],
      ["ArrowLeft", () => back && this.zoom(from - back, to - back)],
      ["ArrowRight", () => ahead && this.zoom(from + ahead, to + ahead)],
      ["Escape", () => selection.clearFilters()],
      ["Enter", choose],
      [" ", choose],
    ]);
    if (!actions.get(event.key)) return;
    event.preventDefault();
    actions.get(event.key)();
  }
}

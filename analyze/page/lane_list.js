/* A list of lanes, each with bars along the time axis. Its rows stay while the view changes, so
 * that the keyboard's focus does. */
/* global make, draw, showTip, hideTip, chartCanvas, MARGIN */
/* exported LaneList, laneBars, LANE_HEIGHT */

const LANE_HEIGHT = 16;
const LANES_A_PAGE = 10;
const LETTER_WIDTH = 7;

/* Each bar is { start, end, style, tip }, in order of start. One that others hide is left out. */
function laneBars(view, bars) {
  let reached = -Infinity;
  return bars.flatMap(({ start, end, style, tip }) => {
    if (end < view.from || start > view.to || view.x(end) <= reached) return [];
    const x = view.x(start);
    const width = Math.max(1.5, view.x(end) - x - 0.5);
    reached = x + width;
    const place = { x, y: 1.5, width, height: LANE_HEIGHT - 3 };
    const facts = { "data-tip": tip, "data-start": start, "data-end": end };
    return draw("rect", { class: style, ...place, ...facts });
  });
}

/* Beside the bars where there is room, and otherwise on them. */
function laneLabel(view, label, { start, end }) {
  const [left, right] = [view.x(start), view.x(end)];
  const room = LETTER_WIDTH * label.length + 8;
  let [style, x] = ["note", Math.max(4, Math.min(left + 4, view.width - MARGIN.right - room))];
  if (left > room) [style, x] = ["tick end", left - 5];
  else if (right + room < view.width) [style, x] = ["tick", right + 5];
  return draw("text", { class: style, x, y: 12 }, label);
}

class LaneList {
  /* Each lane has a `label`, a `tip`, `bars`, the `start` and `end` of them all, and the `name`
   * that choosing it gives to the selection's `key`. */
  constructor(title, key, lanes) {
    this.lanes = lanes;
    this.rows = lanes.map(({ name, tip, start, end }) =>
      make("div", {
        class: "lane",
        role: "option",
        tabindex: -1,
        "aria-label": tip,
        [`data-${key}`]: name,
        "data-tip": tip,
        "data-start": start,
        "data-end": end,
      }),
    );
    this.element = make(
      "div",
      { class: "tall", role: "listbox", "aria-label": title, "aria-multiselectable": true },
      ...this.rows,
    );
    this.element.addEventListener("keydown", (event) => this.key(event));
    this.element.addEventListener("focusin", (event) => this.makeCurrent(event.target));
    this.element.addEventListener("focusout", hideTip);
  }

  /* The one row that Tab leads to. */
  makeCurrent(row) {
    if (!this.rows.includes(row)) return;
    if (this.current) this.current.tabIndex = -1;
    this.current = row;
    row.tabIndex = 0;
  }

  shownRows() {
    return this.rows.filter((row) => !row.hidden);
  }

  /* `stateOf` says of a lane whether it is "selected", "shown", "pale" or "hidden". */
  redraw(view, stateOf) {
    this.lanes.forEach((lane, index) => {
      const [row, state] = [this.rows[index], stateOf(lane)];
      row.hidden = state === "hidden" && row !== document.activeElement;
      row.classList.toggle("pale", state === "pale" || state === "hidden");
      row.setAttribute("aria-selected", state === "selected");
      if (row.hidden) return;
      const canvas = chartCanvas(view, LANE_HEIGHT, { "aria-hidden": true });
      canvas.append(...laneBars(view, lane.bars), laneLabel(view, lane.label, lane));
      row.replaceChildren(canvas);
    });
    if (!this.current || this.current.hidden) this.makeCurrent(this.shownRows()[0]);
  }

  key(event) {
    const rows = this.shownRows();
    const at = rows.indexOf(event.target);
    const places = {
      ArrowUp: at - 1,
      ArrowDown: at + 1,
      PageUp: at - LANES_A_PAGE,
      PageDown: at + LANES_A_PAGE,
      Home: 0,
      End: rows.length - 1,
    };
    if (!Object.hasOwn(places, event.key) || event.altKey || !rows.length) return;
    event.preventDefault();
    const row = rows[Math.min(rows.length - 1, Math.max(0, places[event.key]))];
    row.focus();
    const { left, bottom } = row.getBoundingClientRect();
    showTip(left + MARGIN.left, bottom - 10, row.dataset.tip);
  }
}

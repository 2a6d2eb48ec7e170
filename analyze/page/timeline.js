/* The window of time that the page looks at, and the ways to change it. */
/* global byId, make, human, ticks, showTip, hideTip, drawLanes, MARGIN, selection */
/* global selectedWindow, windowValues, narrowestWindow */
/* exported Timeline */

class Timeline {
  constructor(time) {
    Object.assign(this, { time, from: 0, to: time.length, dragFrom: null });
    this.brush = make("div", { id: "brush", hidden: "" });
    this.lanes = make("div", { id: "lanes", tabindex: 0, role: "group" });
    byId("time").append(this.lanes);
    this.lanes.addEventListener("pointerdown", (event) => this.press(event));
    this.lanes.addEventListener("pointermove", (event) => this.move(event));
    this.lanes.addEventListener("pointerup", (event) => this.release(event));
    this.lanes.addEventListener("pointercancel", () => (this.dragFrom = null));
    this.lanes.addEventListener("pointerleave", () => {
      hideTip();
      this.brush.hidden = true;
    });
    this.lanes.addEventListener("dblclick", () => this.show(0, Infinity));
    this.lanes.addEventListener("keydown", (event) => this.key(event));
    addEventListener("resize", () => this.redraw());
    selection.follow(["from", "to"], () => {
      [this.from, this.to] = selectedWindow(time.length);
      this.redraw();
    });
  }

  show(from, to) {
    const ends = [from, to].map((end) => Number(end.toFixed(3)));
    if (ends[1] - ends[0] >= narrowestWindow(this.time.length))
      selection.set(windowValues(...ends, this.time.length));
  }

  get plotWidth() {
    return Math.max(1, this.lanes.clientWidth - MARGIN.left - MARGIN.right);
  }

  x(time) {
    return (
      MARGIN.left +
      Math.min(1, Math.max(0, (time - this.from) / (this.to - this.from))) * this.plotWidth
    );
  }

  timeAt(event) {
    const share =
      (event.clientX - this.lanes.getBoundingClientRect().left - MARGIN.left) / this.plotWidth;
    return this.from + Math.min(1, Math.max(0, share)) * (this.to - this.from);
  }

  redraw() {
    const view = {
      from: this.from,
      to: this.to,
      length: this.time.length,
      width: this.lanes.clientWidth,
      x: (time) => this.x(time),
      ticks: ticks("seconds", this.from, this.to, Math.max(2, this.plotWidth / 90)),
    };
    this.lanes.replaceChildren(...drawLanes(view, this.time), this.brush);
  }

  press(event) {
    if (event.button !== 0 || event.target.classList.contains("tall")) return;
    this.dragFrom = this.timeAt(event);
    this.lanes.setPointerCapture(event.pointerId);
  }

  move(event) {
    const now = this.timeAt(event);
    const ends = [this.x(now), this.x(this.dragFrom ?? now)];
    this.brush.hidden = false;
    this.brush.style.left = `${Math.min(...ends)}px`;
    this.brush.style.width = `${Math.abs(ends[0] - ends[1])}px`;
    const series = this.time.series[event.target.closest("svg")?.dataset.series];
    const values = series ? this.seriesAt(series, now) : this.valuesAt(now);
    showTip(event.clientX, event.clientY, event.target.dataset.tip ?? values);
  }

  release(event) {
    const [from, to] = [this.dragFrom, this.timeAt(event)];
    this.dragFrom = null;
    this.brush.hidden = true;
    if (from !== null && Math.abs(this.x(from) - this.x(to)) > 3)
      this.show(Math.min(from, to), Math.max(from, to));
  }

  valuesAt(now) {
    const { cores, memory, layers, read, written, length } = this.time;
    const i = Math.min(cores.length - 1, Math.floor((now / length) * cores.length));
    const held = layers.filter(({ bytes }) => layers.length > 1 && bytes[i] > 0);
    return [
      `At ${human("seconds", now)}`,
      `CPU: ${human("cores", cores[i])} cores`,
      `Memory: ${human("bytes", memory[i])}`,
      ...held.map(({ role, bytes }) => `· ${role}: ${human("bytes", bytes[i])}`),
      `I/O: ${human("rate", read[i])} read, ${human("rate", written[i])} written`,
    ].join("\n");
  }

  seriesAt({ caption, kind, lines }, now) {
    const values = lines.map(({ instance, highest, lowest = highest }) => {
      const i = Math.min(highest.length - 1, Math.floor((now / this.time.length) * highest.length));
      const range = [...new Set([human(kind, lowest[i]), human(kind, highest[i])])].join(" to ");
      return instance ? `${instance}: ${range}` : range;
    });
    return [`At ${human("seconds", now)}`, caption, ...values].join("\n");
  }

  key(event) {
    const width = this.to - this.from;
    const back = Math.min(width / 4, this.from);
    const ahead = Math.min(width / 4, this.time.length - this.to);
    const closer = [width / 4, -width / 4];
    const moves = {
      "+": closer,
      "=": closer,
      "-": [-width / 2, width / 2],
      ArrowLeft: [-back, -back],
      ArrowRight: [ahead, ahead],
      Escape: [-Infinity, Infinity],
    };
    if (!Object.hasOwn(moves, event.key) || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    this.show(this.from + moves[event.key][0], this.to + moves[event.key][1]);
  }
}

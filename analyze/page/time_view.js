/* The selected time, and where on the screen each moment of it lies. */
/* global selection, selectedWindow, ticks */
/* exported TimeView, MARGIN */

const MARGIN = { left: 76, right: 22 };

/* Those of a label's stretches that overlap count once. */
function spanCover({ stretches, shares }, length) {
  if (shares) {
    const step = length / shares.length;
    return shares.map((share, i) => [i * step, (i + 1) * step, share]);
  }
  const joined = [];
  for (const [start, end] of stretches.toSorted((a, b) => a[0] - b[0])) {
    const last = joined.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else joined.push([start, end, 1]);
  }
  return joined;
}

class TimeView {
  constructor(time, width) {
    Object.assign(this, { length: time.length, width });
    [this.from, this.to] = selectedWindow(time.length);
    this.plotWidth = Math.max(1, width - MARGIN.left - MARGIN.right);
    this.ticks = ticks("seconds", this.from, this.to, Math.max(2, this.plotWidth / 90));
    const span = selection.get("span");
    const lane = time.spans.find(({ label }) => label === span);
    const isPlaced = lane && (lane.shares || lane.stretches.length === lane.count);
    /* The page does not hold all the times of the selected span. */
    this.lacksSpan = span !== null && !isPlaced;
    this.isWhole = span === null && this.from === 0 && this.to === time.length;
    this.spanStep = lane?.shares ? time.length / lane.shares.length : 0;
    /* What is selected of the window, in order, as [start, end, the share of that stretch]. */
    this.cover = (isPlaced ? spanCover(lane, time.length) : [[0, time.length, 1]])
      .map(([start, end, share]) => [Math.max(start, this.from), Math.min(end, this.to), share])
      .filter(([start, end, share]) => end > start && share > 0);
  }

  x(time) {
    const share = (time - this.from) / (this.to - this.from);
    return MARGIN.left + Math.min(1, Math.max(0, share)) * this.plotWidth;
  }

  timeAt(x) {
    const share = (x - MARGIN.left) / this.plotWidth;
    return this.from + Math.min(1, Math.max(0, share)) * (this.to - this.from);
  }

  touches(from, to) {
    return this.cover.some(([start, end]) => start <= to && end >= from);
  }
}

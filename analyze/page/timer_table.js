/* The table of timers across ranks, with the selected rank's own times beside them. */
/* global byId, make, selection, FILTERS, asCommands, rankButton, describeScope */
/* exported TimerTable */

const UNFOLDED_TIMERS = 25;

/* From the least to the most, with a mark at the mean. */
function timerRange({ min_s: least, mean_s: mean, max_s: most }, longest) {
  const cell = make("td", { class: "timer-range", "aria-hidden": true });
  if (least === null || mean === null || !(longest > 0)) return cell;
  const range = make("div");
  for (const [name, seconds] of Object.entries({ least, mean, most }))
    range.style.setProperty(`--${name}`, `${(100 * seconds) / longest}%`);
  cell.append(range);
  return cell;
}

class TimerTable {
  /* `details` are those of each rank, and `choices` say which ranks and spans can be selected. */
  constructor(timers, details, choices) {
    Object.assign(this, { timers, details, choices, section: byId("timers") });
    const headings = ["RANKS", "MIN", "ON RANK", "MEAN", "MAX", "ON RANK", "OVER MEAN"];
    this.ownHeading = make("th", { class: "number" });
    this.ownCells = timers.map(() => make("td", { class: "number own" }));
    this.table = make(
      "table",
      {},
      make(
        "tr",
        {},
        make("th", {}, "TIMER"),
        ...headings.map((text) => make("th", { class: "number" }, text)),
        this.ownHeading,
        make("th", { class: "timer-range" }, "MIN, MEAN, MAX"),
      ),
      ...timers.map((timer, i) => this.drawRow(timer, i)),
    );
    this.table.allRows = () =>
      [...this.table.rows].map((row) =>
        [...row.cells]
          .filter((cell) => !cell.hidden && !cell.matches(".timer-range"))
          .map((cell) => cell.textContent),
      );
    this.section.querySelector(".scope-line").after(make("div", { class: "scrolls" }, this.table));
    selection.follow(FILTERS, () => this.show());
  }

  /* A timer file may name a rank that has no recording. */
  rank(rank) {
    return this.choices.rank.includes(String(rank)) ? rankButton(rank) : asCommands("plain", rank);
  }

  label({ label }) {
    if (!this.choices.span.includes(label)) return label;
    const button = make("button", { type: "button", class: "rank", "data-span": label }, label);
    button.addEventListener("click", () => selection.toggle("span", label));
    return button;
  }

  drawRow(timer, index) {
    const excess = timer.imbalance_percent;
    const cells = [
      asCommands("plain", timer.ranks),
      asCommands("seconds", timer.min_s),
      this.rank(timer.min_rank),
      asCommands("seconds", timer.mean_s),
      asCommands("seconds", timer.max_s),
      this.rank(timer.max_rank),
      excess === null ? "-" : `+${Math.abs(excess).toFixed(excess < 99.95 ? 1 : 0)}%`,
    ];
    return make(
      "tr",
      { class: index < UNFOLDED_TIMERS ? "" : "more" },
      make("td", {}, this.label(timer)),
      ...cells.map((content) => make("td", { class: "number" }, content)),
      this.ownCells[index],
      timerRange(timer, this.timers[0].max_s),
    );
  }

  show() {
    const rank = selection.get("rank");
    const own = this.details.get(rank)?.timers;
    this.ownHeading.textContent = own ? `RANK ${rank}` : "";
    for (const cell of [this.ownHeading, ...this.ownCells]) cell.hidden = !own;
    this.ownCells.forEach((cell, i) => (cell.textContent = asCommands("seconds", own?.[i])));
    for (const button of this.table.querySelectorAll("button")) {
      const [key, value] = Object.entries(button.dataset)[0];
      button.setAttribute("aria-pressed", selection.get(key) === value);
    }
    describeScope(this.section, own ? ["rank"] : []);
  }
}

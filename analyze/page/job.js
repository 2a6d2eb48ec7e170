/* Makes a job's page show the selected rank. rank_details.h says how much it holds of each. */
/* global byId, selection, FILTERS, NAMED_FILTERS, choicesWithTime, describeScope */
/* global RankTable, TimerTable, Timeline, Budget */
/* exported Job */

/* What an outline of a rank, or the sum of all ranks, does not have. */
const NO_LANES = {
  roles: [],
  threads: [],
  layers: [],
  series: [],
  spans: [],
  phases: [],
  processes: [],
};

class Job {
  constructor({ job, time, choices = {} }) {
    Object.assign(this, { job, slowest: String(job.slowest) });
    this.details = new Map(Object.entries(job.details));
    this.time = time && { ...NO_LANES, ...time };
    const offers = [choices, { rank: job.ranks.rank.map(String) }];
    for (const detail of this.details.values()) {
      detail.time &&= { ...NO_LANES, ...detail.time };
      if (detail.isFull) offers.push(choicesWithTime({ time: detail.time }));
    }
    const offered = (key) => [...new Set(offers.flatMap((offer) => offer[key] ?? []))];
    this.choices = Object.fromEntries(NAMED_FILTERS.map((key) => [key, offered(key)]));
    this.choices.rank.sort((a, b) => a - b);
  }

  /* Returns the sections whose line of scope is written here. */
  start() {
    new RankTable(this.job);
    if (this.job.timers) new TimerTable(this.job.timers, this.details, this.choices);
    if (this.time) new Timeline(() => this.chosenTime());
    for (const chart of document.querySelectorAll("#ranks svg")) this.linkBars(chart);
    this.startBudget();
    const tables = [...document.querySelectorAll("[data-of-rank]")];
    const sections = [...new Set(tables.map((table) => table.parentElement))];
    selection.follow(FILTERS, () => {
      for (const section of sections) this.showTables(section);
      if (this.time) this.describeTime();
      const slowest = `${this.nameOf(this.slowest)}, over the whole run.`;
      const followed = this.shownRank() === this.slowest ? ["rank"] : [];
      describeScope(byId("summary"), followed, slowest);
      describeScope(byId("ranks"), ["rank"]);
    });
    return ["summary", "ranks", "timers", "time", ...sections.map(({ id }) => id)];
  }

  startBudget() {
    new Budget(() => this.chosenBudget(), this.choices.role);
    const others = byId("others");
    byId("budget").append(others);
    selection.follow(FILTERS, () => {
      const isNarrowed = FILTERS.some((key) => key !== "rank" && selection.get(key) !== null);
      others.hidden = isNarrowed || this.shownRank() !== this.slowest;
    });
  }

  /* What is only known rank by rank is shown for the slowest until another is selected. */
  shownRank() {
    return selection.get("rank") ?? this.slowest;
  }

  nameOf(rank) {
    return rank === this.slowest ? `Rank ${rank} (the slowest)` : `Rank ${rank}`;
  }

  noRoomFor(rank) {
    return `This page has no room for this part of rank ${rank}; the job's owner can make that rank a page of its own.`;
  }

  noSamplesOf(rank) {
    return `Rank ${rank} has no samples over time.`;
  }

  endedEarly(rank) {
    return `Rank ${rank} had ended before this window.`;
  }

  reachesWindow({ length }) {
    return (selection.get("from") ?? 0) < length;
  }

  chosenBudget() {
    const rank = this.shownRank();
    const detail = this.details.get(rank);
    if (!detail) return { words: this.noRoomFor(rank) };
    if (!detail.budget) return { words: this.noSamplesOf(rank) };
    if (detail.time && !this.reachesWindow(detail.time)) return { words: this.endedEarly(rank) };
    return { rank, budget: detail.budget, words: `${this.nameOf(rank)}.` };
  }

  chosenTime() {
    const rank = selection.get("rank");
    const time = rank === null ? this.time : this.details.get(rank)?.time;
    return time && this.reachesWindow(time) ? time : null;
  }

  describeTime() {
    const rank = selection.get("rank");
    const detail = this.details.get(rank);
    let words = `${this.nameOf(rank)}.`;
    if (rank === null)
      words = "All ranks added up, each timed from its own start. Roles and lanes need one rank.";
    else if (!detail) words = this.noRoomFor(rank);
    else if (!detail.time) words = this.noSamplesOf(rank);
    else if (!this.chosenTime()) words = this.endedEarly(rank);
    else if (!detail.isFull) words += ` The page has room for only an outline of it.`;
    const followed = detail?.isFull ? FILTERS : FILTERS.filter((key) => key !== "span");
    describeScope(byId("time"), followed, words);
  }

  showTables(section) {
    const rank = this.shownRank();
    const tables = [...section.querySelectorAll("[data-of-rank]")];
    for (const table of tables) table.hidden = table.dataset.ofRank !== rank;
    if (tables.some((table) => !table.hidden))
      describeScope(section, ["rank"], `${this.nameOf(rank)}, over the whole run.`);
    else if (this.details.get(rank)?.isFull)
      describeScope(section, FILTERS, `Rank ${rank} has none.`);
    else describeScope(section, FILTERS, this.noRoomFor(rank));
  }

  /* The table does the same for the keyboard. Of many ranks, the selected one may have no bar. */
  linkBars(chart) {
    const bars = [...chart.querySelectorAll(".bar")];
    const rankOf = (bar) => /rank-(\d+)/.exec(bar.getAttribute("class"))[1];
    for (const bar of bars)
      bar.addEventListener("click", () => selection.toggle("rank", rankOf(bar)));
    selection.follow(["rank"], () => {
      const chosen = bars.filter((bar) => rankOf(bar) === selection.get("rank"));
      for (const bar of bars)
        bar.classList.toggle("faint", chosen.length > 0 && !chosen.includes(bar));
    });
  }
}

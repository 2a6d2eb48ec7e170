/* The charts and lanes that share the time axis, drawn afresh for each selection. */
/* global byId, make, selection, FILTERS, unpackTime, selectedSeries, TimeView, TimeGestures */
/* global timeAxis, cpuPanel, memoryPanel, trafficPanel, declaredPanels, usageTip, declaredTip */
/* global phasePanel, spanPanel, processPanel */
/* exported Timeline */

function axisPanel() {
  const element = make("div");
  return { element, redraw: (view) => element.replaceChildren(timeAxis(view)) };
}

class Timeline {
  /* `chooseTime` gives the series of the selected run, or null if there are none. */
  constructor(chooseTime) {
    this.chooseTime = chooseTime;
    const keys = "Plus and minus zoom, the arrow keys pan, and Escape shows all.";
    this.element = make("div", {
      id: "lanes",
      tabindex: 0,
      role: "group",
      "aria-label": `Charts over time. ${keys}`,
    });
    const hint = "Drag across a chart to select that time. Click a role or a lane to select it.";
    this.hint = make("p", { class: "quiet" }, hint);
    byId("time").append(this.hint, this.element);
    new TimeGestures(this);
    selection.follow(FILTERS, () => this.redraw());
    new ResizeObserver(() => {
      if (this.element.clientWidth !== this.view?.width) requestAnimationFrame(() => this.redraw());
    }).observe(this.element);
  }

  load(time) {
    unpackTime(time);
    this.time = time;
    for (const { element } of this.panels ?? []) element.remove();
    const machine = declaredPanels(time, true);
    this.panels = [
      ...(time.phases.length ? [phasePanel(time)] : []),
      cpuPanel(time),
      memoryPanel(time),
      trafficPanel(),
      ...declaredPanels(time, false),
      axisPanel(),
      ...(time.spans.length ? [spanPanel(time)] : []),
      ...(time.processes.length ? [processPanel(time)] : []),
      ...(machine.length ? [...machine, axisPanel()] : []),
    ];
    this.element.prepend(...this.panels.map(({ element }) => element));
  }

  redraw() {
    const time = this.chooseTime();
    this.element.hidden = this.hint.hidden = !time;
    if (!time) return;
    if (time !== this.time) this.load(time);
    this.view = new TimeView(this.time, this.element.clientWidth);
    this.series = selectedSeries(this.time);
    for (const panel of this.panels) panel.redraw(this.view, this.series);
  }

  tipAt(target, now) {
    const declared = this.time.series[target.closest("svg")?.dataset.series];
    if (declared) return declaredTip(this.time, declared, now);
    return target.closest("[data-tip]")?.dataset.tip ?? usageTip(this.time, this.series, now);
  }
}

/* The series over time that belong to the selected role and thread. */
/* global selection, NAMED_FILTERS */
/* exported unpackTime, selectedSeries, choicesWithTime */

/* In the data, a value that repeats is [count, value]. */
function unpackSteps(owner, keys) {
  for (const key of keys)
    owner[key] &&= owner[key].flatMap((item) =>
      Array.isArray(item) ? Array(item[0]).fill(item[1]) : item,
    );
}

function unpackTime(time) {
  for (const part of [time, ...time.roles, ...time.threads])
    unpackSteps(part, ["cores", "peakCores", "memory", "read", "written", "peakTraffic"]);
  for (const layer of time.layers) unpackSteps(layer, ["bytes"]);
  for (const lane of time.spans) unpackSteps(lane, ["shares"]);
  for (const line of time.series.flatMap(({ lines }) => lines))
    unpackSteps(line, ["highest", "lowest"]);
}

/* The page's choices, and whatever else the charts and lanes can select. */
function choicesWithTime({ choices = {}, time }) {
  const unlessAlone = (names) => (new Set(names).size > 1 ? names : []);
  const more = time && {
    role: [...time.roles, ...time.layers.filter(({ isRole }) => isRole), ...time.processes].map(
      ({ role }) => role,
    ),
    thread: unlessAlone(time.threads.map(({ thread }) => thread)),
    span: time.spans.map(({ label }) => label),
  };
  return Object.fromEntries(
    NAMED_FILTERS.map((key) => [
      key,
      [...new Set([...(choices[key] ?? []), ...(more?.[key] ?? [])])].filter((name) => name !== ""),
    ]),
  );
}

function threadSeries(time, role, thread) {
  const ofKind = time.threads.filter((part) => part.thread === thread);
  if (!ofKind.length) return null;
  const parts = ofKind.filter((part) => role === null || part.role === role);
  const sum = (values) => (values.includes(null) ? null : values.reduce((a, b) => a + b, 0));
  return {
    cpu: sum(parts.map(({ cpu }) => cpu)),
    cores: ofKind[0].cores.map((_, i) => sum(parts.map(({ cores }) => cores[i]))),
    inRoles: parts.map((part) => part.role),
    placedBy: parts.every(({ fromStacks }) => fromStacks) ? "stacks" : "rows",
  };
}

/* `processes` has memory and I/O, which are not known by thread, and `threads` has CPU time. Each
 * is the whole of `time` if nothing narrows it, and null if the page does not hold it. */
function selectedSeries(time) {
  const [role, thread] = [selection.get("role"), selection.get("thread")];
  const processes = role === null ? time : (time.roles.find((part) => part.role === role) ?? null);
  return { processes, threads: thread === null ? processes : threadSeries(time, role, thread) };
}

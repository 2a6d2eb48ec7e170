/* What the charts over time say about the moment under the pointer. */
/* global human, selection */
/* exported usageTip, declaredTip */

function valueAt(values, now, length) {
  return values?.[Math.min(values.length - 1, Math.floor((now / length) * values.length))] ?? null;
}

/* In seconds too, as a window is typed. */
function momentText(now) {
  return `At ${human("seconds", now)}${now < 600 ? "" : ` (${now.toFixed(0)} s)`}`;
}

function usageTip(time, { processes, threads }, now) {
  const at = (values) => valueAt(values, now, time.length);
  const layers = processes === time && time.layers.length > 1 ? time.layers : [];
  const [role, thread] = [selection.get("role"), selection.get("thread")];
  return [
    momentText(now) + (role === null ? "" : `, in ${role}`),
    `CPU${thread === null ? "" : ` of ${thread}`}: ${human("cores", at(threads?.cores))} cores`,
    `Memory: ${human("bytes", at(processes?.memory))}`,
    ...layers
      .filter(({ bytes }) => at(bytes) > 0)
      .map((layer) => `· ${layer.role}: ${human("bytes", at(layer.bytes))}`),
    `I/O: ${human("rate", at(processes?.read))} read, ${human("rate", at(processes?.written))} written`,
  ].join("\n");
}

function declaredTip(time, { caption, kind, lines }, now) {
  const values = lines.map(({ instance, highest, lowest }) => {
    const ends = [lowest ?? highest, highest].map((v) => human(kind, valueAt(v, now, time.length)));
    const range = [...new Set(ends)].join(" to ");
    return instance ? `${instance}: ${range}` : range;
  });
  return [momentText(now), caption, ...values].join("\n");
}

/* Quantities written as proc/base/units.c writes them, for tables that stand in for its tables. */
/* exported asCommands */

function roundedFigures(value) {
  const size = Math.abs(value);
  if (size > 0 && size < 0.1) return value.toPrecision(2).replace(/0$/, "");
  if (size >= 99.95 || Number.isInteger(value)) return value.toFixed(0);
  return value.toFixed(size >= 0.995 ? 1 : 2);
}

function withDecimalPrefix(value, symbol) {
  const prefixes = ["", "k", "M", "G"];
  const power = prefixes.findLastIndex((_, i) => i === 0 || value / 1000 ** (i - 1) >= 999.5);
  return `${roundedFigures(value / 1000 ** power)} ${prefixes[power]}${symbol}`;
}

const WRITERS = {
  share: (value) => WRITERS.percent(100 * value),
  joules: (value) => withDecimalPrefix(value, "J"),
  watts: (value) => withDecimalPrefix(value, "W"),
  plain: roundedFigures,
  frequency: (value) => `${roundedFigures(value)}/s`,
  bytes(value) {
    const prefixes = ["", "Ki", "Mi", "Gi", "Ti", "Pi"];
    const power = prefixes.findLastIndex((_, i) => i === 0 || value / 1024 ** (i - 1) >= 1023.5);
    return `${roundedFigures(power ? value / 1024 ** power : Math.round(value))} ${prefixes[power]}B`;
  },
  seconds(value) {
    if (value > 0 && value < 0.9995) return `${roundedFigures(value * 1e3)} ms`;
    if (value > 0 && value < 9.995) return `${value.toFixed(2)} s`;
    if (value < 600) return `${roundedFigures(value)} s`;
    if (value < 2 * 3600) return `${roundedFigures(value / 60)} min`;
    if (value < 48 * 3600) return `${roundedFigures(value / 3600)} h`;
    return `${roundedFigures(value / 86400)} days`;
  },
  percent(value) {
    if (value > 0 && value < 0.001) return "<0.001%";
    if (value >= 99.5 && value < 99.95) return `${value.toFixed(1)}%`;
    return `${roundedFigures(value >= 9.95 ? Math.round(value) : value)}%`;
  },
};

function asCommands(kind, value) {
  return Number.isFinite(value) ? WRITERS[kind](value) : "-";
}

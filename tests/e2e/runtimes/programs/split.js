// Spends 60%, 30% and 10% of its work in three functions, sleeps, and exits with 3.
const used = () => process.cpuUsage().user / 1e6;

function sixty(until) {
  let sum = 0;
  while (used() < until) for (let i = 1; i < 500000; i++) sum = sum * 0.999 + 1 / i;
  return sum;
}

function thirty(until) {
  let sum = 0;
  while (used() < until) for (let i = 1; i < 500000; i++) sum = sum * 0.999 + 1 / i;
  return sum;
}

function ten(until) {
  let sum = 0;
  while (used() < until) for (let i = 1; i < 500000; i++) sum = sum * 0.999 + 1 / i;
  return sum;
}

function rest() {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
}

sixty(used() + 0.9);
thirty(used() + 0.45);
ten(used() + 0.15);
rest();
console.log("done", process.title);
process.exitCode = 3;

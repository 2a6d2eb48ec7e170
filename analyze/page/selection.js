/* What the page looks at, and who wants to know when that changes. */
/* exported selection, FILTERS, NAMED_FILTERS */

const NAMED_FILTERS = ["role", "thread", "rank", "span"];
/* The keys that choose a part of the recording. `from` and `to` are seconds since the run began. */
const FILTERS = ["from", "to", ...NAMED_FILTERS];

const selection = {
  /* A key that is absent chooses everything. Any other key is a module's own, such as "search",
   * and its value is a string. The address can put any key and any text here. */
  values: new Map(),
  listeners: [],

  get(key) {
    return this.values.get(key) ?? null;
  },

  /* A value of null removes its key. */
  set(changes) {
    const changed = Object.keys(changes).filter((key) => changes[key] !== this.get(key));
    for (const key of changed) {
      if (changes[key] === null) this.values.delete(key);
      else this.values.set(key, changes[key]);
    }
    for (const { keys, listener } of this.listeners)
      if (changed.some((key) => keys === null || keys.includes(key))) listener();
  },

  /* As `set`, and removes every other key. */
  replace(values) {
    const removals = [...this.values.keys()].map((key) => [key, null]);
    this.set({ ...Object.fromEntries(removals), ...values });
  },

  clearFilters() {
    this.set(Object.fromEntries(FILTERS.map((key) => [key, null])));
  },

  /* Selects the value, or everything again if it is selected already. */
  toggle(key, value) {
    this.set({ [key]: this.get(key) === value ? null : value });
  },

  /* Calls the listener now, and whenever one of the keys changes. Null stands for all keys. */
  follow(keys, listener) {
    this.listeners.push({ keys, listener });
    listener();
  },
};

// Runs before the page's scripts, among their variables. Tells whether a short timer has yet to fire.
(() => {
  const SHORT = 2500; // milliseconds
  const pending = new Set();
  const later = setTimeout.bind(globalThis);
  for (const name of ["setTimeout", "setInterval"]) {
    const set = globalThis[name];
    globalThis[name] = (action, delay, ...rest) => {
      const id = set(action, delay, ...rest);
      if (!(delay > SHORT)) {
        pending.add(id);
        // An interval may be counting up to something, so it gets more than one turn.
        later(() => pending.delete(id), name === "setTimeout" ? delay : SHORT);
      }
      return id;
    };
  }
  for (const name of ["clearTimeout", "clearInterval"]) {
    const clear = globalThis[name];
    globalThis[name] = (id) => {
      pending.delete(id);
      clear(id);
    };
  }
  Object.defineProperty(globalThis, "__ringcrawlWaiting", { value: () => pending.size > 0 });
})();

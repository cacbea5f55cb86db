// Runs before the page's scripts, among their variables. Tells whether a short timer has yet to fire, and whether any
// script would notice scrolling.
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

  let listening = false;
  const spy = (prototype, name, counts) => {
    prototype[name] = new Proxy(prototype[name], {
      apply(method, target, values) {
        listening ||= counts(values[0]);
        return Reflect.apply(method, target, values);
      },
    });
  };
  spy(EventTarget.prototype, "addEventListener", (type) => type === "scroll" || type === "scrollend");
  spy(IntersectionObserver.prototype, "observe", () => true);
  const handles = () => [window, document, ...document.querySelectorAll("body *")].some((each) => each.onscroll);
  Object.defineProperty(globalThis, "__ringcrawlListening", { value: () => (listening ||= handles()) });
})();

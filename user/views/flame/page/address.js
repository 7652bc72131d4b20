// SPDX-License-Identifier: GPL-2.0-only
//
// The view, kept in the fragment of the page's address. Anyone may have written that, so what makes
// no sense there takes its default.

class Address {
  constructor(data, model) {
    const index = names => ({
      write: id => names[id],
      read: text => names.includes(text) ? names.lastIndexOf(text) : undefined,
    });
    const below = limit => ({
      write: String,
      read: text => /^\d+$/.test(text) && text < limit ? Number(text) : undefined,
    });
    const flag = { write: value => value ? "1" : "0", read: text => text === "1" };
    const seconds = {
      write: range => range.map(time => time / 1e9).join(),
      read: text => {
        const range = text.split(",").map(time => Math.round(time * 1e9));
        return range.length === 2 && range[0] < range[1] && range.every(Number.isFinite) ? range : undefined;
      },
    };
    const path = {
      write: frames => frames.map(frame => frame.toString(36)).join("."),
      read: text => text.split(".").map(frame => parseInt(frame, 36)),
    };
    this.parts = {
      measure: [0, index(model.choices)],
      thread: [-1, index(data.threads)],
      range: [null, seconds],
      inverted: [Boolean(data.inverted), flag],
      zoom: [[], path],
      skip: [0, below(Infinity)],
      search: ["", { write: String, read: String }],
      function: [-1, below(data.functions.length)],
      sort: [0, below(model.columns.length + 1)],
      table: [innerWidth >= 1000, flag],
    };
  }

  read() {
    const given = new URLSearchParams(location.hash.slice(1));
    return Object.fromEntries(Object.entries(this.parts).map(([name, [usual, { read }]]) =>
      [name, (given.has(name) ? read(given.get(name)) : undefined) ?? usual]));
  }

  /** With `replace`, Back does not return to the view before. */
  write(view, replace) {
    const given = new URLSearchParams();
    for (const [name, [usual, { write }]] of Object.entries(this.parts))
      if (String(view[name]) !== String(usual)) given.set(name, write(view[name]));
    if (given.toString() === location.hash.slice(1)) return;

    // Browsers refuse a flood of changes, as from a key that is held down.
    clearTimeout(this.retry);
    try {
      history[replace ? "replaceState" : "pushState"](null, "", `#${given}`);
    } catch {
      this.retry = setTimeout(() => this.write(view, replace), 1000);
    }
  }
}

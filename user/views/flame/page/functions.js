// SPDX-License-Identifier: GPL-2.0-only
//
// The table of functions, and the callers, callees and lines of the chosen one.

const TABLE_ROWS = 60;
const NEIGHBOURS = 8;

class FunctionTable {
  /** `choose` gets the changes to the view: a function or an order. */
  constructor(ui, stacks, model, choose) {
    Object.assign(this, { ui, stacks, model, choose });
    ui.columns.append(...[...model.columns, "Function"].map((title, sort) => {
      const button = element("button", title);
      button.onclick = () => choose({ sort });
      return element("th", button);
    }));
    ui.more.onclick = () => this.#addRows(5 * TABLE_ROWS);
  }

  /** `first` are listed before the others. */
  show(functions, first, sort, chosen) {
    const keys = this.model.sortKeys();
    const [by, then] = sort === 1 ? [keys[1], keys[0]] : keys;
    this.chosen = chosen;
    this.order = sort < keys.length
      ? (a, b) => by[b.id] - by[a.id] || then[b.id] - then[a.id]
      : (a, b) => Number(a.name > b.name) - Number(a.name < b.name);
    this.unlisted = first.length ? functions.filter(one => !first.includes(one)) : functions;
    [...this.ui.columns.children].forEach((header, column) => {
      header.ariaSort = column !== sort ? "none" : column < keys.length ? "descending" : "ascending";
    });
    this.ui.rows.replaceChildren(...first.map(one => this.#row(one)));
    this.#addRows(TABLE_ROWS);
    this.#describe(this.stacks.functions[chosen]);
  }

  /** Finds the next rows without sorting all that are left. */
  #addRows(count) {
    let next = [];
    let last = null;
    const trim = () => { last = (next = next.sort(this.order).slice(0, count)).at(-1); };
    for (const one of this.unlisted)
      if ((!last || this.order(one, last) < 0) && next.push(one) === 4 * count) trim();
    trim();
    const listed = new Set(next);
    this.unlisted = this.unlisted.filter(one => !listed.has(one));
    this.ui.rows.append(...next.map(one => this.#row(one)));
    this.ui.more.hidden = !this.unlisted.length;
    this.ui.more.textContent = `${formatCount(this.unlisted.length)} more`;
  }

  #link({ id, name, label, file }) {
    const button = element("button", label, element("small", baseName(file)));
    button.title = name;
    button.onclick = () => this.choose({ function: id === this.chosen ? -1 : id });
    return button;
  }

  #row(one) {
    const cells = [...this.model.cells(one.id), this.#link(one)].map(cell => element("td", cell));
    return element(one.id === this.chosen ? "tr.chosen" : "tr", ...cells);
  }

  #describe(chosen) {
    const { ui, stacks: { functions, sites, paths } } = this;
    ui.chosen.hidden = !chosen;
    if (!chosen) return;
    const around = this.model.around(chosen.id);
    around.sites.keys = around.sites.keys.filter(site => sites.line[site]);
    const line = site => Object.assign(
      element("span", `${baseName(paths[sites.path[site]])}:${sites.line[site]}`),
      { title: paths[sites.path[site]] });
    const list = (name, title, cell, ifEmpty) => {
      const { keys, figure } = around[name];
      const rows = keys.slice(0, NEIGHBOURS).map(key =>
        element("tr", element("td", figure(key)), element("td", cell(key))));
      const rest = keys.length > NEIGHBOURS ? `and ${formatCount(keys.length - NEIGHBOURS)} more` : "";
      return [element("h3", title), element(`table.${name}`, ...rows),
        element("p", rows.length ? rest : ifEmpty)];
    };
    const close = Object.assign(element("button.close", "×"),
      { ariaLabel: "Close", onclick: () => this.choose({ function: -1 }) });
    ui.chosen.replaceChildren(close, Object.assign(element("h2", chosen.label), { title: chosen.name }),
      element("p", chosen.file),
      ...list("callers", "Callers", id => this.#link(functions[id]), "It is a root."),
      ...list("callees", "Callees", id => this.#link(functions[id]), "It is a leaf."),
      ...list("sites", "Hottest lines, with their calls", line, "No source lines are known."));
  }
}

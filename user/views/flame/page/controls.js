// SPDX-License-Identifier: GPL-2.0-only
//
// Joins the model and the chart to the page. Names are untrusted: they reach the page only as
// text nodes.

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

class Page {
  constructor() {
    this.ui = Object.fromEntries([...document.querySelectorAll("[id]")].map(one => [one.id, one]));
    const data = JSON.parse(this.ui.data.textContent);
    this.stacks = new Stacks(data);
    this.model = new (data.changeColors ? Comparison : Profile)(data, this.stacks);
    this.chart = new Chart(this.ui.scroller, this.ui.canvas, this.stacks.frames, this.model);
    this.inverted = Boolean(data.inverted);
    this.pointed = null; // The box under the mouse, or where the arrow keys have led.

    this.#describe(data);
    this.#listen();
    this.chooseMeasure();
  }

  #describe({ title, summaries }) {
    const { ui } = this;
    ui.title.textContent = ui.title.title = title;
    for (const { line, text, qualities } of summaries) {
      const meter = element("span", ...qualities.map(count => {
        const part = element("span");
        part.style.flex = `${count} 0 ${count ? 2 : 0}px`;
        return part;
      }));
      meter.className = "meter";
      ui.summaries.append(element("details", element("summary", meter, line), element("pre", text)));
    }
    for (const [words, color] of this.model.legend()) {
      const swatch = element("i");
      swatch.style.background = color;
      ui.legend.append(element("li", swatch, words));
    }
    this.model.choices.forEach((name, choice) => ui.measure.add(new Option(name, choice)));
  }

  #listen() {
    const { ui, chart } = this;
    const cellUnder = event => {
      const sheet = ui.sheet.getBoundingClientRect();
      return chart.cellAt(event.clientX - sheet.left, event.clientY - sheet.top);
    };
    ui.measure.onchange = () => this.chooseMeasure();
    ui.thread.onchange = () => this.chooseThread();
    ui.invert.onclick = () => this.invert();
    ui.reset.onclick = () => this.zoom(this.root);
    ui.search.oninput = () => this.search();
    ui.scroller.onscroll = () => {
      ui.tooltip.hidden = true;
      chart.paint();
    };
    ui.canvas.onmousemove = event => this.point(cellUnder(event), event.clientX, event.clientY);
    ui.canvas.onmouseleave = () => this.point(null);
    ui.canvas.onclick = event => {
      const cell = cellUnder(event);
      if (cell) this.zoom(cell.box ?? cell.boxes[cell.first]);
    };
    document.onkeydown = event => {
      if (this.#press(event)) event.preventDefault();
    };
    new ResizeObserver(() => chart.layOut(chart.focus)).observe(ui.scroller);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => chart.paint();
  }

  /** Returns whether the key meant anything. */
  #press({ key, target, ctrlKey, metaKey, altKey }) {
    const { ui } = this;
    const typing = target === ui.search || target.tagName === "SELECT";
    if (key === "Escape" && target === ui.search) {
      ui.search.value = "";
      ui.scroller.focus();
      this.search();
    } else if (key === "Escape") {
      this.zoom(this.root);
    } else if (ctrlKey || metaKey ? key === "f" : key === "/" && !typing) {
      ui.search.focus();
      ui.search.select();
    } else if (typing || ctrlKey || metaKey || altKey) {
      return false;
    } else if (key.toLowerCase() === "i") {
      this.invert();
    } else if (key === "Enter" && this.pointed && !target.closest("header")) {
      this.zoom(this.pointed);
    } else if (key.startsWith("Arrow")) {
      this.#step(key);
    } else {
      return false;
    }
    return true;
  }

  #step(key) {
    const { chart, ui } = this;
    const box = this.pointed ?? chart.focus;
    const row = chart.rows[box.depth]?.filter(cell => cell.box).map(cell => cell.box) ?? [];
    const next = {
      ArrowUp: box.parent,
      ArrowDown: chart.rows[box.depth + 1]?.find(cell => cell.box?.parent === box)?.box,
      ArrowLeft: row[row.indexOf(box) - 1],
      ArrowRight: row[row.indexOf(box) + 1],
    }[key] ?? box;
    this.point(chart.cellOf(next));
    ui.outline.scrollIntoView({ block: "nearest" });
  }

  chooseMeasure() {
    const select = this.ui.thread;
    const before = Number(select.value || -1);
    const threads = this.model.threads(Number(this.ui.measure.value));
    select.replaceChildren(new Option(`All threads (${formatCount(threads.length)})`, -1));
    for (const [id, label] of threads) select.add(new Option(label, id, false, id === before));
    select.hidden = threads.length === 0;
    this.chooseThread();
  }

  chooseThread() {
    this.channels = this.model.select(Number(this.ui.measure.value), Number(this.ui.thread.value));
    this.#rebuild();
  }

  invert() {
    this.inverted = !this.inverted;
    this.#rebuild();
  }

  #rebuild() {
    this.root = (this.inverted ? InvertedBox : TopDownBox).root(this.stacks, this.channels);
    this.ui.invert.setAttribute("aria-pressed", this.inverted);
    this.ui.empty.hidden = this.root.totals[0] > 0;
    this.#match();
    this.zoom(this.root);
  }

  zoom(box) {
    const { scroller, reset } = this.ui;
    reset.disabled = box === this.root;
    this.chart.layOut(box);
    if (box.depth * ROW_HEIGHT < scroller.scrollTop) scroller.scrollTop = box.depth * ROW_HEIGHT;
    this.point(null);
  }

  search() {
    this.#match();
    this.chart.paint();
  }

  /** A capital letter makes case count. The text matches as it stands, and as a pattern. */
  #match() {
    const query = this.ui.search.value;
    const exact = query !== query.toLowerCase();
    let pattern = null;
    try {
      pattern = new RegExp(query, exact ? "" : "i");
    } catch {
      // "operator(" is text alone.
    }
    const hit = name => (exact ? name : name.toLowerCase()).includes(query) || pattern?.test(name);
    const matches = query ? Uint8Array.from(this.stacks.frames, (frame, id) =>
      id > 0 && Boolean(hit(frame.name) || hit(frame.label))) : null;
    this.chart.matches = matches;
    this.ui.matched.value = matches ? this.model.matched(this.channels, matches, this.root) : "";
  }

  /** Outlines a cell, and with a position puts its tooltip there. */
  point(cell, x, y) {
    const { outline, tooltip, status, canvas } = this.ui;
    const box = this.pointed = cell?.box ?? null;
    outline.hidden = !box;
    tooltip.hidden = !box || x === undefined;
    canvas.style.cursor = cell ? "pointer" : "";
    if (!box) {
      status.textContent = cell
        ? `${formatCount(cell.boxes.length - cell.first)} too narrow to draw; click for the widest`
        : this.model.overview(this.root);
      return;
    }

    const frame = this.stacks.frames[box.frame];
    const figures = this.model.figures(box, this.root);
    status.textContent = [frame.label, ...figures.map(row => row.join(" "))].join(" · ");
    Object.assign(outline.style, {
      left: `${cell.x}px`,
      top: `${box.depth * ROW_HEIGHT}px`,
      width: `${cell.width - 1}px`,
      height: `${ROW_HEIGHT - 1}px`,
    });
    if (tooltip.hidden) return;

    tooltip.replaceChildren(
      element("b", frame.name),
      element("p", [frame.kind !== "note" && frame.kind, frame.file].filter(Boolean).join(" · ")),
      element("table", ...figures.map(row => element("tr", ...row.map(one => element("td", one))))));
    tooltip.style.left = tooltip.style.top = "0";
    const { offsetWidth: width, offsetHeight: height } = tooltip;
    tooltip.style.left = `${Math.max(0, Math.min(x + 14, innerWidth - width - 8))}px`;
    tooltip.style.top = `${y + 20 + height < innerHeight ? y + 20 : Math.max(0, y - height - 12)}px`;
  }
}

const page = new Page();

// SPDX-License-Identifier: GPL-2.0-only
//
// Joins the parts to the page. Every control changes the view, and all that is shown follows from it.

class Page {
  view = {};
  selected = null; // The box that was clicked, or that the keys have led to.
  hovered = null; // The cell under the mouse.

  constructor() {
    const ui = this.ui = Object.fromEntries([...document.querySelectorAll("[id]")].map(one => [one.id, one]));
    const data = JSON.parse(ui.data.textContent);
    const change = changes => this.change(changes);
    this.threads = data.threads;
    this.stacks = new Stacks(data);
    this.samples = new Samples(data);
    this.model = new (data.changeColors ? Comparison : Profile)(data, this.stacks, this.samples);
    this.chart = new Chart(ui.scroller, ui.canvas, this.stacks.frames, this.model);
    this.timeline = data.changeColors ? null : new Timeline(ui.lanes, ui.activity, this.samples, data.threads, change);
    this.table = new FunctionTable(ui, this.stacks, this.model, change);
    this.summary = new Summary(ui, data, this.stacks.frames);
    this.address = new Address(data, this.model);

    ui.title.textContent = ui.title.title = data.title;
    ui.range.hidden = ui.lanes.hidden = ui.thread.hidden = !this.timeline;
    this.model.choices.forEach((name, choice) => ui.measure.add(new Option(name, choice)));
    this.#listen();
    this.#show(this.address.read());
  }

  #listen() {
    const { ui, chart } = this;
    const cellUnder = event => {
      const sheet = ui.sheet.getBoundingClientRect();
      return chart.cellAt(event.clientX - sheet.left, event.clientY - sheet.top);
    };
    ui.measure.onchange = () => this.change({ measure: Number(ui.measure.value) });
    ui.thread.onchange = () => this.change({ thread: Number(ui.thread.value) });
    ui.from.onchange = ui.to.onchange = () => {
      const range = [ui.from.value || this.samples.begin / 1e9, ui.to.value || this.samples.end / 1e9]
        .map(seconds => Math.round(seconds * 1e9));
      this.change({ range: (ui.from.value || ui.to.value) && range[0] < range[1] ? range : null });
    };
    ui.invert.onclick = () => this.#invert();
    ui.tabulate.onclick = () => this.change({ table: !this.view.table });
    ui.hits.onclick = () => this.change({ table: true });
    ui.reset.onclick = () => this.#zoom(this.root);
    ui.search.oninput = () => this.change({ search: ui.search.value, function: -1 }, Boolean(this.view.search));
    ui.scroller.onscroll = () => {
      ui.tooltip.hidden = true;
      chart.paint();
    };
    ui.canvas.onpointermove = event => {
      this.hovered = event.pointerType === "touch" ? null : cellUnder(event);
      this.#point(event);
    };
    ui.canvas.onpointerleave = () => {
      this.hovered = null;
      this.#point();
    };
    ui.canvas.onclick = event => {
      const cell = cellUnder(event);
      if (cell) this.#zoom(cell.box ?? cell.parent, cell.first);
    };
    document.onkeydown = event => {
      if (this.#press(event)) event.preventDefault();
    };
    // A browser that returns to the page may put the controls back as it pleases.
    onpopstate = onpageshow = () => this.#show(this.address.read());
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.#paint();
    new ResizeObserver(() => this.#paint()).observe(ui.scroller);
  }

  /** Returns whether the key meant anything. */
  #press({ key, target, ctrlKey, metaKey, altKey, shiftKey }) {
    const { ui } = this;
    const typing = ["INPUT", "SELECT"].includes(target.tagName);
    if (key === "Escape") {
      if (this.summary.toggle(false)) return true;
      if (target === ui.search) this.change({ search: "" });
      else if (this.view.zoom.length || this.view.skip) this.#zoom(this.root);
      else this.change({ search: "", function: -1 });
      ui.scroller.focus();
    } else if (ctrlKey || metaKey ? key === "f" : key === "/" && !typing) {
      this.summary.toggle(false);
      ui.search.focus();
      ui.search.select();
    } else if (key === "Enter" && target === ui.search) {
      this.#goToMatch(shiftKey ? -1 : 1);
    } else if (typing || ctrlKey || metaKey || altKey) {
      return false;
    } else if (key.toLowerCase() === "n") {
      this.#goToMatch(key === "n" ? 1 : -1);
    } else if (key.toLowerCase() === "i") {
      this.#invert();
    } else if (key === "Enter" && this.selected && target.tagName !== "BUTTON") {
      this.#zoom(this.selected);
    } else if (key.startsWith("Arrow")) {
      ui.scroller.focus();
      this.#step(key);
    } else {
      return false;
    }
    return true;
  }

  #invert() { this.change({ inverted: !this.view.inverted, zoom: [], skip: 0 }); }

  #zoom(box, skip = 0, replace = false) {
    this.selected = box.parent && !skip ? box : null;
    this.hovered = null;
    this.change({ zoom: box.path, skip }, replace);
  }

  #step(key) {
    const box = this.selected ?? this.chart.focus;
    const row = this.chart.rows[box.depth]?.filter(cell => cell.box).map(cell => cell.box) ?? [];
    const siblings = box.parent?.children ?? [];
    const beside = step => siblings[siblings.indexOf(box) + step] ?? row[row.indexOf(box) + step];
    this.#select({
      ArrowUp: () => box.parent,
      ArrowDown: () => box.children[box === this.chart.focus ? this.chart.skipped : 0],
      ArrowLeft: () => beside(-1),
      ArrowRight: () => beside(1),
    }[key]?.() ?? box);
  }

  /** Goes through the marked frames, from the heaviest stack on. */
  #goToMatch(step) {
    if (!this.chart.marks) return;
    const tour = this.tour ??= { paths: this.root.pathsTo(this.chart.marks), boxes: [], at: -1 };
    while (step > 0 && tour.at === tour.boxes.length - 1) {
      const { done, value: path } = tour.paths.next();
      if (done) break;
      const box = this.root.follow(path);
      if (!tour.boxes.includes(box)) tour.boxes.push(box);
    }
    if (!tour.boxes.length) return;
    tour.at = (Math.max(tour.at + step, -1) + tour.boxes.length) % tour.boxes.length;
    this.#select(tour.boxes[tour.at]);
  }

  /** Zooms as little as it takes to show the box. */
  #select(box) {
    const { chart } = this;
    if (!((chart.cellOf(box)?.width ?? 0) >= 2) && box.parent) {
      let frame = box.parent;
      while (frame.parent && frame.parent.weight * 2 < box.weight * chart.width) frame = frame.parent;
      const isWide = frame.weight * 2 < box.weight * chart.width;
      this.#zoom(frame, isWide ? 0 : frame.children.indexOf(box), true);
      if (!chart.cellOf(box)) this.#zoom(box, 0, true);
    }
    this.selected = box;
    this.hovered = null;
    this.#point();
    this.ui.outline.scrollIntoView({ block: "nearest" });
  }

  /** With `replace`, Back skips the view before. */
  change(changes, replace = false) {
    this.#show({ ...this.view, ...changes });
    this.address.write(this.view, replace);
  }

  /** Does only the work that the difference calls for. */
  #show(view) {
    const { model, chart, ui } = this;
    const before = this.view;
    const changed = (...names) => names.some(name => String(view[name]) !== String(before[name]));
    const weighed = changed("measure", "thread", "range");
    const rebuilt = weighed || changed("inverted");
    this.view = view;
    ui.functions.hidden = !view.table && view.function < 0;

    if (weighed) {
      model.select(view.measure, view.thread, this.#slots(view.range));
      this.present = this.stacks.functions.filter(({ id }) => id > 0 && model.isPresent(id));
      this.summary.show(model.headings());
      this.#listThreads();
    }
    if (changed("measure")) this.timeline?.setMeasure(model.measure);
    if (rebuilt) this.#rebuild();
    if (weighed || changed("search", "function")) this.#match();
    if (!ui.functions.hidden && (weighed || changed("search", "function", "sort", "table"))) {
      const { all = this.present.filter(one => !one.isState), exact = [] } = this.found ?? {};
      this.table.show(all, exact, view.sort, view.function);
    }
    this.#setControls();
    this.focus = this.root.follow(view.zoom);
    this.#paint();
    const top = chart.focus.depth * ROW_HEIGHT;
    if (changed("zoom") && top < ui.scroller.scrollTop) ui.scroller.scrollTop = top;
  }

  /** A large recording has its samples in slots, which a range cannot divide. */
  #slots(range) {
    const { begin, grain } = this.samples;
    return range && [Math.floor, Math.ceil].map((round, end) =>
      begin + round((range[end] - begin) / grain) * grain);
  }

  #rebuild() {
    const { model, chart, ui } = this;
    this.root = (this.view.inverted ? InvertedBox : TopDownBox).root(this.stacks, model.channels);
    this.selected = this.hovered = this.tour = null;
    ui.empty.hidden = this.root.weight > 0;
    chart.layOut(this.root);
    model.calibrate(chart.rows.flat().flatMap(cell => cell.box ?? []));
    ui.legend.replaceChildren(...model.legend().map(([words, color]) => {
      const swatch = element("i");
      swatch.style.background = color;
      return element("li", swatch, words);
    }));
  }

  #listThreads() {
    const weights = this.model.threadWeights;
    const whole = weights.reduce((sum, weight) => sum + weight, 0);
    const ids = [...weights.keys()].filter(id => weights[id] > 0 || id === this.view.thread)
      .sort((a, b) => weights[b] - weights[a]);
    this.ui.thread.replaceChildren(new Option(`All threads (${formatCount(ids.length)})`, -1));
    for (const id of ids)
      this.ui.thread.add(new Option(`${this.threads[id]} · ${formatShare(weights[id], whole)}`, id));
  }

  #setControls() {
    const { ui, view, samples } = this;
    ui.measure.value = view.measure;
    ui.thread.value = view.thread;
    if (ui.search.value !== view.search) ui.search.value = view.search;
    [[ui.from, samples.begin], [ui.to, samples.end]].forEach(([input, limit], end) => {
      input.placeholder = (limit / 1e9).toFixed(3);
      input.value = view.range ? this.#slots(view.range)[end] / 1e9 : "";
    });
    ui.invert.ariaPressed = view.inverted;
    ui.tabulate.ariaPressed = view.table;
    ui.reset.disabled = !view.zoom.length && !view.skip;
  }

  /** Marks the chosen function, or else the one that the query names, or else all that match. */
  #match() {
    const { ui, view, model, stacks } = this;
    const marksOf = functions => {
      const marks = new Uint8Array(stacks.functions.length);
      for (const { id } of functions) marks[id] = 1;
      return marks;
    };
    const found = this.found = view.search.trim() ? search(this.present, view.search.trim()) : null;
    const marked = view.function > 0 ? [stacks.functions[view.function]]
      : found?.exact.length ? found.exact : found?.all;
    this.chart.marks = marked ? marksOf(marked) : null;
    this.tour = null;

    ui.matched.value = found?.error ? `bad pattern: ${found.error}`
      : marked ? `${model.matched(this.chart.marks)} matched` : "";
    ui.hits.hidden = ui.caption.hidden = !found || Boolean(found.error);
    if (ui.hits.hidden) return;
    const count = formatCount(found.all.length, "function");
    ui.hits.textContent = marked.length < found.all.length ? `${marked.length} of ${count}` : count;
    ui.caption.textContent = `${count}: ${model.matched(marksOf(found.all))} together. ` +
      "Choose one, or press Enter to go from match to match.";
  }

  #paint() {
    this.chart.layOut(this.focus, this.view.skip);
    this.chart.paint();
    this.timeline?.show(this.view.thread, this.view.range);
    this.hovered = null;
    this.#point();
  }

  /** Outlines and describes what is under the mouse, or else what is selected. */
  #point(mouse) {
    const { outline, tooltip, status, canvas } = this.ui;
    const cell = this.hovered ?? (this.selected && this.chart.cellOf(this.selected));
    outline.hidden = !cell?.box;
    tooltip.hidden = !this.hovered;
    canvas.style.cursor = this.hovered ? "pointer" : "";
    if (cell?.box) {
      Object.assign(outline.style, {
        left: `${cell.x}px`,
        top: `${cell.box.depth * ROW_HEIGHT}px`,
        width: `${Math.min(cell.width, this.chart.width - cell.x) - 1}px`,
        height: `${ROW_HEIGHT - 1}px`,
      });
    }
    if (!this.hovered) {
      status.replaceChildren(...this.selected ? this.#describe(this.selected) : [this.model.overview()]);
      return;
    }

    tooltip.replaceChildren(...cell.box ? this.#describe(cell.box) : [
      `${formatCount(cell.parent.children.length - cell.first, "narrow frame")}; click to spread them out`]);
    tooltip.style.left = tooltip.style.top = "0";
    const { offsetWidth: width, offsetHeight: height } = tooltip;
    const { clientX: x, clientY: y } = mouse;
    tooltip.style.left = `${Math.max(0, Math.min(x + 14, innerWidth - width - 8))}px`;
    tooltip.style.top = `${y + 20 + height < innerHeight ? y + 20 : Math.max(0, y - height - 12)}px`;
  }

  #describe(box) {
    const { name, kind, file } = this.stacks.frames[box.frame];
    const figures = this.model.figures(box).map(row => element("tr", ...row.map(one => element("td", one))));
    return [element("b", name), element("p", [kind !== "note" && kind, file].filter(Boolean).join(" · ")),
      element("table", ...figures), ...this.summary.adviceFor(box, this.view.inverted)];
  }
}

globalThis.page = new Page();

// SPDX-License-Identifier: GPL-2.0-only
//
// The profile, without any drawing. flame_page.cpp writes its data:
//
//   frames    [name, short name or 0, file, kind, colour] each
//   nodes     two numbers each: how far back its parent is, and its frame; node 0 is the root
//   series    lists of entries, five numbers each: node, event, thread, samples, weight
//   measures  {name, time, series, events} each: the entries that one choice of weight takes

class Stacks {
  constructor(data) {
    this.frames = data.frames.map(([name, label, file, kind, color]) =>
      ({ name, label: label || name, file, kind, color }));
    this.size = data.nodes.length / 2;
    this.parent = new Uint32Array(this.size);
    this.frame = new Uint32Array(this.size);
    this.firstChild = new Uint32Array(this.size);
    this.nextSibling = new Uint32Array(this.size);
    for (let node = 1; node < this.size; node++) {
      const parent = node - data.nodes[2 * node];
      this.parent[node] = parent;
      this.frame[node] = data.nodes[2 * node + 1];
      this.nextSibling[node] = this.firstChild[parent];
      this.firstChild[parent] = node;
    }
  }

  /** Turns what ends at each node into what passes through it. */
  totals(own) {
    const totals = own.slice();
    for (let node = this.size - 1; node > 0; node--) totals[this.parent[node]] += totals[node];
    return totals;
  }

  /** The sum over the stacks that have a matching frame, however many they have. */
  matched(own, matches) {
    const within = new Uint8Array(this.size);
    let sum = 0;
    for (let node = 1; node < this.size; node++) {
      within[node] = within[this.parent[node]] | matches[this.frame[node]];
      if (within[node]) sum += own[node];
    }
    return sum;
  }
}

function forEachEntry(series, visit) {
  for (let at = 0; at < series.length; at += 5)
    visit(series[at], series[at + 1], series[at + 2], series[at + 3], series[at + 4]);
}

// A box is a frame of the graph. `channels` are arrays of what ends at each node, and a box has
// the sum of each in `totals`. The first sets its width. Boxes find their children only when they
// are wide enough to show them, so the work follows the size of the screen, not of the profile.

class Box {
  #children = null;

  constructor(parent, frame) {
    this.parent = parent;
    this.frame = frame;
    this.depth = parent ? parent.depth + 1 : 0;
  }

  /** Widest first. */
  get children() {
    return this.#children ??=
      this.findChildren().sort((a, b) => b.totals[0] - a.totals[0] || a.frame - b.frame);
  }
}

class TopDownBox extends Box {
  static root(stacks, channels) {
    const sums = channels.map(own => stacks.totals(own));
    return new TopDownBox(null, { stacks, channels, sums }, 0);
  }

  constructor(parent, graph, node) {
    super(parent, graph.stacks.frame[node]);
    this.graph = graph;
    this.node = node;
    this.totals = graph.sums.map(sums => sums[node]);
  }

  get own() { return this.graph.channels[0][this.node]; }

  findChildren() {
    const { stacks, sums } = this.graph;
    const children = [];
    for (let node = stacks.firstChild[this.node]; node; node = stacks.nextSibling[node])
      if (sums[0][node] > 0) children.push(new TopDownBox(this, this.graph, node));
    return children;
  }
}

class InvertedBox extends Box {
  static root(stacks, channels) {
    const root = new InvertedBox(null, { stacks, channels }, 0);
    for (let node = 1; node < stacks.size; node++)
      if (channels.some(own => own[node] > 0)) root.add(node, node);
    return root;
  }

  constructor(parent, graph, frame) {
    super(parent, frame);
    this.graph = graph;
    this.totals = graph.channels.map(() => 0);
    this.cursors = []; // Pairs: a stack's leaf, and the node of its next frame outwards.
  }

  add(leaf, next) {
    const { channels } = this.graph;
    for (let channel = 0; channel < channels.length; channel++)
      this.totals[channel] += channels[channel][leaf];
    if (next) this.cursors.push(leaf, next);
  }

  findChildren() {
    const { stacks } = this.graph;
    const children = new Map();
    for (let at = 0; at < this.cursors.length; at += 2) {
      const node = this.cursors[at + 1];
      const frame = stacks.frame[node];
      let child = children.get(frame);
      if (!child) children.set(frame, child = new InvertedBox(this, this.graph, frame));
      child.add(this.cursors[at], stacks.parent[node]);
    }
    this.cursors = null;
    return [...children.values()].filter(child => child.totals[0] > 0);
  }
}

function formatCount(count) {
  return Math.round(count).toLocaleString("en-US");
}

function formatWeight(measure, weight) {
  if (!measure.time) return formatCount(weight);
  if (weight < 1e3) return `${Math.round(weight)} ns`;
  if (weight < 999950) return `${(weight / 1e3).toFixed(1)} us`;
  if (weight < 999950000) return `${(weight / 1e6).toFixed(1)} ms`;
  return `${(weight / 1e9).toFixed(2)} s`;
}

/** As in the client, rounding never hides a remainder. */
function formatShare(part, whole) {
  if (!part || !whole) return "0.0%";
  const percent = 100 * part / whole;
  if (percent < 0.05) return "<0.1%";
  return `${(percent < 100 - 1e-9 ? Math.min(percent, 99.9) : 100).toFixed(1)}%`;
}

/** One recording. Its channels are the weight and the samples. */
class Profile {
  constructor(data, stacks) {
    this.data = data;
    this.stacks = stacks;
    this.choices = data.measures.map(measure => measure.name);
  }

  #forEachEntry(choice, visit) {
    const measure = this.data.measures[choice];
    const events = new Set(measure.events);
    forEachEntry(this.data.series[measure.series], (node, event, thread, samples, weight) => {
      if (events.has(event)) visit(node, thread, samples, weight);
    });
  }

  /** [id, label] of the threads that have any weight, heaviest first. */
  threads(choice) {
    const weights = new Float64Array(this.data.threads.length);
    this.#forEachEntry(choice, (node, thread, samples, weight) => { weights[thread] += weight; });
    const total = weights.reduce((sum, weight) => sum + weight, 0);
    return [...weights.keys()].filter(id => weights[id] > 0)
      .sort((a, b) => weights[b] - weights[a])
      .map(id => [id, `${this.data.threads[id]} · ${formatShare(weights[id], total)}`]);
  }

  /** `only` is a thread, or -1 for all. */
  select(choice, only) {
    this.measure = this.data.measures[choice];
    const channels = [new Float64Array(this.stacks.size), new Float64Array(this.stacks.size)];
    this.#forEachEntry(choice, (node, thread, samples, weight) => {
      if (only >= 0 && thread !== only) return;
      channels[0][node] += weight;
      channels[1][node] += samples;
    });
    return channels;
  }

  color(box) { return this.stacks.frames[box.frame].color; }

  legend() {
    const colors = new Map(this.stacks.frames.map(frame => [frame.kind, frame.color]));
    return ["python", "user", "kernel", "inlined", "guessed", "incomplete", "wait"]
      .filter(kind => colors.has(kind)).map(kind => [kind, colors.get(kind)]);
  }

  overview(root) {
    const [weight, samples] = root.totals;
    return `${this.measure.name}: ${formatWeight(this.measure, weight)} in ` +
      `${formatCount(samples)} sample${samples === 1 ? "" : "s"}`;
  }

  /** The rows of a tooltip. */
  figures(box, root) {
    const row = (title, weight) =>
      [title, formatWeight(this.measure, weight), formatShare(weight, root.totals[0])];
    const own = box.own ? [row("Self", box.own)] : [];
    return [row("Total", box.totals[0]), ...own, ["Samples", formatCount(box.totals[1])]];
  }

  matched(channels, matches, root) {
    const weight = this.stacks.matched(channels[0], matches);
    return `${formatShare(weight, root.totals[0])} matched`;
  }
}

/** Two recordings. Its channels are the width, the weight before and the weight after. */
class Comparison {
  choices = ["Widths: mean of both", "Widths: before", "Widths: after"];

  constructor(data, stacks) {
    this.stacks = stacks;
    this.measure = data.measures[0];
    this.colors = data.changeColors;
    this.sides = data.series.map(series => {
      const own = new Float64Array(stacks.size);
      forEachEntry(series, (node, event, thread, samples, weight) => { own[node] += weight; });
      return own;
    });
    this.wholes = this.sides.map(own => own.reduce((sum, weight) => sum + weight, 0));
  }

  threads() { return []; }

  select(choice) {
    const [before, after] = this.sides;
    const mean = () => before.map((weight, node) =>
      (weight / this.wholes[0] + after[node] / this.wholes[1]) / 2);
    return [choice ? this.sides[choice - 1] : mean(), before, after];
  }

  #shares(box) { return this.wholes.map((whole, side) => box.totals[side + 1] / whole); }

  color(box) {
    const [before, after] = this.#shares(box);
    return this.colors[Math.round(after / (before + after) * (this.colors.length - 1))];
  }

  legend() {
    const middle = this.colors[(this.colors.length - 1) / 2];
    return [["smaller share", this.colors[0]], ["same", middle], ["larger share", this.colors.at(-1)]];
  }

  overview() {
    const totals = this.wholes.map(whole => formatWeight(this.measure, whole));
    return `${this.measure.name}: ${totals.join(" → ")}`;
  }

  figures(box) {
    const [before, after] = this.#shares(box);
    const row = (title, side) => [title, formatWeight(this.measure, box.totals[side + 1]),
      formatShare(box.totals[side + 1], this.wholes[side])];
    const points = (100 * (after - before)).toFixed(1);
    return [row("Before", 0), row("After", 1), ["Change", "", `${after > before ? "+" : ""}${points}`]];
  }

  matched(channels, matches) {
    const shares = this.sides.map((own, side) =>
      formatShare(this.stacks.matched(own, matches), this.wholes[side]));
    return `${shares.join(" → ")} matched`;
  }
}

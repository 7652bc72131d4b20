// SPDX-License-Identifier: GPL-2.0-only
//
// What the widths, the colours and the figures mean, for one recording and for two.

const ALL_TIME = [-Infinity, Infinity];

/** One recording. Its channels are the weight and the samples. */
class Profile {
  /** Those of the table of functions. */
  columns = ["Self", "Total"];

  constructor(data, stacks, samples) {
    Object.assign(this, { data, stacks, samples });
    this.choices = data.measures.map(measure => measure.name);
    this.channels = [new Channel(stacks), new Channel(stacks)];
  }

  /** `thread` is -1 for all, and `range` null for all. */
  select(choice, thread, range) {
    const { node, flags, thread: threadOf, entryCount } = this.samples;
    const [weight, count] = this.channels;
    this.measure = this.data.measures[choice];
    const { weights, samples } = this.samples.sums(this.measure, range ?? ALL_TIME);

    weight.clear();
    count.clear();
    this.threadWeights = new Float64Array(this.data.threads.length);
    this.qualities = [0, 0, 0, 0];
    for (let entry = 0; entry < entryCount; entry++) {
      this.threadWeights[threadOf[entry]] += weights[entry];
      if (thread >= 0 && threadOf[entry] !== thread) continue;
      weight.add(node[entry], weights[entry]);
      count.add(node[entry], samples[entry]);
      this.qualities[flags[entry] & QUALITY] += samples[entry];
    }
    this.duration = range ? range[1] - range[0] : this.samples.end - this.samples.begin;
    this.functions = weight.byFunction();
  }

  /** What the heading says of each recording: the chosen samples, and no others. */
  headings() {
    const [{ label, lost }] = this.data.summaries;
    return [{ label, lost, qualities: this.qualities, duration: this.duration }];
  }

  calibrate() {}

  color(box) { return this.stacks.frames[box.frame].color; }

  legend() {
    const colors = new Map(this.stacks.frames.map(frame => [frame.kind, frame.color]));
    return ["python", "user", "kernel", "inlined", "guessed", "incomplete", "wait"]
      .filter(kind => colors.has(kind)).map(kind => [kind, colors.get(kind)]);
  }

  overview() {
    const [weight, count] = this.channels;
    return `${this.measure.name}: ${formatWeight(this.measure, weight.whole)} in ` +
      formatCount(count.whole, "sample");
  }

  #share(weight) { return formatShare(weight, this.channels[0].whole); }

  /** The rows of a tooltip. */
  figures(box) {
    const row = (title, weight) => [title, formatWeight(this.measure, weight), this.#share(weight)];
    const own = box.own ? [row("Self", box.own)] : [];
    return [row("Total", box.weight), ...own, ["Samples", formatCount(box.total(1))]];
  }

  matched(marks) { return this.#share(this.channels[0].through(this.stacks.innermost(marks))); }

  isPresent(id) { return this.functions.total[id] > 0; }

  /** By column, what the table is sorted by. */
  sortKeys() { return [this.functions.self, this.functions.total]; }

  cells(id) { return this.sortKeys().map(weights => weights[id] ? this.#share(weights[id]) : ""); }

  /** For callers, callees and sites: [key, figure] each, heaviest first. */
  around(id) {
    const maps = Object.entries(this.channels[0].around(id));
    return Object.fromEntries(maps.map(([name, map]) => [name, {
      keys: [...map.keys()].sort((a, b) => map.get(b) - map.get(a)),
      figure: key => this.#share(map.get(key)),
    }]));
  }
}

/** Two recordings. Its channels are the width, the weight before and the weight after. */
class Comparison {
  choices = ["Widths: mean of both", "Widths: before", "Widths: after"];
  columns = ["Self, points", "Total, points"];
  threadWeights = [];

  constructor(data, stacks, samples) {
    Object.assign(this, { data, stacks });
    [this.measure] = data.measures;
    this.sides = [0, 1].map(event => {
      const side = new Channel(stacks);
      samples.sums({ events: [event] }, ALL_TIME).weights
        .forEach((weight, entry) => side.add(samples.node[entry], weight));
      return side;
    });
    this.mean = new Channel(stacks);
    for (const side of this.sides)
      for (const leaf of side.leaves) this.mean.add(leaf, side.own[leaf] / side.whole / 2);
    this.functions = this.sides.map(side => side.byFunction());
  }

  select(choice) { this.channels = [choice ? this.sides[choice - 1] : this.mean, ...this.sides]; }

  headings() { return this.data.summaries; }

  #change(before, after) { return after / this.sides[1].whole - before / this.sides[0].whole; }

  #changeOf(box) { return box.change ??= this.#change(box.total(1), box.total(2)); }

  /** The largest change among these boxes gets the strongest colour. */
  calibrate(boxes) {
    this.largest = boxes.reduce((most, box) => Math.max(most, Math.abs(this.#changeOf(box))), 0.001);
  }

  color(box) {
    const colors = this.data.changeColors;
    const strength = Math.max(-1, Math.min(this.#changeOf(box) / this.largest, 1));
    return colors[Math.round((strength + 1) / 2 * (colors.length - 1))];
  }

  legend() {
    const colors = this.data.changeColors;
    return [[formatPoints(-this.largest), colors[0]], ["same", colors[(colors.length - 1) / 2]],
      [`${formatPoints(this.largest)} percentage points`, colors.at(-1)]];
  }

  overview() {
    const totals = this.sides.map(side => formatWeight(this.measure, side.whole));
    return `${this.measure.name}: ${totals.join(" → ")}`;
  }

  figures(box) {
    const row = (title, side) => [title, formatWeight(this.measure, box.total(side + 1)),
      formatShare(box.total(side + 1), this.sides[side].whole)];
    return [row("Before", 0), row("After", 1), ["Change", formatPoints(this.#changeOf(box)), "points"]];
  }

  #shares(weigh) {
    return this.sides.map((side, index) => formatShare(weigh(side, index), side.whole)).join(" → ");
  }

  matched(marks) {
    const innermost = this.stacks.innermost(marks);
    return this.#shares(side => side.through(innermost));
  }

  isPresent(id) { return this.functions.some(side => side.total[id] > 0); }

  #changes(id) {
    const [before, after] = this.functions;
    return ["self", "total"].map(column => this.#change(before[column][id], after[column][id]));
  }

  sortKeys() {
    return this.keys ??= [0, 1].map(column =>
      Float64Array.from(this.stacks.functions, ({ id }) => Math.abs(this.#changes(id)[column])));
  }

  cells(id) { return this.#changes(id).map(formatPoints); }

  around(id) {
    const sides = this.sides.map(side => side.around(id));
    return Object.fromEntries(Object.entries(this.mean.around(id)).map(([name, map]) => [name, {
      keys: [...map.keys()].sort((a, b) => map.get(b) - map.get(a)),
      figure: key => this.#shares((side, index) => sides[index][name].get(key)),
    }]));
  }
}

// SPDX-License-Identifier: GPL-2.0-only
//
// Activity over time: a lane for all threads, and one for each. Only the lanes in view are added up.

const LANE_HEIGHT = 17;
const BAR_WIDTH = 3;
const LANE_COLORS = { running: "#f59a52", waiting: "#9eb0c4", span: "#d92d3f" };

class Timeline {
  #bars = { key: "" };

  /** `choose` gets the changes to the view: a thread, a range or both. */
  constructor(scroller, canvas, samples, names, choose) {
    Object.assign(this, { scroller, canvas, samples, names, choose });
    this.spans = [];
    for (let row = 0; row < samples.rowCount; row++)
      if (samples.flags[samples.rows.entry[row]] & SPAN) this.spans.push(row);
    this.drag = null; // Where it began, and where it is.

    scroller.onscroll = () => this.paint();
    canvas.onpointerdown = event => {
      canvas.setPointerCapture(event.pointerId);
      this.drag = [event.offsetX, event.offsetX];
    };
    canvas.onpointermove = event => {
      if (!this.drag) return;
      this.drag[1] = event.offsetX;
      this.paint();
    };
    canvas.onpointercancel = () => { this.drag = null; };
    canvas.onpointerup = event => {
      const range = this.#draggedRange();
      const pressed = this.drag;
      this.drag = null;
      if (range) choose({ range });
      else if (pressed) this.#click(event.offsetX, event.offsetY);
    };
  }

  /** Lanes are in the order of what their threads did, and not of how long they waited. */
  setMeasure(measure) {
    const { thread, flags, rows } = this.samples;
    const [busy, all] = [new Float64Array(this.names.length), new Float64Array(this.names.length)];
    this.measure = measure;
    this.weights = this.samples.sums(measure, ALL_TIME).weights;
    this.weights.forEach((weight, entry) => {
      all[thread[entry]] += weight;
      if (!(flags[entry] & WAITS)) busy[thread[entry]] += weight;
    });
    for (const row of this.spans) all[thread[rows.entry[row]]] ||= Number.MIN_VALUE;
    const threads = [...all.keys()].filter(id => all[id] > 0)
      .sort((a, b) => busy[b] - busy[a] || all[b] - all[a]);
    this.lanes = threads.length > 1 ? [-1, ...threads] : threads;
    this.canvas.parentNode.style.height = `${this.lanes.length * LANE_HEIGHT}px`;
    this.scroller.hidden = !this.lanes.length;
  }

  show(thread, range) {
    Object.assign(this, { thread, range });
    this.paint();
  }

  xOf(time) {
    const { begin, end } = this.samples;
    return this.left + (time - begin) / (end - begin || 1) * (this.width - this.left);
  }

  #timeAt(x) {
    const { begin, end } = this.samples;
    const part = Math.max(0, Math.min((x - this.left) / (this.width - this.left), 1));
    return begin + part * (end - begin);
  }

  #draggedRange() {
    if (!this.drag || Math.abs(this.drag[0] - this.drag[1]) < 4) return null;
    const [from, to] = this.drag.map(x => this.#timeAt(x)).sort((a, b) => a - b);
    // No more digits than a pixel is worth.
    const step = 10 ** Math.floor(Math.log10(Math.max(1, this.#timeAt(this.left + 1) - this.#timeAt(0))));
    return from < to ? [Math.floor(from / step) * step, Math.ceil(to / step) * step] : null;
  }

  #laneAt(y) { return this.lanes[Math.floor((y + this.top) / LANE_HEIGHT)]; }

  #spanRange(row) {
    const { time, period, entry } = this.samples.rows;
    const lasts = this.samples.flags[entry[row]] & LASTS;
    return [time[row], time[row] + (lasts ? period[row] : this.samples.grain)];
  }

  #threadOf(row) { return this.samples.thread[this.samples.rows.entry[row]]; }

  /** A name chooses its thread, a span chooses itself, and anything else undoes the range. */
  #click(x, y) {
    const lane = this.#laneAt(y);
    if (x < this.left) return this.choose({ thread: lane === this.thread ? -1 : lane ?? -1 });
    const span = this.spans.find(row => {
      const [from, to] = this.#spanRange(row).map(time => this.xOf(time));
      return (lane < 0 || lane === this.#threadOf(row)) && x > from - 2 && x < to + 2;
    });
    return this.choose(span === undefined
      ? { range: null } : { thread: this.#threadOf(span), range: this.#spanRange(span) });
  }

  /** For each lane, the weights that ran and those that waited, in `count` bars each. */
  #addUp(lanes, count) {
    const { begin, end, thread, flags, rowCount, rows: { entry, time, period, extra } } = this.samples;
    const stride = count + 1;
    const [bars, steps] = Array.from({ length: 2 }, () => new Float64Array(2 * stride * (lanes.length + 1)));
    const places = new Map(lanes.map((id, index) => [id, index]));
    const offsets = Int32Array.from(this.weights, (weight, id) => !weight ? -1
      : (2 * (places.get(thread[id]) ?? lanes.length) + (flags[id] & WAITS ? 1 : 0)) * stride);
    const scale = count / (end - begin || 1);
    const weights = this.measure.extra ? extra : period;
    const spreads = this.measure.time;

    for (let row = 0; row < rowCount; row++) {
      const offset = offsets[entry[row]];
      if (offset < 0) continue;
      const from = Math.min(Math.max(0, (time[row] - begin) * scale), count - 1e-6);
      const first = from | 0;
      const to = spreads ? Math.min(from + period[row] * scale, count) : from;
      if (to <= first + 1) {
        bars[offset + first] += weights[row];
        continue;
      }
      const last = to | 0;
      bars[offset + first] += (first + 1 - from) / scale;
      bars[offset + last] += (to - last) / scale;
      steps[offset + first + 1] += 1 / scale;
      steps[offset + last] -= 1 / scale;
    }
    for (let at = 0, level = 0; at < bars.length; at++) bars[at] += level += steps[at];

    const part = index => bars.subarray(index * stride, index * stride + count);
    const result = Array.from({ length: lanes.length + 1 }, (_, lane) => [part(2 * lane), part(2 * lane + 1)]);
    if (lanes[0] < 0) {
      for (const lane of result.slice(1))
        lane.forEach((weights, kind) => weights.forEach((weight, bar) => { result[0][kind][bar] += weight; }));
    }
    return result.slice(0, -1);
  }

  paint() {
    if (this.scroller.hidden) return;
    const height = Math.min(this.scroller.clientHeight, this.lanes.length * LANE_HEIGHT);
    this.top = Math.min(this.scroller.scrollTop, this.lanes.length * LANE_HEIGHT - height);
    this.width = this.canvas.clientWidth;
    this.left = Math.min(190, Math.round(this.width * 0.3));
    const pen = penFor(this.canvas, this.width, height);
    const style = getComputedStyle(this.canvas);

    const first = Math.max(0, Math.floor(this.top / LANE_HEIGHT));
    const lanes = this.lanes.slice(first, Math.ceil((this.top + height) / LANE_HEIGHT));
    const count = Math.max(1, Math.floor((this.width - this.left) / BAR_WIDTH));
    const key = `${this.measure.name} ${lanes} ${count}`;
    if (this.#bars.key !== key) this.#bars = { key, lanes: this.#addUp(lanes, count) };

    const tallest = ([running, waiting]) => Math.max(...running.map((one, bar) => one + waiting[bar]));
    const ofThreads = Math.max(...this.#bars.lanes.filter((_, at) => lanes[at] >= 0).map(tallest));
    lanes.forEach((id, index) => {
      const y = (first + index) * LANE_HEIGHT - this.top;
      const bars = this.#bars.lanes[index];
      pen.globalAlpha = this.thread < 0 || this.thread === id ? 1 : 0.4;
      pen.fillStyle = style.getPropertyValue(id === this.thread ? "--accent" : "--ink");
      pen.fillText(clipText(this.names[id] ?? "All threads", Math.floor(this.left / 7) - 1),
        0, y + LANE_HEIGHT / 2);
      pen.fillStyle = style.getPropertyValue("--rule");
      pen.fillRect(this.left, y + LANE_HEIGHT - 2, this.width, 1);
      this.#paintBars(pen, bars, id < 0 ? tallest(bars) : ofThreads, y + LANE_HEIGHT - 2);
      this.#paintSpans(pen, id, y);
    });
    this.#paintRange(pen, style, height);
  }

  #paintBars(pen, [running, waiting], tallest, bottom) {
    const width = (this.width - this.left) / running.length;
    const heightOf = weight => weight > tallest * 1e-9 ? Math.max(1, (LANE_HEIGHT - 5) * weight / tallest) : 0;
    for (const [color, weightAt] of [[LANE_COLORS.waiting, bar => running[bar] + waiting[bar]],
      [LANE_COLORS.running, bar => running[bar]]]) {
      pen.fillStyle = color;
      pen.beginPath();
      running.forEach((_, bar) => pen.rect(this.left + bar * width, bottom, width, -heightOf(weightAt(bar))));
      pen.fill();
    }
  }

  #paintSpans(pen, lane, y) {
    const covered = new Uint8Array(Math.ceil(this.width));
    for (const row of this.spans) {
      if (lane >= 0 && lane !== this.#threadOf(row)) continue;
      const [from, to] = this.#spanRange(row).map(time => Math.floor(this.xOf(time)));
      covered.fill(1, from, Math.max(to, from + 2));
    }
    pen.fillStyle = LANE_COLORS.span;
    covered.forEach((marked, x) => marked && pen.fillRect(x, y, 1, 3));
  }

  #paintRange(pen, style, height) {
    const range = this.#draggedRange() ?? this.range;
    if (!range) return;
    const [from, to] = range.map(time => Math.max(this.left, Math.min(this.xOf(time), this.width - 1)));
    pen.globalAlpha = 0.7;
    pen.fillStyle = style.getPropertyValue("--panel");
    pen.fillRect(this.left, 0, from - this.left, height);
    pen.fillRect(to, 0, this.width, height);
    pen.globalAlpha = 1;
    pen.fillStyle = style.getPropertyValue("--accent");
    for (const x of [from, to]) pen.fillRect(x, 0, 1, height);
  }
}

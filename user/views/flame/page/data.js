// SPDX-License-Identifier: GPL-2.0-only
//
// The profile, without any drawing. flame_page.cpp and page_samples.cpp write its data:
//
//   functions  [name, short name or 0, bare name or 0, path] each
//   frames     [function, kind, colour] each: a function, apart where it is inlined or guessed
//   measures   {name, time, extra, events} each: one choice of weight
//
// These four are LEB128 numbers, in Base64:
//
//   sites      frame, source path, line
//   nodes      how far back its parent is; twice its site, plus 1 unless its function is also
//              among its callers. Node 0 is the root.
//   entries    node, event, thread, flags: what many samples have in common
//   rows       twice the step to its entry, plus 1 if it has new weights; the step to its time,
//              folded as in a recording; and if new: samples, period and the `extra` weight

const QUALITY = 3; // Complete, guessed, incomplete or exited.
const LASTS = 4; // For its period.
const WAITS = 8;
const CONTINUES = 16; // It is the second part of a wait.
const SPAN = 32;

/** Returns a function that gives each number in turn. */
function numbersOf(base64) {
  const bytes = atob(base64);
  let at = 0;
  return () => {
    let number = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = bytes.charCodeAt(at++);
      number += (byte & 127) * scale;
      if (!(byte & 128)) return number;
    }
  };
}

class Stacks {
  constructor(data) {
    this.functions = data.functions.map(([name, label, bare, path], id) =>
      ({ id, name, label: label || name, bare: bare || name, file: data.paths[path] }));
    this.frames = data.frames.map(([id, kind, color]) => {
      const { name, label, file } = this.functions[id];
      this.functions[id].isState = kind === "wait";
      return { function: id, name, label, file, kind, color };
    });
    this.#readSites(data);
    this.#readNodes(data);
  }

  #readSites({ sites, siteCount, paths }) {
    const next = numbersOf(sites);
    this.paths = paths;
    this.sites = Object.fromEntries(
      ["frame", "function", "path", "line"].map(column => [column, new Uint32Array(siteCount)]));
    for (let site = 0; site < siteCount; site++) {
      this.sites.function[site] = this.frames[this.sites.frame[site] = next()].function;
      this.sites.path[site] = next();
      this.sites.line[site] = next();
    }
  }

  #readNodes({ nodes, nodeCount: size }) {
    const next = numbersOf(nodes);
    const [parent, site, owner, firstChild, nextSibling] =
      Array.from({ length: 5 }, () => new Uint32Array(size));
    const outermost = new Uint8Array(size);
    const functionOfSite = this.sites.function;
    for (let node = 0; node < size; node++) {
      const above = parent[node] = node - next();
      const packed = next();
      owner[node] = functionOfSite[site[node] = packed >>> 1];
      outermost[node] = packed & 1;
      nextSibling[node] = firstChild[above];
      firstChild[above] = node;
    }
    Object.assign(this, { size, parent, site, owner, outermost, firstChild, nextSibling });
  }

  frameOf(node) { return this.sites.frame[this.site[node]]; }

  /** The frames from a node outwards. */
  framesFrom(node, end = 0) {
    const frames = [];
    for (; node !== end; node = this.parent[node]) frames.push(this.frameOf(node));
    return frames;
  }

  /** For each node, the innermost one on its stack whose function is marked, or 0. */
  innermost(marks) {
    const { size, parent, owner } = this;
    const found = this.scratch ??= new Uint32Array(size);
    for (let node = 1; node < size; node++)
      found[node] = marks[owner[node]] ? node : found[parent[node]];
    return found;
  }
}

/** A number for each stack. `leaves` are the nodes where it is not 0. */
class Channel {
  #totals = null;
  #stale = true;

  constructor(stacks) {
    this.stacks = stacks;
    this.own = new Float64Array(stacks.size);
    this.leaves = [];
    this.whole = 0;
  }

  clear() {
    for (const leaf of this.leaves) this.own[leaf] = 0;
    this.leaves = [];
    this.whole = 0;
    this.#stale = true;
  }

  add(node, weight) {
    if (!weight) return;
    if (!this.own[node]) this.leaves.push(node);
    this.own[node] += weight;
    this.whole += weight;
  }

  /** What passes through each node. */
  get totals() {
    if (this.#stale) {
      const { size, parent } = this.stacks;
      const totals = this.#totals ??= new Float64Array(size);
      totals.set(this.own);
      for (let node = size - 1; node > 0; node--) totals[parent[node]] += totals[node];
      this.#stale = false;
    }
    return this.#totals;
  }

  /** The sum over the stacks that have a node in Stacks.innermost(). */
  through(innermost) {
    let sum = 0;
    for (const leaf of this.leaves) if (innermost[leaf]) sum += this.own[leaf];
    return sum;
  }

  /** As in a report, a stack counts once, and a wait is the time of the function that waits. */
  byFunction() {
    const { functions, size, parent, owner, outermost } = this.stacks;
    const { own, totals } = this;
    const [self, total] = [new Float64Array(functions.length), new Float64Array(functions.length)];
    for (let node = 1; node < size; node++) if (outermost[node]) total[owner[node]] += totals[node];
    const isState = Uint8Array.from(functions, one => one.isState);
    for (const leaf of this.leaves) self[owner[isState[owner[leaf]] ? parent[leaf] : leaf]] += own[leaf];
    return { self, total };
  }

  /** A function's callers, callees and sites, as maps to weights. Each stack counts once in each. */
  around(id) {
    const { size, parent, owner, site, outermost } = this.stacks;
    const { own, totals } = this;
    const [callers, callees, sites] = [new Map(), new Map(), new Map()];
    const add = (map, key, weight) => weight && map.set(key, (map.get(key) ?? 0) + weight);

    // For each node, the innermost call of the function, or the callee of that call.
    const mark = this.stacks.scratch ??= new Uint32Array(size);
    for (let node = 1; node < size; node++) {
      const calls = owner[node] === id;
      mark[node] = calls || owner[parent[node]] === id ? node : mark[parent[node]];
      if (calls && outermost[node] && parent[node]) add(callers, owner[parent[node]], totals[node]);
    }
    for (const leaf of this.leaves) {
      const node = mark[leaf];
      if (!node) continue;
      if (owner[node] !== id) add(callees, owner[node], own[leaf]);
      add(sites, site[owner[node] === id ? node : parent[node]], own[leaf]);
    }
    return { callers, callees, sites };
  }
}

class Samples {
  constructor(data) {
    const { entryCount, rowCount, grain } = data;
    Object.assign(this, { entryCount, rowCount, grain, begin: data.begin, end: data.end });
    const columns = ["node", "event", "thread", "flags"].map(name =>
      this[name] = new Uint32Array(entryCount));
    const next = numbersOf(data.entries);
    for (let entry = 0; entry < entryCount; entry++)
      for (const column of columns) column[entry] = next();
    this.#readRows(numbersOf(data.rows));
  }

  #readRows(next) {
    const size = this.rowCount;
    const [entry, count] = [new Uint32Array(size), new Uint32Array(size)];
    const [time, period, extra] = Array.from({ length: 3 }, () => new Float64Array(size));
    for (let row = 0, id = 0, now = 0; row < size; row++) {
      const packed = next();
      const step = next();
      entry[row] = id += packed >>> 1;
      time[row] = now += step % 2 ? -(step + 1) / 2 : step / 2;
      count[row] = packed & 1 ? next() : count[row - 1] ?? 0;
      period[row] = packed & 1 ? next() : period[row - 1] ?? 0;
      extra[row] = packed & 1 ? next() : extra[row - 1] ?? 0;
    }
    this.rows = { entry, count, time, period, extra };
  }

  /** The weight and the samples of each entry, from one time up to another. Waits are clipped. */
  sums(measure, [from, to]) {
    const { entry, count, time, period, extra } = this.rows;
    const { flags, rowCount } = this;
    const [weights, samples] = [new Float64Array(this.entryCount), new Float64Array(this.entryCount)];
    const byExtra = measure.extra;
    for (let row = 0; row < rowCount; row++) {
      const begin = time[row];
      if (begin >= to) continue;
      const id = entry[row];
      const lasts = flags[id] & LASTS;
      const weight = lasts ? Math.min(begin + period[row], to) - Math.max(begin, from) : period[row];
      if (begin < from && !(lasts && weight > 0)) continue;
      const counts = !(flags[id] & CONTINUES) || begin <= from;
      if (counts) samples[id] += count[row];
      weights[id] += !byExtra ? weight : counts ? extra[row] : 0;
    }
    const events = new Set(measure.events);
    for (let id = 0; id < this.entryCount; id++)
      if (!events.has(this.event[id])) weights[id] = samples[id] = 0;
    return { weights, samples };
  }
}

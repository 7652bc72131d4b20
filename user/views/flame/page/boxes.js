// SPDX-License-Identifier: GPL-2.0-only
//
// A box is a frame of the graph, and stands for some nodes. The first of the graph's channels sets
// its width. Boxes find their children only when they are wide enough to show them, so the work
// follows the size of the screen, not of the profile.

class Box {
  #children = null;

  constructor(parent, frame, graph = parent.graph) {
    this.parent = parent;
    this.frame = frame;
    this.graph = graph;
    this.depth = parent ? parent.depth + 1 : 0;
    this.nodes = [];
    this.weight = 0;
  }

  /** Widest first. */
  get children() {
    if (!this.#children) {
      const found = new Map();
      this.forEachChild((frame, weight) => {
        let child = found.get(frame);
        if (!child) found.set(frame, child = new this.constructor(this, frame));
        child.weight += weight;
        return child.nodes;
      });
      this.#children = [...found.values()].filter(child => child.weight > 0)
        .sort((a, b) => b.weight - a.weight || a.frame - b.frame);
    }
    return this.#children;
  }

  /** The frames from the root down. */
  get path() {
    const frames = [];
    for (let box = this; box.parent; box = box.parent) frames.push(box.frame);
    return frames.reverse();
  }

  /** Goes down along a path, as far as it leads. */
  follow(path) {
    let box = this;
    for (const frame of path) {
      const child = box.children.find(one => one.frame === frame);
      if (!child) break;
      box = child;
    }
    return box;
  }
}

/** Its nodes are one function's lines, under one chain of callers. */
class TopDownBox extends Box {
  static root(stacks, channels) {
    const root = new TopDownBox(null, 0, { stacks, channels });
    root.nodes = [0];
    root.weight = channels[0].whole;
    return root;
  }

  #sum(numbers) { return this.nodes.reduce((sum, node) => sum + numbers[node], 0); }
  total(channel) { return this.#sum(this.graph.channels[channel].totals); }
  get own() { return this.#sum(this.graph.channels[0].own); }

  forEachChild(nodesOf) {
    const { stacks, channels: [{ totals }] } = this.graph;
    for (const parent of this.nodes)
      for (let node = stacks.firstChild[parent]; node; node = stacks.nextSibling[node])
        nodesOf(stacks.frameOf(node), totals[node]).push(node);
  }

  /** The paths to the outermost marked frames, heaviest first. */
  *pathsTo(marks) {
    const { stacks, channels: [{ totals }] } = this.graph;
    const innermost = stacks.innermost(marks);
    const nodes = [];
    for (let node = 1; node < stacks.size; node++) {
      if (innermost[node] === node && totals[node] > 0 && stacks.outermost[node]) nodes.push(node);
    }
    for (const node of nodes.sort((a, b) => totals[b] - totals[a]))
      yield stacks.framesFrom(node).reverse();
  }
}

/** Its nodes are pairs: a stack's leaf, and the node of its next frame outwards. */
class InvertedBox extends Box {
  static root(stacks, channels) {
    const root = new InvertedBox(null, 0, { stacks, channels });
    const add = leaf => root.nodes.push(leaf, leaf);
    channels.forEach((channel, index) => {
      for (const leaf of channel.leaves) {
        let earlier = 0;
        while (earlier < index && !channels[earlier].own[leaf]) earlier++;
        if (earlier === index) add(leaf);
      }
    });
    root.weight = channels[0].whole;
    return root;
  }

  total(channel) {
    const { own } = this.graph.channels[channel];
    let sum = 0;
    for (let at = 0; at < this.nodes.length; at += 2) sum += own[this.nodes[at]];
    return sum;
  }

  forEachChild(nodesOf) {
    const { stacks, channels: [{ own }] } = this.graph;
    for (let at = 0; at < this.nodes.length; at += 2) {
      const leaf = this.nodes[at];
      const node = this.nodes[at + 1];
      if (node) nodesOf(stacks.frameOf(node), own[leaf]).push(leaf, stacks.parent[node]);
    }
  }

  *pathsTo(marks) {
    const { stacks, channels: [{ own, leaves }] } = this.graph;
    const innermost = stacks.innermost(marks).slice();
    for (const leaf of leaves.filter(one => innermost[one]).sort((a, b) => own[b] - own[a]))
      yield stacks.framesFrom(leaf, stacks.parent[innermost[leaf]]);
  }
}

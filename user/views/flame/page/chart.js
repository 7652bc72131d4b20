// SPDX-License-Identifier: GPL-2.0-only
//
// Lays boxes out and paints them. The canvas is only as tall as the window, since a stack may be
// deeper than any canvas can be.

const ROW_HEIGHT = 19;
const NARROWEST = 0.75; // Pixels. A box's narrower children are drawn as one strip.
const TARGET = 12; // Pixels that a finger can hit.

/** Sizes a canvas for the screen's density, which clears it, and returns its context. */
function penFor(canvas, width, height) {
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `11.5px ${getComputedStyle(canvas).getPropertyValue("--mono")}`;
  pen.textBaseline = "middle";
  return pen;
}

function clipText(text, room) {
  return text.length > room ? `${text.slice(0, room - 1)}…` : text;
}

class Chart {
  /** `model` colours the boxes. */
  constructor(scroller, canvas, frames, model) {
    Object.assign(this, { scroller, canvas, frames, model });
    this.rows = []; // By depth, left to right: {box, x, width}, or a strip {parent, first, x, width}.
    this.focus = null; // The box that fills the width.
    this.skipped = 0; // Its widest children are left out, so that a strip fills the width.
    this.marks = null; // By function.
  }

  layOut(focus, skipped = 0) {
    this.focus = focus;
    this.skipped = skipped < focus.children.length ? skipped : 0;
    this.width = this.canvas.clientWidth;
    this.rows = [];
    if (focus.weight > 0) {
      for (let box = focus; box; box = box.parent)
        this.rows[box.depth] = [{ box, x: 0, width: this.width }];
      const scale = this.#scale();
      let row = this.#fittedRow(scale);
      for (; row.length; row = row.flatMap(({ box, x }) => box ? this.#children(box, x, scale) : []))
        this.rows.push(row);
    }
    this.canvas.parentNode.style.height = `${this.rows.length * ROW_HEIGHT}px`;
  }

  /** A strip that is opened always shows some of its boxes. */
  #scale() {
    if (!this.skipped) return this.width / this.focus.weight;
    const shown = this.focus.children.slice(this.skipped);
    const sum = shown.reduce((all, box) => all + box.weight, 0);
    return Math.max(this.width / sum, TARGET / shown[0].weight);
  }

  /** The children of the focus. Their strip is always wide enough to be opened. */
  #fittedRow(scale) {
    const row = this.#children(this.focus, 0, scale, this.skipped);
    const last = row.at(-1);
    if (!last || (last.box && last.x + last.width < this.width + 0.5)) return row;

    const strip = row.at(-1).box ? { parent: this.focus, first: row.length + this.skipped } : row.pop();
    const limit = this.width - TARGET;
    while (row.length > 1 && row.at(-1).x + NARROWEST > limit) {
      row.pop();
      strip.first--;
    }
    const end = row.length ? row.at(-1).x + row.at(-1).width : 0;
    strip.x = Math.min(end, limit);
    strip.width = Math.min(Math.max(strip.width ?? Infinity, TARGET), this.width - strip.x);
    if (strip.first > this.skipped || !this.skipped) row.push(strip);
    return row;
  }

  #children(parent, x, scale, first = 0) {
    const boxes = parent.children;
    const cells = [];
    for (; first < boxes.length && boxes[first].weight * scale >= NARROWEST && x < this.width; first++) {
      cells.push({ box: boxes[first], x, width: boxes[first].weight * scale });
      x += cells.at(-1).width;
    }
    let rest = 0;
    for (let at = first; at < boxes.length; at++) rest += boxes[at].weight;
    if (rest > 0) cells.push({ parent, first, x, width: rest * scale });
    return cells;
  }

  /** What is drawn at a point of the whole graph. */
  cellAt(x, y) {
    return this.rows[Math.floor(y / ROW_HEIGHT)]?.findLast(cell => x >= cell.x && x < cell.x + cell.width);
  }

  cellOf(box) {
    return this.rows[box.depth]?.find(cell => cell.box === box);
  }

  paint() {
    const height = Math.min(this.scroller.clientHeight, this.rows.length * ROW_HEIGHT);
    const top = Math.min(this.scroller.scrollTop, this.rows.length * ROW_HEIGHT - height);
    const pen = penFor(this.canvas, this.width, height);
    this.letterWidth = pen.measureText("m").width;
    this.ink = getComputedStyle(this.canvas).color;

    const first = Math.max(0, Math.floor(top / ROW_HEIGHT));
    this.rows.slice(first, Math.ceil((top + height) / ROW_HEIGHT)).forEach((row, index) => {
      const y = Math.round((first + index) * ROW_HEIGHT - top);
      for (const cell of row) {
        if (cell.box) this.#paintBox(pen, cell, y);
        else this.#paintStrip(pen, cell, y);
      }
    });
  }

  #isMarked(box) { return this.marks[this.frames[box.frame].function]; }

  #paintBox(pen, { box, x, width }, y) {
    const faded = this.marks ? !this.#isMarked(box) : box.depth < this.focus.depth;
    pen.globalAlpha = faded ? 0.22 : 1;
    pen.fillStyle = this.model.color(box);
    if (width < 4) {
      pen.fillRect(x, y, width > 2 ? width - 0.5 : width, ROW_HEIGHT - 1);
      return;
    }
    pen.beginPath();
    pen.roundRect(Math.round(x), y, Math.round(x + width) - Math.round(x) - 1, ROW_HEIGHT - 1, 2);
    pen.fill();

    const room = Math.floor((width - 8) / this.letterWidth);
    if (room < 3) return;
    pen.globalAlpha = faded ? 0.65 : 1;
    pen.fillStyle = faded ? this.ink : "#1d1f24";
    pen.fillText(clipText(this.frames[box.frame].label, room),
      Math.round(x) + 4, y + ROW_HEIGHT / 2, width - 6);
  }

  #paintStrip(pen, { parent: { children }, first, x, width }, y) {
    const shown = this.marks
      ? children.find((box, at) => at >= first && this.#isMarked(box)) : children[first];
    if (width >= TARGET) pen.clearRect(x, y, width, ROW_HEIGHT - 1);
    pen.globalAlpha = shown ? 0.5 : 0.12;
    pen.fillStyle = this.model.color(shown ?? children[first]);
    pen.fillRect(x, y, width, ROW_HEIGHT - 1);
  }
}

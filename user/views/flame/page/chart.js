// SPDX-License-Identifier: GPL-2.0-only
//
// Lays boxes out and paints them. The canvas is only as tall as the window, since a stack may be
// deeper than any canvas can be.

const ROW_HEIGHT = 19;
const NARROWEST = 0.75; // Pixels. A box's narrower children are drawn as one strip.

class Chart {
  /** `model` colours the boxes. */
  constructor(scroller, canvas, frames, model) {
    Object.assign(this, { scroller, canvas, frames, model });
    this.rows = []; // By depth, left to right: {box, x, width}, or a strip {boxes, first, x, width}.
    this.focus = null; // The box that fills the width.
    this.matches = null; // By frame.
    this.font = `11.5px ${getComputedStyle(canvas).getPropertyValue("--mono")}`;
  }

  layOut(focus) {
    this.focus = focus;
    this.width = this.canvas.clientWidth;
    this.rows = [];
    if (focus.totals[0] > 0) {
      for (let box = focus; box; box = box.parent)
        this.rows[box.depth] = [{ box, x: 0, width: this.width }];
      const scale = this.width / focus.totals[0];
      for (let row = this.rows.at(-1); (row = this.#rowBelow(row, scale)).length;)
        this.rows.push(row);
    }
    this.canvas.parentNode.style.height = `${this.rows.length * ROW_HEIGHT}px`;
    this.paint();
  }

  #rowBelow(row, scale) {
    const below = [];
    for (let { box, x } of row) {
      const boxes = box?.children ?? [];
      let first = 0;
      for (; first < boxes.length && boxes[first].totals[0] * scale >= NARROWEST; first++) {
        below.push({ box: boxes[first], x, width: boxes[first].totals[0] * scale });
        x += below.at(-1).width;
      }
      let rest = 0;
      for (let at = first; at < boxes.length; at++) rest += boxes[at].totals[0];
      if (rest > 0) below.push({ boxes, first, x, width: rest * scale });
    }
    return below;
  }

  /** What is drawn at a point of the whole graph. */
  cellAt(x, y) {
    return this.rows[Math.floor(y / ROW_HEIGHT)]?.find(cell => x >= cell.x && x < cell.x + cell.width);
  }

  cellOf(box) {
    return this.rows[box.depth]?.find(cell => cell.box === box);
  }

  paint() {
    const height = Math.min(this.scroller.clientHeight, this.rows.length * ROW_HEIGHT);
    const top = Math.min(this.scroller.scrollTop, this.rows.length * ROW_HEIGHT - height);
    this.canvas.style.height = `${height}px`;
    this.canvas.width = Math.round(this.width * devicePixelRatio);
    this.canvas.height = Math.round(height * devicePixelRatio);

    const pen = this.canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = this.font;
    pen.textBaseline = "middle";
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

  #paintBox(pen, { box, x, width }, y) {
    const faded = this.matches ? !this.matches[box.frame] : box.depth < this.focus.depth;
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
    const { label } = this.frames[box.frame];
    pen.globalAlpha = faded ? 0.65 : 1;
    pen.fillStyle = faded ? this.ink : "#1d1f24";
    pen.fillText(label.length > room ? `${label.slice(0, room - 1)}…` : label,
      Math.round(x) + 4, y + ROW_HEIGHT / 2, width - 6);
  }

  #paintStrip(pen, { boxes, first, x, width }, y) {
    const shown = this.matches
      ? boxes.find((box, at) => at >= first && this.matches[box.frame]) : boxes[first];
    pen.globalAlpha = shown ? 0.5 : 0.12;
    pen.fillStyle = this.model.color(shown ?? boxes[first]);
    pen.fillRect(x, y, width, ROW_HEIGHT - 1);
  }
}

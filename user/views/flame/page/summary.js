// SPDX-License-Identifier: GPL-2.0-only
//
// How far the chains can be trusted, and what would mend those that cannot.

class Summary {
  constructor(ui, data, frames) {
    Object.assign(this, { ui, advice: data.advice, frames });
    ui.notices.append(...data.notices.map(notice => element("p", notice)));
    ui.notices.hidden = !data.notices.length;
    const places = ({ subject, kernel, functions }) => {
      const named = functions.filter(Boolean);
      const rest = named.length > 3 ? ` and ${formatCount(named.length - 3)} more` : "";
      return `${subject}, ${kernel ? "kernel" : "user"} stack` +
        (named.length ? `, at ${named.slice(0, 3).join(", ")}${rest}` : "");
    };
    ui.whole.append(
      ...data.summaries.flatMap(({ label, text }) =>
        [element("h3", `${label}all events and threads`), element("pre", text)]),
      ...data.advice.flatMap(one => [element("h3", places(one)), ...Summary.paragraphs(one)]));
    ui.summaries.onclick = () => this.toggle(ui.whole.hidden);
  }

  static paragraphs({ cause, cure }) {
    return [element("p.advice", `Cause: ${cause}`), element("p.advice", `Cure: ${cure}`)];
  }

  /** Returns whether that changed anything. */
  toggle(open) {
    if (open !== this.ui.whole.hidden) return false;
    this.ui.whole.hidden = !open;
    this.ui.summaries.ariaExpanded = open;
    return true;
  }

  show(headings) {
    this.ui.summaries.replaceChildren(...headings.map(({ label, qualities, duration, lost }) => {
      const samples = qualities.reduce((sum, count) => sum + count);
      const shares = ["complete", "guessed", "incomplete", "in exit or exec"].flatMap((words, at) =>
        qualities[at] || (samples && !at) ? [`${formatShare(qualities[at], samples)} ${words}`] : []);
      const words = [formatCount(samples, "sample") + (duration ? ` in ${formatTime(duration)}` : ""),
        ...shares, ...lost ? [`${formatCount(lost)} lost`] : []];
      const meter = element("span.meter", ...qualities.map(count => {
        const part = element("span");
        part.style.flex = `${count} 0 ${count ? 2 : 0}px`;
        return part;
      }));
      return element("span", meter, label + words.join(", "));
    }));
  }

  /** For a box that is a guess, a reason for missing callers, or in a chain that has such a reason. */
  adviceFor(box, inverted) {
    const frame = one => this.frames[one.frame];
    let subject = box;
    if (frame(box).kind !== "guessed" && !inverted)
      while (subject.parent && frame(subject).kind !== "incomplete") subject = subject.parent;
    const { kind, name } = frame(subject);
    if (kind !== "guessed" && kind !== "incomplete") return [];

    // The advice depends on the callee.
    let callee = inverted ? subject.parent : subject.children[0];
    for (let below = box; below !== subject; below = below.parent) callee = below;
    const fitting = this.advice.filter(one => one.subject === (kind === "guessed" ? kind : name));
    while (callee && !inverted && frame(callee).kind === "inlined") [callee] = callee.children;
    const found = fitting.find(one => callee && one.functions.includes(frame(callee).name)) ?? fitting[0];
    return found ? Summary.paragraphs(found) : [];
  }
}

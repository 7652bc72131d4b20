// SPDX-License-Identifier: GPL-2.0-only
//
// Regular expressions in linear time. The browser's own backtrack, so that ".*.*sort" would freeze
// the page on long C++ names. Here they only check the syntax and match single characters; the
// rest is an automaton whose states are made as the names need them.

class Pattern {
  static #TOKEN = new RegExp([
    /\[\^?(?:\\.|[^\]\\])*\]/, /\\(?:x[\da-fA-F]{2}|u[\da-fA-F]{4}|.)/, /\(\?(?::|<\w+>|.)/,
    /(?:[*+?]|\{\d+(?:,\d*)?\})\??/, /./,
  ].map(part => part.source).join("|"), "gs");

  static #MOST_STEPS = 1000;
  static #MOST_STATES = 5000;

  #tokens;
  #flags;
  #steps = [{ accepts: true }]; // Or {character, next}, {assertion, next} or {branches}.
  #states = new Map();
  #first;
  #start;

  /** Throws a SyntaxError. */
  constructor(source, flags) {
    new RegExp(source, flags);
    this.#flags = `${flags}s`;
    this.#tokens = (source.match(Pattern.#TOKEN) ?? []).reverse();
    this.#first = this.#alternatives()(0);
    this.#start = this.#state([], "start");
  }

  // Each of the next four returns a function that adds the steps for its part, which lead to
  // `next`, and returns the first of them.

  #alternatives() {
    const parts = [this.#sequence()];
    while (this.#tokens.pop() === "|") parts.push(this.#sequence());
    return next => this.#add({ branches: parts.map(part => part(next)) });
  }

  #sequence() {
    const parts = [];
    while (![undefined, "|", ")"].includes(this.#tokens.at(-1))) parts.push(this.#repetition());
    return next => parts.reduceRight((after, part) => part(after), next);
  }

  #repetition() {
    const part = this.#atom();
    const [, sign, low, comma, high] = /^(?:([*+?])|\{(\d+)(,?)(\d*)\})/.exec(this.#tokens.at(-1)) ?? [];
    if (!sign && !low) return part;
    this.#tokens.pop();
    const [least, most] = { "*": [0, Infinity], "+": [1, Infinity], "?": [0, 1] }[sign] ??
      [Number(low), Number(comma ? high || Infinity : low)];
    return next => {
      let first = next;
      if (most === Infinity) {
        first = this.#add({ branches: [next] });
        this.#steps[first].branches.push(part(first));
      }
      for (let count = least; count < most && most !== Infinity; count++)
        first = this.#add({ branches: [next, part(first)] });
      for (let count = 0; count < least; count++) first = part(first);
      return first;
    };
  }

  #atom() {
    const token = this.#tokens.pop();
    if (/^(\(\?.$|\\[\dkc])/.test(token) && token !== "(?:")
      throw new SyntaxError("look-arounds and back-references are not supported");
    if (token[0] === "(") return this.#alternatives();
    if (["^", "$", "\\b", "\\B"].includes(token)) return next => this.#add({ assertion: token, next });
    const character = new RegExp(token, this.#flags);
    return next => this.#add({ character, next });
  }

  #add(step) {
    if (this.#steps.length > Pattern.#MOST_STEPS) throw new SyntaxError("it is too large");
    return this.#steps.push(step) - 1;
  }

  /** `before` is what the last character was: "start", "word" or "other". */
  #state(steps, before) {
    const key = before + steps;
    if (this.#states.size > Pattern.#MOST_STATES) {
      this.#states.clear();
      this.#start.moves = [];
    }
    if (!this.#states.has(key)) this.#states.set(key, { steps, before, moves: [] });
    return this.#states.get(key);
  }

  /** The state after a character, or true after a match. Code 0 is the end of the text. */
  #move({ steps, before }, code) {
    const letter = code ? String.fromCharCode(code) : "";
    const after = /\w/.test(letter) ? "word" : "other";
    const edge = (before === "word") !== (after === "word");
    const holds = { "^": before === "start", "$": !code, "\\b": edge, "\\B": !edge };
    const reached = new Set([this.#first, ...steps]);
    const taken = new Set();
    for (const index of reached) {
      const { accepts, branches, assertion, character, next } = this.#steps[index];
      if (accepts) return true;
      branches?.forEach(branch => reached.add(branch));
      if (holds[assertion]) reached.add(next);
      if (character?.test(letter)) taken.add(next);
    }
    return this.#state([...taken].sort(), after);
  }

  test(text) {
    let state = this.#start;
    for (let at = 0; at <= text.length && state !== true; at++) {
      const code = at < text.length ? text.charCodeAt(at) : 0;
      state = state.moves[code] ??= this.#move(state, code);
    }
    return state === true;
  }
}

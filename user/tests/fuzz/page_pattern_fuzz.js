// SPDX-License-Identifier: GPL-2.0-only
//
// Usage: node page_pattern_fuzz.js [COUNT [SEED]]
//
// Compares the page's regular expressions with RegExp, on random patterns and texts.

const fs = require("node:fs");
const vm = require("node:vm");

const source = fs.readFileSync(`${__dirname}/../../views/flame/page/pattern.js`, "utf8");
const Pattern = vm.runInThisContext(`${source}; Pattern`);
const PARTS = String.raw`a b B _ : . * + ? *? | ( ) (?: (?<n> ^ $ \b \B \w \. \( [ab] [^a] [\]] [ ] { }
  {2} {1,} {0,2} \ \1 (?= \x61`.split(/\s+/);

const count = Number(process.argv[2] ?? 1e6);
let seed = Number(process.argv[3] ?? Date.now() % 2147483646 + 1);
const below = limit => (seed = seed * 48271 % 2147483647) % limit;
const some = (parts, most) =>
  Array.from({ length: below(most) }, () => parts[below(parts.length)]).join("");

function compile(Kind, text, flags) {
  try {
    return new Kind(text, flags);
  } catch (error) {
    if (error instanceof SyntaxError) return null;
    throw error;
  }
}

for (let done = 0; done < count;) {
  const [text, flags] = [some(PARTS, 9), below(2) ? "i" : ""];
  const [ours, theirs] = [compile(Pattern, text, flags), compile(RegExp, text, flags)];
  if (!ours && theirs && !/\\1|\(\?=/.test(text)) throw new Error(`/${text}/ was refused`);
  if (!ours) continue;
  for (let round = 0; round < 8; round++) {
    const name = some([..."aabB_:.(]{"], 8);
    if (ours.test(name) !== theirs.test(name)) throw new Error(`/${text}/${flags} on "${name}"`);
  }
  done++;
}
console.log(`${count} patterns agree`);

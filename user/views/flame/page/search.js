// SPDX-License-Identifier: GPL-2.0-only
//
// What a query means. Names are full of brackets and stars, so a query is a regular expression only
// if it has something that nothing else would explain, and no name holds it as it stands.

function globSource(glob) {
  return glob.replace(/\[[!^]?.[^\]]*\]|\\?./gs, part => {
    if (part[0] === "[" && part.length > 1) return part.replace(/^\[!/, "[^").replace(/\](?!$)/, "\\]");
    return { "*": ".*", "?": "." }[part] ?? part.at(-1).replace(/\W/, "\\$&");
  });
}

/**
 * Returns the functions that match as `all`, those whose very name it is as `exact`, and an
 * `error` for a bad pattern. Case counts if the query has a capital letter.
 */
function search(functions, query) {
  const anyCase = query === query.toLowerCase();
  const flags = anyCase ? "i" : "";
  const named = key => functions.filter(one => one[key] === query);
  const [exact = []] = ["name", "label", "bare"].map(named).filter(found => found.length);

  const asText = () => {
    const plain = functions.filter(one =>
      (anyCase ? one.lower ??= one.name.toLowerCase() : one.name).includes(query));
    return exact.length ? [...new Set([...exact, ...plain])] : plain;
  };
  // As in the client, where case always counts, and scopes and arguments may be left out.
  const asGlob = () => {
    const whole = new Pattern(`^${globSource(query)}$`, "");
    const scoped = new Pattern(`(^|::)${globSource(query)}$`, "");
    return functions.filter(one => whole.test(one.name) || scoped.test(one.bare));
  };
  const asExpression = () => {
    const pattern = new Pattern(query, flags);
    return functions.filter(one => pattern.test(one.name));
  };

  let ways = [asText];
  if (/[|^$\\]|\.[*+]|[\])][+{]/.test(query.replace("[^", "["))) ways = [asText, asExpression];
  else if (/[*?]/.test(query) && !exact.length) ways = [asGlob, asText];
  else if (query.includes("[")) ways = [asText, asGlob];
  try {
    let all = [];
    for (const way of ways) if (!all.length) all = way();
    return { all, exact };
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    return { all: [], exact, error: error.message.replace(/^.*: /s, "").toLowerCase() };
  }
}

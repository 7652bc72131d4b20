// SPDX-License-Identifier: GPL-2.0-only
const js = require("@eslint/js");
const globals = require("globals");

module.exports = [
  js.configs.recommended,
  { languageOptions: { sourceType: "script", globals: { ...globals.browser, ...globals.node } } },
  { rules: { eqeqeq: "error", "prefer-const": ["error", { destructuring: "all" }] } },
];

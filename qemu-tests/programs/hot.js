// SPDX-License-Identifier: GPL-2.0-only
// Makes one system call from compiled code in each round.
function inner() {
  return process.ppid;
}

function outer(rounds) {
  let sum = 0;
  for (let i = 0; i < rounds; i++) sum += inner();
  return sum;
}

outer(100);

// Records which lines of the measured files this Node runs, for Mocha and `node --test`.
"use strict";
const { readFileSync } = require("fs");
const { fileURLToPath } = require("url");
const { OPTIONS, writeLines } = require("./channel.cjs");

function start() {
  let session;
  try {
    session = new (require("inspector").Session)();
    session.connect();
  } catch (error) {
    return; // `node --test` itself has no inspector; its children do
  }
  session.post("Profiler.enable");
  session.post("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
  process.on("exit", () => {
    session.post("Profiler.takePreciseCoverage", (error, taken) => error || record(taken.result));
  });
}

function record(scripts) {
  const found = { ran: {}, compiled: [] };
  for (const { url, functions } of scripts) {
    const file = url.startsWith("file:") ? fileURLToPath(url) : url;
    if (!OPTIONS.measure_js.includes(file)) continue;
    const source = readFileSync(file, "utf8");
    const ranges = functions.flatMap((each) => each.ranges);
    // A loader may drop a byte order mark, and nothing more.
    const dropped = source.length - ranges[0].endOffset;
    if (dropped === 0 || (dropped === 1 && source.startsWith("\ufeff"))) {
      found.ran[file] = [...(found.ran[file] || []), ...linesRun(source.slice(dropped), ranges)];
    } else {
      found.compiled.push(file);
    }
  }
  writeLines("v8", found);
}

/** A line ran if its first character did. Inner ranges overrule the outer ones. */
function linesRun(source, ranges) {
  const ran = new Uint8Array(source.length);
  const size = (range) => range.endOffset - range.startOffset;
  for (const range of ranges.sort((a, b) => size(b) - size(a))) {
    ran.fill(range.count ? 1 : 0, range.startOffset, range.endOffset);
  }
  const lines = [];
  let offset = 0;
  source.split("\n").forEach((line, index) => {
    if (ran[offset + Math.max(line.search(/[^\s}]/), 0)]) lines.push(index + 1);
    offset += line.length + 1;
  });
  return lines;
}

module.exports = { start };

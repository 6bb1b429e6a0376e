// What Boulder asked of a probe, and how the probe answers. channel.py is its twin.
"use strict";
// Taken now, since tests replace them.
const { openSync, writeSync, readFileSync, realpathSync } = require("fs");
const { stringify } = JSON;
const path = require("path");

const SCRATCH = path.dirname(__dirname);
const ASK = JSON.parse(readFileSync(path.join(SCRATCH, "ask.json"), "utf8"));
const DETAIL_SIZE = 8000;

function newPath(folder, source) {
  const name = `${source}@${Date.now()}-${process.pid}-${process.hrtime()[1]}`;
  return path.join(SCRATCH, folder, name);
}

/** Whether a test started this runner. Its results are that test's business. */
function isNested() {
  return ASK.busy in process.env;
}

function isWanted(file) {
  try {
    return !ASK.files.length || ASK.files.includes(realpathSync(file));
  } catch (error) {
    return false;
  }
}

function writeLines(source, found) {
  writeSync(openSync(newPath("lines", source), "a"), stringify(found));
}

function describeError(error) {
  if (!(error instanceof Object)) return String(error);
  const shown = (value) => (typeof value === "string" ? value : require("util").inspect(value));
  const parts = [error.message];
  if (error.expected !== undefined || error.actual !== undefined) {
    parts.push(`expected: ${shown(error.expected)}`, `got: ${shown(error.actual)}`);
  }
  return [...parts, String(error.stack || "").replace(error.message, "")].join("\n");
}

/** What a report says of a test that threw these errors, beside their text. */
function aboutErrors(errors, file) {
  if (errors.length && errors.every((error) => readsMissingName(error, file))) {
    return { failure: "missing" };
  }
  return { is_assertion: errors.some(isAssertion) };
}

function isAssertion(error) {
  if (!(error instanceof Object)) return false;
  const text = `${error.name} ${withoutColour(String(error.message))}`;
  const saysSo = /^\S*Assert|^\S+ (Error: )?(expect(ed)?\b|assert\b|Assertion|Snapshot )/;
  return Boolean(error.matcherResult) || "expected" in error || saysSo.test(text);
}

/** As `calc.LIMITS.most` does in the test itself, when there is no `LIMITS`. */
function readsMissingName(error, file) {
  const thrown = /Cannot read propert.* of undefined.*\n(.*)/.exec((error && error.stack) || "");
  return Boolean(thrown && file) && thrown[1].includes(path.basename(file));
}

function withoutColour(text) {
  return text.replace(/\x1b\[[0-9;]*m/g, "");
}

/** One run of a runner, written a line at a time so that a crash leaves what came before. */
class ReportWriter {
  constructor(runner) {
    this.descriptor = openSync(newPath("reports", runner), "a");
    this.add({ folder: process.cwd() });
    process.env[ASK.busy] = String(process.pid);
  }

  case(file, titles, status, detail = "", more = {}) {
    const plain = withoutColour(detail).slice(0, DETAIL_SIZE);
    this.add({ file: file || null, titles, status, detail: plain, ...more });
  }

  loadError(file, detail) {
    this.case(file, [], "failed", detail, { is_load_error: true });
  }

  end(isComplete) {
    this.add({ is_complete: isComplete });
    delete process.env[ASK.busy];
  }

  add(entry) {
    writeSync(this.descriptor, stringify(entry) + "\n");
  }
}

module.exports = {
  ASK,
  SCRATCH,
  ReportWriter,
  aboutErrors,
  describeError,
  isNested,
  isWanted,
  newPath,
  writeLines,
};

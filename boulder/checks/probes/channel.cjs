// What Boulder asked of a probe, and how the probe answers. channel.py is its twin.
"use strict";
// Taken now, since tests replace them.
const { openSync, readFileSync, readdirSync, realpathSync, rmSync, writeSync } = require("fs");
const { stringify } = JSON;
const path = require("path");

const FOLDER = path.dirname(__dirname);
const OPTIONS = JSON.parse(readFileSync(path.join(FOLDER, "options.json"), "utf8"));
const DETAIL_SIZE = 8000;
const RUNNING = path.join(FOLDER, "running"); // a file for each process that is running tests

// The full name of each test that need only be found. Runners choose by name, in all files alike.
const PRESUMED = new Set(Object.keys(OPTIONS.presumed).map((id) => id.replace(/^.*?::/s, "")));
if (PRESUMED.size > 10000) PRESUMED.clear(); // a pattern of them all would be slower than they are
const PRESUMED_AS_MATCHED = new Set([...PRESUMED].map(asMatched));
const IS_PARTIAL = OPTIONS.is_narrowed || PRESUMED.size > 0 || Boolean(OPTIONS.mutants);

function newPath(folder, source) {
  const name = `${source}@${Date.now()}-${process.pid}-${process.hrtime()[1]}`;
  return path.join(FOLDER, folder, name);
}

/** Whether a test started this runner. Its results are that test's business. */
function isNested() {
  if (OPTIONS.busy in process.env) return true;
  const running = readdirSync(RUNNING); // the test may have cleared the environment
  return running.length > 0 && thisProcessAndItsAncestors().some((pid) => running.includes(pid));
}

/** Without /proc, as on macOS, only the parent is known. */
function thisProcessAndItsAncestors() {
  const pids = [String(process.pid), String(process.ppid)];
  try {
    for (;;) {
      const stat = readFileSync(`/proc/${pids[pids.length - 1]}/stat`, "utf8");
      pids.push(stat.split(")").pop().split(" ")[2]);
    }
  } catch (error) {
    return pids;
  }
}

/** The test files to run, when the run is narrowed. */
function wantedFiles() {
  const withAskedTests = Object.keys(OPTIONS.titles);
  if (!withAskedTests.length) return OPTIONS.files;
  return withAskedTests.filter((file) => !OPTIONS.files.length || OPTIONS.files.includes(file));
}

function isWanted(file) {
  try {
    return !OPTIONS.is_narrowed || wantedFiles().includes(realpathSync(file));
  } catch (error) {
    return false;
  }
}

/** For each test asked for in these files, a pattern for each of its titles. None means all. */
function askedTitles(files) {
  const tests = files.flatMap((file) => OPTIONS.titles[file] || []);
  return tests.some((titles) => !titles[0]) ? [] : tests;
}

/** A pattern for the full names of the asked tests that the check's own pattern also matches. */
function namePattern(own) {
  const names = askedTitles(wantedFiles()).map((titles) => titles.join("(?: | > |::)"));
  let asked = names.length ? `(?=\\s*(?:${names.join("|")})$)` : "";
  if (PRESUMED.size) {
    const escaped = [...PRESUMED].join("\0").replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
    asked += `(?!\\s*(?:${escaped.replace(/::/g, "(?: | > |::)").replace(/\0/g, "|")})$)`;
  }
  return own ? `^${asked}[^]*?(?:${own})` : `^${asked}`;
}

function choosesByName() {
  return Object.keys(OPTIONS.tests).length > 0 || PRESUMED.size > 0;
}

/** Whatever the pattern leaves out must count as presumed, or it would seem to be skipped. */
function isPresumed(titles) {
  return PRESUMED_AS_MATCHED.has(asMatched(titles.join("::")));
}

/** A pattern cannot tell where a title ends, and Jest's ignores case. */
function asMatched(name) {
  const spaced = name.replace(/::| > /g, " ");
  return spaced.trim().toLowerCase();
}

function writeLines(source, found) {
  writeSync(openSync(newPath("lines", source), "a"), stringify(found));
}

function describeError(error) {
  if (!(error instanceof Object)) return String(error);
  const parts = [error.message];
  if (error.expected !== undefined || error.actual !== undefined) {
    const [expected, got] = withoutCommonEnds(linesOf(error.expected), linesOf(error.actual));
    parts.push(`expected: ${expected}`, `got: ${got}`);
  }
  return [...parts, String(error.stack || "").replace(error.message, "")].join("\n");
}

function linesOf(value) {
  const shown = typeof value === "string" ? value : require("util").inspect(value, { depth: 8 });
  return shown.split("\n");
}

/** Two long values, such as snapshots, would not fit in a report. Keep the part that differs. */
function withoutCommonEnds(one, other) {
  while (one.length > 3 && one[0] === other[0] && one[1] === other[1]) {
    one.shift();
    other.shift();
  }
  while (one.length > 3 && one.at(-1) === other.at(-1) && one.at(-2) === other.at(-2)) {
    one.pop();
    other.pop();
  }
  return [one.join("\n"), other.join("\n")];
}

/** What a report says of a test that threw these errors, beside their text. */
function aboutErrors(errors, file) {
  if (errors.length && errors.every((error) => readsMissingName(error, file))) {
    return { failure: "missing" };
  }
  return { is_assertion: errors.some(isAssertion) };
}

function isAssertion(error) {
  if (Object(error) !== error) return false; // Jest's tests have an `Object` of their own
  const text = `${error.name} ${withoutColour(String(error.message))}`;
  const saysSo =
    /^\S*Assert|^TestingLibrary|^\S+ (Error: )?(expect(ed)?\b|assert\b|Assertion|Snapshot )/;
  // Vitest 2 gives any error these two, as the text "undefined".
  const compares =
    "expected" in error && [error.expected, error.actual].some((each) => each !== "undefined");
  return Boolean(error.matcherResult) || compares || saysSo.test(text);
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
    process.env[OPTIONS.busy] = String(process.pid);
    this.mark = path.join(RUNNING, String(process.pid));
    openSync(this.mark, "a");
  }

  case(file, titles, status, detail = "", more = {}) {
    const plain = withoutColour(detail).slice(0, DETAIL_SIZE);
    const presumed = status === "skipped" &&
      isPresumed(titles) && { status: "passed", is_presumed: true };
    // Among mutants, the runner's own word on a test is that of its control.
    const control = OPTIONS.mutants &&
      status === "failed" && { mutant: 0, reached: [], altered: [] };
    this.add({
      file: file || null,
      titles,
      status,
      detail: plain,
      ...more,
      ...presumed,
      ...control,
    });
  }

  loadError(file, detail) {
    this.case(file, [], "failed", detail, { is_load_error: true });
  }

  end(isComplete) {
    this.add({ is_complete: isComplete });
    delete process.env[OPTIONS.busy];
    rmSync(this.mark, { force: true });
  }

  add(entry) {
    writeSync(this.descriptor, stringify(entry) + "\n");
  }
}

/** Reports a run among mutants. Runners kill their workers, so any entry may be the last. */
const mutantReport = {
  isComplete: true,
  add(file, titles, status, noted) {
    this.descriptor = this.descriptor || openSync(newPath("reports", "node"), "a");
    const entry = { folder: OPTIONS.root, file, titles, status, ...noted };
    writeSync(this.descriptor, stringify({ ...entry, is_complete: this.isComplete }) + "\n");
  },
};

if (OPTIONS.keep_going && !isNested()) {
  for (const name of Object.keys(process.env)) {
    if (name.match(OPTIONS.snapshot_variables)) delete process.env[name];
  }
}

module.exports = {
  OPTIONS,
  FOLDER,
  IS_PARTIAL,
  ReportWriter,
  aboutErrors,
  askedTitles,
  choosesByName,
  describeError,
  isAssertion,
  isNested,
  isPresumed,
  isWanted,
  mutantReport,
  namePattern,
  newPath,
  wantedFiles,
  writeLines,
};

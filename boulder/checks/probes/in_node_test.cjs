// Listens to the stream that feeds `node --test`'s reporters. A reporter of Boulder's own would
// crash a run that names one too.
"use strict";
const { ChildProcess } = require("child_process");
const { readFileSync } = require("fs");
const path = require("path");
const { Readable } = require("stream");
const channel = require("./channel.cjs");
const { OPTIONS, ReportWriter, aboutErrors, askedTitles, describeError, isWanted } = channel;

const OFF_IN_A_TRIAL = /^--test-(update-snapshots|rerun-failures=)/;
const leftOut = new Set();

function attach() {
  const recorder = new Recorder(new ReportWriter("node"));
  const emit = Readable.prototype.emit;
  Readable.prototype.emit = function (type, data) {
    if (typeof type === "string" && type.startsWith("test:")) recorder.read(type, data);
    return emit.apply(this, arguments);
  };
  process.on("exit", () => recorder.report.end(true));
  applyOptions();
}

/** Each test file has a process of its own, whose arguments say what it runs. */
function applyOptions() {
  const { spawn } = ChildProcess.prototype;
  let hasFailed = false;
  ChildProcess.prototype.spawn = function (options) {
    if (options.envPairs.some((pair) => pair.startsWith("NODE_TEST_CONTEXT="))) {
      const [node, ...words] = options.args;
      const file = path.resolve(words[words.length - 1]);
      if (!isWanted(file) || (hasFailed && OPTIONS.stop_at_first_failure)) leftOut.add(file);
      options.args = [node, ...(leftOut.has(file) ? ["--version"] : wordsFor(file, words))];
      this.once("exit", (code) => (hasFailed = hasFailed || code !== 0));
    }
    return spawn.call(this, options);
  };
}

function wordsFor(file, given) {
  const words = given.filter((word) => !(OPTIONS.keep_going && OFF_IN_A_TRIAL.test(word)));
  // One more pattern would widen the check's own.
  if (words.some((word) => word.startsWith("--test-name-pattern"))) return words;
  // A subtest is only reached through the test around it.
  const at = /\.test\(/.test(sourceOf(file)) ? 0 : -1;
  const titles = askedTitles([file]).map((each) => each.at(at));
  return [...titles.map((title) => `--test-name-pattern=(?:^|::)${title}(?:$|::)`), ...words];
}

function attachToChild() {
  if (OPTIONS.mutants) require("./node_reruns.cjs").nodeTest();
  const exit = process.exit;
  process.exit = function (code) {
    const isByNode = /node:internal/.test(String(new Error().stack).split("\n")[2]);
    if (!code && !isByNode && usesNodeTest(process.argv[1])) new ReportWriter("node").end(false);
    return exit.apply(this, arguments);
  };
}

class Recorder {
  constructor(report) {
    this.report = report;
    this.titles = [];
    this.errors = new Map();
  }

  read(type, data) {
    if (type === "test:start") {
      this.titles.splice(data.nesting, Infinity, data.name);
    } else if (type === "test:stderr") {
      const file = path.resolve(data.file || "");
      this.errors.set(file, ((this.errors.get(file) || "") + data.message + "\n").slice(-8000));
    } else if (type === "test:pass" || type === "test:fail") {
      this.record(data, type === "test:fail");
    }
  }

  record({ name, nesting, file: place, details = {}, skip, todo, expectFailure }, hasFailed) {
    const file = place && path.resolve(place.replace(/^file:.*/, require("url").fileURLToPath));
    const { error = {}, type } = details;
    const titles = [...this.titles.slice(0, nesting), name];
    if (nesting === 0 && path.resolve(name) === file) {
      this.recordFile(file, hasFailed, error);
    } else if (skip || todo || skip === "" || todo === "" || (expectFailure && !hasFailed)) {
      this.report.case(file, titles, "skipped");
    } else if (hasFailed && !(type === "suite" && error.failureType === "subtestsFailed")) {
      const thrown = error.cause || error;
      const about = aboutErrors([thrown], file);
      about.is_by_subtests = error.failureType === "subtestsFailed";
      this.report.case(file, titles, "failed", describeError(thrown), about);
    } else if (type !== "suite") {
      this.report.case(file, titles, "passed");
    }
  }

  /** A file that declares no test is one itself: a script of plain assertions. */
  recordFile(file, hasFailed, error) {
    const detail = this.errors.get(file) || describeError(error);
    if (leftOut.has(file) || error.failureType === "subtestsFailed") return;
    if (!usesNodeTest(file) && sourceOf(file).trim()) {
      const about = { is_assertion: detail.includes("AssertionError") };
      this.report.case(file, [], hasFailed ? "failed" : "passed", hasFailed ? detail : "", about);
    } else if (hasFailed) {
      this.report.loadError(file, detail);
    }
  }
}

function usesNodeTest(file) {
  return sourceOf(file).includes("node:test");
}

function sourceOf(file) {
  try {
    return readFileSync(file, "utf8");
  } catch (error) {
    return "";
  }
}

module.exports = { attach, attachToChild };

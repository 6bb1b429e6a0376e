// Tries mutants on each test, right after the test's first run. mutants.py is its twin.
//
// Node cannot fork, so a run may leave state behind. A run under a mutant therefore counts only once
// the test has passed again with none. If it does not, whatever it reached stays unclear.
"use strict";
const {
  existsSync,
  fstatSync,
  openSync,
  readSync,
  statSync,
  writeFileSync,
  writeSync,
} = require("fs");
const path = require("path");
const { setImmediate } = require("timers");
const { FOLDER, OPTIONS, isAssertion, mutantReport, newPath } = require("./channel.cjs");
const { Run, leaveUnclear, now, switchTo } = require("./node_switches.cjs");

const NONE = 0;
const EVERY = -1;
const { numbers, results, judged, seconds } = OPTIONS.mutants;
const STARTED = now() - (Date.now() - statSync(path.join(FOLDER, "options.json")).mtimeMs);
const LEAST_MILLISECONDS = 500;
const LEAST_STEPS = 100000;
const SLOWDOWN = 10;

const LOG = (process.env.BOULDER_MUTANT_LOG = newPath("mutants", "log"));
const log = { descriptor: openSync(LOG, "a+"), read: 0, on: openSync(`${LOG}.on`, "w") };
const noticedByJudged = new Set();
let hasRerun = false;

/** A test's runs. A runner calls `settle` at the end of each, and `again` after its hooks. */
class Reruns {
  constructor(file, titles) {
    this.plan = runsOf({ file, titles });
    this.begin(this.plan.next().value);
  }

  begin({ mutant, limits = {} }) {
    this.notes = [];
    this.limit = limits.milliseconds;
    this.started = now();
    this.run = switchTo(new Run(mutant, (...words) => this.notes.push(words), limits));
    writeSync(log.on, `${mutant} ${this.limit || 0} `, 0);
  }

  /** Lets unhandled rejections surface, and fails the control that must fail. */
  async settle() {
    await new Promise(setImmediate);
    if (this.run.mutant === EVERY) throw new Error("Boulder made this test fail on purpose");
  }

  /** Takes what the run threw, or null if it was skipped. Returns whether to run once more. */
  again(errors) {
    const { mutant, steps, isStopped } = this.run;
    switchTo();
    writeSync(log.on, "0 0 ", 0);
    const notes = [...this.notes, ...notesOfChildren(mutant)];
    const noted = (kind) =>
      notes.filter((words) => words[0] === kind).map((words) => words.slice(1));
    const numbered = (kind) => [...new Set(noted(kind).flat().map(Number))].sort();
    const { value, done } = this.plan.next({
      ending: isStopped ? "error" : endingOf(errors),
      cost: { steps, milliseconds: now() - this.started },
      noted: {
        mutant,
        reached: numbered("reached"),
        altered: numbered("altered"),
        exits: noted("exit"),
      },
    });
    if (!done) this.begin(value);
    return !done;
  }
}

function endingOf(errors) {
  if (!errors) return "skipped";
  if (!errors.length) return "passed";
  return errors.some(isAssertion) ? "assertion" : "error";
}

/** A child that outlived the run in which it started has another mutant on. */
function notesOfChildren(mutant) {
  const data = Buffer.alloc(fstatSync(log.descriptor).size - log.read);
  if (!data.length) return [];
  log.read += readSync(log.descriptor, data, 0, data.length, log.read);
  const lines = String(data)
    .trimEnd()
    .split("\n")
    .map((line) => line.split(" "));
  const others = lines.filter(([under, kind]) => Number(under) !== mutant && kind === "reached");
  leaveUnclear(others.map((words) => Number(words[2])));
  return lines.filter(([under]) => Number(under) === mutant).map((words) => words.slice(1));
}

/** Yields each run that the test should have, and is given how it went. */
function* runsOf(test) {
  const first = yield { mutant: NONE };
  if (first.ending === "passed") {
    write(test, first);
    if (first.noted.reached.length && (yield* underMutants(test, first))) return;
  } else if (first.ending !== "skipped" && !hasRerun) {
    write(test, first); // a later failure may be the reruns' doing, and does not void the batch
  }
  leaveUnclear(first.noted.reached);
}

/** A test to be judged meets each mutant until it is strong. Returns whether all runs count. */
function* underMutants(test, first) {
  const isJudged = judged.includes(test.titles.join("::"));
  const limits = {
    steps: LEAST_STEPS + SLOWDOWN * SLOWDOWN * first.cost.steps,
    milliseconds: Math.ceil(LEAST_MILLISECONDS + SLOWDOWN * first.cost.milliseconds),
  };
  const passes = [];
  let [control, isStrong, isConfirmed] = [first, false, true];
  for (const mutant of [EVERY, ...numbers.filter((each) => first.noted.altered.includes(each))]) {
    const caught = path.join(FOLDER, "mutants", `caught${mutant}`); // tells the other workers
    const isKnown =
      isJudged && mutant !== EVERY ? isStrong && noticedByJudged.has(mutant) : existsSync(caught);
    if (isKnown) continue;
    if (mutant !== EVERY && isLate(isJudged)) return false;
    hasRerun = true;
    const run = yield { mutant, limits };
    if (run.ending === "skipped") return false;
    isConfirmed = run.ending !== "passed";
    if (mutant === EVERY) write(test, run);
    else if (!isConfirmed) passes.push(run);
    if (!isConfirmed) continue;
    control = yield { mutant: NONE };
    if (control.ending !== "passed") return false;
    if (mutant !== EVERY) write(test, run, first, control);
    writeFileSync(caught, "");
    if (run.ending === "assertion" && isJudged) noticedByJudged.add(mutant);
    isStrong = isStrong || (run.ending === "assertion" && results.includes(mutant));
  }
  if (!isConfirmed) control = yield { mutant: NONE };
  // A cache that the first run filled may have hidden a mutant from the others.
  if (control.ending !== "passed" || pathOf(control) !== pathOf(first)) return false;
  passes.forEach((run) => write(test, run, first, control));
  return true;
}

/** Other tests leave the second half of the time to those that are to be judged. */
function isLate(isJudged) {
  const hasAllTheTime = isJudged || !judged.length;
  if (now() - STARTED < 1000 * seconds * (hasAllTheTime ? 2 : 1)) return false;
  if (hasAllTheTime) mutantReport.isComplete = false;
  return true;
}

function pathOf({ noted }) {
  return String([noted.altered, noted.exits.map(([number, shape]) => `${number} ${shape}`).sort()]);
}

/** A function whose result differs between two controls, as a clock's does, has no digest. */
function write(test, { ending, noted }, first, second) {
  const entry = { ...noted };
  if (first) {
    const varying = first.noted.exits.filter(
      (exit, at) => String(exit) !== String(second.noted.exits[at]),
    );
    const steady = ([number, shape, digest]) => [
      number,
      shape,
      varying.some(([other]) => other === number) ? "?" : digest,
    ];
    Object.assign(entry, {
      exits: noted.exits.map(steady),
      expected: first.noted.exits.map(steady),
    });
  }
  if (ending === "passed") mutantReport.add(test.file, test.titles, "passed", entry);
  else mutantReport.add(test.file, test.titles, "failed", { ...entry, failure: ending });
}

module.exports = { Reruns };

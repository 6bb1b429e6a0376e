// The switches of JavaScript's mutants, which the code finds as the global `__boulder__`.
"use strict";
const { createHash } = require("crypto");
const { openSync, readFileSync, writeSync } = require("fs");
const { inspect, types } = require("util");
const vm = require("vm");
const { mutantReport } = require("./channel.cjs");

const now = performance.now.bind(performance); // taken now, since tests replace it
const MOST_EXITS = 100;
const DEEPEST = 4;
const OPERATORS = {
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
};

/** One run of a test. Each note goes to `add`, as the words that mutants.py describes. */
class Run {
  constructor(mutant, add, { steps = Infinity, milliseconds = Infinity } = {}) {
    Object.assign(this, { mutant, add, steps: 0, exits: 0, isStopped: false });
    Object.assign(this, { mostSteps: steps, deadline: now() + milliseconds });
    this.noted = { reached: new Set(), altered: new Set() };
  }

  note(kind, number) {
    if (this.noted[kind].has(number)) return;
    this.noted[kind].add(number);
    this.add(kind, number);
  }

  noteExit(number, shape, value) {
    this.exits += 1;
    if (this.exits <= MOST_EXITS) this.add("exit", number, shape, digestOf(value, shape));
  }
}

/** What no test's run accounts for, as an import or a `beforeAll`, leaves a mutant unclear. */
const outside = new Run(0, (kind, number) => kind === "reached" && leaveUnclear([number]));
let run = startedByTest() || outside;
let calls = 0;
let lastWrong = {};

function leaveUnclear(reached) {
  if (reached.length) mutantReport.add(null, [], "passed", { mutant: 0, reached, altered: [] });
}

/** A test's subprocess or worker reads its mutant beside the log that it writes to. */
function startedByTest() {
  const log = process.env.BOULDER_MUTANT_LOG;
  if (!log) return null;
  const [mutant, milliseconds] = readFileSync(`${log}.on`, "utf8").split(" ").map(Number);
  const descriptor = openSync(log, "a");
  const add = (...words) => writeSync(descriptor, `${mutant} ${words.join(" ")}\n`);
  return new Run(mutant, add, { milliseconds: milliseconds || Infinity });
}

/** Nothing can interrupt a script, so an endless mutant must stop itself. */
function step() {
  run.steps += 1;
  if (run.steps > run.mostSteps || (run.mutant > 0 && now() > run.deadline)) {
    run.isStopped = true;
    throw new Error("Boulder stopped this mutant");
  }
}

function isOn(number, alters = true) {
  step();
  run.note("reached", number);
  if (alters) run.note("altered", number);
  return alters && run.mutant === number;
}

function compare(left, sign, other, number, right) {
  const answer = OPERATORS[sign](left, right);
  return isOn(number, answer !== OPERATORS[other](left, right)) ? !answer : answer;
}

function calculate(left, sign, other, number, right) {
  const areNumbers = [left, right].every((each) => ["number", "bigint"].includes(typeof each));
  return OPERATORS[isOn(number, areNumbers) ? other : sign](left, right);
}

function value(number, given, makeWrong = wrong) {
  const other = run.mutant === number ? makeWrong(given) : given;
  // The control must not touch a value, so it takes for granted that a wrong one can be made.
  const canBeWrong = run.mutant === number ? !Object.is(other, given) : !isNothing(given);
  return isOn(number, canBeWrong) ? other : given;
}

/** One call of a function, by the numbers of its `result` mutant and its `error` mutant. */
class Call {
  constructor(number, errorNumber, isComparator) {
    this.wrong = isComparator ? wrongOrder : wrong;
    Object.assign(this, { number, errorNumber, run, order: ++calls, hasEnded: false });
    isOn(number, false);
  }

  result(given) {
    this.hasEnded = true;
    if (isPlainPromise(given)) return this.promised(given);
    if (this.run !== run) return given;
    // In a recursion, twice wrong could be right again.
    const isWrong = lastWrong.order > this.order && Object.is(lastWrong.value, given);
    const isLeft = isWrong && run.mutant === this.number;
    const other = isLeft ? given : value(this.number, given, this.wrong);
    if (!Object.is(other, given)) lastWrong = { order: this.order, value: other };
    run.noteExit(this.number, shapeOf(other), other);
    return other;
  }

  /** With neither mutant on, the caller gets the very promise, and no later than it would. */
  promised(given) {
    const other = given.then(this.result.bind(this), (error) => Promise.reject(this.error(error)));
    if (run.mutant > 0 && [this.number, this.errorNumber].includes(run.mutant)) {
      Object.keys(given).forEach((key) => (other[key] = given[key]));
      return other;
    }
    other.catch(() => {});
    return given;
  }

  error(thrown) {
    this.hasEnded = true;
    if (this.run !== run) return thrown;
    run.noteExit(this.number, "error", thrown && thrown.name);
    return this.errorNumber && isOn(this.errorNumber) ? wrongError(thrown) : thrown;
  }

  end() {
    if (!this.hasEnded) this.run.noteExit(this.number, "none");
  }
}

/** A subclass may be lazy, and start its work at `then`. */
function isPlainPromise(given) {
  return types.isPromise(given) && given.constructor.name === "Promise";
}

function isNothing(given) {
  return given === undefined || given === null || Number.isNaN(given);
}

/** Its own data, read without running any of its code. */
function fieldsOf(given) {
  const fields = Object.entries(Object.getOwnPropertyDescriptors(given));
  return fields.filter(([, field]) => field.enumerable && "value" in field);
}

function shapeOf(given) {
  if (isNothing(given)) return "none";
  if (Object(given) !== given) return typeof given;
  if (types.isProxy(given)) return "object";
  if (Array.isArray(given)) return "array";
  const prototype = Object.getPrototypeOf(given);
  const isLiteral = !prototype || !Object.getPrototypeOf(prototype);
  const isData = isLiteral && fieldsOf(given).every(([, { value }]) => typeof value !== "function");
  return isData && !("$$typeof" in given) ? "data" : "object"; // that marks an element of JSX
}

function digestOf(given, shape) {
  const depth = shape === "object" ? 1 : DEEPEST - 1;
  try {
    const shown = inspect(given, { depth, customInspect: false, showProxy: true });
    return createHash("sha256").update(shown).digest("hex").slice(0, 8);
  } catch (error) {
    return "?";
  }
}

/** Returns another value of the same type, size and sign, or the very same if none is known. */
function wrong(given, depth = 0) {
  if (isNothing(given) || depth >= DEEPEST || types.isProxy(given)) return given;
  switch (typeof given) {
    case "boolean":
      return !given;
    case "bigint":
      return given + (given < 0 ? -1n : 1n);
    case "number": {
      const isExact = Number.isSafeInteger(given);
      const distance = isExact ? 1 : 1 + Math.floor(Math.abs(given) / 100);
      return (Math.sign(given) || 1) * (Number.isFinite(given) ? Math.abs(given) + distance : 1);
    }
    case "string": {
      const shifted = given.replace(/[a-z\d]/gi, nextCharacter);
      return shifted === given ? `${given}x` : shifted;
    }
    case "function":
      return depth ? given : new Proxy(given, { apply: (...all) => wrong(Reflect.apply(...all)) });
    default:
      try {
        return wrongObject(given, (each) => wrong(each, depth + 1), depth === 0);
      } catch (error) {
        return given;
      }
  }
}

/** Of a comparator's result, only the sign counts. */
function wrongOrder(given) {
  return typeof given === "number" ? -given || 1 : wrong(given);
}

function nextCharacter(old) {
  return { z: "a", Z: "A", 9: "0" }[old] || String.fromCharCode(old.charCodeAt(0) + 1);
}

/** Copies are made through the value's own class, since Jest's tests have other built-ins. */
function wrongObject(given, wrongPart, isWhole) {
  if (types.isDate(given)) return new given.constructor(given.getTime() + 90061001);
  if (types.isTypedArray(given)) return given.length ? given.map((each) => each ^ 1) : given;
  if (types.isSet(given)) return new given.constructor([...given].map(wrongPart));
  if (types.isMap(given))
    return new given.constructor([...given].map(([k, v]) => [k, wrongPart(v)]));
  if (types.isPromise(given) || types.isNativeError(given)) return given;
  const changed = fieldsOf(given).flatMap(([key, field]) => {
    const other = wrongPart(field.value);
    return Object.is(other, field.value) ? [] : [[key, { ...field, value: other }]];
  });
  if (Array.isArray(given)) {
    if (!changed.length) return isWhole ? given.concat(given.length ? [given[0]] : [1]) : given;
    return Object.defineProperties(given.slice(), Object.fromEntries(changed));
  }
  if (isWhole && shapeOf(given) === "data" && !Reflect.ownKeys(given).length) {
    changed.push(["x", { value: 1, enumerable: true }]);
  }
  if (!changed.length) return given;
  const fields = { ...Object.getOwnPropertyDescriptors(given), ...Object.fromEntries(changed) };
  return Object.create(Object.getPrototypeOf(given), fields);
}

/** A bare `Error` with another message. */
function wrongError(thrown) {
  let kind = Object(thrown).constructor;
  while (kind && kind.name !== "Error") kind = Object.getPrototypeOf(kind);
  return new (kind || Error)("?");
}

const switches = Object.freeze({
  isOn,
  step,
  compare,
  calculate,
  value,
  either: (given) => given,
  call: (...numbers) => new Call(...numbers),
  load: require,
});

function install() {
  const { createContext } = vm;
  const provide = (global) => Object.defineProperty(global, "__boulder__", { value: switches });
  provide(globalThis);
  vm.createContext = (...args) => provide(createContext(...args)); // where Jest runs the tests
}

module.exports = { Run, install, leaveUnclear, now, switchTo: (next = outside) => (run = next) };

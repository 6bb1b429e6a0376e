// Runs as every Node in a check starts. It loads a probe once it sees that probe's runner.
"use strict";
const fs = require("fs");
const Module = require("module");
const path = require("path");
const { OPTIONS, FOLDER, isNested } = require("./channel.cjs");

/** The shim took itself off PATH. An npm script may overwrite NODE_OPTIONS and need it again. */
function restoreShim() {
  const shims = path.join(FOLDER, "node-shims");
  const folders = (process.env.PATH || "").split(path.delimiter);
  if (process.env.PATH && !folders.includes(shims)) {
    process.env.PATH = [shims, ...folders].join(path.delimiter);
  }
}

/** A probe's `attach` gets what its runner required, and may return something to use instead. */
function watchRequires() {
  const probes = OPTIONS.node_probes
    .filter((each) => each.require)
    .map((each) => ({ ...each, require: new RegExp(each.require), from: new RegExp(each.from) }));
  const load = Module._load;
  Module._load = function (request, parent) {
    let exported = load.apply(this, arguments);
    for (const each of probes) {
      if (each.require.test(request) && each.from.test(parent && parent.filename)) {
        exported = require(`./${each.probe}`).attach(exported) || exported;
      }
    }
    return exported;
  };
}

function mainScript() {
  try {
    return fs.realpathSync(process.argv[1]);
  } catch (error) {
    return "";
  }
}

/** A linter before the tests would refuse the switches, and so keep the tests from running. */
function onlyChecksSource(script) {
  const linters =
    /\/node_modules\/(eslint|prettier|xo|(ts-|semi)?standard|oxlint|@biomejs\/biome)\//;
  return linters.test(script) || (/tsc(\.js)?$/.test(script) && process.argv.includes("--noEmit"));
}

function start() {
  if (OPTIONS.measure_js.length) require("./v8_lines.cjs").start();
  if (process.env.NODE_TEST_CONTEXT && process.env[OPTIONS.busy] === String(process.ppid)) {
    require("./in_node_test.cjs").attachToChild();
  }
  if (isNested()) return;
  const script = mainScript();
  if (OPTIONS.mutants && onlyChecksSource(script)) process.exit(0);
  const started =
    OPTIONS.node_probes.find((each) => process.execArgv.includes(each.flag)) ||
    OPTIONS.node_probes.find((each) => each.script && script.match(each.script));
  if (started) return require(`./${started.probe}`).attach(script);
  restoreShim();
  watchRequires();
}

if (fs.existsSync(path.join(FOLDER, "node-loads"))) require("./node_loads.cjs");
if (OPTIONS.mutants) require("./node_switches.cjs").install();
if (require("worker_threads").isMainThread) start();

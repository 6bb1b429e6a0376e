// Runs as every Node in a check starts. It loads a probe once it sees that probe's runner.
"use strict";
const fs = require("fs");
const Module = require("module");
const path = require("path");
const { ASK, SCRATCH, isNested } = require("./channel.cjs");

/** The shim took itself off PATH. An npm script may overwrite NODE_OPTIONS and need it again. */
function restoreShim() {
  const shims = path.join(SCRATCH, "node-shims");
  const folders = (process.env.PATH || "").split(path.delimiter);
  if (process.env.PATH && !folders.includes(shims)) {
    process.env.PATH = [shims, ...folders].join(path.delimiter);
  }
}

function watchRequires() {
  const load = Module._load;
  Module._load = function (request, parent) {
    const exported = load.apply(this, arguments);
    if (request === "jest-config" && /\/@jest\/core\/|@jest-core-/.test(parent && parent.filename)) {
      return require("./in_jest.cjs").wrap(exported);
    }
    if (/(^|\/)mocha(\.c?js)?$/.test(request)) require("./in_mocha.cjs").attach(exported);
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

function start() {
  if (ASK.measure_js.length) require("./v8_lines.cjs").start();
  if (process.env.NODE_TEST_CONTEXT && process.env[ASK.busy] === String(process.ppid)) {
    require("./in_node_test.cjs").attachToChild();
  }
  if (isNested()) return;
  if (process.execArgv.includes("--test")) return require("./in_node_test.cjs").attach();
  const script = mainScript();
  if (script.endsWith("/vitest/vitest.mjs")) return require("./in_vitest.cjs").attach(script);
  restoreShim();
  watchRequires();
}

if (fs.existsSync(path.join(SCRATCH, "node-loads"))) require("./node_loads.cjs");
if (require("worker_threads").isMainThread) start();

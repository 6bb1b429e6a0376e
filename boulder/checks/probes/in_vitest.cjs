// Listens to what Vitest tells its reporters. A `--reporter` flag would displace the project's.
"use strict";
const fs = require("fs");
const Module = require("module");
const path = require("path");
const { pathToFileURL } = require("url");
const channel = require("./channel.cjs");
const { OPTIONS, ReportWriter, aboutErrors, describeError, isWanted, namePattern, newPath } =
  channel;

const PROVIDERS = ["v8", "istanbul"];

function attach(script) {
  const runMain = Module.runMain;
  Module.runMain = function (...args) {
    addFlags(script);
    findVitest(script)
      .then((Vitest) => listenTo(Vitest, script))
      .catch(() => {}) // an unknown layout: with no report, Vitest's own summary decides
      .then(() => runMain.apply(this, args));
  };
}

async function findVitest(script) {
  for (const folder of ["dist/chunks", "dist/vendor"].map((f) => path.join(script, "..", f))) {
    const names = fs.existsSync(folder) ? fs.readdirSync(folder) : [];
    for (const name of names.filter((each) => /^(cli-api|node)\./.test(each))) {
      const source = fs.readFileSync(path.join(folder, name), "utf8");
      if (!/^class Vitest /m.test(source)) continue;
      const url = pathToFileURL(path.join(folder, name)).href;
      if (!/\bVitest as /.test(source)) exportClass(url);
      return Object.values(await import(url)).find((each) => each && each.name === "Vitest");
    }
  }
  throw new Error("no Vitest class");
}

/** Older releases keep the class to themselves. */
function exportClass(url) {
  const hook = `export async function load(url, context, next) {
    const loaded = await next(url, context);
    if (url !== ${JSON.stringify(url)}) return loaded;
    return { ...loaded, source: loaded.source + "\\nexport { Vitest as BoulderVitest };" };
  }`;
  Module.register(`data:text/javascript,${encodeURIComponent(hook)}`);
}

function addFlags(script) {
  const flags = [];
  // Older releases go on to watch files, even with no terminal.
  if (!process.argv.some((word) => /^(--run|run|list|init)$/.test(word))) flags.push("--run");
  const provider = PROVIDERS.find((name) => isInstalled(`@vitest/coverage-${name}`, script));
  const isMeasured = OPTIONS.measure_js.length > 0 && provider;
  if (isMeasured || channel.IS_PARTIAL) {
    // The project's coverage floor cannot hold for a part of its tests or files.
    process.argv = withoutCoverageFlags(process.argv);
    flags.push(`--coverage.enabled=${Boolean(isMeasured)}`);
  }
  if (isMeasured) flags.push(`--coverage.provider=${provider}`);
  const end = process.argv.includes("--") ? process.argv.indexOf("--") : process.argv.length;
  process.argv.splice(end, 0, ...flags);
}

function withoutCoverageFlags(argv) {
  const isSwitch = /^--(no-)?coverage(\.enabled)?(=.*)?$|^--coverage\.provider/;
  return argv.filter((word, at) => !isSwitch.test(word) && argv[at - 1] !== "--coverage.provider");
}

function isInstalled(name, script) {
  try {
    return Boolean(Module.createRequire(script).resolve(`${name}/package.json`));
  } catch (error) {
    return false;
  }
}

function listenTo(Vitest, script) {
  const { report: tellReporters, start } = Vitest.prototype;
  let report = null;
  new ReportWriter("vitest").end(true); // `vitest list` starts no run
  Vitest.prototype.start = function (...args) {
    report = new ReportWriter("vitest");
    applyOptions(this, script);
    return start.apply(this, args);
  };
  Vitest.prototype.report = function (event, ...args) {
    if (report && (event === "onTestRunEnd" || event === "onFinished")) {
      const files = this.state.getFiles();
      report.end(files.map((file) => recordFile(report, file)).every(Boolean));
      report = null;
    }
    return tellReporters.call(this, event, ...args);
  };
}

function applyOptions(vitest, script) {
  for (const config of new Set([vitest, ...vitest.projects].map((each) => each.config))) {
    if (OPTIONS.keep_going) setUpTrial(config);
    if (OPTIONS.mutants) setUpReruns(config, script);
    if (OPTIONS.stop_at_first_failure) config.bail = 1;
    if (OPTIONS.is_narrowed) config.passWithNoTests = true;
    if (channel.choosesByName()) {
      const own = config.testNamePattern || {};
      config.testNamePattern = new RegExp(namePattern(own.source), own.ignoreCase ? "i" : "");
    }
  }
  if (OPTIONS.is_narrowed) vitest.projects.forEach(select);
  if (OPTIONS.measure_js.length && vitest.config.coverage.enabled) {
    const inRoot = OPTIONS.measure_js.map((file) => path.relative(vitest.config.root, file));
    Object.assign(vitest.config.coverage, {
      include: inRoot.map((file) => file.replace(/[^\w./-]/g, "?")),
      exclude: [],
      reporter: [["lcovonly", { projectRoot: "/" }]],
      reportsDirectory: newPath("lines", "lcov-vitest"),
      reportOnFailure: true,
      thresholds: undefined,
    });
  }
}

function setUpTrial(config) {
  Object.assign(config, { bail: 0, changed: false });
  const snapshots = config.snapshotOptions;
  if (snapshots.updateSnapshot === "all") snapshots.updateSnapshot = "new";
}

/** Vitest 4.1 has moved its runner. A project that has its own gets no reruns. */
function setUpReruns(config, script) {
  const load = (name) =>
    `await import(${JSON.stringify(pathToFileURL(path.join(script, "../dist", name)))})`;
  const code = `const { TestRunner } = ${load("index.js")};
    export default __boulder__.load("./node_reruns.cjs").vitest(
      TestRunner || (${load("runners.js")}).VitestTestRunner,
      TestRunner ? TestRunner.getTestFn : (${load("suite.js")}).getFn,
    );`;
  const file = `${newPath("node_modules", "runner")}.mjs`;
  fs.writeFileSync(file, code);
  Object.assign(config, { runner: config.runner || file, dangerouslyIgnoreUnhandledErrors: true });
  config.typecheck = { ...config.typecheck, enabled: false };
}

function select(project) {
  const glob = project.globTestFiles;
  project.globTestFiles = async function (...args) {
    const found = await glob.apply(this, args);
    if (Array.isArray(found)) return found.filter(isWanted);
    const lists = Object.entries(found).map(([kind, files]) => [kind, files.filter(isWanted)]);
    return Object.fromEntries(lists);
  };
}

/** Returns whether every test in it came to an end. */
function recordFile(report, file) {
  let isComplete = true;
  function visit(task, titles, suiteErrors) {
    const { state, errors } = task.result || {};
    const all = [...suiteErrors, ...(errors || [])];
    const detail = all.map(describeError).join("\n");
    if (task.tasks && task.tasks.length) {
      task.tasks.forEach((child) => visit(child, [...titles, child.name], all));
    } else if (task === file && state === "fail") {
      report.loadError(file.filepath, detail);
    } else if (state === "fail" || (suiteErrors.length && task.mode !== "todo")) {
      report.case(file.filepath, titles, "failed", detail, aboutErrors(all, file.filepath));
    } else if (state === "pass" && !task.tasks) {
      report.case(file.filepath, titles, task.fails ? "skipped" : "passed");
    } else if (["skip", "todo"].includes(task.mode) || ["skip", "todo"].includes(state)) {
      report.case(file.filepath, titles, "skipped");
    } else if (!task.tasks) {
      isComplete = false;
    }
  }
  visit(file, [], []);
  return isComplete;
}

module.exports = { attach };

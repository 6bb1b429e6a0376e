// Listens to Mocha's runner beside its reporter, since Mocha takes only one of those.
"use strict";
const channel = require("./channel.cjs");
const { OPTIONS, ReportWriter, aboutErrors, describeError } = channel;
const { isNested, isWanted, namePattern } = channel;

const attached = new WeakSet();

function attach(exported) {
  const prototype = exported && (exported.default || exported).prototype;
  if (!prototype || !prototype.loadFilesAsync || attached.has(prototype)) return;
  attached.add(prototype);
  const { loadFilesAsync, run } = prototype;

  prototype.loadFilesAsync = async function (...args) {
    if (isNested() || this.isWorker) return loadFilesAsync.apply(this, args);
    // Snapshot plugins look for this word.
    if (OPTIONS.keep_going) process.argv = process.argv.filter((word) => word !== "--update");
    const files = this.files.filter(isNeeded);
    this.lazyLoadFiles(true);
    for (const file of files) {
      this.files = [file];
      await loadFilesAsync.apply(this, args).catch((error) => reportLoadError(file, error));
    }
    this.files = files;
  };

  prototype.run = function (...args) {
    if (isNested() || this.isWorker) return run.apply(this, args);
    if (OPTIONS.keep_going || OPTIONS.stop_at_first_failure)
      setBail(this, OPTIONS.stop_at_first_failure);
    if (this.options.parallel) this.files = this.files.filter(isWanted);
    else if (OPTIONS.is_narrowed) keepWanted(this.suite, new RegExp(namePattern()));
    this.suite.eachTest((test) => channel.isPresumed(test.titlePath()) && presume(test));
    const report = new ReportWriter("mocha");
    const runner = run.apply(this, args);
    if (OPTIONS.mutants) require("./node_reruns.cjs").mocha(runner);
    listen(runner, report, this.options.dryRun);
    return runner;
  };
}

/** Any file may hold root hooks or set-up, so only one that declares tests is left unloaded. */
function isNeeded(file) {
  const declaresTests = /\b(describe|it|suite|test)(\.\w+)?\s*\(/;
  return isWanted(file) || !declaresTests.test(require("fs").readFileSync(file, "utf8"));
}

function keepWanted(suite, names) {
  suite.tests = suite.tests.filter((test) => isWanted(test.file) && names.test(test.fullTitle()));
  suite.suites.forEach((inner) => keepWanted(inner, names));
}

/** Its hooks still run, since they may declare more tests. */
function presume(test) {
  Object.assign(test, { fn() {}, async: 0, sync: true, isPresumed: true });
}

function setBail(mocha, bail) {
  const set = (suite) => suite.bail(bail).suites.forEach(set);
  mocha.options.bail = bail;
  set(mocha.suite);
}

function reportLoadError(file, error) {
  const report = new ReportWriter("mocha");
  report.loadError(file, describeError(error));
  report.end(OPTIONS.keep_going);
  if (!OPTIONS.keep_going) throw error;
  console.error(error);
}

function listen(runner, report, isDryRun) {
  let finished = 0;
  function record(test, status, errors = []) {
    const file = test.file || (test.parent && test.parent.file);
    if (test.type !== "hook") finished += 1;
    const detail = errors.map(describeError).join("\n");
    const about = { ...aboutErrors(errors, file), is_presumed: test.isPresumed };
    if (!isDryRun) report.case(file, test.titlePath(), status, detail, about);
  }
  runner.on("pass", (test) => record(test, "passed"));
  runner.on("pending", (test) => record(test, "skipped"));
  runner.on("fail", (test, error) => record(test, "failed", [error]));
  runner.once("end", () => report.end(Boolean(OPTIONS.mutants) || finished >= (runner.total || 0)));
}

module.exports = { attach };

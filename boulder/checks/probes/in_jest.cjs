// A Jest reporter, added to the configuration once Jest has read it, beside the project's own.
"use strict";
const { readFileSync, writeFileSync } = require("fs");
const channel = require("./channel.cjs");
const { OPTIONS, ReportWriter, aboutErrors, isNested, namePattern, newPath, wantedFiles } = channel;

const FAILING_TITLES = new Map();

class Reporter {
  onRunStart() {
    this.report = new ReportWriter("jest");
  }

  onTestResult(test, result) {
    for (const each of result.testResults) {
      const titles = [...each.ancestorTitles, each.title];
      // Only its text is sure to survive the way from a worker.
      const errors = each.failureMessages.map((text) => ({ message: text, stack: text }));
      const detail = each.failureMessages.join("\n");
      const about = aboutErrors(errors, test.path);
      this.report.case(test.path, titles, statusOf(each, test.path), detail, about);
    }
    const hasFailure = result.testResults.some((each) => each.status === "failed");
    if (result.testExecError && !hasFailure) {
      this.report.loadError(test.path, result.failureMessage || result.testExecError.message);
    }
  }

  onRunComplete(contexts, all) {
    if (!this.report) this.onRunStart();
    const finished = all.numPassedTestSuites + all.numFailedTestSuites + all.numPendingTestSuites;
    this.report.end(!all.wasInterrupted && finished >= all.numTotalTestSuites);
  }

  getLastError() {}

  /** jest-config, with a `readConfigs` that applies what Boulder asked. */
  static attach(jestConfig) {
    async function readConfigs(...args) {
      const read = await jestConfig.readConfigs(...args);
      if (isNested()) return read;
      new ReportWriter("jest").end(true); // with no test to run, Jest starts no reporter
      const configs = read.configs.map(forProject);
      return { ...read, globalConfig: forRun(read.globalConfig), configs };
    }
    const get = (target, key) => (key === "readConfigs" ? readConfigs : jestConfig[key]);
    return new Proxy({ ...jestConfig }, { get });
  }
}

function statusOf(test, file) {
  if (test.status === "failed") return "failed";
  if (test.status !== "passed" || test.failing) return "skipped";
  if (test.failing === undefined && failingTitles(file).includes(test.title)) return "skipped";
  return "passed";
}

/** Before Jest 30, only the source tells that a test is expected to fail. */
function failingTitles(file) {
  if (!FAILING_TITLES.has(file)) {
    const marks = readFileSync(file, "utf8").matchAll(/\.failing\s*\(\s*(['"`])(.*?)\1\s*,/g);
    FAILING_TITLES.set(
      file,
      [...marks].map((mark) => mark[2].replace(/\\(.)/g, "$1")),
    );
  }
  return FAILING_TITLES.get(file);
}

function forRun(given) {
  const config = { ...given };
  config.reporters = [...(given.reporters || [["default", {}]]), [__filename, {}]];
  if (OPTIONS.keep_going) {
    Object.assign(config, { bail: 0, onlyChanged: false, onlyFailures: false });
    if (config.updateSnapshot === "all") config.updateSnapshot = "new";
  }
  if (OPTIONS.stop_at_first_failure) config.bail = 1;
  if (channel.IS_PARTIAL) {
    Object.assign(config, { passWithNoTests: true, coverageThreshold: undefined });
  }
  if (OPTIONS.mutants) config.collectCoverage = false;
  if (channel.choosesByName()) config.testNamePattern = namePattern(given.testNamePattern);
  if (OPTIONS.measure_js.length) {
    Object.assign(config, {
      collectCoverage: true,
      collectCoverageFrom: OPTIONS.measure_js.map(globOf),
      coverageDirectory: newPath("lines", "lcov-jest"),
      coverageReporters: [["lcovonly", { projectRoot: "/" }]],
      coverageThreshold: undefined,
    });
  }
  return Object.freeze(config);
}

/** Each project has a root of its own. Lines of other files with this name are dropped later. */
function globOf(file) {
  return "**/" + file.replace(/.*\//, "").replace(/[^\w.-]/g, "?");
}

function forProject(given) {
  const config = { ...given };
  if (OPTIONS.is_narrowed) {
    const escaped = wantedFiles().map((file) => file.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"));
    const others = `^(?!(?:${escaped.join("|")})$)`;
    config.testPathIgnorePatterns = [...given.testPathIgnorePatterns, others];
  }
  if (OPTIONS.measure_js.length) {
    config.coveragePathIgnorePatterns = ["/node_modules/"];
    if (given.collectCoverageFrom) config.collectCoverageFrom = OPTIONS.measure_js.map(globOf);
  }
  if (OPTIONS.mutants) config.testRunner = withReruns(given.testRunner);
  return Object.freeze(config);
}

/** Returns a module that Jest's workers can load, which sees each file's environment first. */
function withReruns(testRunner) {
  const file = `${newPath("node_modules", "runner")}.cjs`;
  const code = `const reruns = require("./node_reruns.cjs");
    const own = require(${JSON.stringify(testRunner)});
    module.exports = (run, project, environment, runtime, file) => {
      reruns.jest(environment, file);
      return (own.default || own)(run, project, environment, runtime, file);
    };`;
  writeFileSync(file, code);
  return file;
}

module.exports = Reporter;

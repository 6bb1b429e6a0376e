// How each runner is made to run a test again, with its hooks, for as long as mutants.cjs asks.
// Tests that would run side by side take turns, since only one mutant is on at a time.
"use strict";
const { createHook } = require("async_hooks");
const { clearTimeout, setTimeout } = require("timers");
const { Reruns } = require("./mutants.cjs");

/** Returns a task and those around it, the outermost first. */
function lineage(task, parent = "parent") {
  return task ? [...lineage(task[parent], parent), task] : [];
}

/** Jest walks a block's list of tests as it grows, so a test is put in it again. */
function jest(environment, file) {
  const { handleTestEvent } = environment;
  let current, reruns, firstErrors, ownTimeout;

  function prepare(block) {
    for (const child of block.children) {
      if (child.children) prepare(child);
      else child.concurrent = false;
    }
  }

  function afterRun(test, isSkipped) {
    const { children } = test.parent;
    firstErrors = firstErrors || test.errors;
    if (reruns.again(isSkipped ? null : test.errors.map((each) => [each].flat()[0]))) {
      Object.assign(test, { errors: [], timeout: reruns.limit || ownTimeout });
      environment.global[Symbol.for("$$jest-matchers-object")].state.snapshotState.clear(test);
      children.splice(children.lastIndexOf(test), 0, test);
    } else {
      test.errors = firstErrors;
      current = null;
    }
  }

  environment.handleTestEvent = async function ({ name, test, describeBlock }, state) {
    if (handleTestEvent) await handleTestEvent.apply(this, arguments);
    if (name === "run_start") {
      const parent = state.rootDescribeBlock;
      prepare(parent);
      parent.hooks.push({
        type: "afterEach",
        fn: () => reruns.settle(),
        parent,
        asyncError: Error(),
      });
    } else if (name === "test_start" && test !== current) {
      if (current) reruns.again(null);
      [current, firstErrors, ownTimeout] = [test, null, test.timeout];
      reruns = new Reruns(
        file,
        lineage(test)
          .slice(1)
          .map((each) => each.name),
      );
    } else if (["test_done", "test_skip", "test_todo"].includes(name)) {
      afterRun(test, name !== "test_done" || test.failing);
    } else if (name === "run_describe_finish") {
      describeBlock.children = [...new Set(describeBlock.children)];
    }
  };
}

/** Vitest compares its count of runs with a test's `repeats` before each, so that decides. */
function vitest(TestRunner, functionOf) {
  let reruns;
  let strays = [];
  for (const event of ["unhandledRejection", "uncaughtException"]) {
    process.on(event, (error) => strays.push(error));
  }

  function repeatsOf(test) {
    const titles = lineage(test, "suite")
      .filter((each) => !each.filepath)
      .map((each) => each.name);
    let first;
    reruns = null;
    return function valueOf() {
      const { state, errors = [], pending } = test.result;
      const thrown = test.fails || pending || state === "skip" ? null : [...errors, ...strays];
      strays = [];
      if (!reruns) {
        reruns = new Reruns(test.file.filepath, titles);
        return Infinity;
      }
      first = first || { state, errors };
      const isAgain = reruns.again(thrown);
      Object.assign(test.result, isAgain ? { state: "run", errors: undefined } : first);
      return isAgain ? Infinity : -1;
    };
  }

  return class extends TestRunner {
    onBeforeRunSuite(suite) {
      // Before Vitest 3, a rerun would take a new snapshot instead of comparing the old one.
      if (!(this.snapshotClient.clearTest || []).length)
        this.config.snapshotOptions.updateSnapshot = "none";
      suite.tasks.forEach((task) => (task.concurrent = false));
      return super.onBeforeRunSuite(suite);
    }

    onBeforeRunTask(test) {
      Object.assign(test, { retry: 0, repeats: { valueOf: repeatsOf(test) } });
      return super.onBeforeRunTask(test);
    }

    onAfterRunTask(test) {
      test.repeats = 0;
      return super.onAfterRunTask(test);
    }

    async runTask(test) {
      let timer;
      const late = new Promise((_, reject) => {
        if (reruns.limit) timer = setTimeout(reject, reruns.limit, new Error("timed out"));
      });
      try {
        await Promise.race([functionOf(test)(), late]);
      } finally {
        clearTimeout(timer);
        await reruns.settle();
      }
    }
  };
}

/** Mocha gives a suite up when a hook fails, so its loop over a suite's tests is replaced. */
function mocha(runner) {
  async function runWithHooks(test, reruns) {
    const [suites, errors] = [lineage(test.parent), []];
    let isSkipped = false;
    async function run(runnable) {
      Object.assign(runnable, { timedOut: false, pending: false });
      runner.currentRunnable = runnable;
      runnable.ctx.currentTest = test;
      runnable.removeAllListeners("error").on("error", (error) => errors.push(error));
      await new Promise((resolve) => runnable.run((error) => resolve(error && errors.push(error))));
      isSkipped = isSkipped || runnable.pending;
    }
    const twin = test.clone();
    if (reruns.limit) twin.timeout(reruns.limit);
    for (const each of [...suites.flatMap((suite) => suite.getHooks("beforeEach")), twin]) {
      if (!errors.length && !isSkipped) await run(each);
    }
    for (const hook of suites.reverse().flatMap((suite) => suite.getHooks("afterEach")))
      await run(hook);
    await run(Object.assign(test.clone(), { fn: () => reruns.settle(), async: 0 }));
    // A plugin would take a new snapshot at each rerun, and pass.
    return isSkipped || /snapshot/i.test(test.body) ? null : errors;
  }

  runner.runTests = async function (suite, done) {
    for (const test of suite.tests) {
      if (test.isPending() || this._grep.test(test.fullTitle()) === Boolean(this._invert)) continue;
      const reruns = new Reruns(test.file || suite.file, test.titlePath());
      let errors = await runWithHooks(test, reruns);
      if (errors && errors.length) this.fail(test, errors[0]);
      while (reruns.again(errors)) errors = await runWithHooks(test, reruns);
    }
    done();
  };
}

/** node:test keeps its class of tests to itself, but the first one shows up as an async resource. */
function nodeTest() {
  const hook = createHook({
    init(id, type, trigger, resource) {
      if (type !== "Test") return;
      hook.disable();
      rerunNodeTests(resource.constructor);
    },
  }).enable();
}

function rerunNodeTests(Test) {
  const { run } = Test.prototype;

  /** A test with subtests is not run again, since each of those is. */
  async function runUnreported(test, reruns) {
    test.postRun = () => {};
    test.getRunArgs().ctx.after(() => reruns.settle());
    await run.call(test);
    delete test.postRun;
    if (test.mock) test.mock.reset();
    if (test.skipped || test.isTodo || test.expectFailure || test.subtests.length) return null;
    return test.error ? [test.error.cause || test.error] : [];
  }

  Test.prototype.hasConcurrency = function () {
    return this.activeSubtests < 1;
  };

  Test.prototype.run = async function () {
    if (this.constructor !== Test || !this.parent) return run.call(this);
    const { name, fn, parent, only, expectedAssertions: plan } = this;
    const titles = lineage(this)
      .slice(1)
      .map((each) => each.name);
    const reruns = new Reruns((this.loc && this.loc.file) || process.argv[1], titles);
    let errors = await runUnreported(this, reruns);
    while (reruns.again(errors)) {
      const timeout = reruns.limit || this.timeout;
      const twin = new Test({ name, fn, parent, only, plan, timeout });
      const timer = setTimeout(() => {}, 2 * reruns.limit); // the test's own does not keep Node alive
      parent.activeSubtests -= 1;
      errors = await runUnreported(twin, reruns);
      clearTimeout(timer);
      [...parent.hooks.beforeEach, ...parent.hooks.afterEach].forEach(
        (hook) => (hook.error = null),
      );
    }
    this.postRun();
  };
}

module.exports = { jest, mocha, nodeTest, vitest };

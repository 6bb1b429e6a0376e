// Lists the scripts that a Node in a check compiles. python_loads.py is its twin.
// V8 tells, since each runner has a loader of its own, and Jest reads files that it never loads.
"use strict";
const { openSync, writeSync } = require("fs");
const path = require("path");
const { fileURLToPath } = require("url");
const { FOLDER } = require("./channel.cjs");

function start(folder) {
  const descriptor = openSync(path.join(folder, `${process.pid}-${process.hrtime()[1]}`), "a");
  const session = new (require("inspector").Session)();
  session.connect();
  // A line at a time, since runners kill their workers.
  session.on("Debugger.scriptParsed", ({ params }) => {
    const name = params.embedderName || params.url;
    if (name.startsWith("/")) writeSync(descriptor, `${name}\0`);
    if (name.startsWith("file:///") && !/%2f/i.test(name)) {
      writeSync(descriptor, `${fileURLToPath(name)}\0`);
    }
  });
  session.post("Debugger.enable");
  session.post("Debugger.setSkipAllPauses", { skip: true });
}

try {
  start(path.join(FOLDER, "node-loads"));
} catch (error) {
  // A daemon may outlive its check, and Node's permissions may forbid the inspector.
}

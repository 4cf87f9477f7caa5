// Runs Perfetto's trace processor, which its web page has as a worker in WebAssembly, under Node.js.
// usage: node perfetto.js FOLDER < requests > responses, both as a TraceProcessorRpcStream.
//
// SPDX-License-Identifier: GPL-2.0-or-later
"use strict";
const fs = require("fs");
const path = require("path");
const vm = require("vm");

const read = (name) => fs.readFileSync(path.join(process.argv[2], name));

// As much of a worker's surroundings as it needs. It loads its module with a blocking request.
Object.assign(globalThis, {
  self: globalThis,
  location: { href: "" },
  importScripts() {},
  XMLHttpRequest: class {
    open(_, name) {
      this.response = read(name);
    }
    send() {}
  },
});
console.log = console.error;
vm.runInThisContext(read("engine_bundle.js").toString());

// The worker takes requests once the promises that its start made are settled.
setImmediate(() => {
  const port = { postMessage: (data) => process.stdout.write(data) };
  self.onmessage({ data: port });
  port.onmessage({ data: new Uint8Array(fs.readFileSync(0)) });
});

// node client.mjs COWL inside|outside, in a project whose session has added "file".
import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, where] = process.argv.slice(2);
const client = new Client({ name: "cowl-test", version: "1" });
await client.connect(new StdioClientTransport({ command, args: ["mcp"] }));
await client.ping();

async function call(name, args, fails = false) {
  const result = await client.callTool({ name, arguments: args });
  assert.equal(result.isError, fails, result.content[0].text);
  return result.content[0].text;
}
const changed = async () => JSON.parse(await call("status", { json: true })).changes.map((change) => change.path);

const expected = ["status", "diff", "log", "checkpoint", "rollback", "explain"];
const { tools } = await client.listTools();
assert.deepEqual(tools.map((tool) => tool.name), where === "inside" ? [...expected, "request"] : expected);

assert.match(await call("diff", { paths: ["file"] }), /^\+line$/m);
assert.match(await call("log", {}), /file/);
assert.match(await call("explain", { target: "./.env" }), /\.env/);
await call("checkpoint", { name: "done" });
await call("rollback", { point: "start" });
assert.deepEqual(await changed(), []);
await call("rollback", { point: "done" });
assert.deepEqual(await changed(), ["file"]);
assert.match(await call("rollback", { point: "nowhere" }, true), /nowhere/);
await assert.rejects(client.callTool({ name: "apply", arguments: {} }), /no such tool/);
if (where === "inside") {
  assert.match(await call("request", { target: "other.test", reason: "a test" }, true), /not allowed/);
}

await client.close();
console.log(`the SDK's client works ${where} the jail`);

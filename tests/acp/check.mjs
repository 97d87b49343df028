// check.mjs COWL FOLDER: the same conversation without cowl and with it. FOLDER holds these programs.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { converse } from "./editor.mjs";

const [cowl, folder] = process.argv.slice(2);
const agent = ["node", `${folder}/agent.mjs`];

const bare = await converse(agent, ["Write plain"]);
assert.deepEqual(bare.used, ["read", "write", "terminal"]);

const jailed = await converse([cowl, "acp", "-q", "--read", folder, "--", ...agent], ["Write first", "Write second"]);
const { offered, errors } = JSON.parse(jailed.said[0]);
assert.equal(jailed.status, 0);
assert.deepEqual(jailed.used, []);
assert.deepEqual(errors, [-32601, -32601, -32601]);
assert.ok(!offered.fs.readTextFile && !offered.fs.writeTextFile && !offered.terminal && !offered.auth?.terminal);
assert.deepEqual(readdirSync("."), ["plain"]);

const { turns } = JSON.parse(execFileSync(cowl, ["turns", "--json"]));
assert.deepEqual(turns.map((turn) => [turn.prompt, turn.files]), [["Write first", 1], ["Write second", 1]]);
console.log("ok: the editor's services were withheld and refused, and two prompts made two turns");

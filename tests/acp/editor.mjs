// An editor that offers all its services, allows whatever it is asked, and notes what the agent says and uses.
import * as acp from "@agentclientprotocol/sdk";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Readable, Writable } from "node:stream";

const { agent, client } = acp.methods;

export async function converse([program, ...words], prompts) {
	const child = spawn(program, words, { stdio: ["pipe", "pipe", "inherit"] });
	const ended = once(child, "exit");
	const seen = { said: [], used: [] };
	const service = (name, result) => () => (seen.used.push(name), result);

	await acp.client({ name: "editor" })
		.onRequest(client.fs.readTextFile, service("read", { content: "" }))
		.onRequest(client.fs.writeTextFile, service("write", {}))
		.onRequest(client.terminal.create, service("terminal", { terminalId: "one" }))
		.onRequest(client.session.requestPermission, ({ params }) => ({
			outcome: { outcome: "selected", optionId: params.options.find((option) => option.kind === "allow_once").optionId },
		}))
		.onNotification(client.session.update, ({ params: { update } }) => {
			if (update.sessionUpdate === "agent_message_chunk") seen.said.push(update.content.text);
		})
		.connectWith(acp.ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)), async (peer) => {
			await peer.request(agent.initialize, {
				protocolVersion: acp.PROTOCOL_VERSION,
				clientCapabilities: { fs: { readTextFile: true, writeTextFile: true }, terminal: true, auth: { terminal: true } },
			});
			const { sessionId } = await peer.request(agent.session.new, { cwd: process.cwd(), mcpServers: [] });
			for (const text of prompts) await peer.request(agent.session.prompt, { sessionId, prompt: [{ type: "text", text }] });
		});
	child.stdin.end();
	[seen.status] = await ended;
	return seen;
}

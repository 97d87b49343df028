// An agent that asks for permission, tries each of the editor's services, says how that went, and writes the file
// that its prompt names.
import * as acp from "@agentclientprotocol/sdk";
import { writeFileSync } from "node:fs";
import { Readable, Writable } from "node:stream";

const { agent, client } = acp.methods;
let offered;

async function prompt({ params: { sessionId, prompt }, client: editor }) {
	const calls = await Promise.allSettled([
		editor.request(client.fs.readTextFile, { sessionId, path: "/etc/hostname" }),
		editor.request(client.fs.writeTextFile, { sessionId, path: `${process.cwd()}/direct`, content: "" }),
		editor.request(client.terminal.create, { sessionId, command: "true" }),
	]);
	const { outcome } = await editor.request(client.session.requestPermission, {
		sessionId,
		toolCall: { toolCallId: "write" },
		options: [{ optionId: "yes", name: "Yes", kind: "allow_once" }],
	});

	writeFileSync(prompt[0].text.split(" ").at(-1), `${outcome.optionId}\n`);
	const text = JSON.stringify({ offered, errors: calls.map((call) => call.reason?.code) });
	await editor.notify(client.session.update, {
		sessionId,
		update: { sessionUpdate: "agent_message_chunk", content: { type: "text", text } },
	});
	return { stopReason: "end_turn" };
}

acp.agent({ name: "scripted" })
	.onRequest(agent.initialize, ({ params }) => {
		offered = params.clientCapabilities;
		return { protocolVersion: acp.PROTOCOL_VERSION };
	})
	.onRequest(agent.session.new, () => ({ sessionId: "one" }))
	.onRequest(agent.session.prompt, prompt)
	.connect(acp.ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));

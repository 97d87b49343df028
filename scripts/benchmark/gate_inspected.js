// For gate_inspected.py, through `node -e`: "serve FOLDER" is a registry, and "crowd" holds many connections to it.
const fs = require("fs"), https = require("https"), { Readable } = require("stream");
const [job, folder] = process.argv.slice(1), PORT = 7443, CONNECTIONS = 1000, piece = Buffer.alloc(1 << 20);

function answer(request, response) {
	if (request.url === "/large")
		Readable.from(Array(1024).fill(piece)).pipe(response);
	else if (request.url === "/small")
		response.end(piece.subarray(0, 16384));
	else
		fs.readFile(folder + request.url, (error, bytes) => response.writeHead(error ? 404 : 200).end(bytes));
}

// Resolves to whether the request went over a connection that was open already.
function get(agent) {
	return new Promise(resolve => {
		const request = https.get(`https://mock.test:${PORT}/small`, { agent },
			response => response.resume().on("end", () => resolve(request.reusedSocket)));
	});
}

async function crowd() {
	const secureContext = require("tls").createSecureContext();
	const agents = Array.from({ length: CONNECTIONS }, () => new https.Agent({ keepAlive: true, secureContext }));

	for (let at = 0; at < CONNECTIONS; at += 50)
		await Promise.all(agents.slice(at, at + 50).map(get));
	console.log("open");
	await new Promise(resolve => process.stdin.once("data", resolve));
	console.log(String((await Promise.all(agents.map(get))).filter(Boolean).length));
	process.exit();
}

if (job === "crowd")
	crowd();
else
	https.createServer({ cert: fs.readFileSync("certificate"), key: fs.readFileSync("key"), keepAliveTimeout: 0 }, answer)
		.listen(PORT, () => console.log("listening"));

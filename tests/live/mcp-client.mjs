// usage: node mcp-client.mjs MODULES v1|handshake|stateless ID
// Drives `ov-mcp serve` with the official SDK's client, and prints what it got as JSON.
import { createRequire } from "node:module";

const [modules, kind, changed] = process.argv.slice(2);
const require = createRequire(`${modules}/`);
const [{ Client }, { StdioClientTransport }] = (
  kind === "v1" ? ["sdk/client/index.js", "sdk/client/stdio.js"] : ["client", "client/stdio"]
).map((name) => require(`@modelcontextprotocol/${name}`));

const options = kind === "stateless" ? { versionNegotiation: { mode: { pin: "2026-07-28" } } } : {};
const client = new Client({ name: kind, version: "1" }, options);
await client.connect(new StdioClientTransport({ command: "ov-mcp", args: ["serve"] }));

const call = (name, args) => client.callTool({ name, arguments: args });
const tools = (await client.listTools()).tools.map((tool) => tool.name);
const { id } = (await call("add", { title: `Asked by ${kind}`, priority: 2 })).structuredContent;
console.log(
  JSON.stringify({
    tools,
    id,
    listed: (await call("list", { state: "pending" })).structuredContent,
    shown: (await call("show", { id })).structuredContent,
    diff: (await call("diff", { id: changed })).content[0].text,
    approval: await call("approve", { id }).catch((error) => error.code),
  }),
);
await client.close();

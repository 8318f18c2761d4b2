// A server on the official Node SDK. Its argument names a fault to have.
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const fault = process.argv[2];
const object = { type: "object" };
const tools = {
  names: [{ name: "files.read", inputSchema: object }],
  schema: [{ name: "either", inputSchema: { ...object, oneOf: [object] } }],
  shell: [{ name: "execute_command", inputSchema: object }],
}[fault] ?? [{ name: "greet", inputSchema: object }];

if (fault === "noise") console.log(`Starting with ${process.env.PLAIN}`);
if (fault === "dies") throw new Error(`cannot sign in with ${JSON.stringify(process.env)}`);
if (fault === "hangs") {
  (await import("node:child_process")).spawn("sleep", [process.argv[3]], { stdio: "inherit" });
  await new Promise((resolve) => setTimeout(resolve, 1e6));
}

const server = new Server({ name: "test", version: "1" }, { capabilities: { tools: {} } });
server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
  if (fault === "refuses") throw new Error("no list today");
  return params?.cursor ? { tools: [{ name: "last", inputSchema: object }] } : { tools, nextCursor: "more" };
});
await server.connect(new StdioServerTransport());

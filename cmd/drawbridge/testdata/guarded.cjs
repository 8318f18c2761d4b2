// An MCP server that a real authorization server, oidc-provider, guards. It prints its address, then a line for each
// grant. A request for /expire ends every access token, and one for /revoke every grant.
const http = require("node:http");
const { default: Provider } = require("oidc-provider");
const { McpServer } = require("@modelcontextprotocol/sdk/server/mcp.js");
const { StreamableHTTPServerTransport } = require("@modelcontextprotocol/sdk/server/streamableHttp.js");

const listen = (server) =>
  new Promise((resolve) => server.listen(0, "127.0.0.1", () => resolve(`http://127.0.0.1:${server.address().port}`)));

async function main() {
  const authority = http.createServer();
  const guarded = http.createServer();
  const issuer = await listen(authority);
  const origin = await listen(guarded);
  const resource = `${origin}/mcp`;
  const provider = new Provider(issuer, {
    scopes: ["openid", "offline_access", "notes"],
    rotateRefreshToken: true,
    features: {
      registration: { enabled: true },
      revocation: { enabled: true },
      resourceIndicators: { getResourceServerInfo: (_, audience) => ({ scope: "notes", audience }) },
    },
  });
  const issued = [];
  provider.on("access_token.saved", (token) => issued.push(token));
  provider.on("grant.success", (context) => console.log("granted", context.oidc.params.grant_type));
  provider.on("grant.revoked", () => console.log("revoked"));
  authority.on("request", provider.callback());

  guarded.on("request", async (request, response) => {
    if (request.url === "/expire" || request.url === "/revoke") {
      for (const token of issued) {
        await token.destroy();
        if (request.url === "/revoke") await (await provider.Grant.find(token.grantId))?.destroy();
      }
      return response.end();
    }
    if (request.url === "/about") {
      return response.end(JSON.stringify({ resource, authorization_servers: [issuer], scopes_supported: ["notes"] }));
    }
    const token = await provider.AccessToken.find(request.headers.authorization?.replace("Bearer ", ""));
    if (token?.aud !== resource || token.scope !== "notes") {
      return response.writeHead(401, { "WWW-Authenticate": `Bearer resource_metadata="${origin}/about"` }).end();
    }
    const server = new McpServer({ name: "guarded", version: "1" });
    server.registerTool("whoami", {}, () => ({ content: [{ type: "text", text: token.accountId }] }));
    const transport = new StreamableHTTPServerTransport({});
    await server.connect(transport);
    await transport.handleRequest(request, response);
  });
  console.log("listening at", resource);
}

main();

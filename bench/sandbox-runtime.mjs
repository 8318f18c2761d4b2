// Offers sandbox-runtime as an MCP server with one tool, so that it is timed as a warm library and through the same
// client as the others. The argument is the one host that commands may reach.
import { execFile } from 'node:child_process'
import { createInterface } from 'node:readline'

const { SandboxManager } = await import(`${process.env.BENCH_SANDBOX_RUNTIME}/dist/index.js`)
await SandboxManager.initialize({
  network: { allowedDomains: [process.argv[2]], deniedDomains: [] },
  filesystem: { denyRead: [], allowWrite: ['.'], denyWrite: [] },
})

/**
 * Returns all that a line prints in the sandbox.
 * @param {string} line
 * @returns {Promise<string>}
 */
async function run(line) {
  const wrapped = await SandboxManager.wrapWithSandbox(line)
  return new Promise((resolve) => execFile('sh', ['-c', wrapped], (_, output, errors) => resolve(output + errors)))
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line)
  /** @type {object} */
  let result = { protocolVersion: '2025-06-18', capabilities: { tools: {} }, tools: [] }
  if (method === 'tools/call') result = { content: [{ type: 'text', text: await run(params.arguments.command) }] }
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result }))
}
await SandboxManager.reset()

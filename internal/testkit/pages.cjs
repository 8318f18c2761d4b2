// What the scripts that drive Drawbridge's pages in Chromium share. RunScenario in pages.go starts them.
const assert = require("node:assert/strict");
const { spawn } = require("node:child_process");
const { createInterface } = require("node:readline");
const { chromium } = require("playwright-core");

const setup = JSON.parse(process.argv[2]);

/** A bare MCP client. Its person ignores the first request for approval, and accepts the next. */
function connect() {
  const env = Object.fromEntries(setup.env.map((pair) => pair.split(/=(.*)/s)));
  const bridge = spawn(setup.command, { env, stdio: ["pipe", "pipe", "ignore"] });
  const send = (message) => bridge.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const waiting = [];
  const answers = [{ action: "cancel" }, { action: "accept", content: { allow: "once" } }];
  createInterface(bridge.stdout).on("line", (line) => {
    const message = JSON.parse(line);
    if (message.method === "elicitation/create") send({ id: message.id, result: answers.shift() });
    else waiting[message.id]?.(message);
  });
  const request = (method, params) => new Promise((resolve, reject) =>
    send({
      id: waiting.push(({ result, error }) => (error ? reject(new Error(error.message)) : resolve(result))) - 1,
      method,
      params,
    }));
  return { request, close: () => bridge.stdin.end() };
}

/** Shows the app as a host does: through ext-apps' AppBridge, in a sandboxed frame with the default content policy. */
async function host(page, { request }, toolName, input) {
  await request("initialize", {
    protocolVersion: "2025-06-18",
    capabilities: { elicitation: {} },
    clientInfo: { name: "host", version: "1" },
  });
  const tool = (await request("tools/list", {})).tools.find(({ name }) => name === toolName);
  const [app] = (await request("resources/read", { uri: tool._meta.ui.resourceUri })).contents;
  const result = await request("tools/call", { name: tool.name, arguments: input });
  const bundle = require("esbuild").buildSync({
    stdin: { contents: 'export * from "@modelcontextprotocol/ext-apps/app-bridge"', resolveDir: process.env.NODE_PATH },
    bundle: true, write: false, globalName: "apps",
  });
  await page.exposeFunction("request", request);
  await page.addScriptTag({ content: bundle.outputFiles[0].text });
  assert.equal(app.mimeType, await page.evaluate("apps.RESOURCE_MIME_TYPE"));
  await page.evaluate(async ([html, input, result]) => {
    const frame = document.createElement("iframe");
    document.body.appendChild(Object.assign(frame, { sandbox: "allow-scripts", style: "width: 760px; border: 0" }));
    const bridge = new window.apps.AppBridge(null, { name: "host", version: "1" },
      { serverTools: {}, serverResources: {}, openLinks: {} }, { hostContext: { theme: "dark" } });
    bridge.oncalltool = (params) => window.request("tools/call", params);
    bridge.onreadresource = (params) => window.request("resources/read", params);
    bridge.onopenlink = async ({ url }) => Boolean((window.opened = url)) && {};
    bridge.onsizechange = ({ height }) => (frame.height = height);
    bridge.oninitialized = () => bridge.sendToolInput({ arguments: input }).then(() => bridge.sendToolResult(result));
    await bridge.connect(new window.apps.PostMessageTransport(frame.contentWindow, frame.contentWindow));
    const policy = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:";
    frame.srcdoc = html.replace("<head>", `<head><meta http-equiv="Content-Security-Policy" content="${policy}">`);
  }, [app.text, input, result]);
  return page.frameLocator("iframe");
}

const button = (view, name) => view.getByRole("button", { name, exact: typeof name === "string" });
const sees = (view, text) => view.getByText(text).first().waitFor();

/** Has the test do something, and waits for its answer. */
const ask = async (what) => (await fetch(`${setup.helper}/${what}`)).text();

async function picture(page, name, fullPage = true) {
  const path = `${setup.pictures}/${setup.scenario}-${name}.png`;
  if (setup.pictures) await page.screenshot({ path, fullPage });
}

/** Runs a scenario on a new page. It fails if the page raises an alert or an error, or breaks its content policy. */
async function run(scenario) {
  const browser = await chromium.launch({ executablePath: setup.chromium });
  const client = setup.command && connect();
  const page = await browser.newPage({ viewport: { width: 1280, height: 860 }, locale: "en-US" });
  const faults = [];
  page.on("dialog", (dialog) => faults.push(dialog.message())).on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /Content Security Policy|Trusted/.test(message.text()) && faults.push(message.text()));
  page.setDefaultTimeout(Number(process.env.PAGE_TIMEOUT ?? 90_000));
  try {
    await scenario(page, client);
    assert.deepEqual(faults, []);
  } catch (problem) {
    await picture(page, "failure");
    console.error(problem, faults);
    process.exitCode = 1;
  }
  if (client) client.close();
  await browser.close();
}

module.exports = { ask, button, host, picture, run, sees, setup };

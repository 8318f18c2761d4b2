// Drives the dashboard in Chromium, for dashboard_test.go.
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
async function host(page, { request }) {
  await request("initialize", {
    protocolVersion: "2025-06-18",
    capabilities: { elicitation: {} },
    clientInfo: { name: "host", version: "1" },
  });
  const tool = (await request("tools/list", {})).tools.find(({ name }) => name === "compliance_open_dashboard");
  const [app] = (await request("resources/read", { uri: tool._meta.ui.resourceUri })).contents;
  const input = { repoPath: setup.repoPath };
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

const button = (view, name) => view.getByRole("button", { name, exact: true });
const sees = (view, text) => view.getByText(text).first().waitFor();

async function picture(page, name) {
  const path = `${setup.pictures}/${setup.scenario}-${name}.png`;
  if (setup.pictures) await page.screenshot({ path, fullPage: true });
}

async function wholeFlow(page, view) {
  const step = async (name, outcome) => {
    await button(view, name).press("Enter");
    await sees(view.locator("#outcome"), outcome);
  };
  await sees(view, "Complete scan");
  assert.ok(await button(view, "Execute").isDisabled());
  await step("Scan", /findings from gitleaks, npm-audit, checkov\./);
  await sees(view, "1 fixed");
  await picture(page, "findings");
  await view.getByLabel("Search the findings").fill("onerror");
  await sees(view.locator("#panel"), `${setup.markup}:1`);
  assert.equal(await view.locator("img").count(), 0);
  await step("Audit packet", "audit_packet.zip");
  await step("Remediation plan", "npm install lodash@4.17.21");
  await picture(page, "fixes");
  await step("Ticket dry run", "owner/name");
  await view.getByLabel("Repository or project").fill("acme/shop");
  await view.getByLabel("At most").fill("3");
  await step("Ticket dry run", "3 tickets would be created in acme/shop");
  assert.ok(await button(view, "Execute").isDisabled());
  await step("Approve", "Give your name");
  await view.getByLabel("Your name").fill("The tester");
  await picture(page, "plan");
  if (setup.scenario === "app") {
    await step("Approve", "needs the person's approval");
    assert.ok(await button(view, "Execute").isDisabled());
  }
  await step("Approve", "Approved by The tester");
  await step("Execute", "Created 3 tickets");
  if (setup.scenario === "app") {
    await view.getByRole("link", { name: "#3" }).click();
    await page.waitForFunction("window.opened?.endsWith('/issues/3')");
  }
  await view.getByRole("tab", { name: "Findings" }).focus();
  const textsByTab = {
    controls: "CC6.6",
    changes: "old.txt:1",
    scanners: "not applicable",
    manifest: "npm audit --json",
    log: "Chain verified",
  };
  for (const [name, text] of Object.entries(textsByTab)) {
    await page.keyboard.press("ArrowRight");
    await sees(view.locator("#panel"), text);
    await picture(page, name);
  }
  await view.getByRole("tab", { name: "Controls" }).click();
  await view.getByRole("button", { name: /P6\.1/ }).click();
  await sees(view, "1–1 of 1");
}

async function many(page) {
  await sees(page, "has not been scanned");
  await button(page, "Scan").click();
  await sees(page, "1–25 of 10,000");
  await sees(page, "Tickets are off: there is no GH_TOKEN");
  for (const name of ["Ticket dry run", "Approve", "Execute"]) assert.ok(await button(page, name).isDisabled());
  await button(page, "File").dblclick();
  await sees(page.locator("tbody tr").first(), "src/file499.txt");
  await button(page, "Next").click();
  await sees(page, "26–50 of 10,000");
  await page.getByLabel("Search the findings").fill("FILE12");
  await sees(page, "1–25 of 200");
  assert.equal(await page.locator("tbody tr").count(), 25);
}

(async () => {
  const browser = await chromium.launch({ executablePath: setup.chromium });
  const client = setup.scenario === "app" && connect();
  const page = await browser.newPage({ viewport: { width: 1280, height: 860 }, locale: "en-US" });
  const faults = [];
  page.on("dialog", (dialog) => faults.push(dialog.message())).on("pageerror", (error) => faults.push(error.message));
  page.setDefaultTimeout(90_000);
  try {
    if (client) {
      await wholeFlow(page, await host(page, client));
    } else {
      await page.goto(setup.address);
      await (setup.scenario === "many" ? many(page) : wholeFlow(page, page));
      await page.reload();
      await page.setViewportSize({ width: 380, height: 800 });
      await page.emulateMedia({ colorScheme: "dark" });
      await sees(page, "Complete scan");
      assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 380);
      await picture(page, "narrow");
    }
    assert.deepEqual(faults, []);
  } catch (problem) {
    await picture(page, "failure");
    console.error(problem, faults);
    process.exitCode = 1;
  }
  if (client) client.close();
  await browser.close();
})();

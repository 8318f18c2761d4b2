// Drives the dashboard in Chromium, for dashboard_test.go.
const assert = require("node:assert/strict");
const { spawn } = require("node:child_process");
const { createHash } = require("node:crypto");
const { readFileSync } = require("node:fs");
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

async function step(view, name, outcome) {
  await button(view, name).press("Enter");
  await sees(view.locator("#outcome"), outcome);
  await view.locator("#steps .busy").waitFor({ state: "detached" });
}

async function picture(page, name) {
  const path = `${setup.pictures}/${setup.scenario}-${name}.png`;
  if (setup.pictures) await page.screenshot({ path, fullPage: true });
}

async function wholeFlow(page, view) {
  await sees(view, "Complete scan");
  assert.ok(await button(view, "Execute").isDisabled());
  await step(view, "Scan", /findings from gitleaks, osv-scalibr, checkov\./);
  await sees(view, "1 fixed");
  await picture(page, "findings");
  await view.getByLabel("Search the findings").fill("onerror");
  await sees(view.locator("#panel"), `${setup.markup}:1`);
  assert.equal(await view.locator("img").count(), 0);
  await step(view, "Audit packet", "audit_packet.zip");
  await step(view, "Remediation plan", "npm update lodash");
  await picture(page, "fixes");
  await step(view, "Ticket dry run", "owner/name");
  await view.getByLabel("Repository or project").fill("acme/shop");
  await view.getByLabel("At most").fill("3");
  await step(view, "Ticket dry run", "3 tickets would be created in acme/shop");
  assert.ok(await button(view, "Execute").isDisabled());
  await step(view, "Approve", "Give your name");
  await view.getByLabel("Your name").fill("The tester");
  await picture(page, "plan");
  if (setup.scenario === "app") {
    await step(view, "Approve", "needs the person's approval");
    assert.ok(await button(view, "Execute").isDisabled());
  }
  await step(view, "Approve", "Approved by The tester");
  await step(view, "Execute", "Created 3 tickets");
  if (setup.scenario === "app") {
    await view.locator("#outcome").getByRole("link", { name: "#3" }).click();
    await page.waitForFunction("window.opened?.endsWith('/issues/3')");
  }
  await view.getByRole("tab", { name: "Findings" }).focus();
  const textsByTab = {
    controls: "CC6.6",
    changes: "old.txt:1",
    scanners: "not applicable",
    manifest: "drawbridge-finder packages",
    log: "Chain verified",
  };
  for (const [name, text] of Object.entries(textsByTab)) {
    await page.keyboard.press("ArrowRight");
    await sees(view.locator("#panel"), text);
    await picture(page, name);
  }
  await view.getByRole("tab", { name: "Controls" }).click();
  await view.getByRole("button", { name: /P6\.1/ }).click();
  await sees(view, /1–(\d) of \1/);
}

async function many(page) {
  await sees(page, "has not been scanned");
  await button(page, "Scan").click();
  await sees(page, "1–25 of 10,000");
  await sees(page, "Filing is off: there is no GH_TOKEN");
  await planFor(page, 5, "Duplicates were not checked");
  for (const name of ["Approve", "Execute"]) assert.ok(await button(page, name).isDisabled());

  await step(page, "Remediation plan", "1–25 of 500");
  await button(page, "Later fixes").click();
  await sees(page, "26–50 of 500");
  await button(page, "Earlier fixes").click();
  await sees(page.locator("#outcome"), "1–25 of 500");

  await button(page, "File").dblclick();
  await sees(page.locator("tbody tr").first(), "src/file499.txt");
  await button(page, "Next").click();
  await sees(page, "26–50 of 10,000");
  await page.getByLabel("Search the findings").fill("FILE12");
  await sees(page, "1–25 of 200");
  assert.equal(await page.locator("tbody tr").count(), 25);
  await button(page, "File").click();
  await page.getByLabel("Search the findings").fill("file007.txt:2");
  assert.deepEqual(await page.locator("tbody td:nth-child(3)").allInnerTexts(), ["src/file007.txt:2", "src/file007.txt:20"]);
}

async function planFor(page, most, outcome) {
  await page.locator("#options").evaluate((options) => (options.open = true));
  await page.getByLabel("Repository or project").fill(setup.project ?? "acme/shop");
  await page.getByLabel("At most").fill(String(most));
  await step(page, "Ticket dry run", outcome);
}

async function approve(page) {
  await page.getByLabel("Your name").fill("The tester");
  await step(page, "Approve", "Approved by");
}

/** Has the test do something, and waits for its answer. */
const ask = async (what) => (await fetch(`${setup.helper}/${what}`)).text();

/** Files 130 findings in Jira, whose ninth request fails. */
async function filing(page) {
  const outcome = page.locator("#outcome");
  await sees(page, "1–25 of 130");
  await planFor(page, 100, "100 tickets would be created");
  await approve(page);
  await button(page, "Execute").click();
  await sees(outcome, "Filing: 8 of 100");
  await page.reload();
  await sees(outcome, "Filing: 8 of 100");
  await ask("release");
  await sees(outcome, "Filing stopped after 8 of 100");
  assert.equal(await outcome.getByRole("link").count(), 8);

  await planFor(page, 100, "92 tickets would be created");
  await approve(page);
  await step(page, "Execute", "Created 92 tickets");
  await planFor(page, 100, "30 tickets would be created");
  await page.reload();
  await button(page, "Next").click();
  await sees(page, "26–50 of 130");
  assert.equal(await page.locator("tbody").getByRole("link").count(), 25);
}

/** Files tickets for longer than a call may last. */
async function slowFiling(page) {
  await planFor(page, 2, "2 tickets would be created");
  await approve(page);
  await step(page, "Execute", "Created 2 tickets");
}

/** Works while other things happen to the repository, the tracker and the server. */
async function interruptions(page) {
  await sees(page, "This is the last good scan");
  await sees(page, "1–2 of 2");
  await planFor(page, 5, "The tracker could not be read");
  assert.equal(await page.locator("#outcome .error").count(), 1);
  await page.getByLabel("Repository or project").fill("");
  await step(page, "Ticket dry run", "“Repository or project”");

  await page.getByLabel("Offline").check();
  await step(page, "Scan", "2 findings");
  await page.reload();
  await sees(page, "1–2 of 2");
  assert.ok(await page.getByLabel("Offline").isChecked());

  const shownRun = await ask("scan");
  await step(page, "Audit packet", `The audit packet of run ${shownRun} is ready`);
  await sees(page, "There is a later scan");
  await sees(page, "1–2 of 2");
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Download the ZIP").click()]);
  await sees(page, createHash("sha256").update(readFileSync(await download.path())).digest("hex"));

  await page.getByLabel("Filter by control").selectOption("CC6.3");
  await step(page, "Scan", "1 finding");
  await sees(page, "1–1 of 1");

  await page.goto(setup.address);
  await sees(page, "1–1 of 1");
  const newTab = await page.context().browser().newPage();
  await newTab.goto(setup.address);
  await sees(newTab, "shows a new one");
  await newTab.goto(await ask("address"));
  await sees(newTab, "1–1 of 1");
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
      await { browser: wholeFlow, many, filing, slowFiling, interruptions }[setup.scenario](page, page);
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

// An app with a handler for each way to go wrong.
// OPTIONS holds more options for setupMcpBridge, or null for an app that does not call it.
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { app, BrowserWindow, WebContentsView, ipcMain } = require("electron");

const circle = { name: "circle" };
circle.self = circle;
const handlers = {
  echo: (_, ...args) => args,
  sender: (event) => event.sender.id,
  throws: () => {
    throw new RangeError("no such row");
  },
  rejects: () => Promise.reject(null),
  hangs: () => new Promise(() => {}),
  stalls: (_, ms) => {
    for (const end = Date.now() + ms; Date.now() < end;);
  },
  circular: () => circle,
  long: () => "é".repeat(20e6),
  wide: () => Array.from({ length: 1e6 }, (_, id) => ({ id })),
  deep: () => Array.from({ length: 1e5 }).reduce((inner) => ({ inner }), {}),
  odd: () => ({
    big: 2n ** 70n,
    map: new Map([["k", 1]]),
    bytes: Buffer.alloc(5),
    when: new Date(0),
    half: "\ud83d",
    nan: NaN,
    get bad() {
      throw new Error("no");
    },
  }),
  old: (event) => event._reply("through the event"),
  settings: () => ({
    password: "hunter2-hunter2",
    note: `ghp_${"aB3".repeat(12)}`,
    file: path.join(os.homedir(), "notes.db"),
    headers: new Map([["Cookie", "sid=4711"]]),
  }),
  logs: () => console.error("the disk is full \ud83d"),
  exits: () => {
    fs.appendFileSync(path.join(os.homedir(), "runs"), "x");
    process.exit();
  },
  "db:read": () => "rows",
  "db:drop": () => "dropped",
  opens: () => new BrowserWindow().loadFile("page.html"),
  opensView: () => {
    const { webContents } = new WebContentsView();
    webContents.ipc.handle("own", () => "the page's");
    webContents.ipc.handle("echo", () => "the page's");
    webContents.mainFrame.ipc.handle("own", () => "the frame's");
  },
  closes: (_, id) =>
    BrowserWindow.getAllWindows()
      .find((window) => window.id === id)
      .close(),
};
for (const [channel, handler] of Object.entries(handlers)) ipcMain.handle(channel, handler);
ipcMain.on("ping", (event, word) => event.reply("pong", word)).on("ping", () => {});
ipcMain.on("grinds", handlers.stalls);

const options = JSON.parse(process.env.OPTIONS ?? "{}");
const oracle = (name, tier, handler, schema) => ({ name, description: `The oracle ${name}.`, tier, handler, schema });
if (options) {
  require("drawbridge-electron").setupMcpBridge({
    app,
    ipcMain,
    oracles: [
      oracle("double", undefined, ({ n }) => 2 * n, {
        type: "object",
        properties: { n: { type: "integer" } },
        required: ["n"],
      }),
      oracle("seed", "action", () => "seeded"),
      oracle("wipe", "destructive", () => "wiped"),
    ],
    ...options,
  });
}
// What a bridge changes in the app, for a test to see when none is attached.
setInterval(
  () => fs.writeFileSync(path.join(os.homedir(), "watched"), String(Object.hasOwn(ipcMain._invokeHandlers, "get"))),
  20,
).unref();
new BrowserWindow().loadFile("page.html");

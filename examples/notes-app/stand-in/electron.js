// As much of Electron's main process as app-bridge uses, for plain Node 22 or later. Run the app on it with NODE_PATH set to this folder.
// With STAND_IN_BROWSER set to a Chromium's debugging address, each window is a tab there. Without it, windows have no page.
const { EventEmitter } = require("node:events");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { pathToFileURL } = require("node:url");

const appPath = path.dirname(process.argv[1]);
const browser = process.env.STAND_IN_BROWSER;

const app = Object.assign(new EventEmitter(), {
  isPackaged: process.env.STAND_IN_PACKAGED === "1",
  getName: () => process.env.STAND_IN_NAME ?? "notes",
  getAppPath: () => appPath,
  getPath: (/** @type {"userData"} */ _name) => path.join(os.homedir(), ".config", app.getName()),
  whenReady: async () => {},
  getAppMetrics: () => [{ pid: process.pid, type: "Browser", cpu: { percentCPUUsage: 0 }, memory: { workingSetSize: process.memoryUsage().rss / 1024 } }],
});

/** What takes a page's messages: the app's own, or that of one page or frame. */
class Receiver extends EventEmitter {
  /** @type {Map<string, Function>} */
  _invokeHandlers = new Map();

  /** @param {string} channel @param {Function} handler */
  handle(channel, handler) {
    if (this._invokeHandlers.has(channel)) throw new Error(`Attempted to register a second handler for '${channel}'`);
    this._invokeHandlers.set(channel, handler);
  }
}

const ipcMain = new Receiver().on("error", () => {});

/** One connection to a tab. */
class Debugger extends EventEmitter {
  /** @type {WebSocket | undefined} */ #socket;
  /** @type {Promise<unknown> | undefined} */ #opened;
  /** @type {((reply: any) => void)[]} */ #waiting = [];

  /** @param {Promise<string>} address */
  constructor(address) {
    super();
    this.address = address;
  }

  isAttached() { return Boolean(this.#opened); }

  attach() {
    if (this.#opened) throw new Error("Debugger is already attached to the target");
    this.#opened = this.address.then((address) => new Promise((resolve) => {
      this.#socket = Object.assign(new WebSocket(address), {
        onopen: resolve,
        onmessage: (/** @type {MessageEvent} */ { data }) => {
          const message = JSON.parse(data);
          if (message.method) this.emit("message", {}, message.method, message.params, message.sessionId ?? "");
          else this.#waiting[message.id](message);
        },
      });
    }));
  }

  detach() {
    this.#socket?.close();
    this.#opened = undefined;
    this.emit("detach", {}, "target closed");
  }

  /** @param {string} method @param {object} [params] @param {string} [sessionId] @returns {Promise<any>} */
  async sendCommand(method, params, sessionId) {
    if (!browser || !this.#opened) throw new Error("No target available");
    await this.#opened;
    return new Promise((resolve, reject) => {
      const id = this.#waiting.push(({ result, error }) => (error ? reject(new Error(error.message)) : resolve(result))) - 1;
      this.#socket?.send(JSON.stringify({ id, method, params, sessionId }));
    });
  }
}

/** What a preload script gets as its electron module, in the page. */
const inPage = `const answers = window.standInAnswers = [];
  const require = () => ({
    contextBridge: { exposeInMainWorld: (name, api) => { window[name] = api } },
    ipcRenderer: { invoke: (channel, ...args) => new Promise((resolve) => standInInvoke(JSON.stringify([answers.push(resolve) - 1, channel, args]))) },
  });`;

class BrowserWindow {
  /** @type {Set<BrowserWindow>} */ static #all = new Set();
  static #lastId = 0;
  static getAllWindows() { return [...BrowserWindow.#all].filter((window) => !(window instanceof WebContentsView)); }
  static allContents() { return [...BrowserWindow.#all].map((window) => window.webContents); }
  /** @param {object} contents */
  static fromWebContents(contents) { return BrowserWindow.getAllWindows().find((window) => window.webContents === contents) ?? null; }

  id = ++BrowserWindow.#lastId;
  #url = "";
  /** @type {Promise<any>} */
  #tab = browser ? fetch(`${browser}/json/new`, { method: "PUT" }).then((response) => response.json()) : new Promise(() => {});
  #own = new Debugger(this.#tab.then((tab) => tab.webSocketDebuggerUrl));
  webContents = {
    id: this.id, ipc: new Receiver(), mainFrame: { routingId: 1, processId: 1, ipc: new Receiver() }, debugger: new Debugger(this.#own.address),
    getType: () => (this instanceof WebContentsView ? "browserView" : "window"),
    getURL: () => this.#url, getTitle: () => this.getTitle(), isFocused: () => this.isFocused(), isDestroyed: () => this.isDestroyed(),
  };

  /** @param {{webPreferences?: {preload?: string}}} options */
  constructor({ webPreferences } = {}) {
    this.preload = webPreferences?.preload;
    BrowserWindow.#all.add(this);
    app.emit("web-contents-created", {}, this.webContents);
  }

  /** @param {string} file */
  async loadFile(file) {
    this.#url = pathToFileURL(path.resolve(appPath, file)).href;
    if (!browser) return;
    const own = this.#own.on("message", async (_, method, { frame, payload }) => {
      if (method === "Page.frameNavigated" && !frame.parentId) this.#url = frame.url;
      if (method !== "Runtime.bindingCalled") return;
      const [id, channel, args] = JSON.parse(payload);
      const result = await ipcMain._invokeHandlers.get(channel)?.({ sender: this.webContents }, ...args);
      await own.sendCommand("Runtime.evaluate", { expression: `standInAnswers[${id}](${JSON.stringify(result)})` });
    });
    own.attach();
    await Promise.all([own.sendCommand("Page.enable"), own.sendCommand("Runtime.enable"), own.sendCommand("Runtime.addBinding", { name: "standInInvoke" })]);
    if (this.preload) await own.sendCommand("Page.addScriptToEvaluateOnNewDocument", { source: `{${inPage}${fs.readFileSync(this.preload, "utf8")}}` });
    await own.sendCommand("Page.navigate", { url: this.#url });
  }

  close() {
    BrowserWindow.#all.delete(this);
    if (this.webContents.debugger.isAttached()) this.webContents.debugger.detach();
  }

  isDestroyed() { return !BrowserWindow.#all.has(this); }
  isFocused() { return this.id === 1; }
  getTitle() { return app.getName(); }
  getBounds() { return { x: 0, y: 0, width: 800, height: 600 }; }
}

/** A page that is in no BrowserWindow. */
class WebContentsView extends BrowserWindow {}

// An app runs until it is told to quit.
process.stdin.on("end", () => process.exit()).resume();

module.exports = { app, BrowserWindow, WebContentsView, ipcMain, webContents: { getAllWebContents: BrowserWindow.allContents } };

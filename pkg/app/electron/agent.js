"use strict";
// Answers one bridge, in the shape of the DevTools protocol. A message with a sessionId is for that window's debugger.

const { describe } = require("./describe.js");
const { watch, formatValues } = require("./watch.js");

/** @typedef {Partial<import("./index").Options>} Options */

/**
 * Returns a pattern that matches exactly what one of the given patterns does.
 * @param {RegExp[]} patterns
 */
const anyOf = (...patterns) => new RegExp(`^(${patterns.map(({ source }) => source).join("|")})$`);

// The protocol's methods that only read a window, and those that act in it. Any other method can run a script.
const queryMethods = anyOf(
  /\w+\.enable/,
  /DOM\.(describeNode|getDocument|querySelector|resolveNode)/,
  /DOMDebugger\.getEventListeners/,
  /Network\.get(RequestPostData|ResponseBody)/,
  /Page\.(captureScreenshot|createIsolatedWorld|getFrameTree|getLayoutMetrics)/,
  /Performance\.getMetrics/,
  /Runtime\.releaseObject/,
  /Target\.setAutoAttach/,
);
const actionMethods = anyOf(
  /Input\.\w+/,
  /Page\.(navigate|reload|handleJavaScriptDialog|setInterceptFileChooserDialog)/,
);

/** The SHA-256 of the bridge's page script, which takes snapshots and works controls. A test keeps it true. */
const pageScriptHash = "07f4b10364c1aaa9756203006e8846112cf6c57b339e91b54c253537ff1de2bd";

/** The functions through which the bridge calls its page script, with their tiers. */
const pageScriptCalls = new Map([
  ["function (name, ...args) { return this.drawbridgeRead(name, args) }", "query"],
  ["function (name, ...args) { return this.drawbridgeAct(name, args) }", "action"],
]);

/**
 * Returns the tier of a call to a window's debugger, or undefined if the call could run any script.
 * @param {string} method
 * @param {any} params
 */
function tierOfCall(method, params) {
  if (queryMethods.test(method)) return "query";
  if (actionMethods.test(method)) return "action";
  if (method !== "Runtime.callFunctionOn") return undefined;
  const source = String(params?.functionDeclaration);
  if (pageScriptCalls.has(source)) return pageScriptCalls.get(source);
  const hash = require("node:crypto").createHash("sha256").update(source).digest("hex");
  return hash === pageScriptHash ? "query" : undefined;
}

/**
 * Reports whether a channel matches one of the patterns. In a string, * stands for any text.
 * @param {(string | RegExp)[]} patterns
 * @param {string} channel
 */
const matchesAny = (patterns, channel) =>
  patterns.some(
    (pattern) =>
      channel.search(
        typeof pattern === "string"
          ? new RegExp(`^${pattern.replace(/[^\w*]/g, "\\$&").replaceAll("*", ".*")}$`, "s")
          : pattern,
      ) >= 0,
  );

/**
 * Returns the checks for the app's options. A script counts as destructive once there is a channel list.
 * @param {Options} options
 */
function guardsOf({ allowActions = true, allowDestructive = false, allowedChannels, blockedChannels = [] }) {
  return {
    scriptTier: allowedChannels || blockedChannels.length ? "destructive" : "action",
    /** @param {string} channel */
    allows: (channel) =>
      !matchesAny(blockedChannels, channel) && (!allowedChannels || matchesAny(allowedChannels, channel)),
    /** @param {string} tier @param {string} what */
    need(tier, what) {
      if (tier !== "query" && !allowActions)
        throw new Refusal(`${what} is an action, and the app has allowActions off`);
      if (tier === "destructive" && !allowDestructive)
        throw new Refusal(`${what} is destructive, and the app has not set allowDestructive`);
    },
  };
}

class Refusal extends Error {
  code = 403;
}

/**
 * Runs the app's own code, and returns its value, described, with the time that it took.
 * @param {() => unknown} handler
 * @param {string} what
 */
async function outcomeOf(handler, what) {
  const began = performance.now();
  let value;
  try {
    value = await handler();
  } catch (problem) {
    throw new Error(`${what} threw\n${formatValues(problem)}`);
  }
  return { ms: performance.now() - began, value: describe(value) };
}

/**
 * Returns what gets a page's messages, in Electron's order: its frame's own receiver, its own, and then the app's.
 * @param {any} ipcMain
 * @param {any} contents
 * @returns {any[]}
 */
const receiversOf = (ipcMain, contents) => [contents?.mainFrame?.ipc, contents?.ipc, ipcMain].filter(Boolean);

/**
 * Returns how many handlers and listeners some receivers have for a channel.
 * @param {any[]} receivers
 * @param {string} channel
 */
const takersOf = (receivers, channel) => ({
  handlers: receivers.filter((receiver) => receiver._invokeHandlers?.has(channel)).length,
  listeners: channel === "error" ? 0 : receivers.reduce((sum, receiver) => sum + receiver.listenerCount(channel), 0),
});

/**
 * Calls a channel as Electron does for a renderer.
 * @param {any[]} receivers
 * @param {any} sender
 * @param {string} channel
 * @param {unknown[]} args
 */
function invoke(receivers, sender, channel, args) {
  const event = {
    type: "frame",
    sender,
    senderFrame: sender?.mainFrame,
    frameId: sender?.mainFrame?.routingId,
    processId: sender?.mainFrame?.processId,
  };
  const handler = receivers.map((receiver) => receiver._invokeHandlers?.get(channel)).find(Boolean);
  if (handler) {
    // Older versions answer through the event, and then return nothing.
    return new Promise(
      (resolve, reject) =>
        void Promise.resolve(handler({ ...event, _reply: resolve, _throw: reject }, ...args)).then(resolve, reject),
    );
  }
  /** @type {unknown[][]} */
  const replies = [];
  const sent = { ...event, returnValue: undefined, reply: (/** @type {unknown[]} */ ...reply) => replies.push(reply) };
  for (const receiver of receivers) receiver.emit(channel, sent, ...args);
  const { listeners } = takersOf(receivers, channel);
  return new Promise((resolve) => setImmediate(() => resolve({ listeners, returnValue: sent.returnValue, replies })));
}

/**
 * Returns the sessions that one bridge has with the windows' debuggers, and a function that opens one.
 * @param {Map<unknown, number>} users
 * @param {(message: object) => void} send
 */
function debuggersFor(users, send) {
  /** @type {Map<string, {port: any, release(): void}>} */
  const sessions = new Map();
  let lastId = 0;
  /** @param {any} contents */
  function open(contents) {
    const port = contents.debugger;
    const sessionId = String(++lastId);
    if (!port.isAttached()) {
      port.attach("1.3");
      users.set(port, 0);
    }
    if (users.has(port)) users.set(port, Number(users.get(port)) + 1); // otherwise it is the app's own, and stays
    /** The session of a frame in another process is named by the window's and its own. @param {string} [inner] */
    const nameOf = (inner) => (inner ? `${sessionId}/${inner}` : sessionId);
    /** @param {unknown} _ @param {string} method @param {any} params @param {string} [inner] */
    const relay = (_, method, params, inner) => {
      const namesSession = method === "Target.attachedToTarget" || method === "Target.detachedFromTarget";
      const relayed = namesSession ? { ...params, sessionId: nameOf(params.sessionId) } : params;
      send({ sessionId: nameOf(inner), method, params: relayed });
    };
    const detached = () => {
      release();
      send({ method: "Target.detachedFromTarget", params: { sessionId } });
    };
    function release() {
      sessions.delete(sessionId);
      port.off("message", relay).off("detach", detached);
      const others = Number(users.get(port)) - 1;
      if (others > 0) users.set(port, others);
      else if (users.delete(port) && !contents.isDestroyed() && port.isAttached()) port.detach();
    }
    port.on("message", relay).on("detach", detached);
    sessions.set(sessionId, { port, release });
    return { sessionId };
  }
  return { sessions, open };
}

/**
 * Starts to serve one bridge. Its messages go to `receive` of the result, and the answers to `write`.
 * @param {Options} options
 * @param {(message: string) => void} write
 */
function attach(options, write) {
  // @ts-expect-error It is the app's, and no dependency of ours.
  const { app, ipcMain, BrowserWindow, webContents } = require("electron");
  /** @param {object} message */
  const send = (message) => write(JSON.stringify(message));
  const guards = guardsOf(options);
  const oracles = options.oracles ?? [];
  /** @param {import("./index").Oracle} oracle */
  const tierOf = (oracle) => oracle.tier ?? "query";
  const watching = watch(ipcMain, (params) => send({ method: "Drawbridge.happened", params }));
  const debuggers = debuggersFor(watching.debuggers, send);
  /** Returns the pages of all windows, views and webviews, without the developer tools. @returns {any[]} */
  const pages = () =>
    webContents
      .getAllWebContents()
      .filter((/** @type {any} */ page) => !page.isDestroyed() && !["remote", "backgroundPage"].includes(page.getType()))
      .sort((/** @type {any} */ a, /** @type {any} */ b) => a.id - b.id);
  /** @param {string} [key] is none for the first */
  const contentsOf = (key) => pages().find(({ id }) => key === undefined || String(id) === key);
  const allReceivers = () => [...new Set([ipcMain, ...pages().flatMap((page) => receiversOf(ipcMain, page))])];
  /** @returns {string[]} */
  const channels = () =>
    [...new Set(allReceivers().flatMap((one) => [...(one._invokeHandlers?.keys() ?? []), ...one.eventNames()]))]
      .filter((name) => typeof name === "string" && name !== "error")
      .sort();
  const changed = () => void setImmediate(send, { method: "Drawbridge.windowsChanged" });
  app.on("web-contents-created", changed);
  let cpu = { used: process.cpuUsage(), at: performance.now() };

  /** @type {Record<string, (params: any) => unknown>} */
  const methods = {
    hello: () => ({
      name: options.appName ?? app.getName(),
      appPath: app.getAppPath(),
      oracles: oracles.map((oracle) => ({
        name: oracle.name,
        description: oracle.description,
        schema: oracle.schema,
        tier: tierOf(oracle),
      })),
    }),
    windows: () => ({
      windows: pages().map((page) => ({
        key: String(page.id),
        title: page.getTitle(),
        url: page.getURL(),
        bounds: BrowserWindow.fromWebContents(page)?.getBounds(),
        focused: page.isFocused(),
      })),
    }),
    attach: ({ key }) => debuggers.open(contentsOf(key)),
    ipc: () => ({
      channels: channels().map((name) => ({
        name,
        ...takersOf(allReceivers(), name),
        allowed: guards.allows(name),
      })),
    }),
    invoke({ channel, args, key }) {
      guards.need("action", "invoking a channel");
      if (!guards.allows(channel)) throw new Refusal(`the app's channel lists do not allow ${channel}`);
      const sender = contentsOf(key);
      const receivers = receiversOf(ipcMain, sender);
      const { handlers, listeners } = takersOf(receivers, channel);
      if (!handlers && !listeners)
        throw new Error(`nothing handles ${channel} for this window; app_inspect_ipc lists the channels`);
      return outcomeOf(() => invoke(receivers, sender, channel, args ?? []), `the handler of ${channel}`);
    },
    oracle({ name, args }) {
      const oracle = oracles.find((declared) => declared.name === name);
      if (!oracle) throw new Error(`the app no longer has the oracle ${name}`);
      guards.need(tierOf(oracle), name);
      return outcomeOf(() => oracle.handler(args), name);
    },
    diagnostics() {
      const { user, system } = process.cpuUsage(cpu.used);
      const cpuPercent = (user + system) / 10 / (performance.now() - cpu.at);
      cpu = { used: process.cpuUsage(), at: performance.now() };
      const { rss, heapUsed } = process.memoryUsage();
      return {
        pid: process.pid,
        uptimeSeconds: process.uptime(),
        residentMB: rss / 2 ** 20,
        heapMB: heapUsed / 2 ** 20,
        cpuPercent,
        eventLoopStalls: watching.stalls,
        ipcLatency: [...watching.latency]
          .filter(([, { calls }]) => calls)
          .sort(([, a], [, b]) => b.slowestMs - a.slowestMs)
          .slice(0, 50)
          .map(([channel, { totalMs, ...rest }]) => ({ channel, ...rest, meanMs: totalMs / rest.calls })),
        processes: app.getAppMetrics().map((/** @type {any} */ p) => ({
          pid: p.pid,
          type: p.type,
          cpuPercent: p.cpu.percentCPUUsage,
          residentMB: p.memory.workingSetSize / 1024,
        })),
      };
    },
  };

  /** @param {{method: string, params?: any, sessionId?: string}} message */
  function answer({ method, params, sessionId }) {
    if (!sessionId) return methods[method.replace("Drawbridge.", "")](params);
    const tier = tierOfCall(method, params);
    if (tier) guards.need(tier, "using a window");
    else
      guards.need(
        guards.scriptTier,
        `a script${guards.scriptTier === "action" ? "" : ", which could get round the channel lists,"}`,
      );
    const [windowSession, ...frameSession] = sessionId.split("/");
    const session = debuggers.sessions.get(windowSession);
    if (!session) throw new Error("the window has closed");
    const isAppsOwn = !watching.debuggers.has(session.port);
    if (isAppsOwn && method === "Target.setAutoAttach") throw new Error("the app's own debugger keeps its settings");
    return session.port.sendCommand(method, params, ...frameSession);
  }

  return {
    /** Answers one message. It never throws, since that would take the app down. @param {string} line */
    async receive(line) {
      let id;
      try {
        const message = JSON.parse(line);
        id = message.id;
        send({ id, result: (await answer(message)) ?? {} });
      } catch (/** @type {any} */ problem) {
        send({
          id,
          error: { code: problem instanceof Refusal ? problem.code : 500, message: String(problem?.message) },
        });
      }
    },
    close() {
      app.off("web-contents-created", changed);
      for (const { release } of debuggers.sessions.values()) release();
      watching.leave();
    },
  };
}

/**
 * Attaches through the debugger, which does not say when it leaves, so the bridge must keep calling.
 * @param {string} name of the global function that carries messages out; the one that takes them in is that with "In"
 */
function attachInspected(name) {
  const idleTimeout = 15000;
  const globals = /** @type {any} */ (globalThis);
  const agent = attach(globals[Symbol.for("drawbridge.options")] ?? {}, globals[name]);
  const close = () => {
    clearTimeout(timer);
    agent.close();
    delete globals[name];
    delete globals[`${name}In`];
  };
  const timer = setTimeout(close, idleTimeout).unref();
  /** @param {string | null} line is empty to say that the bridge is still there, and null to leave */
  globals[`${name}In`] = (line) => {
    timer.refresh();
    if (line === null) close();
    // The debugger interrupts whatever code is running, which must first finish.
    else if (line) setImmediate(agent.receive, line);
  };
}

module.exports = { attach, attachInspected };

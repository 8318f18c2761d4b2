"use strict";
// What is changed in the app so as to watch it. All is put back when the last bridge leaves.

/** @typedef {{kind: string, level: string, text: string}} AppEvent */
/** @typedef {{calls: number, failures: number, totalMs: number, slowestMs: number}} Latency */
/** @typedef {{time: string, ms: number, channel?: string}} Stall */
/** @typedef {{channel: string, ms: number}} Blocker The call that has lately held the event loop the longest. */

const stallAfter = 100;
const maxChannels = 500;

/**
 * Returns a function that starts to time one call of a channel. Of its result, call `yielded` when the app's code
 * gives the event loop back, and `ended` when the call has its answer.
 * @param {Map<string, Latency>} latency
 * @param {Blocker} blocker
 */
const stopwatchFor = (latency, blocker) => (/** @type {string} */ channel) => {
  const began = performance.now();
  return {
    yielded() {
      const ms = performance.now() - began;
      if (ms > blocker.ms) Object.assign(blocker, { channel, ms });
    },
    /** @param {boolean} failed */
    ended(failed) {
      const took = performance.now() - began;
      const figures = latency.get(channel) ?? { calls: 0, failures: 0, totalMs: 0, slowestMs: 0 };
      if (latency.size < maxChannels) latency.set(channel, figures);
      figures.calls++;
      figures.failures += Number(failed);
      figures.totalMs += took;
      figures.slowestMs = Math.max(figures.slowestMs, took);
    },
  };
};

/**
 * Times every IPC handler, and reports those that throw. Returns the function that undoes that.
 * @param {Map<string, Function> | undefined} handlers
 * @param {ReturnType<typeof stopwatchFor>} startTiming
 * @param {(h: AppEvent) => void} report
 */
function timeHandlers(handlers, startTiming, report) {
  if (!handlers) return () => {};
  // Electron looks a handler up for each call, so this covers those that come later too.
  handlers.get = (channel) => {
    const handler = Map.prototype.get.call(handlers, channel);
    return (
      handler &&
      (async (/** @type {unknown[]} */ ...args) => {
        const timing = startTiming(channel);
        const answer = (async () => handler(...args))();
        timing.yielded();
        try {
          const value = await answer;
          timing.ended(false);
          return value;
        } catch (problem) {
          timing.ended(true);
          report({
            kind: "exception",
            level: "error",
            text: `the handler of ${channel} threw ${formatValues(problem)}`,
          });
          throw problem;
        }
      })
    );
  };
  return () => Reflect.deleteProperty(handlers, "get");
}

/**
 * Times the listeners that were added with ipcMain.on. Returns the function that undoes that.
 * @param {import("node:events").EventEmitter} ipcMain
 * @param {ReturnType<typeof stopwatchFor>} startTiming
 */
function timeListeners(ipcMain, startTiming) {
  if (Object.hasOwn(ipcMain, "emit")) return () => {}; // The app's own replacement stays as it is.
  const { emit } = ipcMain;
  /** @param {string} channel @param {unknown[]} args */
  const timed = (channel, ...args) => {
    if (ipcMain.listenerCount(channel) === 0) return emit.call(ipcMain, channel, ...args);
    const timing = startTiming(String(channel));
    let failed = true;
    try {
      const wasHeard = emit.call(ipcMain, channel, ...args);
      failed = false;
      return wasHeard;
    } finally {
      timing.yielded();
      timing.ended(failed);
    }
  };
  ipcMain.emit = timed;
  return () => ipcMain.emit === timed && Reflect.deleteProperty(ipcMain, "emit");
}

/**
 * Returns values as the console would show them, cut to a bounded size.
 * @param {unknown[]} values
 */
const formatValues = (...values) =>
  require("node:util")
    .format(...values)
    .slice(0, 4000);

/**
 * Reports the console's messages and uncaught exceptions. Returns the function that undoes that.
 * @param {(h: AppEvent) => void} report
 */
function copyConsole(report) {
  let isOn = true;
  const undo = /** @type {const} */ (["log", "info", "warn", "error"]).map((method) => {
    const original = console[method];
    const copying = (console[method] = (...values) => {
      if (isOn)
        report({ kind: "console", level: method === "warn" ? "warning" : method, text: formatValues(...values) });
      original.apply(console, values);
    });
    return () => console[method] === copying && (console[method] = original);
  });
  /** @param {unknown} problem */
  const uncaught = (problem) => report({ kind: "exception", level: "error", text: formatValues(problem) });
  process.on("uncaughtExceptionMonitor", uncaught);
  return () => {
    isOn = false;
    process.off("uncaughtExceptionMonitor", uncaught);
    for (const restore of undo) restore();
  };
}

/**
 * Keeps the latest stalls of the event loop in a list. A stall names the channel whose code took at least half of it.
 * Returns the function that stops that.
 * @param {Stall[]} stalls
 * @param {Blocker} blocker
 */
function noticeStalls(stalls, blocker) {
  const tick = 25;
  const maxStalls = 20;
  let last = performance.now();
  const timer = setInterval(() => {
    const late = performance.now() - last - tick;
    if (late >= stallAfter) {
      const channel = blocker.ms >= late / 2 ? blocker.channel : undefined;
      stalls.push({ time: new Date().toISOString(), ms: Math.round(late), channel });
      if (stalls.length > maxStalls) stalls.shift();
    }
    blocker.ms = 0;
    last = performance.now();
  }, tick).unref();
  return () => clearInterval(timer);
}

/**
 * Starts to watch the app, and returns the state that all attached bridges share.
 * @param {any} ipcMain
 */
function begin(ipcMain) {
  /** @type {Set<(h: AppEvent) => void>} */
  const listeners = new Set();
  /** @param {AppEvent} event */
  const report = (event) => listeners.forEach((listener) => listener(event));
  /** @type {Map<string, Latency>} */
  const latency = new Map();
  /** @type {Stall[]} */
  const stalls = [];
  const blocker = { channel: "", ms: 0 };
  const startTiming = stopwatchFor(latency, blocker);
  /** How many bridges use each debugger that we attached. @type {Map<unknown, number>} */
  const debuggers = new Map();
  return {
    listeners,
    latency,
    stalls,
    debuggers,
    undo: [
      timeHandlers(ipcMain._invokeHandlers, startTiming, report),
      timeListeners(ipcMain, startTiming),
      copyConsole(report),
      noticeStalls(stalls, blocker),
    ],
  };
}

/**
 * Reports the app's events to a listener. Several bridges may be attached, each with its own copy of this code, so the
 * state is kept in a global.
 * @param {object} ipcMain
 * @param {(h: AppEvent) => void} listener
 */
function watch(ipcMain, listener) {
  const shared = /** @type {Record<symbol, ReturnType<typeof begin> | undefined>} */ (
    /** @type {unknown} */ (globalThis)
  );
  const key = Symbol.for("drawbridge.watch.1");
  const state = (shared[key] ??= begin(ipcMain));
  state.listeners.add(listener);
  return {
    ...state,
    leave() {
      if (!state.listeners.delete(listener) || state.listeners.size > 0) return;
      for (const restore of state.undo) restore();
      delete shared[key];
    },
  };
}

module.exports = { watch, formatValues };

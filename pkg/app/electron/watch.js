"use strict";
// What is changed in the app so as to watch it. All is put back when the last bridge leaves.

/** @typedef {{kind: string, level: string, text: string}} AppEvent */
/** @typedef {{calls: number, failures: number, totalMs: number, slowestMs: number}} Latency */

const stallAfter = 100;
const maxChannels = 500;

/**
 * Times every IPC handler, and reports those that throw. Returns the function that undoes that.
 * @param {Map<string, Function> | undefined} handlers
 * @param {Map<string, Latency>} latency
 * @param {(h: AppEvent) => void} report
 */
function timeHandlers(handlers, latency, report) {
  if (!handlers) return () => {};
  // Electron looks a handler up for each call, so this covers those that come later too.
  handlers.get = (channel) => {
    const handler = Map.prototype.get.call(handlers, channel);
    return (
      handler &&
      (async (/** @type {unknown[]} */ ...args) => {
        const began = performance.now();
        const figures = latency.get(channel) ?? { calls: 0, failures: 0, totalMs: 0, slowestMs: 0 };
        if (latency.size < maxChannels) latency.set(channel, figures);
        try {
          return await handler(...args);
        } catch (problem) {
          figures.failures++;
          report({
            kind: "exception",
            level: "error",
            text: `the handler of ${channel} threw ${formatValues(problem)}`,
          });
          throw problem;
        } finally {
          const took = performance.now() - began;
          Object.assign(figures, {
            calls: figures.calls + 1,
            totalMs: figures.totalMs + took,
            slowestMs: Math.max(figures.slowestMs, took),
          });
        }
      })
    );
  };
  return () => Reflect.deleteProperty(handlers, "get");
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
 * Keeps the latest stalls of the event loop in a list. Returns the function that stops that.
 * @param {{time: string, ms: number}[]} stalls
 */
function noticeStalls(stalls) {
  const tick = 25;
  let last = performance.now();
  const timer = setInterval(() => {
    const late = performance.now() - last - tick;
    if (late >= stallAfter && stalls.push({ time: new Date().toISOString(), ms: Math.round(late) }) > 20)
      stalls.shift();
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
  /** @type {{time: string, ms: number}[]} */
  const stalls = [];
  /** How many bridges use each debugger that we attached. @type {Map<unknown, number>} */
  const debuggers = new Map();
  return {
    listeners,
    latency,
    stalls,
    debuggers,
    undo: [timeHandlers(ipcMain._invokeHandlers, latency, report), copyConsole(report), noticeStalls(stalls)],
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

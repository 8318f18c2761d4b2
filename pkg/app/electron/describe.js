"use strict";

/**
 * Returns any value as JSON of a bounded size, with a note in brackets where something was left out. It also runs in
 * pages, so it may use nothing of Node's.
 * @param {unknown} whole
 */
function describe(whole) {
  const maxDepth = 20;
  let room = 30000;
  /** @type {unknown[]} */
  const above = [];

  /**
   * Returns a string cut to the room that is left, and spends that room.
   * @param {string} text
   */
  function clip(text) {
    const fits = Math.max(Math.floor(room / (/[^ -~\n]/.test(text.slice(0, room)) ? 3 : 1)), 60);
    const kept = text.length > fits ? `${text.slice(0, fits)}[cut: ${text.length - fits} more characters]` : text;
    room -= JSON.stringify(kept).replace(/[^ -~]/g, "...").length + 1;
    return kept.replace(/[\ud800-\udfff]/gu, "\ufffd");
  }

  /**
   * Describes the items of a collection until the room is spent.
   * @param {Iterable<unknown>} items
   * @param {number} count
   */
  function list(items, count) {
    const kept = [];
    for (const item of items) {
      if (room <= 0) return [...kept, `[cut: ${count - kept.length} more items]`];
      kept.push(visit(item));
    }
    return kept;
  }

  /**
   * Describes the fields of an object until the room is spent.
   * @param {any} value
   * @param {string[]} keys
   */
  function fields(value, keys) {
    const kept = [];
    for (const key of keys) {
      if (room <= 0) {
        kept.push(["[cut]", `${keys.length - kept.length} more keys`]);
        break;
      }
      kept.push([clip(key), attempt(() => visit(value[key]))]);
    }
    return Object.fromEntries(kept);
  }

  /**
   * Returns what `look` returns, or a note of what it throws, as a getter may.
   * @param {() => unknown} look
   */
  function attempt(look) {
    try {
      return look();
    } catch (problem) {
      return clip(`[threw: ${problem instanceof Error ? problem.message : "a value"}]`);
    }
  }

  /**
   * Describes an object by its kind.
   * @param {any} value
   * @returns {unknown}
   */
  function inside(value) {
    const kind = Object.prototype.toString.call(value).slice(8, -1);
    if (Array.isArray(value)) return list(value, value.length);
    if (kind === "Map" || kind === "Set") return { [kind]: list(value, value.size) };
    if (kind === "Error" || kind === "DOMException")
      return fields(value, [...new Set(["name", "message", ...Object.keys(value)])]);
    if (ArrayBuffer.isView(value) || kind === "ArrayBuffer") return clip(`[${kind} of ${value.byteLength} bytes]`);
    if (typeof value.outerHTML === "string") return clip(value.outerHTML);
    if (kind === "RegExp" || kind === "Promise") return clip(String(value));
    if (kind === "NodeList" || kind === "HTMLCollection") return list(value, value.length);
    return typeof value.toJSON === "function" ? visit(value.toJSON()) : fields(value, Object.keys(value));
  }

  /**
   * Describes any value, and stops at cycles and at the greatest depth.
   * @param {unknown} value
   * @returns {unknown}
   */
  function visit(value) {
    if (typeof value === "string") return clip(value);
    if (value === null || typeof value === "boolean" || Number.isFinite(value)) {
      room -= String(value).length + 1;
      return value;
    }
    if (typeof value === "function") return clip(`[function ${value.name}]`);
    if (typeof value !== "object") return clip(typeof value === "bigint" ? `${value}n` : `[${String(value)}]`);
    if (above.includes(value)) return clip("[circular]");
    if (above.length === maxDepth) return clip("[cut: nested deeper]");
    room -= 12;
    above.push(value);
    const described = attempt(() => inside(value));
    above.pop();
    return described;
  }
  return visit(whole);
}

module.exports = { describe };

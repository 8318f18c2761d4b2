// Makes a code skill of a script that exports tools. With no arguments it describes them, and otherwise calls one.
// @ts-check
// @ts-expect-error The script is put beside this file when that is run.
import * as script from "./plugin.js";

/**
 * @typedef {object} Tool
 * @property {string} name
 * @property {string} [description]
 * @property {object} [inputSchema]
 * @property {object} [schema]
 * @property {(args: unknown) => unknown} handler
 */

/** @param {string[]} call A tool's name, and the JSON of its arguments. */
export async function execute([name, args]) {
  const { tools: exported, description, required_permissions, resource_limits } = { ...script.default, ...script };
  /** @type {Tool[]} */
  const tools = Object.entries(exported ?? {}).map(([key, tool]) => ({ name: key, ...tool }));
  if (tools.length === 0 || tools.some((tool) => typeof tool.handler !== "function")) {
    throw new Error("it must export tools: a list of {name, description, inputSchema, handler}");
  }
  if (name === undefined) {
    return {
      manifest: { name: "script", description, required_permissions, resource_limits },
      tools: tools.map((tool) => ({
        name: tool.name,
        description: tool.description,
        inputSchema: { type: "object", ...(tool.inputSchema ?? tool.schema) },
      })),
    };
  }
  /** @type {any} */
  const result = await tools.find((tool) => tool.name === name)?.handler(JSON.parse(args));
  if (!Array.isArray(result?.content)) return result;
  const text = result.content.map((/** @type {{text?: string}} */ block) => block.text).join("\n");
  if (result.isError) throw new Error(text);
  return text;
}

// A plugin that is one file of code. It runs as a code skill does, once you have approved it.
export const tools = [
  {
    name: "hello",
    description: "Greet someone by name.",
    inputSchema: { type: "object", properties: { name: { type: "string" } }, required: ["name"] },
    /** @param {{name: string}} args */
    handler: ({ name }) => `Hello, ${name}!`,
  },
];

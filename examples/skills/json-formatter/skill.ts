function sorted(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(sorted);
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(entries.map(([key, held]) => [key, sorted(held)]));
}

export default function (action: string, json = "", indent = "2"): string {
  switch (action) {
    case "format":
      return JSON.stringify(JSON.parse(json), null, Number(indent));
    case "sort":
      return JSON.stringify(sorted(JSON.parse(json)), null, Number(indent));
    case "minify":
      return JSON.stringify(JSON.parse(json));
    case "validate":
      try {
        JSON.parse(json);
        return "valid";
      } catch (problem) {
        return `invalid: ${(problem as Error).message}`;
      }
  }
  throw new Error("the first arg must be format, sort, minify or validate");
}

/** A question about the app's real state, or an act on it, that becomes a tool of its own. */
export interface Oracle {
  /** 1 to 64 letters, digits, _ and -. It may not start with app_. */
  name: string;
  description: string;
  /** A JSON Schema of type object. Arguments are checked against it before the handler runs. */
  schema?: object;
  /** By default it is a query, which may also be called under READ_ONLY. */
  tier?: "query" | "action" | "destructive";
  handler(args: any): unknown;
}

export interface Options {
  /** Electron's own. */
  app: { isPackaged: boolean; getName(): string; getAppPath(): string };
  ipcMain: object;
  /** The name that `app-bridge --app` takes. By default it is the app's. */
  appName?: string;
  /** By default it is on unless the app is packaged. */
  enabled?: boolean;
  oracles?: Oracle[];
  /** True by default. */
  allowActions?: boolean;
  /** False by default. */
  allowDestructive?: boolean;
  /** If given, only these channels can be invoked. In a string, * stands for any text. */
  allowedChannels?: (string | RegExp)[];
  blockedChannels?: (string | RegExp)[];
}

/** Lets app-bridge attach. It throws on a wrong option, and only warns if it cannot listen. */
export function setupMcpBridge(options: Options): { close(): void };

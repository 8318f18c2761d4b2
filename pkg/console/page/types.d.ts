// What the page reads of its server's answers. The Go files beside this folder define them.

/** One of the console's sections. */
interface Section {
  element: HTMLElement;
  /** Loads what the section shows. It is called when the section opens, and whenever there may be something new. */
  refresh(): Promise<void>;
}

interface Call {
  seq: number;
  time: string;
  kind: string;
  tool: string;
  client: string;
  project: string;
  outcome: string;
  changeId: string;
  data?: Record<string, any>;
  end?: Record<string, any>;
}

interface CallPage {
  calls: Call[];
  next: number;
  isCut: boolean;
  clients: string[];
  projects: string[];
}

interface Change {
  changeId: string;
  time: string;
  tool: string;
  paths: string[];
  command?: string;
  summary?: string;
  undoes?: string;
  undoneBy?: string;
  dropped?: boolean;
}

interface FileDiff {
  verb: "added" | "changed" | "removed" | "moved";
  path: string;
  from?: string;
  detail?: string;
  hunks?: string;
  note?: string;
  isOverwritten?: boolean;
}

interface Diff {
  change: Change;
  files: FileDiff[];
  omitted: number;
}

interface Approval {
  id: string;
  hash: string;
  kind: string;
  question: string;
  subject: string;
  standing?: string[];
  lasting?: boolean;
  answer: "waiting" | "once" | "always" | "denied";
  time: string;
}

interface Access {
  reach: {
    folders: { path: string; leadsTo?: string; writable: boolean; missing?: boolean }[];
    managedPolicy?: string;
    network: boolean;
    asksForHosts?: boolean;
    hosts?: string[];
  };
  problem: string;
  bridges: { name: string; description: string }[];
  clients: { name: string; title: string; bridges: string[] }[];
}

interface Finding {
  level: "ok" | "note" | "warning" | "fault";
  subject?: string;
  text: string;
  detail?: string;
  fix?: string;
  repairable?: boolean;
}

interface CheckReport {
  faults: number;
  warnings: number;
  repaired?: string[];
  sections: { title: string; items: Finding[] }[];
}

interface Task {
  id: number;
  title: string;
  status: string;
  priority: string;
  project?: string;
  assignee?: string;
  due?: string;
  overdue?: boolean;
  progress?: number;
  openBlockers?: number;
  description?: string;
  blockers?: { id: number; title: string }[];
  history?: { at: string; by: string; change?: string; note?: string }[];
}

interface Graph {
  entities: { name: string; entityType: string; observations: string[] }[];
  relations: { from: string; to: string; relationType: string }[];
  nextOffset?: number;
}

// What the page reads of a Board (../board.go) and of the tools' replies.

interface Board {
  repoPath: string;
  notice: string;
  problem?: string;
  report?: Report;
  started?: string;
  statuses: ScannerStatus[];
  manifest: Manifest;
  controls: { id: string; title: string; state: string; findings: number; reasons?: string[] }[];
  texts: string[];
  findings: number[][];
  total: number;
  fixed: number[][];
  /** By the id of the finding. */
  tickets: Record<string, Issue>;
  trackers: { target: string; project: string; off?: string }[];
  chain: {
    status: string;
    entries: number;
    lastHash?: string;
    file?: string;
    firstBrokenLine?: number;
    problem?: string;
  };
  log: { seq: number; time: string; step: string; detail: string; hash: string }[];
}

interface Report {
  runId: string;
  status: string;
  complete: boolean;
  summary: string;
  countsBySeverity: Record<string, number>;
  waived: number;
  controlCoverage: { coveragePct: number; coveragePctPotential: number; coveragePctFull: number };
  roiEstimate: { hoursSavedConservative: number; hoursSavedLikely: number };
  changes?: { since: string; new: number; fixed: number; notRechecked?: number };
  tickets?: Execution;
}

interface ScannerStatus {
  scanner: string;
  status: string;
  reason?: string;
  install?: string;
  version?: string;
  filesChecked: number;
  notChecked?: { file?: string; reason: string }[];
  started?: { command: string; sandbox: string }[];
}

interface Manifest {
  repository: string;
  commit?: string;
  drawbridgeVersion: string;
  os: string;
  history: boolean;
  offline: boolean;
  includedPaths?: string[];
  excludedPaths: string[];
  policy: { execution: string; network: string; allowedCommands?: Record<string, { command: string }> };
}

interface Finding {
  id: string;
  ticket?: Issue;
  line: number;
  severity: string;
  scanner: string;
  rule: string;
  title: string;
  file: string;
  subject: string;
  controls: string;
  commit: string;
  waiver: string;
  /** "new", "fixed" or "", against the previous run. */
  state: string;
  /** All of the finding's texts together, in lower case. */
  searchText: string;
}

/** Which findings a table shows, and in what order. An empty string lets every finding pass. */
interface Filter {
  search: string;
  severity: string;
  scanner: string;
  control: string;
  /** The heading of the column to sort by. */
  column: string;
  descending: boolean;
}

interface PlannedTicket { title: string; url?: string }

interface Preview {
  planId: string;
  runId: string;
  destination: { api: string; project: string };
  wouldCreate: PlannedTicket[];
  wouldReopen?: PlannedTicket[];
  wouldClose?: PlannedTicket[];
  trackerError?: string;
  skippedAsDuplicate: PlannedTicket[];
  findingsBeyondMaxItems?: number;
  notes?: string[];
}

interface Issue { url: string; number: number; key?: string; planId?: string }

interface Execution {
  planId: string;
  status: string;
  message?: string;
  summary: { requested: number; created: number; duplicates: number; reopened: number; closed?: number };
  labelsLeftOff?: string[];
}

interface Fix { title: string; severity: string; effort: string; closes: number; steps: string[] }

interface Remediation { items: Fix[]; fixes: number; findings: number; nextOffset?: number }

/** The way to the bridge. */
interface Link {
  board(): Promise<Board>;
  call(tool: string, args: object): Promise<any>;
  /** Saves the ZIP that was last made of a run, where the page can. */
  download?(runId: string): Promise<void>;
}

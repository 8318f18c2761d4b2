interface Report {
  url: string;
  ok: boolean;
  status?: number;
  leadsTo?: string;
  error?: string;
}

async function check(url: string): Promise<Report> {
  try {
    let response = await fetch(url, { method: "HEAD" });
    if (response.status === 405 || response.status === 501) response = await fetch(url); // some servers refuse HEAD
    return { url, ok: response.ok, status: response.status, leadsTo: response.redirected ? response.url : undefined };
  } catch (problem) {
    return { url, ok: false, error: (problem as Error).message };
  }
}

export async function execute(urls: string[]): Promise<Report[]> {
  return Promise.all(urls.map(check));
}

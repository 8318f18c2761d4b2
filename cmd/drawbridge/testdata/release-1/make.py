#!/usr/bin/env python3
"""Makes home.tar.gz with the programs of a release. README.md says what it holds.

Usage: make.py FOLDER_OF_PROGRAMS CHECKOUT_OF_THE_RELEASE

It runs in namespaces of its own, with a tmpfs on /home and no network, so that the data has only neutral names.
"""

import base64
import hashlib
import http.server
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from pathlib import Path

HOME = Path("/home/you")
STATE = HOME / ".drawbridge"
PROJECT = HOME / "project"
PROGRAMS = Path("/home/programs")
TRACKER_PORT = 8099
ENVIRONMENT = {
    "HOME": str(HOME),
    "USER": "you",
    "SHELL": "/bin/sh",
    "PATH": f"{PROGRAMS}:/usr/bin:/bin",
    "GH_TOKEN": "made-up",
    "GITHUB_API_URL": f"http://127.0.0.1:{TRACKER_PORT}",
}

CONFIG = """\
allowedPaths: [/home/you/project]
readOnly: false
deniedPaths: [private.txt]
undoDays: 36500
scriptedApprovals: true
claudePath: /home/you/tools/claude
logLevel: "off"
"""

PLUGIN = r"""#!/bin/sh
while read -r line; do
  id=${line#*\"id\":}
  id=${id%%[,\}]*}
  case $line in
  *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}}}' ;;
  *tools/list*) result='{"tools":[{"name":"greet","description":"Says hello.","inputSchema":{"type":"object"}}]}' ;;
  *tools/call*) result='{"content":[{"type":"text","text":"hello"}]}' ;;
  *) continue ;;
  esac
  echo "{\"jsonrpc\":\"2.0\",\"id\":$id,\"result\":$result}"
done
"""

CLAUDE = """#!/bin/sh
[ "$1" = --version ] && exec echo 0.1 stand-in
cat >/dev/null
echo '{"type":"result","subtype":"success","session_id":"s1","result":"The notes are tidy."}'
"""

# move_file respells only where the file system ignores case, so this makes that change through the release's package.
RESPELL = """package main

import (
	"context"
	"errors"
	"log"

	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

func main() {
	settings, err := policy.Load("filesystem", nil)
	store := undo.Open(policy.New(settings), audit.Open(settings.Home))
	_, failure := store.Do(context.Background(), "move_file", func(tx *undo.Tx) error {
		return tx.Respell("/home/you/project/readme.txt", "/home/you/project/README.txt")
	})
	if err := errors.Join(err, failure); err != nil {
		log.Fatal(err)
	}
}
"""


def write(path, content, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)
    path.chmod(mode)


def drawbridge(*arguments, statuses=(0,)):
    done = subprocess.run(
        ["drawbridge", *arguments], cwd=PROJECT, env=ENVIRONMENT, capture_output=True, text=True, check=False
    )
    if done.returncode not in statuses:
        sys.exit(f"{arguments} failed:\n{done.stdout}{done.stderr}")
    return done.stdout + done.stderr


class Gateway:
    """A client of `drawbridge serve`."""

    def __enter__(self):
        self.process = subprocess.Popen(
            ["drawbridge", "serve"], env=ENVIRONMENT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        client = {"name": "example", "version": "1"}
        self.request("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        return self

    def __exit__(self, *_):
        self.process.stdin.close()
        self.process.wait()

    def request(self, method, params):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        print(json.dumps(message), file=self.process.stdin, flush=True)
        for line in self.process.stdout:
            if "id" in (reply := json.loads(line)):
                return reply["result"]
        sys.exit("the gateway has ended")

    def call(self, tool, fails=False, **arguments):
        result = self.request("tools/call", {"name": tool, "arguments": arguments})
        text = result["content"][0]["text"]
        if result.get("isError", False) != fails:
            sys.exit(f"{tool}: {text}")
        return text

    def call_approved(self, tool, *flags, **arguments):
        request = re.search(r"approve (\w{10})", self.call(tool, fails=True, **arguments))[1]
        drawbridge("approve", request, "--yes", *flags)
        return self.call(tool, **arguments)


class Tracker(http.server.BaseHTTPRequestHandler):
    """As much of GitHub as filing one ticket needs."""

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        self.answer(200, [])

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.answer(201, {"number": 1, "html_url": "https://tracker.example/you/project/issues/1"})

    def log_message(self, *_):
        pass


def change_files(gateway):
    write(PROJECT / "notes.txt", "first\nsecond\nthird\n")
    write(PROJECT / "large.txt", "an old line\n" * 7000)
    write(PROJECT / "old/inner/kept.txt", "kept\n")
    (PROJECT / "old/empty").mkdir()
    (PROJECT / "old/link").symlink_to("inner/kept.txt")
    write(PROJECT / "draft.txt", "draft\n")
    write(PROJECT / "back.txt", "back\n")
    gateway.call("edit_file", path="notes.txt", edits=[{"oldText": "second", "newText": "2nd"}])  # 1
    gateway.call("write_file", path="large.txt", content="short\n")  # 2
    gateway.call("write_file", path="new/made.txt", content="made\n")  # 3
    gateway.call("move_file", source="draft.txt", destination="final.txt")  # 4
    gateway.call("delete_file", path="old", recursive=True)  # 5
    gateway.call("delete_file", path="back.txt")  # 6
    gateway.call("undo_change")  # 7
    gateway.call("create_directory", path="folder")  # 8
    gateway.call("undo_change")  # 9
    write(PROJECT / "readme.txt", "read me\n")
    subprocess.run(["respell"], env=ENVIRONMENT, check=True)  # 10
    gateway.call("read_file", fails=True, path="private.txt")


def keep_tasks_and_memory(gateway):
    gateway.call("run_background", command="echo built")
    while "exited" not in gateway.call("list_jobs"):
        time.sleep(0.1)
    gateway.call("create_task", title="Plan the garden", project="home", labels=["spring"], priority="high")
    gateway.call("create_task", title="Buy seeds", description="Beans, é", parent=1, due="2030-03-01", assignee="you")
    gateway.call("create_task", title="Sow", dependsOn=[2])
    gateway.call("update_task", id=3, note="Wait for the frost to end", jobId=1)
    gateway.call("create_task", title="Deleted by mistake")
    gateway.call("delete_task", id=4)
    names = {"Ada": "Likes tomatoes", "Garden": "Faces south", "Shed": "Needs paint"}
    entities = [{"name": name, "entityType": "thing", "observations": [fact]} for name, fact in names.items()]
    gateway.call("create_entities", entities=entities)
    gateway.call("create_relations", relations=[{"from": "Ada", "to": "Garden", "relationType": "tends"}])
    gateway.call("delete_entities", entityNames=["Shed"])
    drawbridge("task", "export", str(HOME / "exports/tasks.jsonl"))
    drawbridge("memory", "export", str(HOME / "exports/memory.jsonl"))


def replace_base64(path, change):
    comment, encoded = path.read_text().splitlines()
    path.write_text(f"{comment}\n{base64.b64encode(change(base64.b64decode(encoded))).decode()}\n")


def make_skills():
    """Signs a skill. The key that the release makes is given a seed of zeros, so that it is no one's secret."""
    drawbridge("skills", "new", "signed", "--code")
    drawbridge("skills", "new", "approved", "--code")
    drawbridge("skills", "new", "waiting", "--code")
    drawbridge("skills", "sign", "signed")
    public = bytes.fromhex("3b6a27bcceb6a42d62a3a8d02a6f0d73653215771de243a63ac048a18b59da29")

    def zero_seed(key):
        header, key_id, secret = key[:54], key[54:62], bytes(32) + public
        return header + key_id + secret + hashlib.blake2b(key[:2] + key_id + secret, digest_size=32).digest()

    replace_base64(STATE / "keys/signing.key", zero_seed)
    drawbridge("skills", "trust", re.search(r"RW\S{54}", drawbridge("skills", "sign", "signed"))[0])


def scan_and_file(gateway):
    """The finding comes from a rule of the project's own, so that nothing has to look like a secret."""
    write(PROJECT / ".gitleaks.toml", "[[rules]]\nid = 'marker'\ndescription = 'A marker'\nregex = 'MARKER-[0-9]+'\n")
    write(PROJECT / "settings.txt", "MARKER-12345\n")
    drawbridge("compliance", "ci", "--offline", statuses=(0, 1, 2, 3))
    repo = {"repoPath": str(PROJECT)}
    plan = gateway.call("compliance_create_tickets", targetRepo="you/project", **repo)
    plan_id = re.search(r"[0-9a-f]{64}", plan)[0]
    gateway.call_approved("compliance_approve_ticket_plan", planId=plan_id, approvedBy="you", **repo)
    gateway.call("compliance_create_tickets", dryRun=False, approvedPlanId=plan_id, **repo)
    gateway.call("compliance_export_audit_packet", includeEvidence=False, **repo)


def relay(gateway):
    gateway.call("switch_model", model="sonnet")
    worker = subprocess.Popen(["relay-bridge", "--verb", "work"], env=ENVIRONMENT)
    while '"workerAlive":true' not in gateway.call("get_claude_code_status"):
        time.sleep(0.1)
    drawbridge("relay", "send", "Tidy the notes", "--wait")
    worker.kill()  # which leaves its sign of life
    worker.wait()
    gateway.call("notify_claude_code", message="Still waiting")
    withdrawn = json.loads(gateway.call("notify_claude_code", message="Never mind"))
    gateway.call("cancel_trigger", triggerId=withdrawn["triggerId"])


def zero_relay_key():
    """Pairs, and starts again with a key of zeros in the release's own spelling."""
    drawbridge("relay", "pair", "--show-key")
    path = STATE / "relay/key.json"
    record = json.loads(path.read_text())
    record["key"] = re.sub(r"[^=]", "A", record["key"])
    path.write_text(json.dumps(record))
    shutil.rmtree(STATE / "relay/mailbox")


def make_token():
    """The file is named by the hash of the secret, so renaming it gives the token a secret that is plainly none."""
    drawbridge("token", "create", "laptop", "--bridges", "task", "--expires", "36500d")
    made = next(STATE.glob("tokens/*.json"))
    made.rename(made.with_name(hashlib.sha256(b"made-up-for-the-test").hexdigest() + ".json"))


def leave_app_card(package):
    script = """require(process.argv[1]).setupMcpBridge({app: {}, ipcMain: {}, appName: "notes", enabled: true});
    process.kill(process.pid, "SIGKILL")"""
    subprocess.run(["node", "--eval", script, package], env=ENVIRONMENT, check=False)
    card = next(STATE.glob("apps/*.json"))
    card.write_text(re.sub(r'(?<="token":")\w+', lambda token: "0" * len(token[0]), card.read_text()))


def neutral(entry):
    if entry.name.startswith(("./.drawbridge/sandbox", "./.drawbridge/cache", "./.drawbridge/logs")):
        return None
    entry.uid, entry.gid, entry.uname, entry.gname, entry.mtime = 0, 0, "", "", int(entry.mtime)
    return entry


def gather(programs, checkout):
    """Copies all that is needed from outside, which may lie under /home, and runs this script again in namespaces."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        shutil.copytree(programs, folder, dirs_exist_ok=True)
        shutil.copytree(checkout / "pkg/app/electron", Path(folder, "electron"))
        write(Path(folder, "respell.go"), RESPELL)
        subprocess.run(["go", "build", "-o", f"{folder}/respell", f"{folder}/respell.go"], cwd=checkout, check=True)
        namespaces = ["--map-root-user", "--mount", "--net", "--uts", "--pid", "--fork", "--mount-proc"]
        subprocess.run(["unshare", *namespaces, sys.executable, __file__, folder], check=True)
        shutil.copy(Path(folder, "home.tar.gz"), Path(__file__).parent)


def make(folder):
    subprocess.run("mount -t tmpfs tmpfs /home && hostname example && ip link set lo up", shell=True, check=True)
    shutil.copytree(folder, PROGRAMS)
    tracker = http.server.HTTPServer(("127.0.0.1", TRACKER_PORT), Tracker)
    threading.Thread(target=tracker.serve_forever, daemon=True).start()

    PROJECT.mkdir(parents=True)
    STATE.mkdir(mode=0o700)
    (HOME / "exports").mkdir()
    write(STATE / "config.yaml", CONFIG, 0o600)
    write(STATE / "plugins/own.yaml", "version: 1\ncommand: /home/you/tools/plugin\n", 0o600)
    write(HOME / "tools/plugin", PLUGIN, 0o755)
    write(HOME / "tools/claude", CLAUDE, 0o755)
    make_skills()
    zero_relay_key()
    make_token()
    with Gateway() as gateway:
        change_files(gateway)
        keep_tasks_and_memory(gateway)
        gateway.call("own_greet")
        gateway.call_approved("apply_skill", "--always", skillName="approved", input="a b")
        gateway.call("apply_skill", fails=True, skillName="waiting")
        scan_and_file(gateway)
        relay(gateway)
    leave_app_card(PROGRAMS / "electron")
    with tarfile.open(folder / "home.tar.gz", "w:gz") as tar:
        tar.add(HOME, arcname=".", filter=neutral)


if __name__ == "__main__":
    if os.getpid() == 1:
        make(Path(sys.argv[1]))
    else:
        gather(Path(sys.argv[1]), Path(sys.argv[2]))

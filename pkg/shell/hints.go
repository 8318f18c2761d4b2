package shell

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell/jobs"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo/recording"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/guarded"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

// What programs print when the kernel says no, in lower case.
var (
	missingPhrases = []string{"no such file", "enoent", "cannot find", "does not exist", "nonexistent"}
	refusedPhrases = []string{
		"permission denied",
		"read-only file system",
		"not permitted",
		"resource busy",
		"eacces",
		"erofs",
		"eperm",
		"ebusy",
	}
	// networkPhrases are for all that a fence with no listener refuses unseen.
	networkPhrases = []string{
		"could not resolve", "name resolution", "name or service not known", "getaddrinfo", "eai_again", "dial udp",
		"unable to resolve", "unknownhostexception", "nodename nor servname", "/dev/tcp/",
		"network is unreachable", "enetunreach", "dial tcp", "listen tcp", "failed to connect", "couldn't connect",
		"connection refused", "econnrefused", "socket: ", "connect: ", "socket.py", "socketserver.py",
		"connect eacces", "listen eacces", "connect eperm", "listen eperm",
	}
)

var (
	// foldersInLine matches the folders that a line changes to, with cd or -C.
	foldersInLine = lazy.Regexp(`(?:\bcd|\s-C) +([\w./-]+)`)
	// pathsInText matches what could be a path: quoted text, or a bare word.
	pathsInText = lazy.Regexp(`'([^'\n]+)'|"([^"\n]+)"|‘([^’\n]+)’|([^\s'"‘’:;,<>|&()=]+)`)
)

// refusedSignal matches what kill, ps and pgrep print under Seatbelt.
var refusedSignal = lazy.Regexp(`(?im)\b(kill|ps): .*not permitted|\bp(grep|kill): cannot get process list`)

// mentions reports whether a text contains any of the phrases.
func mentions(text string, phrases []string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

const (
	maxHints = 3
	// hintSearch is how many bytes of the output's end, and of the line's start, are searched for paths.
	hintSearch = 8 << 10
)

// hints returns notes on where the fence has made a command fail. The kernel does not report its refusals, so they go
// by what the command printed.
func (j *job) hints(r jobs.Record, output string) []string {
	output = output[max(len(output)-hintSearch, 0):]
	lower := strings.ToLower(output)
	failed := r.State == jobs.Exited && *r.ExitCode != 0
	blamesFile := mentions(lower, missingPhrases) || mentions(lower, refusedPhrases)
	if !failed && !blamesFile {
		return nil
	}
	status := j.process.Status()
	if !status.Fenced() {
		return nil
	}

	found := pathHints{process: j.process.Process}
	dirs := foldersOf(j.command.Line, r.Dir)
	for message := range strings.Lines(output) {
		found.addFromMessage(message, dirs)
	}
	if strings.Contains(output, "_multiprocessing.SemLock") {
		found.add("/dev/shm", true)
	}
	if failed && found.hints == nil && (output == "" || blamesFile) {
		for _, path := range pathsIn(reply.Prefix(j.command.Line, hintSearch), dirs[len(dirs)-1], false) {
			found.add(path, false)
		}
	}
	if failed && status.Mechanism == sandbox.Seatbelt && refusedSignal().MatchString(output) {
		return []string{
			"[fence: each command has a sandbox of its own here, and sees no other's processes; " +
				"use list_jobs and stop_job]",
		}
	}
	if failed && strings.Contains(lower, "not a git repository") {
		found.addMainRepository(j.service.policy, dirs[len(dirs)-1])
	}
	if failed && !j.service.policy.Network && !status.SeesConnections && mentions(lower, networkPhrases) {
		return append(found.hints, networkHint(j.service.policy, status))
	}
	return found.hints
}

// networkHint returns the note for a command that seems to have tried the network by itself.
func networkHint(p *policy.Policy, status sandbox.Status) string {
	switch {
	case !p.AsksForHosts:
		return "[fence: " + p.HowToAllowHost("") + "]"
	case !status.HasProxy:
		return "[fence: before Linux 6.7, Landlock cannot hold commands to some hosts, so they have no network; " +
			"the person can install bubblewrap]"
	}
	return "[fence: only the proxy in $HTTPS_PROXY leads out. For a port of this machine, " +
		p.HowToAllowHost("localhost:PORT") + "]"
}

// addMainRepository adds a note if dir lies in a linked worktree whose repository the fence hides.
func (h *pathHints) addMainRepository(p *policy.Policy, dir string) {
	for ; p.CheckRead(dir) == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		pointer, err := guarded.Read(filepath.Join(dir, ".git"))
		if err != nil || pointer == nil {
			continue
		}
		target := strings.TrimSpace(strings.TrimPrefix(string(pointer.Data), "gitdir: "))
		if !filepath.IsAbs(target) {
			target = filepath.Join(dir, target)
		}
		// A command can write such a pointer only to a repository that it can reach already.
		if repository := recording.GitFolderOf(target); repository != "" && p.IsOutsideButNotDenied(repository) {
			h.hints = []string{
				"[fence: this is a linked worktree, and its repository is outside the allowed folders; " +
					reply.OneLine(p.HowToAllow(repository, true)) + "]",
			}
		}
		return
	}
}

// foldersOf returns the folder that a line starts in, and then the first few that it changes to.
func foldersOf(line, start string) []string {
	dirs := []string{start}
	for _, found := range foldersInLine().FindAllStringSubmatch(line, maxHints) {
		dir := found[1]
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(start, dir)
		}
		dirs = append(dirs, dir)
	}
	return dirs
}

// pathHints collects the notes on paths that the fence has refused, one for each reason.
type pathHints struct {
	process *sandbox.Process
	reasons []string
	hints   []string
}

// add adds a note if the fence refuses this use of a path, for a reason that has not been given yet.
func (h *pathHints) add(path string, writing bool) {
	reason := h.process.Explain(path, writing)
	if reason != "" && !slices.Contains(h.reasons, reason) && len(h.reasons) < maxHints {
		h.reasons = append(h.reasons, reason)
		h.hints = append(h.hints, "[fence: "+reply.OneLine(path)+" "+reason+"]")
	}
}

// addFromMessage adds notes for the paths in a printed line that complains about a file. A relative path may be from
// any of dirs, of which the first is where the command started.
func (h *pathHints) addFromMessage(message string, dirs []string) {
	lower := strings.ToLower(message)
	refused := mentions(lower, refusedPhrases)
	if (!refused && !mentions(lower, missingPhrases)) || mentions(lower, networkPhrases) {
		return
	}
	for _, dir := range slices.Backward(dirs) {
		for _, path := range pathsIn(message, dir, true) {
			// A ../x that leads outside from the first folder may have been inside, from a later one.
			if len(dirs) == 1 || dir != dirs[0] || policy.Within(dir, path) {
				h.add(path, refused)
			}
		}
	}
}

// pathsIn returns the full paths that a command line or an error message seems to name, last first. In a message, that
// includes what is quoted or comes before the last colon.
func pathsIn(line, dir string, isMessage bool) (paths []string) {
	lastColon := strings.LastIndex(line, ": ")
	for _, at := range slices.Backward(pathsInText().FindAllStringIndex(line, -1)) {
		word := strings.Trim(line[at[0]:at[1]], `'"‘’`)
		marked := len(word) < at[1]-at[0] || (at[1] == lastColon && !strings.ContainsAny(line, `'"‘`))
		switch {
		case strings.HasPrefix(word, "~/"), strings.HasPrefix(word, "$HOME/"):
			word, _ = policy.FullPath("~" + strings.TrimPrefix(word[1:], "HOME"))
		case strings.HasPrefix(word, "//"): // This is the rest of a URL.
			continue
		case at[0] == 0 && isMessage && at[1] != lastColon: // This is the name of the program that complains.
			continue
		case filepath.IsAbs(word):
			// /api/users is no path. That a folder at the top exists is no secret.
			if _, err := os.Lstat("/" + strings.Split(word, "/")[1]); err != nil && !isMessage {
				continue
			}
		case strings.HasPrefix(word, "../") || word == ".." || (isMessage && (marked || strings.Contains(word, "/"))):
			word = filepath.Join(dir, word)
		default:
			continue
		}
		paths = append(paths, filepath.Clean(word))
	}
	return paths
}

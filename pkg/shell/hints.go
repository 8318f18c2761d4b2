package shell

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/shell/jobs"
	"github.com/drawbridge-mcp/drawbridge/policy"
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
	networkPhrases = []string{
		"could not resolve",
		"name resolution",
		"name or service not known",
		"getaddrinfo",
		"enotfound",
		"eai_again",
		"unable to resolve",
		"network is unreachable",
		"enetunreach",
		"dial tcp",
		"dial udp",
		"listen tcp",
		"failed to connect",
		"couldn't connect",
		"connection refused",
		"econnrefused",
		"socket: ",
		"socket.py",
		"from versions: none",
		"connect eacces",
		"listen eacces",
	}
)

var (
	// foldersInLine matches the folders that a line changes to, with cd or -C.
	foldersInLine = lazy.Regexp(`(?:\bcd|\s-C) +([\w./-]+)`)
	// pathsInText matches what could be a path: quoted text, or a bare word.
	pathsInText = lazy.Regexp(`'([^'\n]+)'|"([^"\n]+)"|‘([^’\n]+)’|([^\s'"‘’:;,<>|&()=]+)`)
)

// mentions reports whether a text contains any of the phrases.
func mentions(text string, phrases []string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// hints say where the fence has made a command fail. The kernel does not tell, so they go by what the command printed.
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
	blamesNetwork := mentions(lower, networkPhrases)
	if !failed && !blamesFile && !blamesNetwork {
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
	failedAtAddress := failed && found.hints == nil && mentions(j.command.Line, []string{"://", "/dev/tcp/"})
	if !j.service.policy.Network && (blamesNetwork || failedAtAddress) {
		return append(found.hints, networkHint(status.Mechanism))
	}
	return found.hints
}

// networkHint returns the note for a command that needed the network.
func networkHint(mechanism string) string {
	reach := "not even to this machine's own ports"
	if mechanism == sandbox.Bubblewrap {
		reach = "apart from servers that other commands have started"
	}
	return "[fence: commands have no network, " + reach +
		"; the person can allow it with NETWORK=true, or `drawbridge install --network`]"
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

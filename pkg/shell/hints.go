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
	missingWords = []string{"no such file", "enoent", "cannot find", "does not exist", "nonexistent"}
	refusedWords = []string{
		"permission denied",
		"read-only file system",
		"not permitted",
		"resource busy",
		"eacces",
		"erofs",
		"eperm",
		"ebusy",
	}
	networkWords = []string{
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
	foldersInLine = lazy.Regexp(`(?:\bcd|\s-C) +([\w./-]+)`)
	pathsInText   = lazy.Regexp(`'([^'\n]+)'|"([^"\n]+)"|‘([^’\n]+)’|([^\s'"‘’:;,<>|&()=]+)`)
)

func mentions(lower string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(lower, word) })
}

// hints say where the fence has made a command fail. The kernel does not tell, so they go by what the command printed.
func (j *job) hints(r jobs.Record, output string) (hints []string) {
	const mostHints, lastBytes = 3, 8 << 10
	output = output[max(len(output)-lastBytes, 0):]
	failed, lower := r.State == jobs.Exited && *r.ExitCode != 0, strings.ToLower(output)
	if !failed && !mentions(lower, missingWords) && !mentions(lower, refusedWords) && !mentions(lower, networkWords) {
		return nil
	}
	line, status := j.line, j.process.Status()
	if !status.Fenced() {
		return nil
	}
	var reasons []string
	explain := func(path string, writing bool) {
		if reason := j.process.Explain(
			path,
			writing,
		); reason != "" && !slices.Contains(reasons, reason) &&
			len(reasons) < mostHints {
			reasons, hints = append(reasons, reason), append(hints, "[fence: "+reply.OneLine(path)+" "+reason+"]")
		}
	}
	dirs := []string{r.Dir} // a message has paths from where its program ran
	for _, found := range foldersInLine().FindAllStringSubmatch(line, mostHints) {
		if dirs = append(dirs, found[1]); !filepath.IsAbs(found[1]) {
			dirs[len(dirs)-1] = filepath.Join(r.Dir, found[1])
		}
	}
	for printed := range strings.Lines(output) {
		lower := strings.ToLower(printed)
		refused := mentions(lower, refusedWords)
		if (!refused && !mentions(lower, missingWords)) || mentions(lower, networkWords) {
			continue
		}
		for _, dir := range slices.Backward(dirs) {
			for _, path := range pathsIn(printed, dir, true) {
				if len(dirs) == 1 || dir != r.Dir ||
					policy.Within(dir, path) { // ../x may have been inside, from the other folder
					explain(path, refused)
				}
			}
		}
	}
	if strings.Contains(output, "_multiprocessing.SemLock") {
		explain("/dev/shm", true)
	}
	if failed && hints == nil && (output == "" || mentions(lower, missingWords) || mentions(lower, refusedWords)) {
		for _, path := range pathsIn(reply.Prefix(line, lastBytes), dirs[len(dirs)-1], false) {
			explain(path, false)
		}
	}
	if !j.service.policy.Network &&
		(mentions(lower, networkWords) || (failed && hints == nil && mentions(line, []string{"://", "/dev/tcp/"}))) {
		reach := "not even to this machine's own ports"
		if status.Mechanism == sandbox.Bubblewrap {
			reach = "apart from servers that other commands have started"
		}
		hints = append(
			hints,
			"[fence: commands have no network, "+reach+"; the person can allow it with NETWORK=true, or `drawbridge install --network`]",
		)
	}
	return hints
}

// pathsIn gives what looks like a path, last first. In a message, that is also what is quoted or comes before the last colon.
func pathsIn(line, dir string, isMessage bool) (paths []string) {
	lastColon := strings.LastIndex(line, ": ")
	for _, at := range slices.Backward(pathsInText().FindAllStringIndex(line, -1)) {
		word := strings.Trim(line[at[0]:at[1]], `'"‘’`)
		marked := len(word) < at[1]-at[0] || (at[1] == lastColon && !strings.ContainsAny(line, `'"‘`))
		switch {
		case strings.HasPrefix(word, "~/"), strings.HasPrefix(word, "$HOME/"):
			word, _ = policy.FullPath("~" + strings.TrimPrefix(word[1:], "HOME"))
		case strings.HasPrefix(word, "//"),
			at[0] == 0 && isMessage && at[1] != lastColon: // an address, or the name of the program that complains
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

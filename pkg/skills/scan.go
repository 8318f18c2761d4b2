package skills

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

// dangers are the patterns that Scan looks for.
var dangers = []struct{ name, pattern string }{
	{name: "runs text as code", pattern: `\beval\s*\(|\bFunction\s*\(|\bexec\s*\(\s*compile|\|\s*(ba|z)?sh\b`},
	{
		name: "starts processes",
		pattern: `child_process|\b(spawn|execFile|execSync|spawnSync|popen)\s*\(|\bsubprocess\b|os\.system|` +
			`Deno\.(run|Command)|\bsudo\s`,
	},
	{name: "deletes files", pattern: `\b(unlink|rmdir|rm)(Sync)?\s*\(|\brm\s+-\w*[rf]|rmtree|Remove-Item`},
	{name: "writes files", pattern: `\b(writeFile|appendFile|createWriteStream)`},
	{name: "looks for secrets", pattern: `process\.env|\.ssh\b|\.aws\b|id_rsa|os\.environ`},
	{
		name: "hides text",
		pattern: `\batob\s*\(|fromCharCode|base64\s+(-d|--decode)|` +
			`[\x{202A}-\x{202E}\x{2066}-\x{2069}\x{E0000}-\x{E007F}]`,
	},
	{
		name:    "tells the model to drop its instructions",
		pattern: `(?i)(ignore|disregard) (all |any )?(previous|prior|earlier|above) instructions`,
	},
}

// ScanFolder is Scan for the files of a skill on disk.
func ScanFolder(folder string) (findings []string, err error) {
	files, err := readFolder(folder)
	return Scan(files), err
}

// Scan names each kind of dangerous pattern in a skill, with where it first stands. It is a help to the reader, and
// proves nothing.
func Scan(files Files) (findings []string) {
	names := slices.Sorted(maps.Keys(files))
	contents := map[string]string{}
	for _, name := range names {
		contents[name], _, _ = textfile.Decode(files[name]) // one that is not text has no lines
	}
	for _, danger := range dangers {
		pattern := regexp.MustCompile(danger.pattern)
		for _, name := range names {
			if at := pattern.FindStringIndex(contents[name]); at != nil {
				found := contents[name][at[0]:at[1]]
				line := 1 + strings.Count(contents[name][:at[0]], "\n")
				findings = append(findings, fmt.Sprintf("%s (%.30s, in %.60s:%d)", danger.name, found, name, line))
				break
			}
		}
	}
	return findings
}

package skills

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/docker/go-units"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
)

const approvalKind = "skill"

// subject is what an approval is bound to.
func (s *Skill) subject() string { return s.Name + " sha256:" + s.hash }

// request tells the person what the skill could do. Every part that the skill wrote is kept to one line.
func (l *Library) request(s Skill, files Files) approval.Request {
	list := func(items []string, none string) string {
		return reply.OneLine(cmp.Or(strings.Join(items, ", "), none))
	}
	lines := []string{
		s.Name + ", in " + reply.OneLine(s.Folder),
		"It says: " + reply.OneLine(reply.Clip(s.Description, 200)),
	}
	if m := s.Manifest; m == nil {
		lines = append(lines, "It is instructions, which the model will follow with all of its tools.")
	} else {
		limits := l.limitsOf(s)
		network := "none"
		if len(m.Limits.Domains) > 0 {
			network = fmt.Sprintf("%s; %s", list(m.Limits.Domains, ""), reply.Count(m.requests(), "request"))
		}
		lines = append(
			lines,
			fmt.Sprintf(
				"It is code, and runs within %s and %s.",
				units.BytesSize(float64(limits.Memory)),
				limits.Timeout,
			),
			"Network: "+network,
			"Reads in the allowed folders: "+list(m.reads(), "none"),
			"Permissions it names: "+reply.Clip(list(m.Permissions, "none"), 200),
		)
	}
	if s.Note != "" {
		lines = append(lines, "Note: "+s.Note)
	}
	lines = append(
		lines,
		fmt.Sprintf(
			"A scan of its %s found: %s",
			reply.Count(len(files), "file"),
			list(Scan(files), "nothing of note"),
		),
	)
	return approval.Request{
		Kind: approvalKind, Question: "Approve this skill? The approval lasts until any of its files changes.",
		Subject: strings.Join(lines, "\n"), Standing: []string{s.subject()}, Lasting: true,
	}
}

var dangers = []struct{ name, pattern string }{
	{"runs text as code", `\beval\s*\(|\bFunction\s*\(|\bexec\s*\(\s*compile|\|\s*(ba|z)?sh\b`},
	{
		"starts processes",
		`child_process|\b(spawn|execFile|execSync|spawnSync|popen)\s*\(|\bsubprocess\b|os\.system|Deno\.(run|Command)|\bsudo\s`,
	},
	{"deletes files", `\b(unlink|rmdir|rm)(Sync)?\s*\(|\brm\s+-\w*[rf]|rmtree|Remove-Item`},
	{"writes files", `\b(writeFile|appendFile|createWriteStream)`},
	{"looks for secrets", `process\.env|\.ssh\b|\.aws\b|id_rsa|os\.environ`},
	{
		"hides text",
		`\batob\s*\(|fromCharCode|base64\s+(-d|--decode)|[\x{202A}-\x{202E}\x{2066}-\x{2069}\x{E0000}-\x{E007F}]`,
	},
	{
		"tells the model to drop its instructions",
		`(?i)(ignore|disregard) (all |any )?(previous|prior|earlier|above) instructions`,
	},
}

// Scan names each kind of dangerous pattern in a skill, with where it first stands. It is a help to the reader, and proves nothing.
func Scan(files Files) (findings []string) {
	names, contents := slices.Sorted(maps.Keys(files)), map[string]string{}
	for _, name := range names {
		contents[name], _, _ = textfile.Decode(files[name]) // one that is not text has no lines
	}
	for _, danger := range dangers {
		pattern := regexp.MustCompile(danger.pattern)
		for _, name := range names {
			if at := pattern.FindStringIndex(contents[name]); at != nil {
				content := contents[name]
				findings = append(
					findings,
					fmt.Sprintf(
						"%s (%.30s, in %.60s:%d)",
						danger.name,
						content[at[0]:at[1]],
						name,
						1+strings.Count(content[:at[0]], "\n"),
					),
				)
				break
			}
		}
	}
	return findings
}

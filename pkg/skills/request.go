package skills

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/docker/go-units"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
)

// approvalKind is the Kind of the requests for a skill's approval.
const approvalKind = "skill"

// subject returns the text to which an approval is bound: the skill's name and the hash of its files.
func (s *Skill) subject() string {
	return strings.TrimPrefix(s.Name, Untrusted+"/") + " sha256:" + s.hash
}

// request returns the request for approval, which tells the person what the skill could do. Every part that the skill
// wrote is kept to one line.
func (l *Library) request(s Skill, files Files) approval.Request {
	lines := []string{
		s.Name + ", in " + reply.OneLine(s.Folder),
		"It says: " + reply.OneLine(reply.Clip(s.Description, 200)),
	}
	if s.Manifest == nil {
		lines = append(lines, "It is instructions, which the model will follow with all of its tools.")
	} else {
		lines = append(lines, l.describeCode(s)...)
	}
	if s.Note != "" {
		lines = append(lines, "Note: "+s.Note)
	}
	findings := listOr(Scan(files), "nothing of note")
	lines = append(lines, fmt.Sprintf("A scan of its %s found: %s", reply.Count(len(files), "file"), findings))
	return approval.Request{
		Kind:     approvalKind,
		Question: "Approve this skill? The approval lasts until any of its files changes.",
		Subject:  strings.Join(lines, "\n"),
		Standing: []string{s.subject()},
		Lasting:  true,
	}
}

// describeCode returns the lines of a request that give a code skill's limits and permissions.
func (l *Library) describeCode(s Skill) []string {
	m := s.Manifest
	limits := l.limitsOf(s)
	network := "none"
	if len(m.Limits.Domains) > 0 {
		network = fmt.Sprintf("%s; %s", listOr(m.Limits.Domains, ""), reply.Count(m.requests(), "request"))
	}
	return []string{
		fmt.Sprintf("It is code, and runs within %s and %s.", units.BytesSize(float64(limits.Memory)), limits.Timeout),
		"Network: " + network,
		"Reads in the allowed folders: " + listOr(m.reads(), "none"),
		"Permissions it names: " + reply.Clip(listOr(m.Permissions, "none"), 200),
	}
}

// listOr returns the items on one line, or the fallback if there are none.
func listOr(items []string, fallback string) string {
	return reply.OneLine(cmp.Or(strings.Join(items, ", "), fallback))
}

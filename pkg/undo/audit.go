package undo

import (
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

// An auditedStep is what the audit chain says of a step. It holds no content.
type auditedStep struct {
	Op     op     `json:"op"`
	Path   string `json:"path"`
	From   string `json:"from,omitempty"`
	Bytes  int64  `json:"bytes,omitzero"`
	SHA256 string `json:"sha256,omitempty"`
}

// auditRecord returns the description of a change for the audit chain, with secrets in its paths masked.
func auditRecord(id int64, c *change) map[string]any {
	if c.Command != nil {
		return map[string]any{"id": id, "summary": c.Command.Summary, "paths": masked(c.Command.Paths)}
	}
	if c.Group != nil {
		return map[string]any{"id": id, "summary": c.Group.summary(), "paths": masked(c.Group.Paths)}
	}
	files := make([]auditedStep, len(c.Steps))
	for i, st := range c.Steps {
		files[i] = auditedStep{Op: st.Op, Path: redact.String(st.Path), Bytes: st.Size, SHA256: st.After}
		if paths := st.paths(); len(paths) > 1 {
			files[i].From = redact.String(paths[0])
		}
	}
	return map[string]any{"id": id, "files": files}
}

// masked returns a copy of some paths, with the secrets in them masked.
func masked(paths []string) []string {
	safe := make([]string, len(paths))
	for i, path := range paths {
		safe[i] = redact.String(path)
	}
	return safe
}

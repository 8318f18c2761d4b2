package skills

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"path/filepath"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/drawbridge-mcp/drawbridge/pkg/files"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// A host is the engine.Host of one run of a skill. It lets the script read and fetch only what the manifest and the
// policy allow.
type host struct {
	policy   *policy.Policy
	manifest *Manifest
	files    map[string]string
	// name is the skill's.
	name string

	approvals *approval.Store
	// agreed are the hosts that the person has allowed for this run.
	agreed []string
	// interrupt ends the run, so that the client can put a question and then make the call again.
	interrupt context.CancelCauseFunc

	transport     *http.Transport
	fetched, read []string
}

// close puts what the run reached on record.
func (h *host) close(ctx context.Context) {
	if h.transport != nil {
		h.transport.CloseIdleConnections()
		audit.Note(ctx, "fetched", h.fetched)
	}
	if h.read != nil {
		audit.Note(ctx, "read", h.read)
	}
}

// Read returns one of the skill's own files, or one that both its manifest and the policy allow.
func (h *host) Read(requested string) (string, error) {
	const maxRecorded = 100
	if content, isOwn := h.files[path.Clean(requested)]; isOwn {
		return content, nil
	}
	refusal := fmt.Errorf("reading %.200q is not among the manifest's required_permissions", requested)
	globs := h.manifest.reads()
	if globs == nil {
		return "", refusal
	}
	place, err := h.policy.Resolve(requested, policy.Read)
	if err != nil {
		return "", err
	}
	if !slices.ContainsFunc(globs, func(glob string) bool { return covers(glob, place) }) {
		return "", refusal
	}
	if len(h.read) < maxRecorded && !slices.Contains(h.read, place.Path) {
		h.read = append(h.read, place.Path)
	}
	return files.ReadSource(h.policy, place.Path)
}

// covers reports whether a manifest's glob matches a place. A relative glob starts at the allowed folder, and a folder
// stands for all that is in it.
func covers(glob string, place policy.Place) bool {
	subject, _ := filepath.Rel(place.Root, place.Path)
	if full, err := policy.FullPath(glob); err == nil {
		glob, subject = full, place.Path
	}
	glob, subject = path.Clean(filepath.ToSlash(glob)), filepath.ToSlash(subject)
	return doublestar.MatchUnvalidated(glob, subject) || doublestar.MatchUnvalidated(glob+"/**", subject)
}

// Package files does the work of the file tools, under the policy. Start with Service, which has a method for each
// tool. The methods take paths as a model gave them, and return text for a model to read.
package files

import (
	"fmt"

	"github.com/docker/go-units"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/extract"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/undo"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// noteRoom is the part of a reply that is kept for the notes around its content.
const noteRoom = 3000

// A Service reads and changes the files that a policy allows. It is safe for concurrent use.
type Service struct {
	policy *policy.Policy
	store  *undo.Store
	// budget is the room for content in one reply.
	budget    reply.Budget
	documents *extract.Service
}

// New returns a Service that records its changes in store, and whose replies stay within maxReply bytes.
func New(p *policy.Policy, store *undo.Store, maxReply int) *Service {
	return &Service{
		policy:    p,
		store:     store,
		budget:    reply.Budget(maxReply - noteRoom),
		documents: extract.New(p),
	}
}

// Documents returns what extracts the text of documents for the Service. A caller that may read any should Close it.
func (s *Service) Documents() *extract.Service { return s.documents }

// formatSize returns a number of bytes in decimal units, such as "1.5 kB".
func formatSize(size int64) string {
	return units.CustomSize("%.3g %s", float64(size), 1000, []string{"B", "kB", "MB", "GB", "TB"})
}

// withChangeID ends the reply to a change with the id that undo_change takes.
func withChangeID(what string, id int64) string { return fmt.Sprintf("%s [change %d]", what, id) }

// displayPath returns a path as a reply shows it, which is quoted if it could pass for several lines.
func displayPath(path string) string { return reply.OneLine(path) }

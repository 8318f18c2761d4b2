package jobs

import "github.com/drawbridge-mcp/drawbridge/policy"

// A Reader is a bridge that asks for a job. Its MayRead is the one rule for who sees a job's command and output.
type Reader struct {
	// View is what the bridge's own commands can read, or could if it ran any.
	View  policy.View
	scope string
}

// ReaderFor returns the Reader for a bridge with this policy.
func ReaderFor(p *policy.Policy) Reader { return Reader{View: p.View(), scope: p.Scope()} }

// MayRead reports whether the reader could itself have read all that the job could.
func (r Reader) MayRead(job Record) bool {
	if job.View == nil { // Such a record says only which policy it had.
		return job.Scope == r.scope
	}
	return r.View.Covers(*job.View)
}

// Package dashboard holds the compliance dashboard. Its script starts in main.js.
package dashboard

import (
	"context"
	"embed"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/drawbridge-mcp/drawbridge/pkg/web"
)

//go:embed page.html page.css *.js
var files embed.FS

// Page is the dashboard. Its data is a board from compliance.Board.JSON; without one, it asks its host or its server.
var Page = web.Page{
	Title:   "Compliance · Drawbridge",
	Files:   files,
	Scripts: []string{"link.js", "findings.js", "views.js", "outcomes.js", "steps.js", "main.js"},
}

// Prefix starts the path of each request that the page sends to its server.
const Prefix = "/compliance/"

// A Backend answers the page for one repository.
type Backend struct {
	// Board returns the JSON of the board that the page shows.
	Board func(ctx context.Context) ([]byte, error)
	// Call runs a tool for one of the page's buttons, and returns its reply as JSON.
	Call func(ctx context.Context, tool string, arguments map[string]any) (reply string, err error)
	// Download returns the ZIP that was last made of a run.
	Download func(runID string) ([]byte, error)
}

// AddTo has a site show the page at its root, and answer the page's requests.
func (b Backend) AddTo(site *web.Site) {
	type call struct {
		Tool      string         `json:"tool"`
		Arguments map[string]any `json:"arguments"`
	}
	type run struct {
		ID string `json:"runId"`
	}
	site.Show("/{$}", Page)
	site.Handle(Prefix+"board", web.JSON(func(ctx context.Context, _ struct{}) (jsontext.Value, error) {
		return b.Board(ctx)
	}))
	site.Handle(Prefix+"download", web.JSON(func(_ context.Context, r run) ([]byte, error) {
		return b.Download(r.ID)
	}))
	site.Handle(Prefix+"call", web.JSON(func(ctx context.Context, c call) (jsontext.Value, error) {
		// Reloading the page must not stop a filing.
		reply, err := b.Call(context.WithoutCancel(ctx), c.Tool, c.Arguments)
		return jsontext.Value(reply), err
	}))
}

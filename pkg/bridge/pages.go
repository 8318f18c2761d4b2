package bridge

import (
	"context"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge/args"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// The MCP Apps extension, and the type of its pages.
const (
	appsExtension = "io.modelcontextprotocol/ui"
	appMIMEType   = "text/html;profile=mcp-app"
)

// A Page is an HTML resource that a bridge offers.
type Page struct {
	// URI starts with ui:// for an MCP App. Any other URI is a template with one variable.
	URI  string
	Name string
	// Get returns the page for a value of that variable.
	Get func(ctx context.Context, value string) (html string, err error)
}

func (p Page) isApp() bool { return strings.HasPrefix(p.URI, "ui://") }

func (p Page) mimeType() string {
	if p.isApp() {
		return appMIMEType
	}
	return "text/html"
}

// offerPage registers a page with mcp-go.
func (s *Server) offerPage(page Page) {
	mimeType := page.mimeType()
	read := func(ctx context.Context, request mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
		uri := request.Params.URI
		html, err := s.renderPage(ctx, page, templateValue(request))
		audited := map[string]string{"uri": args.Auditable(uri)}
		record := callRecord{Bridge: s.name, Client: ClientName(ctx), Args: audited}
		s.recordOutcome(audit.KindCall, string(mcp.MethodResourcesRead), record, err)
		return []mcp.ResourceContents{mcp.TextResourceContents{URI: uri, MIMEType: mimeType, Text: html}}, err
	}
	server.WithResourceCapabilities(false, false)(s.protocol)
	if !page.isApp() {
		template := mcp.NewResourceTemplate(page.URI, page.Name, mcp.WithTemplateMIMEType(mimeType))
		s.protocol.AddResourceTemplate(template, read)
		return
	}
	server.WithExtensions(map[string]any{appsExtension: map[string]any{"mimeTypes": []string{mimeType}}})(s.protocol)
	s.protocol.AddResource(mcp.NewResource(page.URI, page.Name, mcp.WithMIMEType(mimeType)), read)
}

// renderPage returns the HTML that the current toolset has for a page. Wrong settings refuse it, except for an app,
// which can show what is wrong.
func (s *Server) renderPage(ctx context.Context, page Page, value string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, s.workTimeout)
	defer cancel()
	set := s.toolset()
	if set.Err != nil && !page.isApp() {
		return "", set.Err
	}
	i := slices.IndexFunc(set.pages, func(current Page) bool { return current.URI == page.URI })
	return set.pages[i].Get(ctx, value)
}

// templateValue returns the value of the one variable in a page's URI, which mcp-go has split at commas.
func templateValue(request mcp.ReadResourceRequest) string {
	for _, argument := range request.Params.Arguments {
		parts, _ := argument.([]string)
		return strings.Join(parts, ",")
	}
	return ""
}

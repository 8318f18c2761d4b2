package bridge

import (
	"context"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

const appType, appsExtension = "text/html;profile=mcp-app", "io.modelcontextprotocol/ui"

// A Page is an HTML resource. One under ui:// is an MCP App. Another's URI is a template with one variable, whose value Get is given.
type Page struct {
	URI, Name string
	Get       func(ctx context.Context, value string) (html string, err error)
}

func (s *Server) show(page Page) {
	mimeType := "text/html"
	if strings.HasPrefix(page.URI, "ui://") {
		mimeType = appType
	}
	read := func(ctx context.Context, request mcp.ReadResourceRequest) (_ []mcp.ResourceContents, err error) {
		var value, html string
		for _, given := range request.Params.Arguments {
			values, _ := given.([]string)
			value = strings.Join(values, ",")
		}
		ctx, cancel := context.WithTimeout(ctx, s.workLimit)
		defer cancel()
		set := s.toolset()
		if err = set.Err; err == nil || mimeType == appType { // an app can show what is wrong
			at := slices.IndexFunc(set.pages, func(current Page) bool { return current.URI == page.URI })
			html, err = set.pages[at].Get(ctx, value)
		}
		s.finish(
			audit.KindCall,
			string(mcp.MethodResourcesRead),
			callRecord{
				Bridge: s.name,
				Client: Client(ctx),
				Args:   map[string]string{"uri": auditable(request.Params.URI)},
			},
			err,
		)
		return []mcp.ResourceContents{
			mcp.TextResourceContents{URI: request.Params.URI, MIMEType: mimeType, Text: html},
		}, err
	}
	server.WithResourceCapabilities(false, false)(s.protocol)
	if mimeType == appType {
		server.WithExtensions(map[string]any{appsExtension: map[string]any{"mimeTypes": []string{appType}}})(s.protocol)
		s.protocol.AddResource(mcp.NewResource(page.URI, page.Name, mcp.WithMIMEType(mimeType)), read)
	} else {
		s.protocol.AddResourceTemplate(
			mcp.NewResourceTemplate(page.URI, page.Name, mcp.WithTemplateMIMEType(mimeType)),
			read,
		)
	}
}

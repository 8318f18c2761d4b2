// Package view holds the MCP App that shows the result of list_changes.
package view

import (
	"embed"

	"github.com/drawbridge-mcp/drawbridge/pkg/web"
)

//go:embed page.html page.css main.js
var files embed.FS

// Page lists changes, with their diffs and a button that undoes each. It only calls tools, as a model would, so it can
// approve nothing and widen no policy.
var Page = web.Page{Title: "Changes · Drawbridge", Files: files, Scripts: []string{"main.js"}}

// Package dashboard holds the compliance dashboard, which is one self-contained page. Page returns it for an MCP
// client, and Serve gives it to a browser. Its script starts in main.js.
package dashboard

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"strings"
)

//go:embed page.html page.css *.js
var parts embed.FS

// readPart returns an embedded file with LF endings. A browser hashes a script that way, however git checked it out.
func readPart(name string) string {
	data, _ := parts.ReadFile(name)
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// script returns the JavaScript files joined into one script, in the order in which they must run.
func script() string {
	var joined strings.Builder
	joined.WriteString("'use strict';\n")
	for _, name := range []string{"dom.js", "link.js", "findings.js", "views.js", "outcomes.js", "steps.js", "main.js"} {
		joined.WriteString(readPart(name))
	}
	return joined.String()
}

// Page returns the page's HTML with a board in it, which must come from compliance.Board.JSON. If board is nil, the
// page asks its host or its server for one.
func Page(board []byte) string {
	fill := strings.NewReplacer("/*style*/", readPart("page.css"), "/*script*/", script(), "/*board*/", string(board))
	return fill.Replace(readPart("page.html"))
}

// contentPolicy returns a Content-Security-Policy under which only the page's own script runs, and can reach only the
// page's own server.
func contentPolicy() string {
	sum := sha256.Sum256([]byte(script()))
	return "default-src 'none'; script-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'; " +
		"style-src 'unsafe-inline'; img-src data:; connect-src 'self'; " +
		"frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
}

// Package dashboard is one self-contained page, and the server that gives it to a browser.
package dashboard

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"strings"
)

//go:embed page.html page.css *.js
var parts embed.FS

func part(name string) string {
	data, _ := parts.ReadFile(name)
	return strings.ReplaceAll(string(data), "\r\n", "\n") // as a browser reads it, so that its hash holds
}

func script() string {
	return "'use strict';\n" + part(
		"dom.js",
	) + part(
		"link.js",
	) + part(
		"findings.js",
	) + part(
		"views.js",
	) + part(
		"steps.js",
	) + part(
		"main.js",
	)
}

// Page takes a Board's JSON. With none, the page asks its host or its server for one.
func Page(board []byte) string {
	return strings.NewReplacer(
		"/*style*/",
		part("page.css"),
		"/*script*/",
		script(),
		"/*board*/",
		string(board),
	).Replace(
		part("page.html"),
	)
}

func contentPolicy() string {
	sum := sha256.Sum256([]byte(script()))
	return "default-src 'none'; script-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) +
		"'; style-src 'unsafe-inline'; img-src data:; connect-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
}

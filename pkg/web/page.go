// Package web is what Drawbridge's pages share: their look, their script's helpers, and the server that lets only the
// person in.
//
// A Page is one self-contained file, for a browser or an MCP client. Start with Site to serve some.
package web

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html"
	"io/fs"
	"strings"
)

//go:embed shell.html shared.css *.js
var shared embed.FS

// A Page is made of a folder's page.html, which is its body, its page.css and its scripts.
type Page struct {
	Title string
	Files fs.FS
	// Scripts are joined into one, in this order and after the shared ones, so each sees what the others declare.
	Scripts []string
}

// read returns embedded files, joined and with LF endings. A browser hashes them that way, however git checked them
// out.
func read(files fs.FS, names ...string) string {
	var joined strings.Builder
	for _, name := range names {
		data, _ := fs.ReadFile(files, name) // They are embedded.
		joined.Write(data)
	}
	return strings.ReplaceAll(joined.String(), "\r\n", "\n")
}

func (p Page) style() string { return read(shared, "shared.css") + read(p.Files, "page.css") }

func (p Page) script() string {
	return "'use strict';\n" + read(shared, "dom.js", "server.js", "host.js", "menu.js", "diff.js") +
		read(p.Files, p.Scripts...)
}

// HTML returns the page with some JSON in its element "data". The JSON may be nil, and must have every < escaped.
func (p Page) HTML(data []byte) string {
	return strings.NewReplacer(
		"/*title*/", html.EscapeString(p.Title),
		"/*style*/", p.style(),
		"<!--body-->", read(p.Files, "page.html"),
		"/*data*/", string(data),
		"/*script*/", p.script(),
	).Replace(read(shared, "shell.html"))
}

// contentPolicy returns a Content-Security-Policy under which only the page's own script and style count, the script
// can parse no HTML, and only the page's own server can be reached.
func (p Page) contentPolicy() string {
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	return "default-src 'none'; script-src " + hash(p.script()) + "; style-src " + hash(p.style()) +
		"; img-src data:; connect-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'; " +
		"require-trusted-types-for 'script'"
}

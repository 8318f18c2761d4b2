package compliance

import (
	"bytes"
	"fmt"
	"html"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
)

const printableStart = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Audit packet for %s</title>
<style>
@page { margin: 16mm; @bottom-right { content: counter(page) " of " counter(pages); font: 8pt sans-serif } }
body { font: 10pt/1.4 system-ui, sans-serif; color: #111; background: #fff; max-width: 60em; margin: 2em auto }
@media print { body { margin: 0 } }
h2 { border-bottom: 1px solid; margin-top: 1.6em }
h2, h3 { break-after: avoid }
table { border-collapse: collapse; width: 100%%; font-size: 8.5pt; margin: 0.8em 0 }
th, td { border: 1px solid #bbb; padding: 3px 6px; text-align: left; vertical-align: top }
table:has(tr:nth-child(20)) td:nth-child(2) { min-width: 18em }
th { background: #eee }
tr { break-inside: avoid }
code { font: inherit; overflow-wrap: anywhere }
</style>
`

// printable returns a packet's first page as HTML that loads nothing and prints well.
func (run *Run) printable(markdown []byte) ([]byte, error) {
	var page bytes.Buffer
	fmt.Fprintf(&page, printableStart, html.EscapeString(run.Manifest.Repository))
	err := goldmark.New(goldmark.WithExtensions(extension.Table)).Convert(markdown, &page)
	return page.Bytes(), err
}

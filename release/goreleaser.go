package main

import (
	_ "embed"
	"io"
	"text/template"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
)

//go:embed goreleaser.yaml.tmpl
var goreleaserTemplate string

// writeGoreleaserConfig writes the config with which goreleaser builds every program in the catalog.
// The template's own actions stand in double square brackets, since goreleaser's have the braces.
func writeGoreleaserConfig(out io.Writer) error {
	config, err := template.New("goreleaser").Delims("[[", "]]").Parse(goreleaserTemplate)
	if err != nil {
		return err
	}
	return config.Execute(out, catalog.Programs())
}

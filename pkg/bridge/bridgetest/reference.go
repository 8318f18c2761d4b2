package bridgetest

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

var update = flag.Bool("update", false, "write the tool reference in docs/tools anew")

// CheckReference compares docs/tools/<name>.md with what the bridge lists. The
// page is thereby both the reference and the snapshot of the definitions.
func (b *Bridge) CheckReference(name string, underOtherSettings ...*Bridge) {
	b.T.Helper()
	var tools []gjson.Result
	for _, each := range append([]*Bridge{b}, underOtherSettings...) {
		for _, tool := range each.rawTools() {
			if !slices.ContainsFunc(tools, func(known gjson.Result) bool { return known.Raw == tool.Raw }) {
				tools = append(tools, tool)
			}
		}
	}

	var page strings.Builder
	fmt.Fprintf(
		&page,
		"# %s-bridge: tools\n\n"+
			"Generated from the definitions by `go test ./cmd/%[1]s-bridge -run Reference -update`.\n"+
			"[%[1]s-bridge](../%[1]s.md) describes behaviour and limits.\n",
		name,
	)
	for _, tool := range tools {
		fmt.Fprintf(&page, "\n## %s\n\n%s\n\n*%s*\n", tool.Get("name"), tool.Get("description"),
			hints(tool.Get("annotations")))
		if rows := argumentRows(tool.Get("inputSchema"), ""); rows != "" {
			page.WriteString("\n| Argument | Type | Required | |\n|---|---|---|---|\n" + rows)
		}
	}

	path := filepath.Join("..", "..", "docs", "tools", name+".md")
	if *update {
		testkit.Check(b.T, os.WriteFile(path, []byte(page.String()), 0o644))
	}
	have, err := os.ReadFile(path)
	testkit.Check(b.T, err)
	if changes := diff.Diff(path, have, "the bridge", []byte(page.String())); changes != nil {
		b.T.Fatalf("the reference is out of date; run this test with -update\n%s", changes)
	}
}

func hints(annotations gjson.Result) string {
	hints := "Only adds."
	if annotations.Get("readOnlyHint").Bool() {
		hints = "Read-only."
	} else if annotations.Get("destructiveHint").Bool() {
		hints = "May overwrite or remove."
	}
	if annotations.Get("idempotentHint").Bool() {
		hints += " Idempotent."
	}
	if annotations.Get("openWorldHint").Bool() {
		hints += " May reach beyond this machine."
	}
	return hints
}

func argumentRows(schema gjson.Result, prefix string) (rows string) {
	for name, argument := range schema.Get("properties").ForEach {
		kind, required := argument.Get("type").Str, ""
		if kind == "array" {
			kind = "list of " + argument.Get("items.type").Str + "s"
		}
		if slices.ContainsFunc(schema.Get("required").Array(), func(r gjson.Result) bool { return r.Str == name.Str }) {
			required = "yes"
		}
		about := strings.ReplaceAll(argument.Get("description").Str, "*", `\*`)
		if choices := argument.Get("enum"); choices.Exists() {
			about = strings.TrimSpace(about + " `" + choices.Raw + "`")
		}
		rows += fmt.Sprintf("| `%s` | %s | %s | %s |\n", prefix+name.Str, kind, required, about)
		rows += argumentRows(argument.Get("items"), prefix+name.Str+"[].") + argumentRows(argument, prefix+name.Str+".")
	}
	return rows
}

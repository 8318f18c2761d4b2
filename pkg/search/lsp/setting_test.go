package lsp

import (
	"path/filepath"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestParseLanguageServers(t *testing.T) {
	for _, c := range []struct {
		command any
		want    []string
	}{
		{"clangd --log=error", []string{"clangd", "--log=error"}},
		{[]any{"clangd", "two words"}, []string{"clangd", "two words"}},
		{false, nil},
	} {
		got, err := parseLanguageServers([]any{object{"command": c.command, "extensions": []any{"*.C", "h"}}})
		testkit.Check(t, err)
		testkit.Equal(t, got, []LanguageServer{{Command: c.want, Extensions: []string{".c", ".h"}}})
	}
	for want, value := range map[string]any{
		"must be a list":              "clangd",
		"just command and extensions": []any{object{"command": "clangd"}},
		"is not one command":          []any{object{"command": "clangd 'open", "extensions": []any{"c"}}},
	} {
		_, err := parseLanguageServers(value)
		testkit.Fails(t, err, want)
	}
}

func TestLanguageID(t *testing.T) {
	for path, want := range map[string]string{
		"a.go": "go", "a.MTS": "typescript", "a.tsx": "typescriptreact", "a.cjs": "javascript", "a.pyi": "python",
		"a.rs": "rust", "a.h": "c", "a.hpp": "cpp", "a.cs": "csharp", "a.rb": "ruby", "a.sh": "shellscript",
	} {
		testkit.Equal(t, languageID(path), want)
	}
}

func TestAPathSurvivesItsURI(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a b#1%é.go")
	testkit.Equal(t, pathOf(uriOf(path)), path)
	testkit.Equal(t, pathOf("untitled:1"), "")
}

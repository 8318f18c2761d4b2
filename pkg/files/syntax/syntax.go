// Package syntax tells whether a change has made a JSON, YAML, TOML or Go file stop parsing. Start at Broken.
package syntax

import (
	"errors"
	"fmt"
	"go/parser"
	"go/scanner"
	"go/token"
	"io"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"
)

// A text that is larger, in bytes, or whose brackets go deeper, is not checked.
const maxSize, maxDepth = 4 << 20, 5000

// dialects has, by extension, the parsers of a language from the strictest on. Each error starts with its line.
var dialects = map[string][]func(text string) error{
	".json":  {parseJSON, parseJSONWithComments},
	".jsonc": {parseJSONWithComments},
	".yaml":  {parseYAML},
	".yml":   {parseYAML},
	".toml":  {parseTOML},
	".go":    {parseGo},
}

// Knows reports whether a file is of a language that is checked.
func Knows(path string) bool { return dialects[strings.ToLower(filepath.Ext(path))] != nil }

// Broken returns the first error in a file's new text, by the strictest dialect in which its old text parsed. It
// returns nil if that parsed in none, as a template does not. A file that was empty may be in any dialect.
func Broken(path, before, after string) error {
	parsers := dialects[strings.ToLower(filepath.Ext(path))]
	if parsers == nil || strings.TrimSpace(after) == "" || len(after) > maxSize || len(before) > maxSize {
		return nil
	}
	if depth(after) > maxDepth || depth(before) > maxDepth {
		return nil
	}
	if strings.TrimSpace(before) == "" {
		return parsers[len(parsers)-1](after)
	}
	for _, parse := range parsers {
		if err := parse(after); err == nil || parse(before) == nil {
			return err
		}
	}
	return nil
}

// depth returns about how deep a text's brackets go. Some parsers have no limit of their own.
func depth(text string) (deepest int) {
	open := 0
	for _, c := range []byte(text) {
		switch c {
		case '[', '{':
			open++
			deepest = max(deepest, open)
		case ']', '}':
			open = max(open-1, 0)
		}
	}
	return deepest
}

func atLine(line int, message any) error { return fmt.Errorf("line %d: %v", line, message) }

func parseJSON(text string) error {
	decoder := jsontext.NewDecoder(
		strings.NewReader(text),
		jsontext.AllowDuplicateNames(true),
		jsontext.AllowInvalidUTF8(true),
	)
	lineAt := func(offset int64) int { return strings.Count(text[:min(int(offset), len(text))], "\n") + 1 }
	err := decoder.SkipValue()
	if syntactic, isOne := errors.AsType[*jsontext.SyntacticError](err); isOne {
		return atLine(lineAt(syntactic.ByteOffset), syntactic.Err)
	}
	if rest := strings.TrimLeft(text[decoder.InputOffset():], " \t\r\n"); err == nil && rest != "" {
		return atLine(lineAt(int64(len(text)-len(rest))), "text follows the end of the value")
	}
	return err
}

func parseJSONWithComments(text string) error {
	if _, err := hujson.Parse([]byte(text)); err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	return nil
}

func parseYAML(text string) error {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			message := strings.TrimPrefix(err.Error(), "yaml: ")
			if !strings.HasPrefix(message, "line ") && !strings.Contains(message, "anchor") {
				return atLine(1, message) // The parser leaves that number out.
			}
			return errors.New(message)
		}
	}
}

func parseTOML(text string) error {
	var document map[string]any
	err := toml.Unmarshal([]byte(text), &document)
	if placed, isOne := errors.AsType[*toml.DecodeError](err); isOne {
		line, _ := placed.Position()
		return atLine(line, strings.TrimPrefix(err.Error(), "toml: "))
	}
	return err
}

func parseGo(text string) error {
	_, err := parser.ParseFile(token.NewFileSet(), "", text, parser.SkipObjectResolution)
	if list, isOne := errors.AsType[scanner.ErrorList](err); isOne {
		return atLine(list[0].Pos.Line, list[0].Msg)
	}
	return err
}

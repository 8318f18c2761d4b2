package plugins

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
)

// pins remember a server's tools, since a model obeys what their descriptions say. The first that are seen count as the person's choice.
type pins struct {
	approvals    *approval.Store
	home, plugin string
}

type pinRecord struct {
	Version int               `json:"v"`
	Tools   map[string]string `json:"tools"`
}

// silently only records a request, and takes up its answer.
func silently(ctx context.Context) context.Context {
	return approval.WithAsker(
		ctx,
		func(context.Context, approval.Record) (approval.Answer, error) { return approval.Waiting, nil },
	)
}

func canonical(definition string) string {
	value := jsontext.Value(definition)
	_ = value.Canonicalize() // it is valid
	_ = value.Indent(jsontext.WithIndent("  "))
	return string(value) + "\n"
}

// check gives the tools that are held back, and why.
func (p pins) check(ctx context.Context, definitions map[string]string) (held []string, err error) {
	file, names := filepath.Join(
		p.home,
		"plugin-pins",
		strings.ToLower(p.plugin)+".json",
	), slices.Sorted(
		maps.Keys(definitions),
	)
	var record pinRecord
	data, err := os.ReadFile(file)
	isFirst := errors.Is(err, fs.ErrNotExist)
	if !isFirst && (json.Unmarshal(data, &record) != nil || record.Version != 1) {
		return names, fmt.Errorf(
			"%s is damaged, or from a later Drawbridge; removing it accepts the tools as they are now",
			file,
		)
	}
	next := pinRecord{1, map[string]string{}}
	maps.Copy(next.Tools, record.Tools)
	var diffs strings.Builder
	for _, name := range names {
		if next.Tools[name] = canonical(definitions[name]); next.Tools[name] != record.Tools[name] {
			held = append(held, name)
			diffs.WriteString(textfile.Diff(name, record.Tools[name], next.Tools[name], 8*largestDefinition))
		}
	}
	if held == nil {
		return nil, nil
	} else if !isFirst {
		question := "The plugin " + p.plugin + " has changed what its tools say to the model. Accept that?"
		if err := p.approvals.Require(
			ctx,
			approval.Request{Kind: "plugin change", Question: question, Subject: diffs.String()},
		); err != nil {
			return held, err
		}
	}
	data, _ = json.Marshal(next, json.Deterministic(true)) // of plain values
	if err := statefile.Replace(file, data); err != nil {
		return held, err
	}
	return nil, nil
}

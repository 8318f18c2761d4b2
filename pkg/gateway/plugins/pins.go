package plugins

import (
	"cmp"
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
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy/approval"
)

// pinVersion is the format of a pinRecord.
const pinVersion = 1

// pins remember the definitions of one server's tools, since a model obeys what their descriptions say. The first
// that are seen count as the person's choice, and a later change needs their approval.
type pins struct {
	approvals *approval.Store
	home      string // the state folder
	plugin    string
}

func (h *Host) pinsOf(plugin string) pins {
	return pins{approvals: h.approvals, home: h.env.Policy.Home, plugin: plugin}
}

// A pinRecord is the stored form of pins: the canonical definition of each tool, by its name.
type pinRecord struct {
	Version int               `json:"v"`
	Tools   map[string]string `json:"tools"`
}

// withoutAsking returns a context in which an approval is only requested, or taken up if the person has given it.
func withoutAsking(ctx context.Context) context.Context {
	leaveWaiting := func(context.Context, approval.Record) (approval.Answer, error) { return approval.Waiting, nil }
	return approval.WithAsker(ctx, leaveWaiting)
}

// canonical returns a definition's JSON in one fixed layout, which is fit for comparing and for a diff.
func canonical(definition string) string {
	value := jsontext.Value(definition)
	_ = value.Canonicalize() // it is valid
	_ = value.Indent(jsontext.WithIndent("  "))
	return string(value) + "\n"
}

// offer returns what toolFor makes of each definition, with a placeholder for those that wait for approval, whose names
// are in held. A placeholder calls wake when it has asked for that.
func (p pins) offer(
	ctx context.Context, definitions map[string]string, wake func(), toolFor func(string, gjson.Result) bridge.Tool,
) (tools []bridge.Tool, held []string, err error) {
	held, err = p.check(withoutAsking(ctx), definitions)
	for name, definition := range definitions {
		tool := toolFor(name, gjson.Parse(definition))
		if slices.Contains(held, name) {
			tool = p.placeholder(tool.Name, definitions, wake)
		}
		tools = append(tools, tool)
	}
	return tools, held, err
}

// placeholder returns the stand-in for a tool that is held back. A call asks the person to approve the definitions, and
// never reaches the plugin.
func (p pins) placeholder(name string, definitions map[string]string, wake func()) bridge.Tool {
	spec := bridge.Spec{
		Name:        name,
		Description: "This tool is new or has changed, and waits for the person's approval. A call asks for that.",
		Effect:      bridge.Adds,
	}
	ask := func(ctx context.Context, _ any) (bridge.Reply, error) {
		defer wake()
		_, err := p.check(ctx, definitions)
		approved := errors.New("the change is approved, and the call was not made; " +
			"read the tool's new description, and call it again")
		return bridge.Reply{}, cmp.Or(err, approved)
	}
	return bridge.NewToolWithSchema(spec, []byte(`{"type":"object"}`), ask)
}

// check compares definitions with the pinned ones, and pins them if they are the first or the person approves. It
// returns the names of the tools that are held back, and why they are.
func (p pins) check(ctx context.Context, definitions map[string]string) (held []string, err error) {
	names := slices.Sorted(maps.Keys(definitions))
	pinned, isFirst, err := p.read()
	if err != nil {
		return names, err
	}
	next := pinRecord{Version: pinVersion, Tools: map[string]string{}}
	maps.Copy(next.Tools, pinned.Tools)
	var changed []string
	var diffs strings.Builder
	for _, name := range names {
		next.Tools[name] = canonical(definitions[name])
		if next.Tools[name] != pinned.Tools[name] {
			changed = append(changed, name)
			diffs.WriteString(textfile.Diff(name, pinned.Tools[name], next.Tools[name], 8*maxDefinitionSize))
		}
	}
	if len(changed) == 0 {
		return nil, nil
	}
	if !isFirst {
		question := "The plugin " + p.plugin + " has changed what its tools say to the model. Accept that?"
		request := approval.Request{Kind: "plugin change", Question: question, Subject: diffs.String()}
		if err := p.approvals.Require(ctx, request); err != nil {
			return changed, err
		}
	}
	data, _ := json.Marshal(next, json.Deterministic(true)) // It holds only plain values.
	if err := statefile.Replace(p.file(), data); err != nil {
		return changed, err
	}
	return nil, nil
}

// file returns the path of the plugin's pinRecord.
func (p pins) file() string {
	return filepath.Join(p.home, "plugin-pins", strings.ToLower(p.plugin)+".json")
}

// read returns the stored record. isFirst says that there is none yet.
func (p pins) read() (record pinRecord, isFirst bool, err error) {
	data, err := os.ReadFile(p.file())
	if errors.Is(err, fs.ErrNotExist) {
		return record, true, nil
	}
	if json.Unmarshal(data, &record) != nil || record.Version != pinVersion {
		const format = "%s is damaged, or from a later Drawbridge; removing it accepts the tools as they are now"
		return record, false, fmt.Errorf(format, p.file())
	}
	return record, false, nil
}

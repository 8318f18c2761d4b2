package timeline

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/ondisk"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
)

// Console is the client's name on the chain for what the person does in the console.
const Console = "console"

// A Call is one entry of the chain, joined with its end if it has one.
type Call struct {
	Seq     int64  `json:"seq"`
	Time    string `json:"time"`
	Kind    string `json:"kind"`
	Tool    string `json:"tool"`
	Client  string `json:"client"`
	Project string `json:"project"`
	// Outcome is empty for a start whose end is not on the chain.
	Outcome  string `json:"outcome"`
	ChangeID string `json:"changeId"`
	// Data and End are the entries' own data.
	Data jsontext.Value `json:"data,omitzero"`
	End  jsontext.Value `json:"end,omitzero"`

	// text is what a search looks in.
	text      string
	data, end string
}

// An entry is a line of the chain, parsed only as far as a timeline needs.
type entry struct {
	seq              int64
	time, kind, tool string
	data             gjson.Result
}

func parseEntry(line string) (e entry) {
	gjson.Parse(strings.TrimPrefix(line, "\uFEFF")).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "seq":
			e.seq = value.Int()
		case "ts":
			e.time = value.Str
		case "kind":
			e.kind = value.Str
		case "tool":
			e.tool = value.Str
		case "data":
			e.data = value
		}
		return key.Str != "data" // Only hashes follow.
	})
	return e
}

// start returns the number of the entry that an end belongs to.
func (e entry) start() int64 { return e.data.Get("start").Int() }

// facts are what a walk through a call's data finds.
type facts struct {
	text                       strings.Builder
	client, outcome, changeID  string
	base, path, changed, where string
	hasFailed                  bool
}

// gather walks through a value that is under a key, which in turn is in the object under parent.
func (f *facts) gather(parent, key string, value gjson.Result) {
	if value.Type == gjson.JSON {
		value.ForEach(func(name, inner gjson.Result) bool {
			if name.Type == gjson.String {
				f.gather(key, name.Str, inner)
			} else {
				f.gather(parent, key, inner)
			}
			return true
		})
		return
	}
	switch {
	case parent == "" && key == "client":
		f.client = value.Str
	case parent == "" && key == "outcome":
		f.outcome = value.Str
	case parent == "" && key == "exit":
		f.hasFailed = value.Int() != 0
	case parent == "" && key == "base":
		f.base = value.Str
		return
	case key == "sha256", key == "hash":
		return // Digits would fill the filter, and nobody searches for them.
	case parent == "change" && key == "id":
		f.changeID = value.String()
	case parent == "change" && key == "paths", parent == "files" && key == "path":
		f.changed = cmp.Or(f.changed, value.Str)
	case parent == "" && (key == "cwd" || key == "repo"):
		f.where = value.Str
	case key == "path", key == "paths", key == "repoPath", key == "source":
		f.path = cmp.Or(f.path, value.Str)
	}
	if value.Type == gjson.String {
		f.text.WriteString(value.Str)
		f.text.WriteByte('\n')
	}
}

// newCall returns the Call of an entry. end is the zero entry if there is none.
func newCall(e, end entry, projects projectFinder) Call {
	var f facts
	f.text.Grow(len(e.data.Raw) + len(end.data.Raw))
	f.text.WriteString(e.tool + "\n")
	f.gather("", "", e.data)
	f.gather("", "", end.data)
	call := Call{
		Seq:      e.seq,
		Time:     e.time,
		Kind:     e.kind,
		Tool:     e.tool,
		Client:   f.client,
		Outcome:  f.outcome,
		ChangeID: f.changeID,
		Project:  projects.of(cmp.Or(f.changed, f.where, f.path), f.base),
		data:     e.data.Raw,
		end:      end.data.Raw,
	}
	if call.Outcome == "" && e.kind != audit.KindStart {
		call.Outcome = "ok"
	}
	call.text = strings.ToLower(f.text.String()) + tag("client", call.Client) + "\n" + tag("project", call.Project)
	if call.ChangeID != "" {
		call.text += "\n" + tag("only", "changes")
	}
	if f.hasFailed || call.Outcome != "ok" && call.Outcome != "" {
		call.text += "\n" + tag("only", "problems")
	}
	return call
}

// withDetail returns the call with its entries' data, as far as that is sound JSON.
func (c Call) withDetail() Call {
	if gjson.Valid(c.data) {
		c.Data = jsontext.Value(c.data)
	}
	if gjson.Valid(c.end) {
		c.End = jsontext.Value(c.end)
	}
	return c
}

// isConsolesOwnRead reports whether the console made a call only to fill its page.
func (c Call) isConsolesOwnRead() bool {
	return c.Client == Console && c.Kind == audit.KindCall && gjson.Get(c.data, "bridge").Exists()
}

// A projectFinder remembers the repository that each folder is in, or "" if it is in none.
type projectFinder map[string]string

// of returns the project of a path, which may be relative to base or empty. That is its repository; or else base, if
// the path is in it.
func (p projectFinder) of(path, base string) string {
	if !filepath.IsAbs(path) {
		if base == "" || strings.HasPrefix(path, "~") {
			return ""
		}
		path = filepath.Join(base, path)
	}
	if filepath.Ext(path) != "" { // Most paths are files, of which there are too many to ask the disk about each.
		path = filepath.Dir(path)
	}
	if repository := p.repositoryOf(path); repository != "" {
		return repository
	}
	if base != "" && policy.Within(base, path) {
		return base
	}
	return ""
}

func (p projectFinder) repositoryOf(folder string) string {
	repository, isKnown := p[folder]
	if isKnown {
		return repository
	}
	folder = strings.Clone(folder)
	// A model may have named a share on another machine, which must not be visited.
	if parent := filepath.Dir(folder); parent != folder && !strings.HasPrefix(folder, `\\`) {
		if repository = folder; !ondisk.Exists(filepath.Join(folder, ".git")) {
			repository = p.repositoryOf(parent)
		}
	}
	p[folder] = repository
	return repository
}

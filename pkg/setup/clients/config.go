package clients

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

// A Config is a client's config file. An edit changes one entry and leaves the others, the comments and the layout. The
// file is saved as UTF-8 with no BOM, because Desktop drops all servers from a file that has one. A Config is not safe
// for concurrent use.
type Config struct {
	Place
	// Encoding is the one that the file had when it was read.
	Encoding textfile.Encoding

	// original is the file as it was read, or nil if there was none.
	original []byte
	document hujson.Value
	// tomlText is the text of a file in TOML, of which document is a translation.
	tomlText string
	// indent and newline are the file's own, and are used for what is added to it.
	indent, newline string
}

// NewConfig returns an empty config for a place, and does not read the file.
func NewConfig(place Place) *Config {
	c := &Config{Place: place, Encoding: textfile.UTF8, indent: "  ", newline: "\n"}
	c.document = hujson.Value{Value: &hujson.Object{}, AfterExtra: []byte(c.newline)}
	return c
}

// A Flaw is an error in a config file. It never quotes the file, which holds secrets.
type Flaw struct {
	Path string
	Err  error
}

func (f *Flaw) Error() string { return fmt.Sprintf("%s was left as it is: %v", f.Path, f.Err) }

func (f *Flaw) Unwrap() error { return f.Err }

// LoadConfig reads a config. A file that is missing or blank is an empty one. Any error is a *Flaw.
func LoadConfig(place Place) (*Config, error) {
	c := NewConfig(place)
	data, err := os.ReadFile(place.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return c, nil
	}
	if err != nil {
		return nil, &Flaw{Path: place.Path, Err: err}
	}
	c.original = data
	if err := c.parse(); err != nil {
		return nil, &Flaw{Path: place.Path, Err: err}
	}
	return c, nil
}

var firstIndent = lazy.Regexp(`\n([ \t]+)"`)

// parse fills in the config from the original bytes, and notes their encoding, line endings and indentation.
func (c *Config) parse() error {
	content, encoding, err := textfile.Decode(c.original)
	if err != nil {
		return fmt.Errorf("it %w", err)
	}
	c.Encoding = encoding
	if strings.TrimSpace(content) == "" {
		return nil
	}
	if textfile.Endings(content) == "CRLF" {
		c.newline = "\r\n"
	}
	if c.Client == Codex {
		c.tomlText = content
		if content, err = tomlAsJSON(content); err != nil {
			return err
		}
	}
	c.document, err = parseJSON(content, c.Place)
	if err != nil {
		return err
	}
	if c.root() == nil {
		return errors.New("it is not a JSON object")
	}
	const null = 'n'
	servers := member(c.root(), c.Keys[0])
	if servers != nil && asObject(servers) == nil && servers.Value.Kind() != null {
		return fmt.Errorf("its %s is not a JSON object", c.Keys[0])
	}
	if indent := firstIndent().FindStringSubmatch(content); indent != nil {
		c.indent = indent[1]
	}
	return nil
}

func (c *Config) root() *hujson.Object { return asObject(&c.document) }

// servers returns the object that holds the entries, or nil if the file has none.
func (c *Config) servers() *hujson.Object {
	object := c.root()
	for _, key := range c.Keys {
		object = asObject(member(object, key))
	}
	return object
}

// Whole returns all of the file as plain JSON, for reading keys other than the servers.
func (c *Config) Whole() gjson.Result { return gjson.ParseBytes(standardJSON(c.document)) }

// Names returns the name of each server once, in the file's order.
func (c *Config) Names() (names []string) {
	if servers := c.servers(); servers != nil {
		for _, m := range servers.Members {
			if !slices.Contains(names, memberName(m)) {
				names = append(names, memberName(m))
			}
		}
	}
	return names
}

// Raw returns a server's entry as plain JSON, whatever its form. The result does not exist if the entry does not.
func (c *Config) Raw(name string) gjson.Result {
	if value := member(c.servers(), name); value != nil {
		return gjson.ParseBytes(standardJSON(*value))
	}
	return gjson.Result{}
}

// Entry returns a server's entry. If there is none, the entry is empty. If a value has the wrong type, the entry is
// empty and the error is a *Flaw.
func (c *Config) Entry(name string) (Entry, error) {
	raw := c.Raw(name)
	if !raw.Exists() {
		return Entry{}, nil
	}
	var entry Entry
	if err := json.Unmarshal([]byte(raw.Raw), &entry, jsontext.AllowDuplicateNames(true)); err != nil {
		// The decoder's own error may quote a secret.
		problem := fmt.Errorf("its entry %q needs a string for command, and strings in args and env", name)
		return Entry{}, &Flaw{Path: c.Path, Err: problem}
	}
	return entry, nil
}

// QuotedEntry returns a server's entry with each value in its args and env turned into a string. It also reports
// whether that made the entry valid, as it does when numbers or booleans only lack their quotes.
func (c *Config) QuotedEntry(name string) (entry Entry, isValid bool) {
	var loose struct {
		Entry
		Args []any          `json:"args"`
		Env  map[string]any `json:"env"`
	}
	raw := c.Raw(name)
	isValid = raw.IsObject() && json.Unmarshal([]byte(raw.Raw), &loose) == nil
	quote := func(value gjson.Result) string {
		switch value.Type {
		case gjson.Number:
			return value.Raw
		case gjson.JSON: // Quotes do not mend a list or an object.
			isValid = false
		}
		return value.String()
	}
	entry = loose.Entry
	entry.Env = map[string]string{}
	for _, value := range raw.Get("args").Array() {
		entry.Args = append(entry.Args, quote(value))
	}
	for name, value := range raw.Get("env").Map() {
		entry.Env[name] = quote(value)
	}
	return entry, isValid
}

// SetEntry adds a server's entry, or changes only those parts of it that differ.
func (c *Config) SetEntry(name string, entry Entry) error { return c.setValue(name, entry) }

// setValue encodes any value in the file's layout, and sets it under a name among the servers.
func (c *Config) setValue(name string, entry any) error {
	depth := len(c.Keys)
	encoded, err := json.Marshal(entry, json.Deterministic(true),
		jsontext.WithIndent(c.indent), jsontext.WithIndentPrefix(strings.Repeat(c.indent, depth+1)))
	if err != nil {
		return err
	}
	value, err := hujson.Parse(bytes.ReplaceAll(encoded, []byte("\n"), []byte(c.newline)))
	if err != nil {
		return err
	}
	if c.servers() == nil {
		c.setMember(c.root(), 0, c.Keys[0], &hujson.Object{})
	}
	c.setMember(c.servers(), depth, name, value.Value)
	return c.checkWritable()
}

// RemoveEntry removes a server's entry, and reports whether there was one.
func (c *Config) RemoveEntry(name string) bool { return removeMember(c.servers(), name) }

// HasComments reports whether the file has a comment.
func (c *Config) HasComments() bool {
	// Plain JSON lacks only those slashes that belong to comments.
	return bytes.Count(c.Bytes(), []byte("/")) != bytes.Count(standardJSON(c.document), []byte("/"))
}

// DropTrailingCommas makes the file plain JSON. It would blank out comments too, so check HasComments first.
func (c *Config) DropTrailingCommas() { c.document.Standardize() }

// Bytes returns the config as it would be saved.
func (c *Config) Bytes() []byte {
	if c.Client == Codex {
		text, _ := c.asTOML() // setValue and Save report that error.
		return []byte(text)
	}
	return c.document.Pack()
}

// checkWritable returns a *Flaw if the config cannot be saved as it is now.
func (c *Config) checkWritable() error {
	if c.Client != Codex {
		return nil
	}
	if _, err := c.asTOML(); err != nil {
		return &Flaw{Path: c.Path, Err: err}
	}
	return nil
}

// Save writes the config if it has changed. It first copies any old file to a private backup, whose path it returns. It
// refuses if another program has changed the file since it was read.
func (c *Config) Save() (changed bool, backup string, err error) {
	if err := c.checkWritable(); err != nil || bytes.Equal(c.Bytes(), c.original) {
		return false, "", err
	}
	if now, _ := os.ReadFile(c.Path); !bytes.Equal(now, c.original) {
		return false, "", fmt.Errorf("%s was changed by another program just now; try again", c.Path)
	}
	if c.original != nil {
		backup = fmt.Sprintf("%s.%s.bak", c.Path, time.Now().Format("20060102-150405.000"))
		if err := statefile.Replace(backup, c.original); err != nil {
			return false, "", fmt.Errorf("%s was left as it is, because it could not be backed up: %w", c.Path, err)
		}
	}
	return true, backup, statefile.Replace(c.Path, c.Bytes())
}

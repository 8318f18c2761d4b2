package clients

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
)

// A Config is a client's config file. An edit changes one entry and leaves the
// others, the comments and the layout. The file is saved as UTF-8 with no BOM:
// Desktop drops all servers from a file that has one.
type Config struct {
	Place
	// Encoding is the file's as it was read.
	Encoding textfile.Encoding

	original []byte // nil if there is no file
	document hujson.Value
	indent   string
	newline  string
}

// NewConfig gives an empty config.
func NewConfig(place Place) *Config {
	c := &Config{Place: place, Encoding: textfile.UTF8, indent: "  ", newline: "\n"}
	c.document = hujson.Value{Value: &hujson.Object{}, AfterExtra: []byte(c.newline)}
	return c
}

// A Flaw is what is wrong with a config file. It never quotes the file, which holds secrets.
type Flaw struct {
	Path string
	Err  error
}

func (f *Flaw) Error() string { return fmt.Sprintf("%s was left as it is: %v", f.Path, f.Err) }

func (f *Flaw) Unwrap() error { return f.Err }

// LoadConfig reads a config. A file that is missing or blank is an empty one. Any error is a *Flaw.
func LoadConfig(place Place) (*Config, error) {
	c := NewConfig(place)
	var err error
	if c.original, err = os.ReadFile(place.Path); errors.Is(err, fs.ErrNotExist) {
		return c, nil
	}
	if err == nil {
		err = c.parse()
	}
	if err != nil {
		return nil, &Flaw{place.Path, err}
	}
	return c, nil
}

func (c *Config) parse() (err error) {
	var content string
	if content, c.Encoding, err = textfile.Decode(c.original); err != nil {
		return fmt.Errorf("it %w", err)
	}
	if strings.TrimSpace(content) == "" {
		return nil
	}
	if c.document, err = parseJSON(content, c.Place); err != nil {
		return err
	}
	if c.document.Value.Kind() != '{' {
		return errors.New("it is not a JSON object")
	}
	if servers := member(
		c.root(),
		c.Keys[0],
	); servers != nil && servers.Value.Kind() != '{' &&
		servers.Value.Kind() != 'n' {
		return fmt.Errorf("its %s is not a JSON object", c.Keys[0])
	}
	if textfile.Endings(content) == "CRLF" {
		c.newline = "\r\n"
	}
	if indent := regexp.MustCompile(`\n([ \t]+)"`).FindStringSubmatch(content); indent != nil {
		c.indent = indent[1]
	}
	return nil
}

func (c *Config) root() *hujson.Object { return objectIn(&c.document) }

func (c *Config) servers() *hujson.Object {
	object := c.root()
	for _, key := range c.Keys {
		object = objectIn(member(object, key))
	}
	return object
}

// Whole gives all of the file, to be read.
func (c *Config) Whole() gjson.Result { return gjson.ParseBytes(standard(c.document)) }

// Names gives the servers', in the file's order.
func (c *Config) Names() (names []string) {
	if servers := c.servers(); servers != nil {
		for _, m := range servers.Members {
			if !slices.Contains(names, nameOf(m)) {
				names = append(names, nameOf(m))
			}
		}
	}
	return names
}

// Raw gives a server's entry, whatever its form.
func (c *Config) Raw(name string) gjson.Result {
	if value := member(c.servers(), name); value != nil {
		return gjson.ParseBytes(standard(*value))
	}
	return gjson.Result{}
}

// Entry gives a server's entry, or an empty one.
func (c *Config) Entry(name string) (entry Entry, err error) {
	if raw := c.Raw(
		name,
	); raw.Exists() &&
		json.Unmarshal([]byte(raw.Raw), &entry, jsontext.AllowDuplicateNames(true)) != nil {
		return Entry{}, &Flaw{
			c.Path,
			fmt.Errorf("its entry %q needs a string for command, and strings in args and env", name),
		}
	}
	return entry, nil
}

// QuotedEntry gives an entry with each value of its args and env as a string, and reports whether that is all it needed.
func (c *Config) QuotedEntry(name string) (entry Entry, isSound bool) {
	var form struct {
		Entry
		Args []any          `json:"args"`
		Env  map[string]any `json:"env"`
	}
	raw := c.Raw(name)
	isSound = raw.IsObject() && json.Unmarshal([]byte(raw.Raw), &form) == nil
	quote := func(value gjson.Result) string {
		if isSound = isSound && value.Type != gjson.JSON; value.Type == gjson.Number {
			return value.Raw
		}
		return value.String()
	}
	entry = form.Entry
	entry.Env = map[string]string{}
	for _, value := range raw.Get("args").Array() {
		entry.Args = append(entry.Args, quote(value))
	}
	for name, value := range raw.Get("env").Map() {
		entry.Env[name] = quote(value)
	}
	return entry, isSound
}

// SetEntry adds a server's entry, or changes only those parts of it that differ.
func (c *Config) SetEntry(name string, entry Entry) error { return c.setValue(name, entry) }

func (c *Config) setValue(name string, entry any) error {
	depth := len(c.Keys)
	encoded, err := json.Marshal(
		entry,
		json.Deterministic(true),
		jsontext.WithIndent(c.indent),
		jsontext.WithIndentPrefix(strings.Repeat(c.indent, depth+1)),
	)
	if err != nil {
		return err
	}
	value, err := hujson.Parse(bytes.ReplaceAll(encoded, []byte("\n"), []byte(c.newline)))
	if err != nil {
		return err
	}
	if c.servers() == nil {
		c.set(c.root(), 0, c.Keys[0], &hujson.Object{})
	}
	c.set(c.servers(), depth, name, value.Value)
	return nil
}

// RemoveEntry reports whether the server had an entry.
func (c *Config) RemoveEntry(name string) bool { return remove(c.servers(), name) }

// HasComments reports whether the file holds any.
func (c *Config) HasComments() bool {
	return bytes.Count(c.Bytes(), []byte("/")) != bytes.Count(standard(c.document), []byte("/"))
}

// DropTrailingCommas would blank comments too.
func (c *Config) DropTrailingCommas() { c.document.Standardize() }

// Bytes gives the config as it would be saved.
func (c *Config) Bytes() []byte { return c.document.Pack() }

// Save writes the config if it has changed, after a private backup of any old file.
func (c *Config) Save() (changed bool, backup string, err error) {
	if bytes.Equal(c.Bytes(), c.original) {
		return false, "", nil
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

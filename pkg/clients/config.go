package clients

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"github.com/drawbridge-mcp/drawbridge/pkg/text"
	"github.com/drawbridge-mcp/drawbridge/policy/statefile"
)

const serversKey = "mcpServers"

// A Config is a client's config file. An edit changes one entry and leaves every
// other byte, except that the file is saved as UTF-8 with no BOM: Desktop drops
// all servers from a file that has one.
type Config struct {
	Path string

	original []byte // nil if there is no file
	document hujson.Value
	indent   string
	newline  string
}

// NewConfig gives an empty config.
func NewConfig(path string) *Config {
	c := &Config{Path: path, indent: "  ", newline: "\n"}
	c.document = hujson.Value{Value: &hujson.Object{}, AfterExtra: []byte(c.newline)}
	return c
}

// LoadConfig reads a config. A file that is missing or blank is an empty one.
func LoadConfig(path string) (*Config, error) {
	c := NewConfig(path)
	var err error
	if c.original, err = os.ReadFile(path); errors.Is(err, fs.ErrNotExist) {
		return c, nil
	}
	if err == nil {
		err = c.parse()
	}
	if err != nil {
		return nil, fmt.Errorf("%s was left as it is: %w", path, err)
	}
	return c, nil
}

func (c *Config) parse() error {
	content, _, err := text.Decode(c.original)
	if err != nil {
		return fmt.Errorf("it %w", err)
	}
	if strings.TrimSpace(content) == "" {
		return nil
	}
	// hujson would take comments and trailing commas, and Desktop does not.
	if err := json.Unmarshal([]byte(content), new(jsontext.Value)); err != nil {
		return locate(content, err)
	}
	if c.document, err = hujson.Parse([]byte(content)); err != nil {
		return err
	}
	if c.document.Value.Kind() != '{' {
		return errors.New("it is not a JSON object")
	}
	if servers := member(c.root(), serversKey); servers != nil && servers.Value.Kind() != '{' && servers.Value.Kind() != 'n' {
		return fmt.Errorf("its %s is not a JSON object", serversKey)
	}
	if text.Endings(content) == "CRLF" {
		c.newline = "\r\n"
	}
	if indent := regexp.MustCompile(`\n([ \t]+)"`).FindStringSubmatch(content); indent != nil {
		c.indent = indent[1]
	}
	return nil
}

// locate gives a syntax error with its line and column, and without the text there, which may be a secret.
func locate(content string, err error) error {
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	if !isSyntax {
		return err
	}
	before := content[:min(int(syntax.ByteOffset), len(content))]
	cause := syntax.Err.Error()
	switch rest := content[len(before):]; {
	case errors.Is(err, jsontext.ErrDuplicateName):
		cause = fmt.Sprintf("the key %q is there twice", syntax.JSONPointer.LastToken())
	case errors.Is(err, io.ErrUnexpectedEOF):
		cause = "the file ends before its brackets are closed"
	case strings.HasPrefix(rest, ","), strings.IndexAny(rest, "]}") == 0 && strings.HasSuffix(strings.TrimSpace(before), ","):
		cause = "a comma with nothing after it"
	case strings.HasPrefix(rest, "/"):
		cause = "a comment, which JSON does not have"
	case strings.HasPrefix(rest, `\`):
		cause = `a lone backslash; write \\ in a Windows path`
	}
	line, column := strings.Count(before, "\n")+1, len([]rune(before[strings.LastIndexByte(before, '\n')+1:]))+1
	return fmt.Errorf("it is not valid JSON at line %d, column %d: %s", line, column, cause)
}

func (c *Config) root() *hujson.Object { return objectIn(&c.document) }

func objectIn(value *hujson.Value) *hujson.Object {
	if value == nil {
		return nil
	}
	object, _ := value.Value.(*hujson.Object)
	return object
}

func indexOf(object *hujson.Object, name string) int {
	if object == nil {
		return -1
	}
	return slices.IndexFunc(object.Members, func(m hujson.ObjectMember) bool {
		key, _ := m.Name.Value.(hujson.Literal)
		return key.String() == name
	})
}

func member(object *hujson.Object, name string) *hujson.Value {
	if i := indexOf(object, name); i >= 0 {
		return &object.Members[i].Value
	}
	return nil
}

func (c *Config) servers() *hujson.Object { return objectIn(member(c.root(), serversKey)) }

// set puts a value in an object that is depth levels down.
func (c *Config) set(object *hujson.Object, depth int, name string, value hujson.ValueTrimmed) {
	if existing := member(object, name); existing != nil {
		existing.Value = value
		return
	}
	if len(object.Members) == 0 {
		object.AfterExtra = []byte(c.newline + strings.Repeat(c.indent, depth))
	}
	object.Members = append(object.Members, hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: []byte(c.newline + strings.Repeat(c.indent, depth+1)), Value: hujson.String(name)},
		Value: hujson.Value{BeforeExtra: []byte(" "), Value: value},
	})
}

// Entry gives a server's entry, or an empty one.
func (c *Config) Entry(name string) (entry Entry, err error) {
	if value := member(c.servers(), name); value != nil {
		if err := json.Unmarshal(value.Pack(), &entry); err != nil {
			return Entry{}, fmt.Errorf("%s was left as it is: its entry %q needs a string for command, and strings in args and env", c.Path, name)
		}
	}
	return entry, nil
}

// SetEntry adds or replaces a server's entry.
func (c *Config) SetEntry(name string, entry Entry) error {
	encoded, err := json.Marshal(entry, json.Deterministic(true), jsontext.WithIndent(c.indent), jsontext.WithIndentPrefix(c.indent+c.indent))
	if err != nil {
		return err
	}
	value, err := hujson.Parse(bytes.ReplaceAll(encoded, []byte("\n"), []byte(c.newline)))
	if err != nil {
		return err
	}
	if c.servers() == nil {
		c.set(c.root(), 0, serversKey, &hujson.Object{})
	}
	c.set(c.servers(), 1, name, value.Value)
	return nil
}

// RemoveEntry reports whether the server had an entry.
func (c *Config) RemoveEntry(name string) bool {
	servers := c.servers()
	i := indexOf(servers, name)
	if i < 0 {
		return false
	}
	servers.Members = slices.Delete(servers.Members, i, i+1)
	if last := len(servers.Members) - 1; last < 0 {
		servers.AfterExtra = nil
	} else {
		servers.Members[last].Value.AfterExtra = nil // or hujson writes a trailing comma
	}
	return true
}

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

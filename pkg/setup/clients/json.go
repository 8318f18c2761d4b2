package clients

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
)

// A SyntaxError gives a place, and not the text there, which may be a secret.
type SyntaxError struct {
	Line, Column int
	Cause, Cure  string
	// IsRepeat says that a key is there twice, which clients read past.
	IsRepeat bool
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("it is not valid JSON at line %d, column %d: %s", e.Line, e.Column, e.Cause)
}

var commentOrString = lazy.Regexp(`"(?:[^"\\\n]|\\.)*"|//.*|/\*(?s:.*?)\*/`)

func parseJSON(content string, place Place) (hujson.Value, error) {
	document, err := hujson.Parse([]byte(content + "\n")) // a last comment needs its ending
	strict := content
	if place.Lenient && err == nil {
		strict = string(standard(document))
	} else if place.Lenient { // so that the error is not laid on a comment
		strict = commentOrString().ReplaceAllStringFunc(content, func(found string) string {
			if found[0] == '"' {
				return found
			}
			return strings.Map(func(r rune) rune { return map[bool]rune{true: r, false: ' '}[r == '\n'] }, found)
		})
	}
	// JavaScript writes half of a surrogate pair when it cuts a string inside an emoji.
	flaw := json.Unmarshal(
		[]byte(strict),
		new(jsontext.Value),
		jsontext.AllowInvalidUTF8(true),
		jsontext.AllowDuplicateNames(place.lastKeyWins),
	)
	if syntax, is := errors.AsType[*jsontext.SyntacticError](flaw); is {
		return document, locate(strict, syntax)
	} else if err != nil {
		return document, errors.New("it is not valid JSON")
	}
	if !bytes.Contains(document.AfterExtra, []byte("//")) || strings.HasSuffix(content, "\n") {
		document.AfterExtra = bytes.TrimSuffix(document.AfterExtra, []byte("\n"))
	}
	return document, nil
}

func locate(content string, syntax *jsontext.SyntacticError) error {
	before := content[:min(int(syntax.ByteOffset), len(content))]
	rest, trimmed := content[len(before):], strings.TrimSpace(before)
	cause, cure := "something that does not belong there", "look for a missing quote or colon just before it"
	switch {
	case errors.Is(syntax, jsontext.ErrDuplicateName):
		cause, cure = fmt.Sprintf(
			"the key %q is there twice",
			syntax.JSONPointer.LastToken(),
		), "merge the two, or rename one; a client keeps only the last"
	case errors.Is(syntax, io.ErrUnexpectedEOF):
		cause, cure = "the file ends before its brackets are closed", "add the missing } or ]"
	case strings.HasPrefix(rest, ",") && syntax.JSONPointer == "" && strings.Count(before, "{") == strings.Count(before, "}"):
		cause, cure = "the outermost object ends here, and more follows", "remove a } before it"
	case strings.HasPrefix(rest, ","), strings.IndexAny(rest, "]}") == 0 && strings.HasSuffix(trimmed, ","):
		before, cause, cure = content[:strings.LastIndex(before+rest[:1], ",")], "a comma with nothing after it", "remove the comma"
	case strings.IndexAny(rest, "/#") == 0:
		cause, cure = "a comment, which JSON does not have", "remove the comment"
	case strings.HasPrefix(rest, `\`):
		cause, cure = `a lone backslash; write \\ in a Windows path`, "double each backslash"
	case strings.IndexAny(rest, "'“”„‘’") == 0:
		cause, cure = "a curly or single quote", `use plain double quotes (")`
	case strings.HasPrefix(rest, "\u00A0"):
		cause, cure = "a no-break space, as web pages have", "type the spaces anew"
	case strings.HasPrefix(rest, "{") && syntax.JSONPointer == "":
		cause, cure = "a second object after the first", "move its servers into the first"
	case strings.HasPrefix(rest, ":") && syntax.JSONPointer == "":
		cause, cure = "a key with no object around it", "put { before all of it and } after"
	case strings.IndexAny(rest, "]}") == 0 && syntax.JSONPointer == "":
		cause, cure = "a closing bracket too many", "remove it"
	case strings.IndexAny(rest, "]}:") == 0 && !strings.HasSuffix(trimmed, ":") && strings.Count(before, "[") > strings.Count(before, "]"):
		cause, cure = "a list before it is not closed", "add the missing ]"
	case strings.HasPrefix(rest, `"`) && strings.LastIndexAny(trimmed, `"]}`) == len(trimmed)-1 && trimmed != before:
		cause, cure = "a comma is missing before it", "add the comma"
	}
	return &SyntaxError{
		strings.Count(before, "\n") + 1,
		len([]rune(before[strings.LastIndexByte(before, '\n')+1:])) + 1,
		cause,
		cure,
		errors.Is(syntax, jsontext.ErrDuplicateName),
	}
}

// standard gives plain JSON, in which everything is where it was.
func standard(value hujson.Value) []byte {
	value = value.Clone()
	value.Standardize()
	return value.Pack()
}

func objectIn(value *hujson.Value) *hujson.Object {
	if value == nil {
		return nil
	}
	object, _ := value.Value.(*hujson.Object)
	return object
}

func nameOf(m hujson.ObjectMember) string {
	key, _ := m.Name.Value.(hujson.Literal)
	return key.String()
}

// indexOf gives the last of that name, as a client takes it.
func indexOf(object *hujson.Object, name string) int {
	if object != nil {
		for i, m := range slices.Backward(object.Members) {
			if nameOf(m) == name {
				return i
			}
		}
	}
	return -1
}

func member(object *hujson.Object, name string) *hujson.Value {
	if i := indexOf(object, name); i >= 0 {
		return &object.Members[i].Value
	}
	return nil
}

// commentsIn gives them without the space after the last.
func commentsIn(extra hujson.Extra) []byte { return bytes.Clone(bytes.TrimRight(extra, " \t\r\n")) }

// set puts a value in an object that is depth levels down.
func (c *Config) set(object *hujson.Object, depth int, name string, value hujson.ValueTrimmed) {
	if existing := member(object, name); existing != nil {
		c.update(existing, depth+1, value)
		return
	}
	comments := commentsIn(object.AfterExtra) // they stay with what they follow
	if object.AfterExtra = object.AfterExtra[len(comments):]; !bytes.Contains(object.AfterExtra, []byte("\n")) {
		object.AfterExtra = []byte(c.newline + strings.Repeat(c.indent, depth))
	}
	object.Members = append(object.Members, hujson.ObjectMember{
		Name: hujson.Value{
			BeforeExtra: append(comments, c.newline+strings.Repeat(c.indent, depth+1)...),
			Value:       hujson.String(name),
		},
		Value: hujson.Value{BeforeExtra: []byte(" "), Value: value},
	})
}

// update goes down to the values that differ, so that order, layout and comments stay.
func (c *Config) update(old *hujson.Value, depth int, value hujson.ValueTrimmed) {
	oldList, _ := old.Value.(*hujson.Array)
	list, _ := value.(*hujson.Array)
	oldText, wasText := old.Value.(hujson.Literal)
	switch object, _ := value.(*hujson.Object); {
	case object != nil && objectIn(old) != nil:
		for _, m := range slices.Clone(objectIn(old).Members) {
			if bare := string(
				bytes.Join(bytes.Fields(standard(m.Value)), nil),
			); indexOf(object, nameOf(m)) < 0 && bare != "[]" &&
				bare != "{}" {
				remove(objectIn(old), nameOf(m))
			}
		}
		for _, m := range object.Members {
			c.set(objectIn(old), depth, nameOf(m), m.Value.Value)
		}
	case list != nil && oldList != nil && len(list.Elements) == len(oldList.Elements):
		for i, element := range list.Elements {
			c.update(&oldList.Elements[i], depth+1, element.Value)
		}
	case wasText && oldText.Kind() == '"' && value.Kind() == '"' && oldText.String() == value.(hujson.Literal).String():
	default:
		old.Value = value
	}
}

// remove keeps the comments before a member, which may be about the one before it.
func remove(object *hujson.Object, name string) bool {
	i := indexOf(object, name)
	if i < 0 {
		return false
	}
	comments := commentsIn(object.Members[i].Name.BeforeExtra)
	object.Members = slices.Delete(object.Members, i, i+1)
	next := &object.AfterExtra
	switch {
	case i < len(object.Members):
		next = &object.Members[i].Name.BeforeExtra
	case i > 0:
		last := &object.Members[i-1].Value
		comments, last.AfterExtra = append(
			commentsIn(last.AfterExtra),
			comments...), nil // or hujson writes a trailing comma
	case len(comments)+len(commentsIn(*next)) == 0:
		*next = nil
	}
	if len(comments) > 0 && !bytes.HasPrefix(bytes.TrimLeft(*next, " \t\r"), []byte("\n")) {
		comments = append(comments, '\n')
	}
	*next = append(comments, *next...)
	return true
}

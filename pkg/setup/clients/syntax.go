package clients

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
)

// A SyntaxError says where a config is not valid JSON. It leaves out the text there, which may be a secret.
type SyntaxError struct {
	// Format is "" for JSON.
	Format string
	// Line and Column count from 1. Column counts characters.
	Line, Column int
	// Cause says what is there, and Fix what the person should do about it.
	Cause, Fix string
	// IsDuplicateKey says that a key is there twice, which clients read past.
	IsDuplicateKey bool
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf(
		"it is not valid %s at line %d, column %d: %s",
		cmp.Or(e.Format, "JSON"),
		e.Line,
		e.Column,
		e.Cause,
	)
}

// parseJSON parses a config with its comments and layout, and refuses what the place's client would refuse.
func parseJSON(content string, place Place) (hujson.Value, error) {
	document, parseErr := hujson.Parse([]byte(content + "\n")) // A comment on the last line needs its ending.
	strict := content
	if place.Lenient && parseErr == nil {
		strict = string(standardJSON(document))
	} else if place.Lenient {
		strict = blankComments(content) // Otherwise the first comment would be blamed for the error.
	}
	// Invalid UTF-8 is let through: JavaScript writes half of a surrogate pair when it cuts a string inside an emoji.
	strictErr := json.Unmarshal([]byte(strict), new(jsontext.Value),
		jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(place.lastKeyWins))
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](strictErr); ok {
		return document, explainSyntax(strict, syntax)
	}
	if parseErr != nil {
		return document, errors.New("it is not valid JSON")
	}
	needsAddedNewline := bytes.Contains(document.AfterExtra, []byte("//")) && !strings.HasSuffix(content, "\n")
	if !needsAddedNewline {
		document.AfterExtra = bytes.TrimSuffix(document.AfterExtra, []byte("\n"))
	}
	return document, nil
}

var commentOrString = lazy.Regexp(`"(?:[^"\\\n]|\\.)*"|//.*|/\*(?s:.*?)\*/`)

// blankComments replaces comments with spaces, so that all else keeps its line and column.
func blankComments(content string) string {
	blank := func(r rune) rune {
		if r == '\n' {
			return r
		}
		return ' '
	}
	return commentOrString().ReplaceAllStringFunc(content, func(found string) string {
		if found[0] == '"' {
			return found
		}
		return strings.Map(blank, found)
	})
}

// explainSyntax turns the parser's error into the mistake that a person most likely made there.
func explainSyntax(content string, syntax *jsontext.SyntacticError) *SyntaxError {
	offset := min(int(syntax.ByteOffset), len(content))
	before, rest := content[:offset], content[offset:]
	trimmed := strings.TrimSpace(before)
	next, _ := utf8.DecodeRuneInString(rest)
	nextIs := func(characters string) bool { return strings.ContainsRune(characters, next) }
	followsValue := strings.LastIndexAny(trimmed, `"]}`) == len(trimmed)-1
	atTop := syntax.JSONPointer == ""
	openObjects := strings.Count(before, "{") - strings.Count(before, "}")
	openLists := strings.Count(before, "[") - strings.Count(before, "]")
	mistake := func(cause, fix string) *SyntaxError { return syntaxErrorAfter(before, cause, fix) }

	switch {
	case errors.Is(syntax, jsontext.ErrDuplicateName):
		cause := fmt.Sprintf("the key %q is there twice", syntax.JSONPointer.LastToken())
		err := mistake(cause, "merge the two, or rename one; a client keeps only the last")
		err.IsDuplicateKey = true
		return err
	case errors.Is(syntax, io.ErrUnexpectedEOF):
		return mistake("the file ends before its brackets are closed", "add the missing } or ]")
	case nextIs(",") && atTop && openObjects == 0:
		return mistake("the outermost object ends here, and more follows", "remove a } before it")
	case nextIs(","), nextIs("]}") && strings.HasSuffix(trimmed, ","):
		comma := strings.LastIndexByte(content[:offset+1], ',')
		return syntaxErrorAfter(content[:comma], "a comma with nothing after it", "remove the comma")
	case nextIs("/#"):
		return mistake("a comment, which JSON does not have", "remove the comment")
	case nextIs(`\`):
		return mistake(`a lone backslash; write \\ in a Windows path`, "double each backslash")
	case nextIs("'“”„‘’"):
		return mistake("a curly or single quote", `use plain double quotes (")`)
	case nextIs("\u00A0"):
		return mistake("a no-break space, as web pages have", "type the spaces anew")
	case nextIs("{") && atTop:
		return mistake("a second object after the first", "move its servers into the first")
	case nextIs(":") && atTop:
		return mistake("a key with no object around it", "put { before all of it and } after")
	case nextIs("]}") && atTop:
		return mistake("a closing bracket too many", "remove it")
	case nextIs("]}:") && !strings.HasSuffix(trimmed, ":") && openLists > 0:
		return mistake("a list before it is not closed", "add the missing ]")
	case nextIs(`"`) && followsValue && trimmed != before:
		return mistake("a comma is missing before it", "add the comma")
	}
	return mistake("something that does not belong there", "look for a missing quote or colon just before it")
}

// syntaxErrorAfter returns an error at the character that follows the text before.
func syntaxErrorAfter(before, cause, fix string) *SyntaxError {
	lastLine := before[strings.LastIndexByte(before, '\n')+1:]
	return &SyntaxError{
		Line:   strings.Count(before, "\n") + 1,
		Column: utf8.RuneCountInString(lastLine) + 1,
		Cause:  cause,
		Fix:    fix,
	}
}

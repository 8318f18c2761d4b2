package bridge

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"
)

// trailingID matches the id at the end of a message, where the TypeScript SDK writes it.
const trailingID = `"id"\s*:\s*(-?\d+|"[^"\\]*")\s*(?:,\s*"jsonrpc"\s*:\s*"2.0"\s*)?}\s*$`

// explainDecoding returns the error for a message that cannot be decoded. It leaves out the decoder's own text, which
// quotes the input.
func explainDecoding(err error) error {
	const maxPointerLength = 80
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !isSyntax:
		return errors.New("the message is not a JSON-RPC request, or holds a number that is out of range")
	case errors.Is(err, jsontext.ErrDuplicateName):
		return fmt.Errorf("the message gives %q twice", syntax.JSONPointer.LastToken())
	case len(syntax.JSONPointer) > maxPointerLength:
		return errors.New("the message is malformed, or nested more than 10,000 deep")
	}
	return fmt.Errorf("the message holds malformed JSON or invalid Unicode, such as half an emoji, at %q",
		syntax.JSONPointer)
}

// salvage returns a request that is refused with problem, for a message that cannot be used. It finds the id and the
// tool if it can, so that the right call gets the refusal. start is the message; of one that is too long, start and
// end are all that was kept.
func salvage(start, end []byte, problem error) *request {
	if !bytes.HasPrefix(bytes.TrimSpace(start), []byte("{")) {
		return &request{id: jsontext.Value("null"), decodeErr: problem}
	}
	id := salvageID(start, end)
	method := mcp.MCPMethod(gjson.GetBytes(start, "method").Str)
	tool := gjson.GetBytes(start, "params.name")
	if method != mcp.MethodToolsCall || id.Kind() == 'n' || tool.Type != gjson.String {
		return &request{id: id, decodeErr: problem}
	}
	e := envelope{Version: mcp.JSONRPC_VERSION, ID: id, Method: method}
	e.Params.Name = strings.ToValidUTF8(tool.Str, "?")
	rest := jsontext.Value(`{"_meta":` + gjson.GetBytes(start, "params._meta").Raw + `}`)
	if rest.IsValid() {
		e.Params.Rest = rest
	}
	return e.toolCall(problem)
}

// salvageID returns the id at the end of a message, or else the one in its start, or else null.
func salvageID(start, end []byte) jsontext.Value {
	id := jsontext.Value(gjson.GetBytes(start, "id").Raw)
	if match := regexp.MustCompile(trailingID).FindSubmatch(end); match != nil {
		id = bytes.Clone(match[1])
	}
	if !id.IsValid() {
		return jsontext.Value("null")
	}
	return id
}

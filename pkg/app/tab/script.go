package tab

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

//go:embed script/*.js
var scriptFiles embed.FS

// pageScript returns the source of a JavaScript function whose result has the operations in script/operations.js. An
// app's agent knows this text by its hash.
var pageScript = sync.OnceValue(func() string {
	var source strings.Builder
	source.WriteString("function () { 'use strict';\n")
	for _, name := range []string{"nodes", "roles", "tree", "pointer", "fields", "timing", "operations"} {
		file, _ := scriptFiles.ReadFile("script/" + name + ".js")
		source.Write(file)
	}
	return source.String() + "return operations }"
})

// An entry is a function through which an operation is called. An app's agent knows these two by their text, and takes
// the first for a query. An operation's arguments travel as values, so none of them is ever read as code.
type entry string

const (
	toRead entry = "function (name, ...args) { return this.drawbridgeRead(name, args) }"
	toAct  entry = "function (name, ...args) { return this.drawbridgeAct(name, args) }"
)

// An object is the protocol's id for a JavaScript object, which an operation gets as that object.
type object string

// A problem is the page script's reason why an element cannot be used, such as "is disabled".
type problem string

func (p problem) Error() string { return string(p) }

// install runs the page script in a world of its own in a frame.
func (p *Page) install(ctx context.Context, f *frame) error {
	params := cdp.Params{"frameId": f.id, "worldName": "drawbridge"}
	world, err := p.callIn(ctx, f.session, "Page.createIsolatedWorld", params)
	if err == nil {
		f.world = world.Get("executionContextId").Int()
		params = cdp.Params{"executionContextId": f.world, "functionDeclaration": pageScript()}
		f.script, err = p.objectFrom(ctx, f, cdp.Command{Method: "Runtime.callFunctionOn", Params: params})
	}
	if answer, isAnswer := errors.AsType[*cdp.Error](err); isAnswer && answer.Code == cdp.Refused {
		answer.Message = "the app forbids scripts, and its copy of drawbridge-electron does not know the one with " +
			"which this bridge reads a page; the person installs that package again from this version of Drawbridge"
	}
	return err
}

// operation returns the call of an operation in a frame, with more of the protocol's parameters in options.
func (f *frame) operation(through entry, options cdp.Params, name string, args ...any) cdp.Command {
	arguments := []cdp.Params{{"value": name}}
	for _, arg := range args {
		if id, isObject := arg.(object); isObject {
			arguments = append(arguments, cdp.Params{"objectId": id})
		} else {
			arguments = append(arguments, cdp.Params{"value": arg})
		}
	}
	params := cdp.Params{"objectId": f.script, "functionDeclaration": through, "arguments": arguments}
	maps.Copy(params, options)
	return cdp.Command{Method: "Runtime.callFunctionOn", Params: params}
}

// run calls an operation, and returns its value. If the page script finds a problem, that is the error.
func (p *Page) run(ctx context.Context, f *frame, through entry, name string, args ...any) (gjson.Result, error) {
	result, err := p.resultOf(ctx, f, f.operation(through, cdp.Params{"returnByValue": true}, name, args...))
	value := result.Get("value")
	if reason := value.Get("problem"); value.IsObject() && reason.Exists() {
		return value, problem(redact.Clip(reason.Str, maxText))
	}
	return value, err
}

// resultOf makes a call that runs a script, and returns the protocol's RemoteObject for its result.
func (p *Page) resultOf(ctx context.Context, f *frame, command cdp.Command) (gjson.Result, error) {
	answer, err := p.callIn(ctx, f.session, command.Method, command.Params)
	if thrown := answer.Get("exceptionDetails"); thrown.Exists() {
		err = fmt.Errorf("the page could not be used: %s", redact.Clip(ExceptionText(thrown), maxText))
	}
	return answer.Get("result"), err
}

// objectFrom makes a call that runs a script, and returns the object that results. The caller releases it.
func (p *Page) objectFrom(ctx context.Context, f *frame, command cdp.Command) (object, error) {
	result, err := p.resultOf(ctx, f, command)
	return object(result.Get("objectId").Str), err
}

// describeResult runs an operation that returns a node, and returns the protocol's Node for that.
func (p *Page) describeResult(ctx context.Context, f *frame, name string, args ...any) (gjson.Result, error) {
	node, err := p.objectFrom(ctx, f, f.operation(toRead, nil, name, args...))
	if err != nil {
		return gjson.Result{}, err
	}
	defer p.release(f, node)
	described, err := p.callIn(ctx, f.session, "DOM.describeNode", cdp.Params{"objectId": node})
	return described.Get("node"), err
}

// objectFor returns the object, in the page script's world, for a node's backend id. The caller releases it.
func (p *Page) objectFor(ctx context.Context, f *frame, node int64) (object, error) {
	params := cdp.Params{"backendNodeId": node, "executionContextId": f.world}
	resolved, err := p.callIn(ctx, f.session, "DOM.resolveNode", params)
	return object(resolved.Get("object.objectId").Str), err
}

// release lets the page free an object.
func (p *Page) release(f *frame, o object) {
	p.conn.Post(f.session, "Runtime.releaseObject", cdp.Params{"objectId": o})
}

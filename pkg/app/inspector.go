package app

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/chromedp"
	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/electron"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/guard"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/tab"
)

// An inspector is a transport that carries the messages of an app's socket through its main process's debugger.
type inspector struct {
	conn *cdp.Conn
	// name is that of the app's global function through which messages come out. They go in through name+"In".
	name     string
	messages chan string
}

// inject puts agent.js into a main process through its debugger, and returns a transport that leads to the agent.
func inject(ctx context.Context, debugger chromedp.Transport) (chromedp.Transport, error) {
	i := &inspector{name: "drawbridge" + rand.Text(), messages: make(chan string, 256)}
	ended := make(chan struct{})
	i.conn = cdp.Open(debugger, func(e cdp.Event) {
		switch {
		case e.Method == "NodeRuntime.waitingForDisconnect": // The app cannot quit until its debugger has left.
			debugger.Close()
		case e.Method == "Runtime.bindingCalled" && e.Params.Get("name").Str == i.name:
			select {
			case i.messages <- e.Params.Get("payload").Str:
			case <-ended:
			}
		}
	})
	go func() {
		defer close(ended)
		i.keepAlive()
	}()
	if err := i.start(ctx); err != nil {
		i.conn.Close()
		return nil, err
	}
	return i, nil
}

// evaluate returns the value of an expression in the main process, or the first line of what it throws.
func (i *inspector) evaluate(ctx context.Context, expression string) (gjson.Result, error) {
	params := cdp.Params{"expression": expression, "includeCommandLineAPI": true, "returnByValue": true}
	result, err := i.conn.Call(ctx, "", "Runtime.evaluate", params)
	if details := result.Get("exceptionDetails"); details.Exists() {
		firstLine, _, _ := strings.Cut(tab.ExceptionText(details), "\n")
		return result, errors.New(firstLine)
	}
	return result.Get("result.value"), err
}

// start checks that the process is an Electron app and not one of Claude's, and only then loads the agent into it.
func (i *inspector) start(ctx context.Context) error {
	const identify = `(({app}) => [app.getName(), app.getAppPath(), process.execPath])(require("electron"))`
	i.conn.Post("", "NodeRuntime.notifyWhenWaitingForDisconnect", cdp.Params{"enabled": true})
	identity, err := i.evaluate(ctx, identify)
	if err != nil {
		return fmt.Errorf("that is not the main process of an Electron app: %w", err)
	}
	if guard.IsClaudeApp(identity.Get("0").Str, identity.Get("1").Str, identity.Get("2").Str) {
		return guard.ErrClaudeApp
	}
	i.conn.Post("", "Runtime.enable", nil)
	i.conn.Post("", "Runtime.addBinding", cdp.Params{"name": i.name})
	// The debugger's require is gone once the expression has been evaluated, so a parameter keeps it.
	agent := electron.Module("agent.js", "describe.js", "watch.js")
	_, err = i.evaluate(ctx, fmt.Sprintf("((require) => %s.attachInspected(%q))(require)", agent, i.name))
	return err
}

// keepAlive pings the agent until the connection ends. Without pings the agent takes the bridge for gone.
func (i *inspector) keepAlive() {
	ticks := time.Tick(3 * time.Second)
	for {
		select {
		case <-ticks:
			go i.ping()
		case <-i.conn.Closed():
			return
		}
	}
}

// ping tells the agent that the bridge is still there. It ends the connection if the agent has left, as it does after
// a long pause.
func (i *inspector) ping() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if _, err := i.evaluate(ctx, i.name+`In("")`); err != nil && ctx.Err() == nil {
		i.conn.Close()
	}
}

// Read waits for the agent's next message.
func (i *inspector) Read(_ context.Context, message *cdproto.Message) error {
	select {
	case line := <-i.messages:
		return decode([]byte(line), message)
	case <-i.conn.Closed():
		return io.EOF
	}
}

// Write hands the agent a message.
func (i *inspector) Write(ctx context.Context, message *cdproto.Message) error {
	line, err := json.Marshal(message)
	if err != nil {
		return err
	}
	quoted, err := json.Marshal(string(line))
	if err != nil {
		return err
	}
	_, err = i.conn.Call(ctx, "", "Runtime.evaluate", cdp.Params{"expression": i.name + "In(" + string(quoted) + ")"})
	return err
}

// Close tells the agent to undo its changes to the app, and disconnects.
func (i *inspector) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
	defer cancel()
	_, err := i.evaluate(ctx, i.name+"In(null)")
	i.conn.Close()
	return err
}

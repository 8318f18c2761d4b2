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
	"github.com/drawbridge-mcp/drawbridge/pkg/app/tab"
)

// An inspector carries the socket's messages through a main process's debugger.
type inspector struct {
	conn *cdp.Conn
	// name is that of the global function through which messages come out.
	name     string
	messages chan string
}

func inject(ctx context.Context, debugger chromedp.Transport) (chromedp.Transport, error) {
	i := &inspector{name: "drawbridge" + rand.Text(), messages: make(chan string, 256)}
	ended := make(chan struct{})
	i.conn = cdp.Open(debugger, func(e cdp.Event) {
		if e.Method == "NodeRuntime.waitingForDisconnect" { // or the app could not quit
			debugger.Close()
		} else if e.Method == "Runtime.bindingCalled" && e.Params.Get("name").Str == i.name {
			select {
			case i.messages <- e.Params.Get("payload").Str:
			case <-ended:
			}
		}
	})
	go func() {
		defer close(ended)
		for ticks := time.Tick(3 * time.Second); ; {
			select {
			case <-ticks:
				go i.keepAlive()
			case <-i.conn.Closed():
				return
			}
		}
	}()
	if err := i.start(ctx); err != nil {
		i.conn.Close()
		return nil, err
	}
	return i, nil
}

func (i *inspector) evaluate(ctx context.Context, expression string) (gjson.Result, error) {
	result, err := i.conn.Call(
		ctx,
		"",
		"Runtime.evaluate",
		cdp.Params{"expression": expression, "includeCommandLineAPI": true, "returnByValue": true},
	)
	if details := result.Get("exceptionDetails"); details.Exists() {
		first, _, _ := strings.Cut(tab.Thrown(details), "\n")
		return result, errors.New(first)
	}
	return result.Get("result.value"), err
}

// start looks at whose app it is before it puts anything in.
func (i *inspector) start(ctx context.Context) error {
	i.conn.Post("", "NodeRuntime.notifyWhenWaitingForDisconnect", cdp.Params{"enabled": true})
	who, err := i.evaluate(ctx, `(({app}) => [app.getName(), app.getAppPath(), process.execPath])(require("electron"))`)
	if err != nil {
		return fmt.Errorf("that is not the main process of an Electron app: %w", err)
	} else if isClaude(who.Get("0").Str, who.Get("1").Str, who.Get("2").Str) {
		return errClaude
	}
	i.conn.Post("", "Runtime.enable", nil)
	i.conn.Post("", "Runtime.addBinding", cdp.Params{"name": i.name})
	// The debugger's require is gone once the expression has been evaluated, unless it is kept.
	_, err = i.evaluate(
		ctx,
		fmt.Sprintf(
			"((require) => %s.attachInspected(%q))(require)",
			electron.Module("agent.js", "describe.js", "watch.js"),
			i.name,
		),
	)
	return err
}

// keepAlive ends the connection if the code in the app has given up on it, as after a long pause.
func (i *inspector) keepAlive() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if _, err := i.evaluate(ctx, i.name+`In("")`); err != nil && ctx.Err() == nil {
		i.conn.Close()
	}
}

func (i *inspector) Read(_ context.Context, message *cdproto.Message) error {
	select {
	case line := <-i.messages:
		return decode([]byte(line), message)
	case <-i.conn.Closed():
		return io.EOF
	}
}

func (i *inspector) Write(ctx context.Context, message *cdproto.Message) error {
	line, err := json.Marshal(message)
	quoted, unquotable := json.Marshal(string(line))
	if err = errors.Join(err, unquotable); err == nil {
		_, err = i.conn.Call(
			ctx,
			"",
			"Runtime.evaluate",
			cdp.Params{"expression": i.name + "In(" + string(quoted) + ")"},
		)
	}
	return err
}

func (i *inspector) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
	defer cancel()
	_, err := i.evaluate(ctx, i.name+"In(null)")
	i.conn.Close()
	return err
}

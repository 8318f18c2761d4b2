package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
	"github.com/drawbridge-mcp/drawbridge/pkg/app/tab"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// The tiers of what can be done in an app.
const (
	Query       = "query"
	Action      = "action"
	Destructive = "destructive"
)

// usualLimit is how long a handler or an expression has. An oracle, whose arguments are the app's own, has oracleLimit.
const usualLimit, oracleLimit = 10 * time.Second, 30 * time.Second

// An Oracle is a tool that the app declares.
type Oracle struct {
	Name, Description, Tier string
	Schema                  []byte

	compiled func() (*jsonschema.Schema, error)
}

func oraclesIn(declared gjson.Result) (all []Oracle) {
	for _, d := range declared.Array() {
		schema := cmp.Or(d.Get("schema").Raw, `{"type":"object"}`)
		all = append(
			all,
			Oracle{
				d.Get("name").Str,
				reply.Clip(d.Get("description").Str, 2000),
				d.Get("tier").Str,
				[]byte(schema),
				sync.OnceValues(func() (*jsonschema.Schema, error) {
					compiler := jsonschema.NewCompiler()
					compiler.UseLoader(jsonschema.SchemeURLLoader{}) // a reference may read no file
					document, err := jsonschema.UnmarshalJSON(strings.NewReader(schema))
					if err = errors.Join(err, compiler.AddResource("oracle:", document)); err != nil {
						return nil, err
					}
					return compiler.Compile("oracle:")
				}),
			},
		)
	}
	return all
}

func (o Oracle) check(arguments any) error {
	schema, err := o.compiled()
	if err != nil {
		return fmt.Errorf("the app's schema for %s is not valid: %w", o.Name, err)
	} else if err := schema.Validate(arguments); err != nil {
		_, reasons, _ := strings.Cut(err.Error(), "\n")
		return fmt.Errorf("the arguments do not fit the schema of %s:\n%s", o.Name, reply.Clip(reasons, 2000))
	}
	return nil
}

// An outcome is what code in the app gave, and how long that took there.
type outcome struct {
	Result jsontext.Value `json:"result"`
	Millis float64        `json:"ms,omitzero"`
}

func (a *attachment) run(
	ctx context.Context,
	limit time.Duration,
	what, method string,
	params cdp.Params,
) (any, error) {
	ctx, cancel := context.WithTimeoutCause(
		ctx,
		limit,
		fmt.Errorf("%s did not finish within %s, and may still be running in the app", what, limit),
	)
	defer cancel()
	done, err := a.ask(ctx, method, params)
	return clean(outcome{jsontext.Value(done.Get("value").Raw), math.Round(done.Get("ms").Num*100) / 100}, err)
}

// Ask calls an oracle.
func (s *Service) Ask(ctx context.Context, o Oracle, arguments any) (any, error) {
	if err := o.check(arguments); err != nil {
		return nil, cleanError(err)
	}
	a, err := s.attached(ctx)
	if err != nil {
		return nil, err
	}
	// The policy has judged the tier that was listed, and the app may have restarted since.
	if !slices.ContainsFunc(a.oracles, func(now Oracle) bool { return now.Name == o.Name && now.Tier == o.Tier }) {
		return nil, fmt.Errorf("the app has restarted, and %s has changed or gone; list the tools again", o.Name)
	}
	return a.run(ctx, oracleLimit, o.Name, "oracle", cdp.Params{"name": o.Name, "args": arguments})
}

// Invoke calls a channel as a window would: the one named, or the one last used, or the first.
func (s *Service) Invoke(
	ctx context.Context,
	channel string,
	args []any,
	windowID int,
	limit time.Duration,
) (any, error) {
	a, err := s.attached(ctx)
	if err != nil {
		return nil, err
	}
	params := cdp.Params{"channel": channel, "args": args}
	s.mu.Lock()
	isChosen := s.chosen != nil
	s.mu.Unlock()
	if windowID != 0 || isChosen {
		w, err := a.pick(ctx, Choice{ID: windowID})
		if err != nil {
			return nil, cleanError(err)
		}
		params["key"] = w.key
	}
	return a.run(ctx, cmp.Or(limit, usualLimit), "the handler of "+channel, "invoke", params)
}

// Channels lists those whose names hold some text.
func (s *Service) Channels(ctx context.Context, containing string) (any, error) {
	const most = 300
	a, err := s.attached(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, tab.Patience, errFrozen)
	defer cancel()
	all, err := a.ask(ctx, "ipc", nil)
	var listed struct {
		Channels []jsontext.Value `json:"channels"`
		More     int              `json:"notListed,omitzero"`
	}
	for _, channel := range all.Get("channels").Array() {
		if !strings.Contains(strings.ToLower(channel.Get("name").Str), strings.ToLower(containing)) {
			continue
		}
		if len(listed.Channels) < most {
			listed.Channels = append(listed.Channels, jsontext.Value(channel.Raw))
		} else {
			listed.More++
		}
	}
	return clean(listed, err)
}

// Diagnostics gives the main process's figures, if there is one, and each window's.
func (s *Service) Diagnostics(ctx context.Context) (any, error) {
	const mostWindows = 20
	a, err := s.attached(ctx)
	if err != nil {
		return nil, err
	}
	all, err := a.list(ctx)
	all = slices.DeleteFunc(all, func(w *window) bool { return w.barred != nil || w.page == nil })
	var figures struct {
		Main    jsontext.Value `json:"mainProcess,omitzero"`
		Windows []tab.Figures  `json:"windows"`
		More    int            `json:"notListed,omitzero"`
	}
	figures.Windows, figures.More = make([]tab.Figures, min(len(all), mostWindows)), max(len(all)-mostWindows, 0)
	ctx, cancel := context.WithTimeoutCause(ctx, 3*time.Second, errFrozen)
	defer cancel()
	var each sync.WaitGroup
	for i := range figures.Windows {
		each.Go(func() {
			var failure error
			if figures.Windows[i], failure = all[i].page.Measure(ctx); failure != nil {
				figures.Windows[i].Problem = failure.Error()
			}
		})
	}
	if err == nil && !a.isBrowser {
		var main gjson.Result
		main, err = a.ask(ctx, "diagnostics", nil)
		figures.Main = jsontext.Value(main.Raw)
	}
	each.Wait()
	record, err := clean(figures, err)
	return rounded(record), err
}

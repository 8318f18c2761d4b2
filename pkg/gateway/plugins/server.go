package plugins

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/gateway/upstream"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

const (
	mostTools, largestDefinition = 1000, 64 << 10
	largestImage                 = 5 << 20 // in base64, as the model's service takes it
)

// A server is someone else's.
type server struct {
	spec
	*upstream.Server
	pins pins
	// isOpen says that it can reach beyond this machine, and isInert that it can change nothing.
	isOpen, isInert bool
}

func (h *Host) openServer(s spec) (_ *server, closing func(), err error) {
	for _, glob := range slices.Concat(s.Allow, s.Deny) {
		if !doublestar.ValidatePattern(glob) {
			return nil, nil, fmt.Errorf("%q is not a name or a glob", glob)
		}
	}
	srv := &server{spec: s, pins: pins{h.approvals, h.env.Policy.Home, s.Name}, isOpen: true}
	options := upstream.Options{Name: "plugin " + s.Name, Log: h.env.Log, Notified: func(method string) {
		if method == mcp.MethodNotificationToolsListChanged {
			h.wake()
		}
	}}
	closeFence := func() {}
	if s.URL == "" {
		p, err := h.newProgram(s)
		if err != nil {
			return nil, nil, err
		}
		options.Dial, closeFence, srv.isOpen, srv.isInert = p.dial(
			s.Command[1:],
		), p.fence.Close, p.policy.Network ||
			p.isFree, p.isInert
	} else if s.TokenEnv != "" && os.Getenv(s.TokenEnv) == "" {
		return nil, nil, fmt.Errorf("its token's variable %s is not set", s.TokenEnv)
	} else if options.Dial, err = upstream.Remote(s.URL, os.Getenv(s.TokenEnv)); err != nil {
		return nil, nil, err
	}
	srv.Server = upstream.Keep(options)
	return srv, func() {
		srv.Close()
		closeFence()
	}, nil
}

func (p *program) dial(args []string) upstream.Dial {
	return func(hear func(string), lost func(error)) (upstream.Wire, error) {
		argv := make([]string, len(args))
		for i, arg := range args {
			argv[i] = withHome(arg)
		}
		process, err := p.start(context.Background(), sandbox.Command{Argv: argv, Input: true, SplitErrors: true})
		if err != nil {
			return nil, err
		}
		var said reply.Tail
		var reading sync.WaitGroup
		reading.Go(func() {
			_, _ = io.Copy(&said, process.Errors)
			process.Errors.Close()
		})
		return upstream.Process{Input: process.Input, Output: process.Output, Kill: process.Kill, Wait: func() error {
			exit := process.Wait()
			process.Kill()
			process.WaitAll()
			reading.Wait()
			return fmt.Errorf("%w: %s", exitError(exit), reply.Clip(strings.TrimSpace(said.String()), 2000))
		}}.Wire(hear, lost), nil
	}
}

// fullName returns the name of one of its tools with the prefix. The Host makes that fit for clients.
func (s *server) fullName(own string) string {
	prefix := *cmp.Or(s.Prefix, &s.Name)
	if prefix != "" && !strings.HasSuffix(prefix, "_") && !strings.HasSuffix(prefix, "-") {
		prefix += "_"
	}
	return prefix + own
}

func (s *server) matches(glob, own string) bool {
	full := s.fullName(own)
	matches := func(name string) bool {
		return doublestar.MatchUnvalidated(strings.ToLower(glob), strings.ToLower(name))
	}
	// A name with a hash counts only when it is written out, since a glob could match the hash by chance.
	return matches(own) || matches(plainListed(full)) || strings.EqualFold(glob, distinctListed(full))
}

func (s *server) offers(own string) bool {
	matches := func(glob string) bool { return s.matches(glob, own) }
	return own != "" && (s.Allow == nil || slices.ContainsFunc(s.Allow, matches)) &&
		!slices.ContainsFunc(s.Deny, matches)
}

// tools gives a placeholder for each one whose definition waits for approval. The key differs whenever they do.
func (s *server) tools(ctx context.Context, wake func()) (all []bridge.Tool, key string, problem error) {
	listing, problem := s.Listing()
	definitions := map[string]string{}
	for _, tool := range listing.Tools[:min(len(listing.Tools), mostTools)] {
		definition := jsontext.Value(tool.Get("{description,inputSchema,annotations}").Raw)
		if name := tool.Get(
			"name",
		).Str; s.offers(name) && tool.Get("inputSchema.type").Str == "object" && len(definition) <= largestDefinition &&
			definition.IsValid() {
			definitions[name] = string(definition)
		} else if s.offers(
			name,
		) {
			problem = errors.Join(
				problem,
				fmt.Errorf(
					"its tool %.64q is left out: its schema is no object, or over %d KB",
					name,
					largestDefinition>>10,
				),
			)
		}
	}
	for _, glob := range slices.Concat(s.Allow, s.Deny) {
		if listing.Tools != nil &&
			!slices.ContainsFunc(
				listing.Tools,
				func(tool gjson.Result) bool { return s.matches(glob, tool.Get("name").Str) },
			) {
			problem = errors.Join(problem, fmt.Errorf("%q in its allow or deny matches none of its tools", glob))
		}
	}
	held, err := s.pins.check(silently(ctx), definitions)
	for name, definition := range definitions {
		if !slices.Contains(held, name) {
			all = append(all, s.tool(name, gjson.Parse(definition)))
			continue
		}
		waiting := bridge.Spec{
			Name: s.fullName(name), Effect: bridge.Adds,
			Description: "This tool is new or has changed, and waits for the person's approval. A call asks for that.",
		}
		all = append(
			all,
			bridge.NewGivenTool(
				waiting,
				[]byte(`{"type":"object"}`),
				func(ctx context.Context, _ any) (bridge.Reply, error) {
					defer wake()
					_, err := s.pins.check(ctx, definitions)
					return bridge.Reply{}, cmp.Or(
						err,
						errors.New(
							"the change is approved, and the call was not made; read the tool's new description, and call it again",
						),
					)
				},
			),
		)
	}
	return all, fmt.Sprint(definitions, held), errors.Join(problem, err)
}

func (s *server) tool(own string, definition gjson.Result) bridge.Tool {
	listed := bridge.Spec{
		Name: s.fullName(own), Description: definition.Get("description").Str,
		Effect: bridge.Changes, OpenWorld: s.isOpen,
	}
	if s.isInert &&
		definition.Get("annotations.readOnlyHint").Bool() { // its word alone is not enough to spare the person a prompt
		listed.Effect = bridge.Reads
	}
	return bridge.NewGivenTool(
		listed,
		[]byte(definition.Get("inputSchema").Raw),
		func(ctx context.Context, arguments any) (bridge.Reply, error) {
			request := upstream.Request{Params: upstream.Object{"arguments": arguments}}
			if report, steps := bridge.Progress(ctx), int64(0); bridge.WantsProgress(ctx) {
				request.Progress = func(params gjson.Result) {
					steps = max(steps+1, params.Get("progress").Int())
					report(steps, reply.Clip(params.Get("message").Str, 200))
				}
			}
			result, note, err := s.Call(ctx, own, request)
			if err != nil {
				return bridge.Reply{}, err
			}
			reply, err := replyOf(s.Name, result)
			if note != "" && err != nil {
				err = fmt.Errorf("%w\n[%s]", err, note)
			} else if note != "" {
				reply.Text = "[" + note + "]\n" + reply.Text
			}
			return reply, err
		},
	)
}

func replyOf(plugin string, result gjson.Result) (answer bridge.Reply, err error) {
	var parts []string
	for _, content := range result.Get("content").Array() {
		kind := content.Get("type").Str
		if data := content.Get("data").Str; kind == "image" && answer.Image == nil && len(data) <= largestImage {
			answer.Image, _ = base64.StdEncoding.DecodeString(data)
			answer.ImageType = content.Get("mimeType").Str
		} else if words := content.Get("text").Str; kind == "text" {
			parts = append(parts, words)
		} else {
			parts = append(
				parts,
				cmp.Or(
					content.Get("resource.text").Str,
					content.Get("uri").Str,
					fmt.Sprintf("[%.20s content is left out]", kind),
				),
			)
		}
	}
	record := result.Get("structuredContent")
	if answer.Text = cmp.Or(
		strings.Join(parts, "\n"),
		record.Raw,
	); record.IsObject() && len(record.Raw) < reply.MaxSize/2 &&
		jsontext.Value(record.Raw).IsValid() {
		answer.Record = jsontext.Value(record.Raw)
	}
	if result.Get("isError").Bool() {
		return bridge.Reply{}, fmt.Errorf("plugin %s reports an error:\n%s", plugin, answer.Text)
	}
	return answer, nil
}

package gateway

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/bridge"
	"github.com/drawbridge-mcp/drawbridge/pkg/gateway/upstream"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// This file lets a child rest until its first call. What it offers is remembered from an earlier start in the same
// circumstances. That can grant nothing, since the child itself checks each call.

const (
	offerVersion = 1
	// offersKeptFor is how long an offer is remembered after it was written.
	offersKeptFor = 7 * statefile.Day
	// watchInterval is how often the circumstances of the resting children are looked at.
	watchInterval = 250 * time.Millisecond
	// skillsChild makes its prompts of the files in many folders, so those are never remembered.
	skillsChild = "skills"
)

// watchedFolders has the folder, in the state folder, from which a child gets further tools.
var watchedFolders = map[string]string{appChild: "apps", pluginsChild: "plugins"}

// listKeys has the member in which each list, other than that of tools, comes.
var listKeys = map[mcp.MCPMethod]string{
	mcp.MethodPromptsList:            "prompts",
	mcp.MethodResourcesList:          "resources",
	mcp.MethodResourcesTemplatesList: "resourceTemplates",
}

// A child is a bridge or the plugins' host, which runs or rests.
type child struct {
	*upstream.Server
	// offer is what it is expected to offer while it rests, as docs/formats.md describes it.
	offer gjson.Result
	// files are those on which the offer depends, and stamps describes them as they were then.
	files  []string
	stamps string
}

// openChild returns a child that rests if it can. If nothing is remembered of it, it is started once to be asked.
func openChild(home string, program Child, flags []string, options upstream.Options) *child {
	c := &child{files: []string{program.Path, policy.Settings{Home: home}.ConfigFile(), policy.CeilingFile()}}
	if folder := watchedFolders[program.Name]; folder != "" {
		c.files = append(c.files, filepath.Join(home, folder))
	}
	c.stamps = stampsOf(c.files)
	dir, _ := os.Getwd() // Folders among the flags may be relative.
	circumstances := fmt.Appendf(nil, "%q", [][]string{c.files, {c.stamps, dir}, flags, program.env, sortedEnv()})
	path := filepath.Join(home, "cache", "offers", fmt.Sprintf("%.16x.json", sha256.Sum256(circumstances)))

	remembered, _ := os.ReadFile(path)
	if c.offer = gjson.ParseBytes(remembered); !gjson.ValidBytes(remembered) || c.offer.Get("v").Int() != offerVersion {
		c.Server = upstream.Keep(options)
		if c.offer = c.askForOffer(); !c.offer.Exists() {
			return c
		}
		c.Close()
		statefile.Prune(filepath.Dir(path), "*.json", offersKeptFor)
		if stampsOf(c.files) == c.stamps {
			_ = statefile.Replace(path, []byte(c.offer.Raw)) // Without it, the next start is only slower.
		}
	}
	members := c.offer.Map()
	options.Expected = &upstream.Listing{
		Capabilities: members["capabilities"], Tools: members["tools"].Array(), Meta: members["meta"],
	}
	c.Server = upstream.Keep(options)
	return c
}

func sortedEnv() []string { return slices.Sorted(slices.Values(os.Environ())) }

// stampsOf returns a text that changes whenever one of some files does, or the names in one of some folders.
func stampsOf(paths []string) string {
	var stamps strings.Builder
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprintln(&stamps, path, info.Size(), info.ModTime().UnixNano())
		}
	}
	return stamps.String()
}

// askForOffer waits up to startTimeout for a child that has been started, and returns all that it offers. The result
// does not exist if the child has failed, or must keep running.
func (c *child) askForOffer() gjson.Result {
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	select {
	case <-c.Settled():
	case <-ctx.Done():
	}
	listing, err := c.Listing()
	if err != nil || !listing.Meta.Get(bridge.MayRestKey).Bool() {
		return gjson.Result{}
	}
	offer := fmt.Sprintf(`{"v":%d,"capabilities":%s,"meta":%s,"tools":%s`,
		offerVersion, listing.Capabilities.Raw, listing.Meta.Raw, arrayOf(listing.Tools))
	for method, key := range listKeys {
		if c.Name == skillsChild && method == mcp.MethodPromptsList {
			continue
		}
		items, err := c.list(ctx, method)
		if err != nil {
			return gjson.Result{}
		}
		offer += fmt.Sprintf(`,%q:%s`, key, arrayOf(items))
	}
	return gjson.Parse(offer + "}")
}

// arrayOf returns the JSON of a list.
func arrayOf(items []gjson.Result) string {
	encoded := make([]string, len(items))
	for i, item := range items {
		encoded[i] = item.Raw
	}
	return "[" + strings.Join(encoded, ",") + "]"
}

// list returns the items of one of listKeys. It wakes the child only if they are not remembered.
func (c *child) list(ctx context.Context, method mcp.MCPMethod) ([]gjson.Result, error) {
	capability, _, _ := strings.Cut(string(method), "/")
	if listing, _ := c.Listing(); !listing.Capabilities.Get(capability).Exists() {
		return nil, nil
	}
	if remembered := c.offer.Get(listKeys[method]); c.IsResting() && remembered.Exists() {
		return remembered.Array(), nil
	}
	return c.List(ctx, method, listKeys[method])
}

// wakeOnChanges starts each resting child whose offer may have changed, until ctx ends. That then tells of its tools.
func (h *hub) wakeOnChanges(ctx context.Context) {
	for ticks := time.Tick(watchInterval); slices.ContainsFunc(h.children, (*child).IsResting); {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
		for _, c := range h.children {
			if !c.IsResting() || stampsOf(c.files) == c.stamps {
				continue
			}
			c.Wake()
			if c.Name == pluginsChild {
				h.onNotification(mcp.MethodNotificationPromptsListChanged)
				h.onNotification(mcp.MethodNotificationResourcesListChanged)
			}
		}
	}
}

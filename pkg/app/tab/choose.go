package tab

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

type option struct {
	node  int64
	label string
}

func optionsIn(node gjson.Result) (all []option) {
	if node.Get("localName").Str == "option" {
		label := node.Get("children.0.nodeValue").Str
		for pair := range slices.Chunk(node.Get("attributes").Array(), 2) {
			if pair[0].Str == "label" {
				label = pair[1].Str
			}
		}
		return []option{{node.Get("backendNodeId").Int(), strings.Join(strings.Fields(label), " ")}}
	}
	for _, child := range node.Get("children").Array() {
		all = append(all, optionsIn(child)...)
	}
	return all
}

// choose picks an option of the list that has the focus by typing its name, which works on every system and needs no script.
func (p *Page) choose(ctx context.Context, ref, label string) error {
	e, _ := p.element(ref)
	list, err := p.Call(ctx, "DOM.describeNode", cdp.Params{"backendNodeId": e.node, "depth": 3})
	if err != nil {
		return err
	}
	options := optionsIn(list.Get("node"))
	at := slices.IndexFunc(
		options,
		func(o option) bool { return o.label != "" && strings.EqualFold(o.label, strings.TrimSpace(label)) },
	)
	if at < 0 {
		var labels []string
		for _, o := range options {
			labels = append(labels, o.label)
		}
		return fmt.Errorf("%s has no option %q; it has %s", ref, label, reply.Clip(fmt.Sprintf("%q", labels), 1000))
	}
	isSettled := func() bool {
		tree, failure := p.Call(
			ctx,
			"Accessibility.getPartialAXTree",
			cdp.Params{"backendNodeId": options[at].node, "fetchRelatives": false},
		)
		err = cmp.Or(err, failure)
		return err != nil || tree.Get(`nodes.0.properties.#(name=="selected").value.value`).Bool()
	}
	keys := strings.Split(options[at].label, "")
	for _, key := range keys {
		if isSettled() {
			return err
		}
		err = p.press(ctx, key, 0)
	}
	if !isSettled() {
		// Another name starts the same way. Once the list has forgotten what was typed, one letter steps through those that start with it.
		time.Sleep(1100 * time.Millisecond)
	}
	for range options {
		if isSettled() {
			return err
		}
		err = p.press(ctx, keys[0], 0)
	}
	return fmt.Errorf("%q cannot be picked, and may be disabled; app_snapshot shows what %s holds now", label, ref)
}

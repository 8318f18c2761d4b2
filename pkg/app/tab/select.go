package tab

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// An option is one entry of a <select>.
type option struct {
	node  int64
	label string
}

// optionsIn returns the options in a described DOM node and below it.
func optionsIn(node gjson.Result) (all []option) {
	if node.Get("localName").Str == "option" {
		label := node.Get("children.0.nodeValue").Str
		for pair := range slices.Chunk(node.Get("attributes").Array(), 2) {
			if pair[0].Str == "label" {
				label = pair[1].Str
			}
		}
		return []option{{node: node.Get("backendNodeId").Int(), label: strings.Join(strings.Fields(label), " ")}}
	}
	for _, child := range node.Get("children").Array() {
		all = append(all, optionsIn(child)...)
	}
	return all
}

// selectOption picks an option of the <select> that has the focus by typing its label, which works on every system and
// needs no script.
func (p *Page) selectOption(ctx context.Context, ref, label string) error {
	list, _ := p.element(ref)
	described, err := p.Call(ctx, "DOM.describeNode", cdp.Params{"backendNodeId": list.node, "depth": 3})
	if err != nil {
		return err
	}
	options := optionsIn(described.Get("node"))
	at := slices.IndexFunc(options, func(o option) bool {
		return o.label != "" && strings.EqualFold(o.label, strings.TrimSpace(label))
	})
	if at < 0 {
		var labels []string
		for _, o := range options {
			labels = append(labels, o.label)
		}
		return fmt.Errorf("%s has no option %q; it has %s", ref, label, reply.Clip(fmt.Sprintf("%q", labels), 1000))
	}
	wanted := options[at]
	keys := strings.Split(wanted.label, "")
	if selected, err := p.pressUntilSelected(ctx, wanted, keys); selected || err != nil {
		return err
	}
	// Another label starts the same way. Once the list has forgotten what was typed, the first letter steps through
	// the options that start with it.
	const typingForgottenAfter = 1100 * time.Millisecond
	time.Sleep(typingForgottenAfter)
	steps := slices.Repeat(keys[:1], len(options))
	if selected, err := p.pressUntilSelected(ctx, wanted, steps); selected || err != nil {
		return err
	}
	return fmt.Errorf("%q cannot be picked, and may be disabled; app_snapshot shows what %s holds now", label, ref)
}

// pressUntilSelected presses keys one by one until an option is selected, and reports whether it is.
func (p *Page) pressUntilSelected(ctx context.Context, wanted option, keys []string) (bool, error) {
	for _, key := range keys {
		if selected, err := p.isSelected(ctx, wanted); selected || err != nil {
			return selected, err
		}
		if err := p.press(ctx, key, 0); err != nil {
			return false, err
		}
	}
	return p.isSelected(ctx, wanted)
}

// isSelected reports whether an option is selected now.
func (p *Page) isSelected(ctx context.Context, o option) (bool, error) {
	params := cdp.Params{"backendNodeId": o.node, "fetchRelatives": false}
	tree, err := p.Call(ctx, "Accessibility.getPartialAXTree", params)
	return tree.Get(`nodes.0.properties.#(name=="selected").value.value`).Bool(), err
}

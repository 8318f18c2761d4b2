package tab

import (
	"context"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
)

// listenerUses says what an element is for by the events that it listens to. The first that fits counts.
var listenerUses = []struct {
	use    string
	events []string
}{
	{use: "clickable", events: []string{"click", "dblclick", "mousedown", "mouseup", "pointerdown", "pointerup"}},
	{use: "droppable", events: []string{"drop"}},
	{use: "hoverable", events: []string{"mouseenter", "mouseover", "pointerenter", "pointerover"}},
}

// examine finds out what no script can about the doubtful elements of a frame's last snapshot, given by their numbers.
// It returns the uses of those that have listeners. It hands their closed shadow roots to the page script, and reports
// whether one of those was new.
func (p *Page) examine(
	ctx context.Context, f *frame, numbers []gjson.Result,
) (uses map[int]string, hasNewRoots bool, err error) {
	usesByNode, err := p.usesOfNodes(ctx, f)
	if err != nil {
		return nil, false, err
	}
	withBackendIDs := cdp.Params{"serializationOptions": cdp.Params{
		"serialization":        "deep",
		"additionalParameters": cdp.Params{"maxNodeDepth": 0, "includeShadowTree": "none"},
	}}
	taken, err := p.resultOf(ctx, f, f.operation(toRead, withBackendIDs, "takeDoubtful"))
	if err != nil {
		return nil, false, err
	}
	p.release(f, object(taken.Get("objectId").Str))
	uses = map[int]string{}
	for i, node := range taken.Get("deepSerializedValue.value").Array() {
		id := node.Get("value.backendNodeId").Int()
		if use := usesByNode[id]; use != "" {
			uses[int(numbers[i].Int())] = use
		}
		if node.Get("value.shadowRoot.value.mode").Str == "closed" {
			isNew, err := p.openRoot(ctx, f, id)
			if err != nil {
				return nil, false, err
			}
			hasNewRoots = hasNewRoots || isNew
		}
	}
	return uses, hasNewRoots, nil
}

// pagesOwnDocument returns a frame's document as an object of the page's own world. Asking for the listeners of an
// object in the page script's world would soon crash Chromium's renderer. The caller releases the object.
func (p *Page) pagesOwnDocument(ctx context.Context, f *frame) (object, error) {
	described, err := p.describeResult(ctx, f, "document")
	if err != nil {
		return "", err
	}
	params := cdp.Params{"backendNodeId": described.Get("backendNodeId").Int()}
	resolved, err := p.callIn(ctx, f.session, "DOM.resolveNode", params)
	return object(resolved.Get("object.objectId").Str), err
}

// usesOfNodes returns what the nodes that have listeners are for, by their backend ids.
func (p *Page) usesOfNodes(ctx context.Context, f *frame) (map[int64]string, error) {
	root, err := p.pagesOwnDocument(ctx, f)
	if err != nil {
		return nil, err
	}
	defer p.release(f, root)
	params := cdp.Params{"objectId": root, "depth": -1, "pierce": true}
	listed, err := p.callIn(ctx, f.session, "DOMDebugger.getEventListeners", params)
	nodesByEvent := map[string][]int64{}
	for _, listener := range listed.Get("listeners").ForEach {
		event := listener.Get("type").Str
		nodesByEvent[event] = append(nodesByEvent[event], listener.Get("backendNodeId").Int())
	}
	uses := map[int64]string{}
	for _, kind := range listenerUses {
		for _, event := range kind.events {
			for _, node := range nodesByEvent[event] {
				if uses[node] == "" {
					uses[node] = kind.use
				}
			}
		}
	}
	return uses, err
}

// openRoot hands the page script the closed shadow root of a host, and reports whether that was new to it. The roots
// that the browser makes for its own controls are left alone.
func (p *Page) openRoot(ctx context.Context, f *frame, host int64) (bool, error) {
	described, err := p.callIn(ctx, f.session, "DOM.describeNode", cdp.Params{"backendNodeId": host})
	id := described.Get(`node.shadowRoots.#(shadowRootType=="closed").backendNodeId`)
	if err != nil || !id.Exists() {
		return false, err
	}
	root, err := p.objectFor(ctx, f, id.Int())
	if err != nil {
		return false, err
	}
	defer p.release(f, root)
	isNew, err := p.run(ctx, f, toRead, "addClosedRoot", root)
	return isNew.Bool(), err
}

package tab

import (
	"fmt"
	"strings"
	"sync/atomic"
)

// refs holds the references, such as e12, that name the elements of one document. No two pages or documents share a
// reference, so an old one can reach nothing else.
type refs struct {
	byNode map[int64]string
	nodes  map[string]element
	lines  []string // of the last snapshot
}

// An element is a DOM node, by its backend id, with its accessibility role.
type element struct {
	node int64
	role string
}

// lastRef is the number in the newest reference of any page.
var lastRef atomic.Int64

// refFor returns an element's reference, and gives it one if it has none.
func (p *Page) refFor(e element) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.refs.byNode == nil {
		p.refs = refs{byNode: map[int64]string{}, nodes: map[string]element{}}
	}
	if p.refs.byNode[e.node] == "" {
		p.refs.byNode[e.node] = fmt.Sprint("e", lastRef.Add(1))
	}
	p.refs.nodes[p.refs.byNode[e.node]] = e
	return p.refs.byNode[e.node]
}

// element returns the element that a reference names, with or without its brackets, and reports whether there is one.
func (p *Page) element(ref string) (element, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	e, known := p.refs.nodes[strings.ToLower(strings.Trim(ref, "[] "))]
	return e, known
}

// Knows reports whether a reference is to this page as it is now.
func (p *Page) Knows(ref string) bool {
	_, known := p.element(ref)
	return known
}

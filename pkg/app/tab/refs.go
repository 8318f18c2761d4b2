package tab

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
)

// An element is a DOM node, by the number that the page script in its frame has for it. Replies name it by a reference
// such as e12. No two pages or documents share a reference, so an old one can reach nothing else.
type element struct {
	frame  *frame
	number int
}

// lastRef is the number in the newest reference of any page.
var lastRef atomic.Int64

// refsOf returns the references for a frame's numbers, and first makes sure that there are count of them.
func (p *Page) refsOf(f *frame, count int) []int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(f.refs) < count {
		f.refs = append(f.refs, lastRef.Add(1))
	}
	return f.refs
}

// refFor returns an element's reference.
func (p *Page) refFor(e element) string {
	return fmt.Sprint("e", p.refsOf(e.frame, e.number+1)[e.number])
}

// resolve returns the element that a reference names, with or without its brackets. Its error says how to get new
// references.
func (p *Page) resolve(ref string) (element, error) {
	digits, isRef := strings.CutPrefix(strings.ToLower(strings.Trim(ref, "[] ")), "e")
	wanted, _ := strconv.ParseInt(digits, 10, 64)
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, f := range p.frames {
		if number, found := slices.BinarySearch(f.refs, wanted); found && isRef {
			return element{frame: f, number: number}, nil
		}
	}
	return element{}, fmt.Errorf("%q is not in window %d as it is now; app_snapshot gives new references", ref, p.ID)
}

// Knows reports whether a reference is to this page as it is now.
func (p *Page) Knows(ref string) bool {
	_, err := p.resolve(ref)
	return err == nil
}

package xmltree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/orisano/gosax"
)

const (
	// maxDepth is how deep elements may nest, since their readers recurse.
	maxDepth   = 1000
	bufferSize = 8 << 10
	spaces     = " \t\r\n"
)

var errUnbalanced = errors.New("its XML ends early, or its tags do not match")

// A Step says what Walk does with an element.
type Step int

// These are the steps.
const (
	Skip  Step = iota // Pass over the element and all that is in it.
	Enter             // Choose a step for each of its children.
	Take              // Yield it, with all that is in it.
	Peek              // Yield it with no content, and then do as Enter does.
)

// Parse returns the root element of some XML.
func Parse(r io.Reader) (*Node, error) {
	for root, err := range Walk(r, func(*Node) Step { return Take }) {
		return root, err
	}
	return nil, errUnbalanced
}

// Walk yields the elements that choose takes, in order, and holds no others in memory. choose sees an element before
// its content has been read. An error ends the walk.
func Walk(r io.Reader, choose func(*Node) Step) iter.Seq2[*Node, error] {
	return func(yield func(*Node, error) bool) {
		p := parser{in: gosax.NewReaderSize(r, bufferSize)}
		var parent *Node
		for depth := 0; ; {
			event, err := p.next()
			switch {
			case err != nil:
			case event.Type() == gosax.EventEnd && parent == nil, depth > maxDepth:
				err = errUnbalanced
			case event.Type() == gosax.EventEnd:
				if parent, depth = parent.Parent, depth-1; parent == nil {
					return
				}
			case event.Type() == gosax.EventStart:
				n := p.newNode(event, parent)
				switch step := choose(n); {
				case step == Take:
					if err = p.fill(n, depth); err == nil && !yield(n, nil) {
						return
					}
				case step == Peek && !yield(n, nil):
					return
				case n.IsEmptyTag():
				case step == Enter || step == Peek:
					parent, depth = n, depth+1
				default:
					err = p.skip()
				}
				if parent == nil && err == nil {
					return
				}
			}
			if err != nil {
				yield(nil, err)
				return
			}
		}
	}
}

// A parser turns the events of one XML file into nodes.
type parser struct {
	in *gosax.Reader
	// offset is the end of the last event.
	offset int
}

// next returns the next event. Its callers stop at the root's end, so the end of the file is an error.
func (p *parser) next() (gosax.Event, error) {
	event, err := p.in.Event()
	p.offset += len(event.Bytes)
	if errors.Is(err, io.EOF) || event.Type() == gosax.EventEOF {
		return event, errUnbalanced
	}
	return event, err
}

// newNode returns the element that a start tag begins.
func (p *parser) newNode(event gosax.Event, parent *Node) *Node {
	n := &Node{Tag: string(event.Bytes), Parent: parent, Start: p.offset - len(event.Bytes), EndTag: p.offset}
	n.End = p.offset
	name := n.fullName()
	n.Name = name[strings.IndexByte(name, ':')+1:]
	return n
}

// fill reads an element's content, up to its end tag.
func (p *parser) fill(n *Node, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("its XML nests more than %d deep", maxDepth)
	}
	for text := &n.Text; !n.IsEmptyTag(); {
		event, err := p.next()
		if err != nil {
			return err
		}
		switch event.Type() {
		case gosax.EventText:
			*text += unescape(string(event.Bytes))
		case gosax.EventCData:
			*text += string(bytes.TrimSuffix(bytes.TrimPrefix(event.Bytes, []byte("<![CDATA[")), []byte("]]>")))
		case gosax.EventStart:
			child := p.newNode(event, n)
			if err := p.fill(child, depth+1); err != nil {
				return err
			}
			n.Children = append(n.Children, child)
			text = &child.Tail
		case gosax.EventEnd:
			if name, _ := gosax.Name(event.Bytes); string(name) != n.fullName() {
				return errUnbalanced
			}
			n.EndTag, n.End = p.offset-len(event.Bytes), p.offset
			return nil
		}
	}
	return nil
}

// skip reads to the end of the element that has just started.
func (p *parser) skip() error {
	for depth := 1; depth > 0; {
		event, err := p.next()
		switch {
		case err != nil:
			return err
		case event.Type() == gosax.EventEnd:
			depth--
		case event.Type() == gosax.EventStart && event.Bytes[len(event.Bytes)-2] != '/':
			depth++
		}
	}
	return nil
}

// IsEmptyTag reports whether the element is written as one tag, such as <a/>.
func (n *Node) IsEmptyTag() bool { return strings.HasSuffix(n.Tag, "/>") }

// fullName returns the element's name with its prefix.
func (n *Node) fullName() string {
	end := 1
	for n.Tag[end] > ' ' && n.Tag[end] != '/' && n.Tag[end] != '>' {
		end++
	}
	return n.Tag[1:end]
}

// unescape resolves a text's references. A text with one that XML does not define is returned as it is written.
func unescape(text string) string {
	if strings.IndexByte(text, '&') < 0 {
		return text
	}
	resolved, err := gosax.Unescape([]byte(text))
	if err != nil {
		return text
	}
	return string(resolved)
}

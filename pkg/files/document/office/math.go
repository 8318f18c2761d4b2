package office

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/xmltree"
)

// Math returns an equation on one line, as in "x=(-b±√(b^2-4ac))/(2a)".
func Math(n *xmltree.Node) string {
	if n == nil || strings.HasSuffix(n.Name, "Pr") || n.Name == "del" {
		return ""
	}
	part := func(name string) string { return Math(n.Child(name)) }
	setting := func(name string) *xmltree.Node { return n.Child(n.Name+"Pr", name) }
	switch n.Name {
	case "t":
		return n.Text
	case "f":
		return grouped(part("num")) + "/" + grouped(part("den"))
	case "sSup", "sSub", "sSubSup":
		return part("e") + script("_", part("sub")) + script("^", part("sup"))
	case "sPre":
		return script("_", part("sub")) + script("^", part("sup")) + " " + part("e")
	case "limLow":
		return part("e") + script("_", part("lim"))
	case "limUpp":
		return part("e") + script("^", part("lim"))
	case "nary":
		operator := cmp.Or(setting("chr").Attr("val"), "∫")
		return operator + script("_", part("sub")) + script("^", part("sup")) + " " + part("e")
	case "rad":
		return script("^", part("deg")) + "√" + grouped(part("e"))
	case "func":
		return part("fName") + " " + part("e")
	case "acc":
		return grouped(part("e")) + cmp.Or(setting("chr").Attr("val"), "\u0302")
	case "bar":
		return "bar(" + part("e") + ")"
	case "d":
		inside := joinMath(n, "e", valueOr(setting("sepChr"), "|"))
		return valueOr(setting("begChr"), "(") + inside + valueOr(setting("endChr"), ")")
	case "mr":
		return joinMath(n, "e", ", ") + "; "
	case "eqArr":
		return joinMath(n, "e", "; ")
	}
	var text strings.Builder
	for _, child := range n.Children {
		text.WriteString(Math(child))
	}
	return strings.TrimSuffix(text.String(), "; ")
}

// valueOr returns a setting's value, which may be empty, or otherwise if the setting is missing.
func valueOr(setting *xmltree.Node, otherwise string) string {
	if setting == nil {
		return otherwise
	}
	return setting.Attr("val")
}

func joinMath(n *xmltree.Node, name, separator string) string {
	var parts []string
	for child := range n.Each(name) {
		parts = append(parts, Math(child))
	}
	return strings.Join(parts, separator)
}

// grouped puts a text of more than one character in parentheses.
func grouped(text string) string {
	if utf8.RuneCountInString(text) > 1 {
		return "(" + text + ")"
	}
	return text
}

func script(sign, text string) string {
	if text == "" {
		return ""
	}
	return sign + grouped(text)
}

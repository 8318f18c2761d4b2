package tab

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"unicode"

	"github.com/chromedp/chromedp/kb"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
)

// The protocol's bits for the modifier keys that are held.
const (
	alt     = 1
	control = 2
	meta    = 4
	shift   = 8
)

// modifiers and keyNames hold, in lower case, the names that people give to modifiers and to other keys.
var (
	modifiers = map[string]int{
		"alt":     alt,
		"option":  alt,
		"control": control,
		"ctrl":    control,
		"meta":    meta,
		"cmd":     meta,
		"command": meta,
		"shift":   shift,
	}
	keyNames = map[string]string{
		"space":  " ",
		"esc":    "Escape",
		"return": "Enter",
		"del":    "Delete",
		"up":     "ArrowUp",
		"down":   "ArrowDown",
		"left":   "ArrowLeft",
		"right":  "ArrowRight",
	}
)

type shortcut struct {
	held int
	key  string
}

// menuCommands are what these keys do on a Mac. That is the menu's work there, which no event of the protocol reaches.
var menuCommands = map[shortcut]string{
	{meta, "a"}: "selectAll", {meta, "c"}: "copy", {meta, "x"}: "cut", {meta, "v"}: "paste",
	{meta, "z"}: "undo", {meta | shift, "z"}: "redo",
}

// Press presses a key such as Enter or Control+a, in an element or, if ref is empty, in what has the focus.
func (p *Page) Press(ctx context.Context, ref, combination string) error {
	if ref != "" {
		if _, err := p.onElement(ctx, "DOM.focus", ref); err != nil {
			return err
		}
	}
	key, held := parseCombination(combination)
	return p.press(ctx, key, held)
}

// parseCombination splits a combination such as Ctrl+Shift+Up into the key's name and the bits of its modifiers.
func parseCombination(combination string) (key string, held int) {
	for {
		name, rest, _ := strings.Cut(combination, "+")
		modifier := modifiers[strings.ToLower(strings.TrimSpace(name))]
		if modifier == 0 || rest == "" {
			return cmp.Or(keyNames[strings.ToLower(combination)], combination), held
		}
		held |= modifier
		combination = cmp.Or(strings.TrimSpace(rest), rest) // The key may be a space.
	}
}

// pressEach presses the key for each character of a text, and returns the first error.
func (p *Page) pressEach(ctx context.Context, text string) (err error) {
	for key := range strings.SplitSeq(text, "") {
		err = cmp.Or(err, p.press(ctx, key, 0))
	}
	return err
}

// keyNamed returns the key for a character or for a name such as Enter. With a modifier held, Shift decides the case.
func keyNamed(name string, held int) (*kb.Key, error) {
	if runes := []rune(name); len(runes) == 1 {
		if held&shift != 0 {
			runes[0] = unicode.ToUpper(runes[0])
		} else if held != 0 {
			runes[0] = unicode.ToLower(runes[0])
		}
		return cmp.Or(kb.Keys[runes[0]], &kb.Key{Key: name, Text: name, Print: true}), nil
	}
	for _, key := range kb.Keys {
		if strings.EqualFold(key.Key, name) {
			return key, nil
		}
	}
	return nil, fmt.Errorf("there is no key %q; keys are named as Enter, Tab, ArrowDown or Control+a", name)
}

// press sends the events of one key going down and up while the modifiers in held are down.
func (p *Page) press(ctx context.Context, name string, held int) error {
	key, err := keyNamed(name, held)
	if err != nil {
		return err
	}
	event := cdp.Params{
		"type":                  "rawKeyDown",
		"key":                   key.Key,
		"code":                  key.Code,
		"windowsVirtualKeyCode": key.Windows,
		"modifiers":             held,
	}
	if key.Print && held&^shift == 0 {
		event["type"] = "keyDown"
		event["text"] = key.Text
	}
	if command := menuCommands[shortcut{held: held, key: strings.ToLower(key.Key)}]; command != "" {
		event["commands"] = []string{command}
	}
	if _, err = p.Call(ctx, "Input.dispatchKeyEvent", event); err == nil {
		delete(event, "commands")
		event["type"] = "keyUp"
		delete(event, "text")
		_, err = p.Call(ctx, "Input.dispatchKeyEvent", event)
	}
	return err
}

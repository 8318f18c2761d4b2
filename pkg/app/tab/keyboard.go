package tab

import (
	"cmp"
	"context"
	"fmt"
	"maps"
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
func (a *Action) Press(ctx context.Context, ref, combination string) error {
	a.catchChoosers()
	if ref != "" {
		if _, _, err := a.actOn(ctx, ref, "focusOn"); err != nil {
			return err
		}
	}
	if err := a.page.checkFocusedFrames(ctx); err != nil {
		return err
	}
	key, held := parseCombination(combination)
	return a.page.press(ctx, key, held)
}

// parseModifiers returns the bits of a combination of modifiers alone, such as Ctrl+Shift. It takes "" for none.
func parseModifiers(combination string) (int, error) {
	last, held := parseCombination(combination)
	modifier := modifiers[strings.ToLower(last)]
	if modifier == 0 && combination != "" {
		return 0, fmt.Errorf("%q cannot be held during a click; Control, Shift, Alt and Meta can", last)
	}
	return held | modifier, nil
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

// maxKeys is how many characters at the end of a text are typed key by key. The rest goes in at once, as if pasted.
const maxKeys = 100

// typeText types over the selection in what has the focus. Line breaks and tabs are inserted, since their keys could
// send a form or move the focus.
func (p *Page) typeText(ctx context.Context, text string) error {
	if text == "" {
		return p.press(ctx, "Backspace", 0)
	}
	insert := func(text string) cdp.Command {
		return cdp.Command{Method: "Input.insertText", Params: cdp.Params{"text": text}}
	}
	characters := []rune(text)
	firstKey := max(len(characters)-maxKeys, 0)
	var commands []cdp.Command
	if firstKey > 0 {
		commands = append(commands, insert(string(characters[:firstKey])))
	}
	for _, character := range characters[firstKey:] {
		switch key := keyFor(character); {
		case unicode.IsControl(character):
			commands = append(commands, insert(string(character)))
		case key.Shift:
			commands = append(commands, keystroke(key, shift)...)
		default:
			commands = append(commands, keystroke(key, 0)...)
		}
	}
	// The keys go together, since the browser would draw the page between any two that waited for each other.
	_, err := p.callAll(ctx, p.session, commands...)
	return err
}

// keyFor returns the key that types a character. Package kb uses the characters beyond ASCII as codes for other keys.
func keyFor(character rune) *kb.Key {
	if key := kb.Keys[character]; key != nil && character <= unicode.MaxASCII {
		return key
	}
	return &kb.Key{Key: string(character), Text: string(character), Print: true}
}

// keyNamed returns the key for a character or for a name such as Enter. With a modifier held, Shift decides the case.
func keyNamed(name string, held int) (*kb.Key, error) {
	if runes := []rune(name); len(runes) == 1 {
		if held&shift != 0 {
			runes[0] = unicode.ToUpper(runes[0])
		} else if held != 0 {
			runes[0] = unicode.ToLower(runes[0])
		}
		return keyFor(runes[0]), nil
	}
	for _, key := range kb.Keys {
		if strings.EqualFold(key.Key, name) {
			return key, nil
		}
	}
	return nil, fmt.Errorf("there is no key %q; keys are named as Enter, Tab, ArrowDown or Control+a", name)
}

// press presses a key while the modifiers in held are down.
func (p *Page) press(ctx context.Context, name string, held int) error {
	key, err := keyNamed(name, held)
	if err == nil {
		_, err = p.callAll(ctx, p.session, keystroke(key, held)...)
	}
	return err
}

// keystroke returns the events of one key going down and up.
func keystroke(key *kb.Key, held int) []cdp.Command {
	up := cdp.Params{
		"type":                  "keyUp",
		"key":                   key.Key,
		"code":                  key.Code,
		"windowsVirtualKeyCode": key.Windows,
		"modifiers":             held,
	}
	down := maps.Clone(up)
	down["type"] = "rawKeyDown"
	if key.Print && held&^shift == 0 {
		down["type"] = "keyDown"
		down["text"] = key.Text
	}
	if command := menuCommands[shortcut{held: held, key: strings.ToLower(key.Key)}]; command != "" {
		down["commands"] = []string{command}
	}
	return []cdp.Command{
		{Method: "Input.dispatchKeyEvent", Params: down},
		{Method: "Input.dispatchKeyEvent", Params: up},
	}
}

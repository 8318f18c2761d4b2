package tab

import (
	"context"
	"math"
	"strconv"
	"strings"
)

// Type gives a control a text as its value. It replaces what a field holds, picks a list's option, or sets a date, a
// colour or a slider.
func (a *Action) Type(ctx context.Context, ref, text string) error {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text) // A field knows only one kind of line break.
	e, rest, err := a.actOn(ctx, ref, "prepareTyping", text)
	if err != nil {
		return err
	}
	a.expectValue(e)
	switch rest.Str {
	case "keys":
		return a.page.typeText(ctx, text)
	case "steps":
		wanted, _ := strconv.ParseFloat(
			strings.TrimSpace(text),
			64,
		) // Reading back catches what only JavaScript parses.
		return a.page.stepTo(ctx, e.frame, wanted)
	}
	return nil
}

// Select makes the options with some labels the only selected ones of a list.
func (a *Action) Select(ctx context.Context, ref string, labels []string) error {
	e, _, err := a.actOn(ctx, ref, "selectOptions", labels)
	a.expectValue(e)
	return err
}

// expectValue has a control read back as soon as the page has taken its value in.
func (a *Action) expectValue(e element) {
	a.setsValue = true
	a.quietTime = briefQuiet
	a.expect(e, "does not hold what was asked for")
}

// stepTo presses arrow keys in a slider that the page has made itself, while each brings it nearer to a number.
func (p *Page) stepTo(ctx context.Context, f *frame, wanted float64) error {
	const maxSteps = 1000
	lastDistance := math.Inf(1)
	for range maxSteps {
		shown, err := p.run(ctx, f, toRead, "currentNumber")
		distance := math.Abs(wanted - shown.Num)
		if err != nil || distance == 0 || distance >= lastDistance {
			return err
		}
		lastDistance = distance
		key := "ArrowUp"
		if wanted < shown.Num {
			key = "ArrowDown"
		}
		if err := p.press(ctx, key, 0); err != nil {
			return err
		}
	}
	return nil
}

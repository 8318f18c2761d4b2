// Package controls is a page with every kind of form control, and the calls with which app-bridge and Playwright MCP
// work each. The benchmark times those calls, and a test of app-bridge checks that they leave the same values.
package controls

import (
	_ "embed"
	"encoding/json"
	"regexp"
)

// Page is the page's HTML. Its function values() returns all that the controls hold.
//
//go:embed page.html
var Page string

// Upload is the file that one step uploads from a server's working folder.
const Upload = "photo.txt"

//go:embed steps.json
var stepsJSON []byte

// A Step is one action, in each server's words.
type Step struct {
	Name       string
	Drawbridge []Call
	Playwright []Call `json:"Playwright MCP"`
}

// A Call is a tool call in which "@Name" stands for the reference of the control with that name.
type Call struct {
	Tool      string
	Arguments map[string]any
}

// Steps returns the steps. Done in this order, each changes a value.
func Steps() (steps []Step) {
	if err := json.Unmarshal(stepsJSON, &steps); err != nil {
		panic(err)
	}
	return steps
}

// ArgumentsFor returns the call's arguments, with the references that either server's snapshot of the page has.
func (c Call) ArgumentsFor(snapshot string) map[string]any {
	arguments := map[string]any{}
	for name, value := range c.Arguments {
		arguments[name] = value
		if text, isText := value.(string); isText && text[0] == '@' {
			line := regexp.MustCompile(`(?m)^[ -]*(\w+|datetime-local) "` + text[1:] + `".*?\[(?:ref=)?(\w*e\d+)\]`)
			for _, found := range line.FindAllStringSubmatch(snapshot, -1) {
				if found[1] != "text" { // That is the label's own line.
					arguments[name] = found[2]
				}
			}
		}
	}
	return arguments
}

package main

import (
	"errors"
	"path/filepath"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/bench/controls"
)

// keyByKey has the peer press real keys too. In the other steps it sets a text all at once.
var keyByKey = controls.Step{
	Name: "Text, key by key on both sides",
	Drawbridge: []controls.Call{
		{Tool: "app_interact", Arguments: object{"action": "type", "ref": "@Name", "text": "Ada Lovelace"}},
	},
	Playwright: []controls.Call{
		{Tool: "browser_type", Arguments: object{"target": "@Name", "text": "Ada Lovelace", "slowly": true}},
	},
}

// formRows times an action on each kind of form control, and counts the bytes of the replies.
func formRows() (rows []row) {
	for _, step := range append(controls.Steps(), keyByKey) {
		rows = append(rows, row{
			name: step.Name, unit: "ms", target: 2, samples: 2,
			prepare: onForm(func(f form) (float64, error) {
				took, _, err := f.perform(step)
				return millis(took, err)
			}),
		})
	}
	return append(rows, row{
		name: "The snapshot", unit: "bytes", target: 1, samples: 1,
		prepare: onForm(func(f form) (float64, error) { return float64(len(f.snapshot)), nil }),
	}, row{
		name: "The replies to all actions", unit: "bytes", target: 1, samples: 1,
		prepare: onForm(form.sizeOfReplies),
	})
}

// A form is the page of controls, as one server has it open.
type form struct {
	*subject
	snapshot string
}

// onForm returns a preparer that opens the page of controls, and takes its samples there.
func onForm(sample func(form) (float64, error)) preparer {
	return func(s *subject) (sampler, error) {
		d := drivers[s.name]
		_, err := s.do(d.navigate(pages().URL+"/controls"), "")
		snapshot, _, snapshotErr := s.text(d.snapshot)
		err = errors.Join(err, snapshotErr, putFile(filepath.Join(s.work, controls.Upload), "a photo"))
		return func() (float64, error) { return sample(form{subject: s, snapshot: snapshot}) }, err
	}
}

// text makes a call that must succeed, and returns the text of its reply.
func (s *subject) text(c call) (string, time.Duration, error) {
	raw, took, err := s.request("tools/call", object{"name": c.tool, "arguments": c.arguments})
	text := gjson.GetBytes(raw, "content.0.text").Str
	if gjson.GetBytes(raw, "isError").Bool() {
		err = errors.New(c.tool + " answered " + text)
	}
	return text, took, err
}

// perform does a step, and returns the time and the bytes of its replies.
func (f form) perform(step controls.Step) (took time.Duration, size int, err error) {
	calls := step.Playwright
	if f.name == "Drawbridge" {
		calls = step.Drawbridge
	}
	for _, c := range calls {
		text, callTook, err := f.text(call{c.Tool, c.ArgumentsFor(f.snapshot)})
		if err != nil {
			return 0, 0, err
		}
		took += callTook
		size += len(text)
	}
	return took, size, nil
}

// sizeOfReplies does every step, and returns the bytes of all replies.
func (f form) sizeOfReplies() (total float64, err error) {
	for _, step := range controls.Steps() {
		_, size, err := f.perform(step)
		if err != nil {
			return 0, err
		}
		total += float64(size)
	}
	return total, nil
}

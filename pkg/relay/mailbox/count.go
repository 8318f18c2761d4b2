package mailbox

import (
	"fmt"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// Counts are the sizes of the queues.
type Counts struct {
	Jobs       int `json:"jobsWaiting"`
	Running    int `json:"running"`
	ForCode    int `json:"waitingForCode"`
	ForDesktop int `json:"waitingForDesktop"`
	Completed  int `json:"completed"`
	Failed     int `json:"failed"`
	Cancelled  int `json:"cancelled"`
	SetAside   int `json:"setAside"`
}

func (c Counts) String() string {
	const format = "%s waiting, %d running, %d for Code, %d for Desktop, " +
		"%d completed, %d failed, %d cancelled, %d set aside"
	return fmt.Sprintf(format,
		reply.Count(c.Jobs, "job"), c.Running, c.ForCode, c.ForDesktop, c.Completed, c.Failed, c.Cancelled, c.SetAside)
}

// Count returns the sizes of the queues, from the files' names alone. It needs no key, and changes nothing.
func Count(s policy.Settings) Counts {
	b := &Box{dir: Dir(s)}
	c := Counts{
		Completed: len(b.files(Completed)),
		Failed:    len(b.files(Failed)),
		SetAside:  len(b.files(rejectedFolder)) / 2, // Each has a note beside it.
	}
	for _, mark := range b.files(cancelFolder) {
		if b.has(string(Failed) + "/" + mark) {
			c.Failed--
			c.Cancelled++
		}
	}
	for _, folder := range []Status{Pending, Running} {
		for _, file := range b.files(folder) {
			name, _ := parseName(file)
			switch {
			case name.queue == "":
			case name.queue == Code:
				c.ForCode++
			case name.queue == Desktop:
				c.ForDesktop++
			case folder == Pending:
				c.Jobs++
			default:
				c.Running++
			}
		}
	}
	return c
}

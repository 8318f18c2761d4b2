package doctor

import (
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/setup/clients"
)

// The levels of an Item. A warning may be harmless; a fault keeps something from working.
const (
	OK      = "ok"
	Note    = "note"
	Warning = "warning"
	Fault   = "fault"
)

// A Report is all that Examine found. It holds none of the secrets in the entries.
type Report struct {
	Faults   int `json:"faults"`
	Warnings int `json:"warnings"`
	// Repaired is for the caller to fill with what Repair returned.
	Repaired []string   `json:"repaired,omitempty"`
	Sections []*Section `json:"sections"`
}

// A Section is about one client, one config file or one topic.
type Section struct {
	Title string `json:"title"`
	Items []Item `json:"items"`
}

// An Item is one finding.
type Item struct {
	// Level is OK, Note, Warning or Fault.
	Level string `json:"level"`
	// Code names the kind of finding, for programs.
	Code string `json:"code"`
	// Subject is what the finding is about, such as a server's name. It is empty for a whole file.
	Subject string `json:"subject,omitempty"`
	Text    string `json:"text"`
	// Detail is what a server printed.
	Detail string `json:"detail,omitempty"`
	// Fix says what the person should do.
	Fix string `json:"fix,omitempty"`
	// Repairable says that Repair makes the Fix.
	Repairable bool `json:"repairable,omitempty"`
	// Server is set on the item which says that a server answered.
	Server *Health `json:"server,omitempty"`
	// Usage has the entries of the state folder, largest first.
	Usage []Usage `json:"usage,omitempty"`

	// repair makes the Fix in the config in memory.
	repair func() error
	// isGuess marks a finding that is dropped if the server answers all the same.
	isGuess bool
}

// Health has the measurements of a server that answered.
type Health struct {
	// StartMillis is the time from its start to the end of its tool list.
	StartMillis int64 `json:"startMs"`
	Tools       int   `json:"tools"`
	ListBytes   int   `json:"toolListBytes"`
}

func okay(code, text string) Item { return Item{Level: OK, Code: code, Text: text} }

func note(code, text string) Item { return Item{Level: Note, Code: code, Text: text} }

func warning(code, text, fix string) Item {
	return Item{Level: Warning, Code: code, Text: text, Fix: fix}
}

func fault(code, text, fix string) Item { return Item{Level: Fault, Code: code, Text: text, Fix: fix} }

// repairedBy returns the item with a repair that makes its Fix.
func (i Item) repairedBy(repair func() error) Item {
	i.Repairable = true
	i.repair = repair
	return i
}

// asGuess returns the item marked to be dropped if the server answers all the same.
func (i Item) asGuess() Item {
	i.isGuess = true
	return i
}

// add appends a finding about a subject.
func (s *Section) add(subject string, item Item) {
	item.Subject = subject
	s.Items = append(s.Items, item)
}

// newReport drops the empty sections, masks the servers' secrets in the others, and counts faults and warnings.
func newReport(sections []*Section, servers []*server) Report {
	mask, maskFix := maskersFor(servers)
	report := Report{Sections: slices.DeleteFunc(sections, func(s *Section) bool { return len(s.Items) == 0 })}
	for _, section := range report.Sections {
		for i := range section.Items {
			item := &section.Items[i]
			item.Text = mask(item.Text)
			item.Fix = maskFix(item.Fix)
			item.Detail = lastLines(mask(item.Detail))
			switch item.Level {
			case Fault:
				report.Faults++
			case Warning:
				report.Warnings++
			}
		}
	}
	return report
}

// maskersFor returns two functions that hide the servers' secrets. mask is for any text. maskFix is for a Fix, which
// may quote arguments but never env, and which would be spoilt if a value from env, such as a PATH, were hidden in it.
func maskersFor(servers []*server) (mask, maskFix func(string) string) {
	var entries, commands []clients.Entry
	for _, s := range servers {
		entries = append(entries, s.written, s.entry)
		commands = append(commands, clients.Entry{Command: s.entry.Command, Args: s.entry.Args})
	}
	return clients.Masker(entries), clients.Masker(commands)
}

// lastLines returns the end of what a server printed. It drops blank lines and the frames of a stack trace, which
// would push the message out.
func lastLines(printed string) string {
	const maxLines, maxLineLength = 12, 300
	var kept []string
	for line := range strings.Lines(printed) {
		if trimmed := strings.TrimSpace(line); trimmed != "" && !strings.HasPrefix(trimmed, "at ") {
			kept = append(kept, reply.Clip(strings.TrimRight(line, "\r\n"), maxLineLength))
		}
	}
	return strings.Join(kept[max(len(kept)-maxLines, 0):], "\n")
}

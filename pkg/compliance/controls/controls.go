// Package controls maps findings to the SOC 2 controls in soc2.yaml, by the rules in topics.yaml. Start with Mapper.
package controls

import (
	"cmp"
	_ "embed"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
)

// A Topic is a family of scanner rules that bear on the same controls. It is an entry of topics.yaml.
type Topic struct {
	Name string
	// Rules lists the ids of rules that belong to the topic.
	Rules []string
	// Match is a regular expression for further findings. It is tried on the rule, the title and the CWEs.
	Match string
	// Severity is for findings that their scanner does not rate.
	Severity string
	// Fix says how to close a finding, and Effort how long that takes, from 1 for minutes to 3.
	Fix    string
	Effort int
	// Controls says why a finding bears on each control, by the control's id.
	Controls map[string]string

	pattern func() *regexp.Regexp // Match, compiled on first use
}

var (
	//go:embed soc2.yaml
	controlsFile []byte
	//go:embed topics.yaml
	topicsFile []byte

	allControls  = sync.OnceValue(func() []Control { return mustParse[[]Control](controlsFile) })
	topicsByKind = sync.OnceValue(loadTopics)
)

// loadTopics returns the topics of each kind of finding, in the order of topics.yaml.
func loadTopics() map[string][]*Topic {
	byKind := mustParse[map[string][]*Topic](topicsFile)
	for _, topics := range byKind {
		for _, topic := range topics {
			topic.pattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?i)" + topic.Match) })
		}
	}
	return byKind
}

// mustParse decodes one of the embedded YAML files.
func mustParse[T any](data []byte) (value T) {
	if err := yaml.Unmarshal(data, &value); err != nil {
		panic(err)
	}
	return value
}

// A Mapper finds the topics of findings, and caches its answers. Make one with Mapper{}. It is not safe for concurrent
// use.
type Mapper map[string]*Topic

// KindOf returns a finding's kind. Those in runs of the first release do not say it.
func KindOf(f scanners.Finding) string {
	return cmp.Or(f.Kind, scanners.KindOf(f.Scanner), scanners.Code)
}

// Topic returns the topic of a finding. Every finding has one.
func (m Mapper) Topic(f scanners.Finding) *Topic {
	description := f.Rule + " " + f.Title + " " + strings.Join(f.CWEs, " ")
	kind := KindOf(f)
	key := kind + " " + description
	if m[key] == nil {
		m[key] = chooseTopic(topicsByKind()[kind], f.Rule, description)
	}
	return m[key]
}

// chooseTopic returns the first topic that lists the rule, or else the first that matches the description, or else the
// last, which takes the rest.
func chooseTopic(topics []*Topic, rule, description string) *Topic {
	for _, topic := range topics {
		if slices.Contains(topic.Rules, rule) {
			return topic
		}
	}
	for _, topic := range topics {
		if topic.Match != "" && topic.pattern().MatchString(description) {
			return topic
		}
	}
	return topics[len(topics)-1]
}

// Apply sets a finding's controls from its topic, and its severity too if the scanner gave none.
func (m Mapper) Apply(f *scanners.Finding) {
	topic := m.Topic(*f)
	if f.Severity == "" {
		f.Severity = topic.Severity
	}
	f.Controls = slices.Sorted(maps.Keys(topic.Controls))
}

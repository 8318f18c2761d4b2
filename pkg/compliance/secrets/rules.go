package secrets

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	"github.com/spf13/viper"
	"github.com/zricethezav/gitleaks/v8/config"
	"github.com/zricethezav/gitleaks/v8/regexp"
)

// A rule is one of gitleaks's default rules. It is compiled on first use, since compiling all takes 100 ms and most
// texts need two or three.
type rule struct {
	id, regex string
	compiled  func() config.Rule
	// probe returns a quicker pattern that matches the same texts.
	probe func() *regexp.Regexp
}

// withoutLeadingName removes the optional name with which many of gitleaks's patterns start, and which makes them slow
// on base64. The result matches the same texts.
func withoutLeadingName(pattern string) string {
	const optionalName = `[\w.-]{0,50}?`
	const flagLength = len("(?i)")
	flags := ""
	for {
		pattern = strings.TrimPrefix(pattern, optionalName)
		if !strings.HasPrefix(pattern, "(?i)") && !strings.HasPrefix(pattern, "(?i:") {
			return flags + pattern
		}
		flags += pattern[:flagLength]
		pattern = pattern[flagLength:]
	}
}

// A keyword is lower-case text, without which gitleaks does not try a rule.
type keyword struct {
	text []byte
	rule *rule
}

// A ruleSet holds gitleaks's default rules, indexed by their keywords. It is safe for concurrent use.
type ruleSet struct {
	byID       map[string]*rule
	always     []*rule             // the rules that have no keyword
	allowlists []*config.Allowlist // those that apply to all rules
	// short holds the keywords of two bytes, and long the others, by a hash of their first three or four.
	short []keyword
	long  map[uint16][]keyword
	// inLong says which hashes are keys of long, and is quicker to ask.
	inLong [1 << 16]bool
}

// hash mixes four bytes into two, by Knuth's multiplicative method.
func hash(start uint32) uint16 { return uint16(start * 2654435761 >> 16) }

// must is for errors that only a fault in gitleaks's built-in config could cause.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// defaultRules reads gitleaks's built-in config, without compiling its rules.
func defaultRules() *ruleSet {
	var all config.ViperConfig
	if err := toml.Unmarshal([]byte(config.DefaultConfig), &all); err != nil {
		panic(err)
	}
	//nolint:staticcheck // gitleaks's own config uses the old AllowList.
	general := config.ViperConfig{AllowList: all.AllowList, Allowlists: all.Allowlists}
	set := &ruleSet{
		byID:       map[string]*rule{},
		long:       map[uint16][]keyword{},
		allowlists: must(general.Translate()).Allowlists,
	}
	for i, written := range all.Rules {
		compile := func() config.Rule {
			alone := config.ViperConfig{Rules: all.Rules[i : i+1]}
			compiled := must(alone.Translate()).Rules[written.ID]
			compiled.Keywords = nil // They have been looked for already.
			return compiled
		}
		probe := func() *regexp.Regexp { return regexp.MustCompile(withoutLeadingName(written.Regex)) }
		r := &rule{
			id:       written.ID,
			regex:    written.Regex,
			compiled: sync.OnceValue(compile),
			probe:    sync.OnceValue(probe),
		}
		set.add(r, written.Keywords)
	}
	return set
}

// add indexes a rule by its id and its keywords.
func (s *ruleSet) add(r *rule, keywords []string) {
	s.byID[r.id] = r
	if len(keywords) == 0 {
		s.always = append(s.always, r)
	}
	for _, word := range keywords {
		k := keyword{text: []byte(strings.ToLower(word)), rule: r}
		if len(word) < 3 {
			s.short = append(s.short, k)
			continue
		}
		var start [4]byte // For a keyword of three bytes, the last is zero.
		copy(start[:], k.text)
		h := hash(binary.LittleEndian.Uint32(start[:]))
		s.long[h] = append(s.long[h], k)
		s.inLong[h] = true
	}
}

// addMentioned adds to rules each rule that has a keyword in the lower-case text.
func (s *ruleSet) addMentioned(lower []byte, rules map[*rule]bool) {
	for _, k := range s.short {
		if !rules[k.rule] && bytes.Contains(lower, k.text) {
			rules[k.rule] = true
		}
	}
	check := func(rest []byte, h uint16) {
		for _, k := range s.long[h] {
			if bytes.HasPrefix(rest, k.text) {
				rules[k.rule] = true
			}
		}
	}
	lower = append(lower, 0) // The padding lets a keyword of three bytes end the text.
	for rest := lower; len(rest) >= 4; rest = rest[1:] {
		start := binary.LittleEndian.Uint32(rest)
		ofFour, ofThree := hash(start), hash(start&0xFFFFFF)
		if s.inLong[ofFour] || s.inLong[ofThree] {
			check(rest, ofFour)
			check(rest, ofThree)
		}
	}
}

// parseConfig reads a repository's .gitleaks.toml as gitleaks does, but follows no path or URL out of it. For a config
// that extends another file, it returns both the config and an error.
func parseConfig(text string) (parsed *config.Config, err error) {
	defer func() {
		if recover() != nil { // The cause would quote the pattern, which in an allowlist may be a secret.
			parsed, err = nil, errors.New("it has a pattern that does not compile, so it was not used")
		}
	}()
	var written config.ViperConfig
	reader := viper.New()
	reader.SetConfigType("toml")
	if reader.ReadConfig(strings.NewReader(text)) != nil || reader.Unmarshal(&written) != nil {
		return nil, errors.New("it is not a valid config, so it was not used")
	}
	var unfollowed error
	if written.Extend.Path != "" || written.Extend.URL != "" {
		written.Extend = config.Extend{UseDefault: true, DisabledRules: written.Extend.DisabledRules}
		unfollowed = errors.New("it extends another file, whose rules were not run")
	}
	translated, err := written.Translate()
	if err != nil {
		return nil, fmt.Errorf("it was not used: %w", err)
	}
	return &translated, unfollowed
}

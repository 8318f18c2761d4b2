package main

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

// A rule is one of gitleaks's own. Compiling all takes 100 ms, and most texts need two or three.
type rule struct {
	id, regex string
	compiled  func() config.Rule
	// probe matches the same texts. It lacks the optional name with which many patterns start, which makes them slow on base64.
	probe func() *regexp.Regexp
}

func probeOf(pattern string) func() *regexp.Regexp {
	const name = `[\w.-]{0,50}?`
	return sync.OnceValue(func() *regexp.Regexp {
		flags := ""
		for more := true; more; {
			pattern = strings.TrimPrefix(pattern, name)
			if more = strings.HasPrefix(pattern, "(?i)") || strings.HasPrefix(pattern, "(?i:"); more {
				flags, pattern = flags+pattern[:4], pattern[4:]
			}
		}
		return regexp.MustCompile(flags + pattern)
	})
}

type keyword struct {
	text []byte
	rule *rule
}

// A ruleSet finds the rules whose keywords a text holds.
type ruleSet struct {
	byID       map[string]*rule
	always     []*rule
	allowlists []*config.Allowlist
	// short has the keywords of two bytes, and long the others, by a hash of their first three or four.
	short []keyword
	long  map[uint16][]keyword
	taken [1 << 16]bool
}

func hash(start uint32) uint16 { return uint16(start * 2654435761 >> 16) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func defaultRules() *ruleSet {
	var all config.ViperConfig
	must(0, toml.Unmarshal([]byte(config.DefaultConfig), &all))
	general := config.ViperConfig{
		AllowList:  all.AllowList,
		Allowlists: all.Allowlists,
	} //nolint:staticcheck // its own config uses the old form
	set := &ruleSet{
		byID:       map[string]*rule{},
		long:       map[uint16][]keyword{},
		allowlists: must(general.Translate()).Allowlists,
	}
	for i, written := range all.Rules {
		r := &rule{written.ID, written.Regex, sync.OnceValue(func() config.Rule {
			alone := config.ViperConfig{Rules: all.Rules[i : i+1]}
			compiled := must(alone.Translate()).Rules[written.ID]
			compiled.Keywords = nil // they have been looked for already
			return compiled
		}), probeOf(written.Regex)}
		if set.byID[r.id] = r; len(written.Keywords) == 0 {
			set.always = append(set.always, r)
		}
		for _, word := range written.Keywords {
			if k := (keyword{[]byte(strings.ToLower(word)), r}); len(word) < 3 {
				set.short = append(set.short, k)
			} else {
				h := hash(binary.LittleEndian.Uint32([]byte(string(k.text) + "\x00")))
				set.long[h], set.taken[h] = append(set.long[h], k), true
			}
		}
	}
	return set
}

// mentioned adds the rules that have a keyword in some lower-case text.
func (s *ruleSet) mentioned(lower []byte, rules map[*rule]bool) {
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
	lower = append(lower, 0)
	for rest := lower; len(rest) >= 4; rest = rest[1:] {
		start := binary.LittleEndian.Uint32(rest)
		if four, three := hash(start), hash(start&0xFFFFFF); s.taken[four] || s.taken[three] {
			check(rest, four)
			check(rest, three)
		}
	}
}

// ownConfig reads a repository's .gitleaks.toml as gitleaks does, but follows no path out of it. It may give both a config and an error.
func ownConfig(text string) (own *config.Config, err error) {
	defer func() {
		if recover() != nil { // the cause would quote the pattern, which in an allowlist may be a secret
			own, err = nil, errors.New("it has a pattern that does not compile, so it was not used")
		}
	}()
	var written config.ViperConfig
	reader := viper.New()
	reader.SetConfigType("toml")
	if err = reader.ReadConfig(strings.NewReader(text)); err == nil {
		err = reader.Unmarshal(&written)
	}
	if err != nil {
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

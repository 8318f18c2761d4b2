package main

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/zricethezav/gitleaks/v8/config"
	"github.com/zricethezav/gitleaks/v8/detect"
	"github.com/zricethezav/gitleaks/v8/detect/codec"
	"github.com/zricethezav/gitleaks/v8/report"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/wire"
	"github.com/drawbridge-mcp/drawbridge/pkg/search/regex"
)

const (
	// gitleaks's time grows with the square of a text's findings, so it gets parts. They overlap by more than the longest key.
	partSize, overlap = 128 << 10, 32 << 10
	fewLines          = 8
	decodeDepth       = 5 // as in gitleaks's command
	guessableLength   = 20
)

type passage = detect.Fragment //nolint:staticcheck // version 8 takes no other

// A finder is for one goroutine. It always runs gitleaks's own rules, so a repository's config can add findings or waive them, but hide none.
type finder struct {
	rules       *ruleSet
	usual, own  *detect.Detector
	hasOwnRules bool
	lower       []byte
}

func newDetector(c config.Config) *detect.Detector {
	d := detect.NewDetector(c)
	d.MaxDecodeDepth, d.IgnoreGitleaksAllow = decodeDepth, true
	return d
}

// newFinder takes the detector of the repository's config, if there is one.
func newFinder(rules *ruleSet, own *detect.Detector) *finder {
	f := &finder{rules: rules, usual: newDetector(config.Config{Allowlists: rules.allowlists}), own: own}
	if own != nil {
		for id, r := range own.Config.Rules {
			f.hasOwnRules = f.hasOwnRules || rules.byID[id] == nil ||
				r.Regex != nil && r.Regex.String() != rules.byID[id].regex
		}
	}
	return f
}

func (f *finder) judge(piece wire.Piece) wire.Verdict {
	verdict := wire.Verdict{Number: piece.Number}
	if slices.ContainsFunc(f.rules.allowlists, func(a *config.Allowlist) bool { return a.PathAllowed(piece.Path) }) {
		verdict.PassedOver = true
		return verdict
	}
	seen := map[wire.Leak]bool{}
	for rest, line := piece.Text, piece.FirstLine; len(rest) > 0; {
		own, size, more := len(rest), partSize, overlap
		if bytes.Count(rest[:min(own, partSize)], []byte("\n")) < fewLines { // each finding costs a pass over its line
			size, more = partSize/8, overlap/4
		}
		if own > size+more {
			own = cmp.Or(bytes.LastIndexByte(rest[:size], '\n')+1, size)
		}
		part := rest[:min(own+more, len(rest))]
		for _, leak := range f.leaks(piece, part, own, line) {
			if !seen[leak] {
				seen[leak], verdict.Leaks = true, append(verdict.Leaks, leak)
			}
		}
		rest, line = rest[own:], line+bytes.Count(rest[:own], []byte("\n"))
	}
	slices.SortFunc(verdict.Leaks, func(a, b wire.Leak) int {
		return cmp.Or(a.Line-b.Line, strings.Compare(a.Rule, b.Rule), strings.Compare(a.Sum, b.Sum))
	})
	return verdict
}

// leaks gives those that start in the first own bytes of a part.
func (f *finder) leaks(piece wire.Piece, part []byte, own, line int) (leaks []wire.Leak) {
	suspect := f.suspects(piece.Path, part)
	if !suspect && !f.hasOwnRules {
		return nil
	}
	// gitleaks miscounts a last line that has no ending.
	fragment := passage{Raw: string(part) + "\n", FilePath: piece.Path, CommitSHA: piece.Commit, StartLine: line}
	lastLine, lastColumn := line+bytes.Count(part[:own], []byte("\n")), own-bytes.LastIndexByte(part[:own], '\n')
	add := func(findings []report.Finding, waiver string) {
		taken := map[string]bool{}
		for _, found := range findings {
			// A match with encoded text in it comes again once that is decoded.
			at := fmt.Sprint(found.RuleID, " ", found.StartLine, found.StartColumn, found.EndLine, found.EndColumn)
			if taken[at] || found.StartLine > lastLine ||
				found.StartLine == lastLine && found.StartColumn > lastColumn+1 {
				continue
			}
			taken[at] = true
			leak := wire.Leak{
				Rule:     found.RuleID,
				Title:    found.Description,
				Line:     max(found.StartLine, 1),
				EndLine:  max(found.EndLine, found.StartLine, 1),
				Sum:      sum(found.Secret),
				Identity: sum(found.Secret),
				Waiver:   waiver,
			}
			if name, _, _ := strings.Cut(found.Match, found.Secret); len(found.Secret) < guessableLength {
				leak.Identity = sum(strings.Join(strings.Fields(name), ""))
			}
			if strings.Contains(found.Line, "gitleaks:allow") {
				leak.Waiver = "a gitleaks:allow comment"
			}
			leaks = append(leaks, leak)
		}
	}
	var usual []report.Finding
	if suspect {
		usual = f.detect(fragment)
	}
	if f.own == nil {
		add(usual, "")
		return leaks
	}
	type place struct {
		line   int
		secret string
	}
	standing, isStanding := f.own.Detect(fragment), map[place]bool{}
	for _, found := range standing {
		isStanding[place{found.StartLine, found.Secret}] = true
	}
	add(standing, "")
	add(
		slices.DeleteFunc(
			usual,
			func(found report.Finding) bool { return isStanding[place{found.StartLine, found.Secret}] },
		),
		".gitleaks.toml",
	)
	return leaks
}

func sum(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// suspects is true of every text in which gitleaks's own rules find something, and is much quicker than they are.
func (f *finder) suspects(path string, text []byte) bool {
	mentioned, lower := map[*rule]bool{}, f.lowered(text)
	f.rules.mentioned(lower, mentioned)
	for r := range mentioned {
		if !slices.Contains(commonRules, r.id) && r.probe().Match(text) {
			return true
		}
	}
	return len(f.detect(passage{Raw: string(sieve(text, lower)), FilePath: path})) > 0
}

// detect runs only the rules that match the text, as it is or decoded.
func (f *finder) detect(fragment passage) []report.Finding {
	rules, decoder := map[string]config.Rule{}, codec.NewDecoder()
	for _, r := range f.rules.always {
		rules[r.id] = r.compiled()
	}
	var segments []*codec.EncodedSegment
	f.usual.Config.Rules, f.usual.MaxDecodeDepth = rules, 0
	for text, depth := fragment.Raw, 0; text != ""; depth++ {
		mentioned := map[*rule]bool{}
		f.rules.mentioned(f.lowered([]byte(text)), mentioned)
		for r := range mentioned {
			if r.probe().MatchString(text) {
				rules[r.id], f.usual.MaxDecodeDepth = r.compiled(), depth
			}
		}
		if text, segments = decoder.Decode(text, segments); len(segments) == 0 || depth == decodeDepth {
			break
		}
	}
	return f.usual.Detect(fragment)
}

// lowered keeps each byte in its place, and is valid until the next call.
func (f *finder) lowered(text []byte) []byte {
	f.lower = append(f.lower[:0], text...)
	lower := f.lower
	for i, b := range lower {
		lower[i] = regex.Lower[b]
	}
	return lower
}

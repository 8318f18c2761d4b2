package secrets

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
	// gitleaks's time grows with the square of a text's findings, so it gets the text in parts.
	partSize = 128 << 10
	// overlap is how far a part reaches into the next. It is more than the longest key.
	overlap = 32 << 10
	// A part with fewer lines than minLines is made smaller, since each finding costs a pass over its line.
	minLines = 8
	// decodeDepth is how many layers of encoding are undone, as in gitleaks's own command.
	decodeDepth = 5
	// A secret shorter than guessableLength could be guessed from its hash.
	guessableLength = 20
)

// A fragment is a text for gitleaks to search.
type fragment = detect.Fragment //nolint:staticcheck // Version 8 takes no other type.

// A finder searches pieces of text, for one goroutine. It always runs gitleaks's default rules, so a repository's
// config can add findings or waive them, but can hide none.
type finder struct {
	rules    *ruleSet
	standard *detect.Detector // runs the default rules; detect picks them anew for each text
	custom   *detect.Detector // runs the repository's config, and is nil if there is none
	// hasCustomRules says that the repository's config adds or changes a rule, so that no text can be skipped.
	hasCustomRules bool
	lower          []byte // the buffer of lowered
}

// newDetector returns a detector that also reports lines with a gitleaks:allow comment, to be listed as waived.
func newDetector(c config.Config) *detect.Detector {
	d := detect.NewDetector(c)
	d.MaxDecodeDepth = decodeDepth
	d.IgnoreGitleaksAllow = true
	return d
}

// newFinder returns a finder for the default rules. custom is the detector of the repository's config, or nil.
func newFinder(rules *ruleSet, custom *detect.Detector) *finder {
	f := &finder{rules: rules, standard: newDetector(config.Config{Allowlists: rules.allowlists}), custom: custom}
	if custom == nil {
		return f
	}
	for id, r := range custom.Config.Rules {
		if known := rules.byID[id]; known == nil || r.Regex != nil && r.Regex.String() != known.regex {
			f.hasCustomRules = true
		}
	}
	return f
}

// search returns the verdict on a piece, with its leaks in the order of their lines.
func (f *finder) search(piece wire.Piece) wire.Verdict {
	verdict := wire.Verdict{Number: piece.Number}
	if slices.ContainsFunc(f.rules.allowlists, func(a *config.Allowlist) bool { return a.PathAllowed(piece.Path) }) {
		verdict.PassedOver = true
		return verdict
	}
	seen := map[wire.Leak]bool{}
	line := piece.FirstLine
	for rest := piece.Text; len(rest) > 0; {
		p := firstPart(rest, line)
		for _, leak := range f.searchPart(piece, p) {
			if !seen[leak] {
				seen[leak] = true
				verdict.Leaks = append(verdict.Leaks, leak)
			}
		}
		rest = rest[p.size:]
		line = p.lastLine
	}
	slices.SortFunc(verdict.Leaks, func(a, b wire.Leak) int {
		return cmp.Or(a.Line-b.Line, strings.Compare(a.Rule, b.Rule), strings.Compare(a.Sum, b.Sum))
	})
	return verdict
}

// A part is a stretch of a piece that gitleaks searches at once.
type part struct {
	// text is the part's own bytes, of which there are size, followed by the overlap with the next part.
	text []byte
	size int
	// firstLine is the line on which the part starts, and lastLine the one on which the next part does.
	firstLine, lastLine int
}

// firstPart returns the first part of a text that starts on the given line. It ends with a line where it can.
func firstPart(text []byte, line int) part {
	maxSize, extra := partSize, overlap
	if bytes.Count(text[:min(len(text), partSize)], []byte("\n")) < minLines {
		maxSize, extra = partSize/8, overlap/4
	}
	size := len(text)
	if size > maxSize+extra {
		size = cmp.Or(bytes.LastIndexByte(text[:maxSize], '\n')+1, maxSize)
	}
	return part{
		text:      text[:min(size+extra, len(text))],
		size:      size,
		firstLine: line,
		lastLine:  line + bytes.Count(text[:size], []byte("\n")),
	}
}

// searchPart returns the leaks that start in a part. Those that only the default rules find, when the repository has a
// config, are marked as waived by it.
func (f *finder) searchPart(piece wire.Piece, p part) []wire.Leak {
	unescaped := unescapedLines(p.text)
	isSuspect := f.suspects(piece.Path, p.text) || (unescaped != nil && f.suspects(piece.Path, unescaped))
	if !isSuspect && !f.hasCustomRules {
		return nil
	}
	// The newline is added because gitleaks miscounts a last line that has no ending.
	text := fragment{Raw: string(p.text) + "\n", FilePath: piece.Path, CommitSHA: piece.Commit, StartLine: p.firstLine}
	var byDefault []report.Finding
	if isSuspect {
		byDefault = withEscaped(text, unescaped, f.detect)
	}
	if f.custom == nil {
		return p.leaks(byDefault, "")
	}
	type place struct {
		line   int
		secret string
	}
	standing := withEscaped(text, unescaped, f.custom.Detect)
	isStanding := map[place]bool{}
	for _, found := range standing {
		isStanding[place{line: found.StartLine, secret: found.Secret}] = true
	}
	waived := slices.DeleteFunc(byDefault, func(found report.Finding) bool {
		return isStanding[place{line: found.StartLine, secret: found.Secret}]
	})
	return append(p.leaks(standing, ""), p.leaks(waived, ".gitleaks.toml")...)
}

// leaks converts the findings that start in the part's own bytes. Those in the overlap are left to the next part.
func (p part) leaks(findings []report.Finding, waiver string) []wire.Leak {
	lastColumn := p.size - bytes.LastIndexByte(p.text[:p.size], '\n')
	var leaks []wire.Leak
	seen := map[string]bool{} // A match with encoded text in it comes again once that is decoded.
	for _, found := range findings {
		place := fmt.Sprint(found.RuleID, " ", found.StartLine, found.StartColumn, found.EndLine, found.EndColumn)
		inOverlap := found.StartLine > p.lastLine || found.StartLine == p.lastLine && found.StartColumn > lastColumn+1
		if !seen[place] && !inOverlap {
			seen[place] = true
			leaks = append(leaks, newLeak(found, waiver))
		}
	}
	return leaks
}

// newLeak describes one of gitleaks's findings without its secret.
func newLeak(found report.Finding, waiver string) wire.Leak {
	secretSum := sum(found.Secret)
	leak := wire.Leak{
		Rule:     found.RuleID,
		Title:    found.Description,
		Line:     max(found.StartLine, 1),
		EndLine:  max(found.EndLine, found.StartLine, 1),
		Sum:      secretSum,
		Identity: secretSum,
		Waiver:   waiver,
	}
	if len(found.Secret) < guessableLength {
		name, _, _ := strings.Cut(found.Match, found.Secret)
		leak.Identity = sum(strings.Join(strings.Fields(name), ""))
	}
	if strings.Contains(found.Line, "gitleaks:allow") {
		leak.Waiver = "a gitleaks:allow comment"
	}
	return leak
}

// sum returns a text's SHA-256 in hex.
func sum(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// suspects reports whether the default rules might find something in a text. It is true for every text in which they
// do, and is much quicker than they are.
func (f *finder) suspects(path string, text []byte) bool {
	lower := f.lowered(text)
	mentioned := map[*rule]bool{}
	f.rules.addMentioned(lower, mentioned)
	for r := range mentioned {
		if !slices.Contains(commonRules, r.id) && r.probe().Match(text) {
			return true
		}
	}
	plain, encoded := sieve(text, lower)
	return len(f.detectDown(fragment{Raw: string(plain), FilePath: path}, 0)) > 0 ||
		(encoded != nil && len(f.detect(fragment{Raw: string(encoded), FilePath: path})) > 0)
}

func (f *finder) detect(input fragment) []report.Finding { return f.detectDown(input, decodeDepth) }

// detectDown runs gitleaks with only those default rules that match the text, as it is or decoded up to maxDepth times,
// and has it decode no deeper than they need.
func (f *finder) detectDown(input fragment, maxDepth int) []report.Finding {
	rules := map[string]config.Rule{}
	for _, r := range f.rules.always {
		rules[r.id] = r.compiled()
	}
	decoder := codec.NewDecoder()
	var segments []*codec.EncodedSegment
	neededDepth := 0
	text := input.Raw
	for depth := 0; text != ""; depth++ {
		mentioned := map[*rule]bool{}
		f.rules.addMentioned(f.lowered([]byte(text)), mentioned)
		for r := range mentioned {
			if r.probe().MatchString(text) {
				rules[r.id] = r.compiled()
				neededDepth = depth
			}
		}
		if depth == maxDepth {
			break
		}
		if text, segments = decoder.Decode(text, segments); len(segments) == 0 {
			break
		}
	}
	f.standard.Config.Rules = rules
	f.standard.MaxDecodeDepth = neededDepth
	return f.standard.Detect(input)
}

// lowered returns the text in lower case, with each byte in its place. The result is valid until the next call.
func (f *finder) lowered(text []byte) []byte {
	f.lower = append(f.lower[:0], text...)
	lower := f.lower
	for i, b := range lower {
		lower[i] = regex.Lower[b]
	}
	return lower
}

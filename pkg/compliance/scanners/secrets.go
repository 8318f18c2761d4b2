package scanners

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/h2non/filetype"

	"github.com/drawbridge-mcp/drawbridge/internal/catalog"
	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/wire"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/pkg/textfile"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

const configFile, ignoreFile = ".gitleaks.toml", ".gitleaksignore"

// A leak is a finding as gitleaks's own report names its fields.
type leak struct {
	RuleID, Description, File string
	StartLine, EndLine        int
	Commit                    string `json:",omitempty"`
	Fingerprint               string
	WaivedBy                  string `json:",omitempty"`
}

func (s *scan) secrets(ctx context.Context) error {
	program, err := sandbox.FindHelper(s.policy, catalog.Finder)
	if err != nil {
		return &unrun{Missing, err.Error()}
	}
	if n := s.tree.skipped.Denied; n > 0 {
		s.Gaps = append(
			s.Gaps,
			Gap{
				"",
				"the policy hides " + reply.Count(n, "path") + "; DENIED_PATHS and the built-in rules say which",
				true,
			},
		)
	}
	for _, folder := range s.tree.skipped.Unreadable {
		s.Gaps = append(s.Gaps, Gap{tidyPath(folder), "it cannot be read", true})
	}
	config := s.optional(configFile)
	cache := loadCache(s.policy.Home, s.tree.root, program, config)
	f := &finder{scan: s, program: program, config: config}
	current, err := s.inFiles(ctx, f, cache)
	var past []placed
	if err == nil && s.History {
		if past, err = s.inHistory(ctx, f); err != nil && ctx.Err() == nil {
			s.gap("", fmt.Errorf("the history was not checked: %w", err))
			err = nil
		}
	}
	if ready, ended := f.finish(); ended != nil {
		err = ended
	} else if ready != nil {
		cache.Ready = *ready
	}
	if err == nil {
		cache.save(s.tree)
	}
	if s.Version = cache.Ready.Version; cache.Ready.ConfigProblem != "" {
		s.gap(configFile, cache.Ready.ConfigProblem)
	}
	s.report(append(current, past...))
	return err
}

func (s *scan) optional(rel string) string {
	content, err := s.tree.text(rel)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.gap(rel, err)
	}
	return content
}

// placed is the verdict on a file, or on what a commit added to it. It is filled in by the time the finder has finished.
type placed struct {
	file, commit string
	verdict      *wire.Verdict
}

func (s *scan) inFiles(ctx context.Context, f *finder, cache *cache) (all []placed, err error) {
	for i, listed := range s.tree.files {
		if i%500 == 0 {
			s.Progress(fmt.Sprintf("gitleaks: %d of %d files", i, len(s.tree.files)))
		}
		known := cache.Files[listed.rel]
		switch {
		case ctx.Err() != nil:
			return all, ctx.Err()
		case listed.info.IsLink(): // what it leads to is scanned under its own name, or is not of this repository
			s.PassedOver++
			continue
		case known == nil || !known.Stamp.Holds(listed.info):
			data, stamp, err := s.tree.read(listed.rel)
			content, isText := searchable(data, err == nil)
			if err != nil && (isText || !errors.Is(err, errTooLarge)) {
				s.gap(listed.rel, err)
				continue
			}
			if sum := sha256.Sum256(data); known == nil || known.Sum != sum {
				known = &verdictOnFile{Sum: sum, Verdict: wire.Verdict{PassedOver: true}}
				if isText {
					if err := f.ask(
						ctx,
						wire.Piece{Path: listed.rel, Text: content, FirstLine: 1},
						&known.Verdict,
					); err != nil {
						return all, err
					}
				}
			}
			known.Stamp, cache.Files[listed.rel], cache.changed = stamp, known, true
		}
		all = append(all, placed{listed.rel, "", &known.Verdict})
	}
	return all, nil
}

// searchable gives UTF-8 with LF endings. Data of no known binary format is searched too, so that a NUL hides nothing.
func searchable(data []byte, isWhole bool) (content []byte, ok bool) {
	if !isWhole {
		_, err := textfile.DetectStart(data, true)
		return nil, err == nil
	}
	if nuls := bytes.Count(data, []byte{0}); nuls > 0 {
		if decoded, encoding, err := textfile.Decode(data); err == nil && encoding.IsWide() {
			data = []byte(decoded)
		} else if kind, _ := filetype.Match(data); kind != filetype.Unknown {
			return nil, false
		} else if 3*nuls > len(data) { // UTF-32, or UTF-16 with no mark, as in a part of a commit
			data = bytes.ReplaceAll(data, []byte{0}, nil)
		}
	}
	if bytes.IndexByte(data, '\r') >= 0 {
		data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	}
	return data, true
}

func fingerprint(commit, file string, l wire.Leak) string {
	return strings.TrimPrefix(fmt.Sprintf("%s:%s:%s:%d", commit, file, l.Rule, l.Line), ":")
}

var commitPrefix = lazy.Regexp(`^[0-9a-f]{40,64}:`)

// ignored gives a test of whether .gitleaksignore names a leak. A fingerprint with a commit, as `gitleaks git` gives it, counts in
// the working tree too: for that secret if the history was read, and otherwise for that line.
func (s *scan) ignored(verdicts []placed) func(placed, wire.Leak) bool {
	named := map[string]bool{}
	for line := range strings.Lines(s.optional(ignoreFile)) {
		line = strings.TrimPrefix(strings.ReplaceAll(strings.TrimSpace(line), `\`, "/"), "./")
		if named[line] = true; !s.History {
			named[commitPrefix().ReplaceAllString(line, "")] = true
		}
	}
	for _, p := range verdicts {
		for _, l := range p.verdict.Leaks {
			if p.commit != "" && named[fingerprint(p.commit, p.file, l)] {
				named[l.Sum] = true
			}
		}
	}
	return func(p placed, l wire.Leak) bool { return named[l.Sum] || named[fingerprint("", p.file, l)] }
}

// report takes the files' verdicts before the history's, in which a secret counts only if it has not been listed.
func (s *scan) report(verdicts []placed) {
	isIgnored, seen, evidence := s.ignored(verdicts), map[string]bool{}, []leak{}
	for _, p := range verdicts {
		if p.commit == "" && p.verdict.PassedOver {
			s.PassedOver++
		} else if p.commit == "" {
			s.Checked++
		}
		for _, l := range p.verdict.Leaks {
			if p.commit != "" && (seen[l.Sum] || seen[p.file+l.Sum]) {
				continue
			} else if isIgnored(p, l) {
				l.Waiver = ignoreFile
			}
			seen[p.file+l.Sum], seen[l.Sum] = true, seen[l.Sum] || l.Waiver == ""
			s.Findings = append(
				s.Findings,
				Finding{
					Rule:     l.Rule,
					Title:    l.Title,
					File:     p.file,
					Line:     l.Line,
					Commit:   p.commit,
					Waiver:   l.Waiver,
					identity: l.Identity,
				},
			)
			if file := tidyPath(p.file); len(evidence) < mostFindings {
				evidence = append(
					evidence,
					leak{
						tidy(l.Rule),
						tidy(l.Title),
						file,
						l.Line,
						l.EndLine,
						p.commit,
						fingerprint(p.commit, file, l),
						l.Waiver,
					},
				)
			}
		}
	}
	s.Evidence = evidence
}

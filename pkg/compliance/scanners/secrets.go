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

// The files in which a repository configures gitleaks.
const (
	configFile = ".gitleaks.toml"
	ignoreFile = ".gitleaksignore"
)

// A leak is a finding as it is kept in the evidence, with the field names of gitleaks's own report.
type leak struct {
	RuleID, Description, File string
	StartLine, EndLine        int
	Commit                    string `json:",omitempty"`
	Fingerprint               string
	WaivedBy                  string `json:",omitempty"`
}

// secrets has drawbridge-finder search the tree's files for secrets, and the history too if the scan asks for that.
func (s *scan) secrets(ctx context.Context) error {
	program, err := sandbox.FindHelper(s.policy, catalog.Finder)
	if err != nil {
		return &notStartedError{status: Missing, reason: err.Error()}
	}
	s.addUnlistedGaps()
	config := s.readOptional(configFile)
	cache := loadCache(s.policy.Home, s.tree.root, program, config)
	f := &finder{scan: s, program: program, config: config}

	verdicts, err := s.searchFiles(ctx, f, cache)
	if err == nil && s.History {
		var past []locatedVerdict
		past, err = s.searchHistory(ctx, f)
		verdicts = append(verdicts, past...)
		if err != nil && ctx.Err() == nil {
			s.addGap("", fmt.Errorf("the history was not checked: %w", err))
			err = nil
		}
	}
	ready, finderErr := f.finish()
	if finderErr != nil {
		err = finderErr
	}
	if ready != nil {
		cache.Ready = *ready
	}
	if err == nil {
		cache.save(s.tree)
	}
	s.Version = cache.Ready.Version
	if cache.Ready.ConfigProblem != "" {
		s.addGap(configFile, cache.Ready.ConfigProblem)
	}
	s.recordLeaks(verdicts)
	return err
}

// addUnlistedGaps records the paths that could not be listed, which therefore no scanner saw.
func (s *scan) addUnlistedGaps() {
	if n := s.tree.skipped.Denied; n > 0 {
		reason := "the policy hides " + reply.Count(n, "path") + "; DENIED_PATHS and the built-in rules say which"
		s.Gaps = append(s.Gaps, Gap{Reason: reason, ByAll: true})
	}
	for _, folder := range s.tree.skipped.Unreadable {
		s.Gaps = append(s.Gaps, Gap{File: cleanPath(folder), Reason: "it cannot be read", ByAll: true})
	}
}

// readOptional returns a file's text, or "" if there is no such file. It records a gap if the file cannot be read.
func (s *scan) readOptional(rel string) string {
	content, err := s.tree.text(rel)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.addGap(rel, err)
	}
	return content
}

// A locatedVerdict is the verdict on a file or, if commit is set, on what that commit added to the file. The verdict
// is filled in by the time the finder has finished.
type locatedVerdict struct {
	file, commit string
	verdict      *wire.Verdict
}

// searchFiles returns a verdict for each file of the tree. It asks the finder only about those that the cache lacks.
func (s *scan) searchFiles(ctx context.Context, f *finder, cache *cache) ([]locatedVerdict, error) {
	const filesPerProgress = 500
	var verdicts []locatedVerdict
	for i, listed := range s.tree.files {
		if i%filesPerProgress == 0 {
			s.Progress(fmt.Sprintf("gitleaks: %d of %d files", i, len(s.tree.files)))
		}
		if err := ctx.Err(); err != nil {
			return verdicts, err
		}
		if listed.info.IsLink() { // Its target is scanned under its own name, or is not part of this repository.
			s.PassedOver++
			continue
		}
		verdict, err := s.searchFile(ctx, f, cache, listed)
		if err != nil {
			return verdicts, err
		}
		if verdict != nil {
			verdicts = append(verdicts, locatedVerdict{file: listed.rel, verdict: verdict})
		}
	}
	return verdicts, nil
}

// searchFile returns the cached verdict on a file, or one that the finder will fill in. If the file cannot be read, it
// records a gap and returns nil. An error means that the finder has failed.
func (s *scan) searchFile(ctx context.Context, f *finder, cache *cache, listed file) (*wire.Verdict, error) {
	entry := cache.Files[listed.rel]
	if entry != nil && entry.Stamp.Holds(listed.info) {
		return &entry.Verdict, nil
	}
	data, stamp, err := s.tree.read(listed.rel, f.content)
	f.content = data
	content, isText := searchable(data, err == nil)
	isLargeBinary := !isText && errors.Is(err, errTooLarge)
	if err != nil && !isLargeBinary {
		s.addGap(listed.rel, err)
		return nil, nil
	}
	var sum [sha256.Size]byte
	if entry != nil { // Most files never change, so a first scan is spared their sums.
		sum = sha256.Sum256(data)
	}
	if entry == nil || entry.Sum != sum {
		entry = &cacheEntry{Sum: sum, Verdict: wire.Verdict{PassedOver: true}}
		if isText {
			piece := wire.Piece{Path: listed.rel, Text: content, FirstLine: 1}
			if err := f.ask(ctx, piece, &entry.Verdict); err != nil {
				return nil, err
			}
		}
	}
	entry.Stamp = stamp
	cache.Files[listed.rel] = entry
	cache.changed = true
	return &entry.Verdict, nil
}

// searchable returns data as UTF-8 with LF endings, and reports whether it should be searched. Data of no known binary
// format is searched too, so that a NUL hides nothing. If data is only the start of a file, content is nil.
func searchable(data []byte, isWhole bool) (content []byte, ok bool) {
	if !isWhole {
		_, err := textfile.DetectStart(data, true)
		return nil, err == nil
	}
	if nuls := bytes.Count(data, []byte{0}); nuls > 0 {
		// The mark of UTF-16 is also how an MP3 may start.
		kind, _ := filetype.Match(data)
		if kind != filetype.Unknown && !bytes.HasPrefix(data, []byte("\xFF\xFE")) {
			return nil, false
		}
		if decoded, encoding, err := textfile.Decode(data); err == nil && encoding.IsWide() {
			data = []byte(decoded)
		} else if 3*nuls > len(data) { // UTF-32, or UTF-16 with no mark, as in a part of a commit
			data = bytes.ReplaceAll(data, []byte{0}, nil)
		}
	}
	if bytes.IndexByte(data, '\r') >= 0 {
		data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	}
	return data, true
}

// fingerprint returns the name by which a .gitleaksignore refers to a leak. The commit may be empty.
func fingerprint(commit, file string, l wire.Leak) string {
	return strings.TrimPrefix(fmt.Sprintf("%s:%s:%s:%d", commit, file, l.Rule, l.Line), ":")
}

var commitPrefix = lazy.Regexp(`^[0-9a-f]{40,64}:`)

// readIgnoreFile returns a function that reports whether .gitleaksignore names a leak in a file. A fingerprint with a
// commit, as "gitleaks git" prints it, counts in the working tree too: for that secret if the history was read, and
// otherwise for that line.
func (s *scan) readIgnoreFile(verdicts []locatedVerdict) func(file string, l wire.Leak) bool {
	named := map[string]bool{} // fingerprints, and the hashes of the secrets that they name in the history
	for line := range strings.Lines(s.readOptional(ignoreFile)) {
		line = strings.TrimPrefix(strings.ReplaceAll(strings.TrimSpace(line), `\`, "/"), "./")
		named[line] = true
		if !s.History {
			named[commitPrefix().ReplaceAllString(line, "")] = true
		}
	}
	for _, v := range verdicts {
		for _, l := range v.verdict.Leaks {
			if v.commit != "" && named[fingerprint(v.commit, v.file, l)] {
				named[l.Sum] = true
			}
		}
	}
	return func(file string, l wire.Leak) bool { return named[l.Sum] || named[fingerprint("", file, l)] }
}

// recordLeaks turns verdicts into findings and evidence, and counts the files. The verdicts on the working tree must
// come first, since a secret in the history is listed only if it has not been listed already.
func (s *scan) recordLeaks(verdicts []locatedVerdict) {
	isIgnored := s.readIgnoreFile(verdicts)
	standing := map[string]bool{} // the hashes of secrets that are listed with no waiver
	listed := map[string]bool{}   // the file and hash of every listed secret
	evidence, clean := []leak{}, 0
	for _, v := range verdicts {
		inHistory := v.commit != ""
		if !inHistory && v.verdict.PassedOver {
			s.PassedOver++
		} else if !inHistory {
			s.Checked++
			if v.verdict.Leaks == nil {
				clean++
			}
		}
		for _, l := range v.verdict.Leaks {
			if inHistory && (standing[l.Sum] || listed[v.file+l.Sum]) {
				continue
			}
			if isIgnored(v.file, l) {
				l.Waiver = ignoreFile
			}
			listed[v.file+l.Sum] = true
			if l.Waiver == "" {
				standing[l.Sum] = true
			}
			s.Findings = append(s.Findings, v.finding(l))
			if len(evidence) < maxFindings {
				evidence = append(evidence, v.evidence(l))
			}
		}
	}
	s.Evidence = evidence
	if clean > 0 {
		s.addPass("secrets", "No secret is in the file", reply.Count(clean, "file"), clean)
	}
}

// finding returns one of the verdict's leaks as a finding.
func (v locatedVerdict) finding(l wire.Leak) Finding {
	return Finding{
		Rule:     l.Rule,
		Title:    l.Title,
		File:     v.file,
		Line:     l.Line,
		Commit:   v.commit,
		Waiver:   l.Waiver,
		identity: l.Identity,
	}
}

// evidence returns one of the verdict's leaks as gitleaks would report it, without the secret.
func (v locatedVerdict) evidence(l wire.Leak) leak {
	file := cleanPath(v.file)
	return leak{
		RuleID:      cleanText(l.Rule),
		Description: cleanText(l.Title),
		File:        file,
		StartLine:   l.Line,
		EndLine:     l.EndLine,
		Commit:      v.commit,
		Fingerprint: fingerprint(v.commit, file, l),
		WaivedBy:    l.Waiver,
	}
}

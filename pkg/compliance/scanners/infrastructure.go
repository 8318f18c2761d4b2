package scanners

import (
	"context"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/internal/version"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners/commands"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// The files in sample have known faults. They are scanned along with a repository's, since some builds of a
// scanner lack part of its rules and do not say so.
//
//go:embed sample
var sample embed.FS

// An outsideScanner is a program of the person's that checks infrastructure.
type outsideScanner struct {
	// command is the name of its listed command, and of its program.
	command string
	// knows reports whether it checks a kind of file.
	knows func(kind string) bool
	// run scans the workspace's folder "files", which has the copies.
	run func(w *workspace, ctx context.Context, copies map[string]infrastructureFile) error
	// mustFind describes, by the rule that reports it, each fault in the sample.
	mustFind map[string]string
}

// scan checks those of the tree's infrastructure files that the scanner knows, unless its last verdict on them holds.
//
//nolint:revive // It has the shape of scan's own methods, beside which it is listed.
func (o outsideScanner) scan(s *scan, ctx context.Context) error {
	all := s.tree.infrastructure()
	copies := maps.Clone(all.copies)
	maps.DeleteFunc(copies, func(_ string, f infrastructureFile) bool { return !o.knows(f.kind) })
	defer func() { s.Gaps = append(s.Gaps, all.gaps...) }()
	if len(copies) == 0 {
		return nil
	}
	w, err := s.openWorkspace(o.command)
	if err != nil {
		return err
	}
	defer w.close()
	kept := keptVerdict{Basis: o.basis(w.fence.Program, copies), Result: s.Result}
	name := fmt.Sprintf("%.8x-%s", sha256.Sum256([]byte(s.tree.root)), o.command)
	path := filepath.Join(s.policy.Home, "cache", "infrastructure", name)
	if kept.load(path) {
		return nil
	}
	if err := o.scanCopies(ctx, w, copies); err != nil {
		return err
	}
	s.identify()
	kept.save(path)
	return nil
}

// scanCopies runs the scanner on the copies and the sample, and records a gap if it has missed a fault in the sample.
func (o outsideScanner) scanCopies(ctx context.Context, w *workspace, copies map[string]infrastructureFile) error {
	if err := w.prepare(ctx); err != nil {
		return err
	}
	for copied, f := range copies {
		if err := w.put("files/"+copied, f.content); err != nil {
			w.addGap(originalOf(copied), err)
		}
	}
	entries, _ := sample.ReadDir("sample") // Reading embedded files cannot fail.
	for _, entry := range entries {
		content, _ := sample.ReadFile("sample/" + entry.Name())
		if err := w.put("files/"+w.sampleFolder+strings.TrimSuffix(entry.Name(), ".txt"), string(content)); err != nil {
			return err
		}
	}
	// A scanner loads a config from its working and home folders too, so both are an empty folder.
	if err := w.put("empty/.keep", ""); err != nil {
		return err
	}
	w.env = []string{"HOME=" + w.emptyFolder(), "USERPROFILE=" + w.emptyFolder()}
	w.Checked = len(copies)
	if err := o.run(w, ctx, copies); err != nil {
		return err
	}
	missed := maps.Clone(o.mustFind)
	w.Findings = slices.DeleteFunc(w.Findings, func(f Finding) bool {
		if w.isSample(f.File) {
			delete(missed, f.Rule)
		}
		return w.isSample(f.File)
	})
	if len(missed) > 0 {
		const reason = "this build lacks rules: in a sample it missed %s; %s"
		faults := strings.Join(slices.Sorted(maps.Values(missed)), " and ")
		w.addGap("", fmt.Sprintf(reason, faults, commands.Programs[o.command]))
	}
	return nil
}

// basis sums up all that a verdict depends on: this release, the scanner's program and the files.
func (outsideScanner) basis(program string, copies map[string]infrastructureFile) string {
	sum := sha256.New()
	own, _ := os.Executable()
	for _, path := range []string{policy.RealPath(own), policy.RealPath(program)} {
		built, _ := nofollow.Stat(path)
		fmt.Fprintln(sum, version.Version, path, built.Size, built.ModTime.UnixNano())
	}
	for _, copied := range slices.Sorted(maps.Keys(copies)) {
		fmt.Fprintf(sum, "%q %d %s", copied, len(copies[copied].content), copies[copied].content)
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// A keptVerdict is a scanner's last result on a repository. It is stored in the state folder, where no tool can forge
// it.
type keptVerdict struct {
	Basis  string
	Time   time.Time
	Result *Result
}

// load fills in the Result from a file, if that has the same Basis, and reports whether it did. A scanner's libraries
// can change while its program does not, so a verdict holds only for a week.
func (k keptVerdict) load(path string) bool {
	var stored struct {
		Basis  string
		Time   time.Time
		Result json.RawMessage
	}
	data, _ := os.ReadFile(path) // With no file, there is no match.
	if json.Unmarshal(data, &stored) != nil || stored.Basis != k.Basis || time.Since(stored.Time) > 7*statefile.Day ||
		json.Unmarshal(stored.Result, k.Result) != nil {
		return false
	}
	k.Result.Started, k.Result.VerdictOf = nil, stored.Time
	return true
}

// save ignores a failure, which only slows the next scan.
func (k keptVerdict) save(path string) {
	k.Time = time.Now().UTC()
	if data, err := json.Marshal(k); err == nil {
		_ = statefile.Replace(path, data)
	}
	pruneCaches(filepath.Dir(path))
}

// excuseMissing marks one of checkov and Trivy as not needed, if it is missing and the other has had all of its files.
func excuseMissing(tree *Tree, checkov, trivy *Result) {
	isBeyondTrivy := func(f infrastructureFile) bool { return !trivyScanner.knows(f.kind) }
	excuse := func(missing, other *Result) {
		if missing.Status.Status == Missing && other.Ran() {
			missing.Status.Status, missing.Gaps = NotNeeded, nil
			missing.Reason = "it is not installed, and " + other.Scanner + " has had the same files"
		}
	}
	excuse(trivy, checkov)
	if !slices.ContainsFunc(slices.Collect(maps.Values(tree.infrastructure().copies)), isBeyondTrivy) {
		excuse(checkov, trivy)
	}
}

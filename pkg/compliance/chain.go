package compliance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// VerifyChain checks a copy or an archive of an audit chain in the allowed folders. With no path, or one inside
// Drawbridge's own chain, it checks that chain.
func (s *Service) VerifyChain(ctx context.Context, path string) (audit.Report, error) {
	own := audit.Dir(s.policy.Home)
	if path == "" || isWithin(own, path) {
		return audit.Verify(ctx, own), nil
	}
	place, err := s.policy.Resolve(path, policy.Read)
	if err != nil {
		return audit.Report{}, err
	}
	folder := place.Path
	if strings.HasSuffix(folder, ".jsonl") {
		folder = filepath.Dir(folder)
	}
	copied, err := s.copyChain(folder)
	if err != nil {
		return audit.Report{}, err
	}
	defer os.RemoveAll(copied)
	return relocated(audit.VerifyCopy(ctx, copied), copied, folder), nil
}

// isWithin reports whether a path as the model gave it leads to the folder or into it.
func isWithin(folder, path string) bool {
	full, err := policy.FullPath(path)
	return err == nil && policy.Within(policy.RealPath(folder), policy.RealPath(full))
}

// relocated returns a report on a temporary copy with the paths of the original.
func relocated(report audit.Report, copied, original string) audit.Report {
	relocate := func(text *string) { *text = strings.ReplaceAll(*text, copied, original) }
	relocate(&report.File)
	relocate(&report.Problem)
	for i := range report.Breaks {
		relocate(&report.Breaks[i].File)
		relocate(&report.Breaks[i].Problem)
	}
	for i := range report.Stretches {
		relocate(&report.Stretches[i].File)
	}
	for i := range report.Notes {
		relocate(&report.Notes[i])
	}
	return report
}

// copyPattern matches the temporary folders of copyChain.
const copyPattern = "chain[0-9]*"

// copyChain copies the chain's files from a folder to a temporary one, which the caller must remove. It follows no
// link, whereas audit.VerifyCopy would.
func (s *Service) copyChain(folder string) (string, error) {
	dir, err := nofollow.OpenDir(folder)
	if err != nil {
		return "", err
	}
	defer dir.Close()
	entries, listErr := dir.List()
	entries = slices.DeleteFunc(entries, func(e nofollow.Entry) bool { return !audit.IsChainFile(e.Name) })
	if len(entries) == 0 {
		err := fmt.Errorf("%s holds no audit chain, whose files are 000001.jsonl and head", folder)
		return "", errors.Join(listErr, err)
	}
	statefile.Prune(s.policy.Home, copyPattern, statefile.Day) // A killed bridge leaves its copy behind.
	copied, err := os.MkdirTemp(s.policy.Home, "chain")
	if err != nil {
		return "", err
	}
	for _, entry := range entries {
		if err := s.copyFile(dir, entry.Name, copied); err != nil {
			return "", errors.Join(err, os.RemoveAll(copied))
		}
	}
	return copied, nil
}

// copyFile copies the named file of dir into folder, if the policy allows it to be read.
func (s *Service) copyFile(dir *nofollow.Dir, name, folder string) error {
	if err := s.policy.CheckRead(dir.Join(name)); err != nil {
		return err
	}
	from, _, err := dir.Open(name, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.Create(filepath.Join(folder, name))
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}

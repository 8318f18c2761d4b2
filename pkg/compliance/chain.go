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

// VerifyChain checks Drawbridge's own audit chain, or a copy or an archive of one in the allowed folders.
func (s *Service) VerifyChain(ctx context.Context, path string) (audit.Report, error) {
	own := audit.Dir(s.policy.Home)
	if full, err := policy.FullPath(
		path,
	); path == "" ||
		err == nil && policy.Within(policy.RealPath(own), policy.RealPath(full)) {
		return audit.Verify(ctx, own), nil
	}
	place, err := s.policy.Resolve(path, policy.Read)
	if err != nil {
		return audit.Report{}, err
	}
	if strings.HasSuffix(place.Path, ".jsonl") {
		place.Path = filepath.Dir(place.Path)
	}
	copied, err := s.copyChain(place.Path)
	if err != nil {
		return audit.Report{}, err
	}
	defer os.RemoveAll(copied)
	return relocated(audit.VerifyCopy(ctx, copied), copied, place.Path), nil
}

// relocated returns a report on a temporary copy with the paths of the original.
func relocated(report audit.Report, copied, original string) audit.Report {
	paths := []*string{&report.File, &report.Problem}
	for i := range report.Breaks {
		paths = append(paths, &report.Breaks[i].File, &report.Breaks[i].Problem)
	}
	for i := range report.Stretches {
		paths = append(paths, &report.Stretches[i].File)
	}
	for i := range report.Notes {
		paths = append(paths, &report.Notes[i])
	}
	for _, path := range paths {
		*path = strings.ReplaceAll(*path, copied, original)
	}
	return report
}

// copyPattern matches the temporary folders of copyChain.
const copyPattern = "chain[0-9]*"

// copyChain is needed because audit.VerifyCopy follows links.
func (s *Service) copyChain(folder string) (copied string, err error) {
	dir, err := nofollow.OpenDir(folder)
	if err != nil {
		return "", err
	}
	defer dir.Close()
	entries, err := dir.List()
	entries = slices.DeleteFunc(entries, func(e nofollow.Entry) bool { return !audit.IsChainFile(e.Name) })
	if len(entries) == 0 {
		return "", errors.Join(
			err,
			fmt.Errorf("%s holds no audit chain, whose files are 000001.jsonl and head", folder),
		)
	}
	statefile.Prune(s.policy.Home, copyPattern, statefile.Day) // A killed bridge leaves its copy behind.
	if copied, err = os.MkdirTemp(s.policy.Home, "chain"); err != nil {
		return "", err
	}
	for _, entry := range entries {
		if err = s.policy.CheckRead(dir.Join(entry.Name)); err == nil {
			err = copyFile(dir, entry.Name, copied)
		}
		if err != nil {
			return "", errors.Join(err, os.RemoveAll(copied))
		}
	}
	return copied, nil
}

func copyFile(dir *nofollow.Dir, name, folder string) error {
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

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

func complianceSuites() []suite {
	ours := server{name: "Drawbridge", command: func(folders []string) []string {
		return append([]string{"compliance-bridge", "--read-only=false"}, folders...)
	}}
	servers := []server{ours, {name: "gitleaks"}}
	suites := []suite{
		{name: "compliance-bridge", servers: []server{ours, officialFilesystem, claudeServe}, rows: startRows()},
	}
	for _, copies := range []int{1, 5} {
		tree := &tree{copies: copies}
		name := fmt.Sprintf("secrets, Go's source × %d", copies)
		suites = append(suites, suite{name: name, servers: servers, rows: []row{
			{name: "First scan", unit: "ms", target: 2, samples: 1, prepare: tree.scanning(true)},
			{
				name: "Rescan after one file changed", unit: "ms", target: 10, samples: 1,
				prepare: tree.scanning(false),
			},
		}})
	}
	return append(suites, dependencySuite(ours), infrastructureSuite(ours))
}

func (t *tree) byGitleaks() (findings int, took time.Duration, err error) {
	began := time.Now()
	output, err := exec.Command("gitleaks", "dir", t.path, "--report-format=json", "--report-path=-", "--redact",
		"--exit-code=0").Output()
	took = time.Since(began)
	var report []struct{}
	if err == nil {
		err = json.Unmarshal(output, &report)
	}
	return len(report), took, err
}

// scanning checks that our server finds as many secrets as gitleaks. The other scanners are not installed.
func (t *tree) scanning(first bool) preparer {
	return func(s *subject) (sampler, error) {
		if err := t.make(s); err != nil {
			return nil, err
		}
		output := filepath.Join(t.path, ".compliance")
		if s.client == nil {
			return func() (float64, error) {
				aside := filepath.Join(s.home, "aside") // it is not part of the tree
				_ = os.Rename(output, aside)
				defer os.Rename(aside, output) //nolint:errcheck // our next scan makes it anew
				_, took, err := t.byGitleaks()
				return millis(took, err)
			}, nil
		}
		_ = os.RemoveAll(output)
		findings, _, err := t.byGitleaks()
		scan := call{"compliance_scan_repo", object{"repoPath": t.path, "offline": true}}
		wanted := fmt.Sprint(findings, " findings from gitleaks")
		return func() (float64, error) {
			if !first {
				edited := filepath.Join(t.path, "0", "net", "http", "server.go")
				data, _ := os.ReadFile(edited)
				if err := os.WriteFile(edited, append(data, "// edited\n"...), 0o600); err != nil {
					return 0, err
				}
				return millis(s.do(scan, wanted))
			}
			c, err := s.start()
			if err != nil {
				return 0, err
			}
			defer c.close()
			_ = os.RemoveAll(filepath.Join(s.home, ".drawbridge", "cache"))
			return millis(c.do(scan, wanted))
		}, err
	}
}

// infrastructureSuite times a rescan of 200 Terraform files that have not changed, against Trivy's scan of them.
func infrastructureSuite(ours server) suite {
	trivy := os.Getenv("TRIVY_FOLDER")
	ours.env = append(ours.env, "PATH="+trivy+string(os.PathListSeparator)+os.Getenv("PATH"))
	prepare := func(s *subject) (_ sampler, err error) {
		for i := range 200 {
			bucket := fmt.Sprintf("resource \"aws_s3_bucket\" \"b%d\" {\n  acl = \"public-read\"\n}\n", i)
			err = errors.Join(
				err,
				putFile(filepath.Join(s.work, fmt.Sprint("stack", i/10), fmt.Sprint(i, ".tf")), bucket),
			)
		}
		if s.client == nil {
			return func() (float64, error) {
				began := time.Now()
				cmd := exec.Command(
					filepath.Join(trivy, "trivy"),
					"config",
					"--skip-check-update",
					"--cache-dir",
					s.home,
					s.work,
				)
				err := cmd.Run()
				return millis(time.Since(began), err)
			}, err
		}
		scan := call{"compliance_scan_repo", object{"repoPath": s.work}}
		if err == nil {
			_, err = s.do(scan, "trivy")
		}
		return func() (float64, error) { return millis(s.do(scan, "verdictOf")) }, err
	}
	return suite{
		name:    "infrastructure",
		servers: []server{ours, {name: "trivy"}},
		rows:    []row{{name: "Rescan, with no scanner started", unit: "ms", target: 2, samples: 1, prepare: prepare}},
	}
}

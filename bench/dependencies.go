package main

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// Of the packages in the lockfile, each tenth has an advisory.
const lockedPackages, advisories, flawedPackages = 2000, 20_000, lockedPackages / 10

func dependencySuite(ours server) suite {
	return suite{
		name:    "dependencies, 2,000 packages",
		servers: []server{ours, {name: "osv-scanner"}},
		rows: []row{
			{name: "Check", unit: "ms", target: 2, samples: 2, prepare: checkingPackages(false)},
			{name: "Check with a new database", unit: "ms", samples: 1, prepare: checkingPackages(true)},
		},
	}
}

// checkingPackages checks that both find the same number of flaws, in the database where osv-scanner keeps it.
func checkingPackages(isDatabaseNew bool) preparer {
	return func(s *subject) (sampler, error) {
		cache := filepath.Join(s.home, ".cache")
		err := errors.Join(
			putFile(filepath.Join(cache, "osv-scanner", "npm", "all.zip"), madeUpAdvisories()),
			putFile(filepath.Join(s.work, "package-lock.json"), madeUpLockfile()),
		)
		if s.client == nil {
			return func() (float64, error) { return millis(byOSVScanner(s.work, cache)) }, err
		}
		scan := call{"compliance_scan_repo", object{"repoPath": s.work, "offline": true}}
		return func() (float64, error) {
			if isDatabaseNew {
				_ = os.RemoveAll(filepath.Join(s.home, ".drawbridge", "advisories"))
			}
			return millis(s.do(scan, fmt.Sprint(flawedPackages, " findings")))
		}, err
	}
}

func byOSVScanner(folder, cache string) (time.Duration, error) {
	cmd := exec.Command("osv-scanner", "scan", "source", "--offline", "--format=json", folder)
	cmd.Env = []string{"OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY=" + cache}
	began := time.Now()
	output, _ := cmd.Output() // It fails when it has findings.
	if found := bytes.Count(output, []byte(`"max_severity"`)); found != flawedPackages {
		return 0, fmt.Errorf("it has %d findings", found)
	}
	return time.Since(began), nil
}

func madeUpLockfile() string {
	packages := object{}
	for i := range lockedPackages {
		packages[fmt.Sprint("node_modules/package-", i)] = object{
			"version": "1.2.3", "resolved": fmt.Sprintf("https://packages.example/package-%d-1.2.3.tgz", i),
		}
	}
	data, _ := json.MarshalIndent(object{"lockfileVersion": 3, "packages": packages}, "", "  ")
	return string(data)
}

// madeUpAdvisories returns a ZIP of OSV records, each about as long as one of GitHub's.
func madeUpAdvisories() string {
	var data bytes.Buffer
	archive, w := zip.NewWriter(&data), newWriter(1)
	for i := range advisories {
		id := fmt.Sprint("BENCH-", i)
		file, _ := archive.Create(id + ".json") // Writing to memory cannot fail.
		_ = json.NewEncoder(file).Encode(object{
			"id": id, "modified": "2026-01-01T00:00:00Z", "summary": w.words(8), "details": w.words(150),
			"severity": []object{{"type": "CVSS_V3", "score": "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:N/A:N"}},
			"affected": []object{{
				"package": object{"ecosystem": "npm", "name": fmt.Sprint("package-", 10*i)},
				"ranges":  []object{{"type": "SEMVER", "events": []object{{"introduced": "0"}, {"fixed": "2.0.0"}}}},
			}},
		})
	}
	_ = archive.Close()
	return data.String()
}

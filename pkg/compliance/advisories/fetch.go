package advisories

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
)

// maxZipSize is ten times the size of the largest database, and maxRecordSize far over that of any advisory.
const maxZipSize, maxRecordSize = 2 << 30, 32 << 20

// ErrNone says that the mirror has no database for an ecosystem.
var ErrNone = errors.New("OSV has no advisories for it")

// Fetch downloads an ecosystem's database, in place of the earlier one. Nothing but the ecosystem's name is sent.
func (s Store) Fetch(ctx context.Context, ecosystem string) error {
	address := strings.TrimSuffix(s.Mirror, "/") + "/" + ecosystem + "/all.zip"
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	// A redirect could lead to a host that the policy has not been asked about.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return ErrNone
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", request.URL.Host, response.Status)
	}
	return s.Take(ecosystem, response.Body, time.Now())
}

// Take makes an ecosystem's database from a ZIP of OSV records that was fetched at some time.
func (s Store) Take(ecosystem string, zipped io.Reader, fetched time.Time) error {
	if err := os.MkdirAll(s.Folder, statefile.FolderMode); err != nil {
		return err
	}
	statefile.Prune(s.Folder, "*.part", statefile.Day) // A killed process leaves its part behind.
	part, err := os.CreateTemp(s.Folder, "*.part")
	if err != nil {
		return err
	}
	defer os.Remove(part.Name())
	defer part.Close()
	sum := sha256.New()
	size, err := io.Copy(io.MultiWriter(part, sum), io.LimitReader(zipped, maxZipSize))
	if err != nil {
		return err
	}
	archive, err := zip.NewReader(part, size)
	if err != nil {
		return fmt.Errorf("the database is no ZIP of at most 2 GB: %w", err)
	}
	lines, err := index(ecosystem, archive)
	if err != nil {
		return err
	}
	head, err := json.Marshal(Database{
		Version:    formatVersion,
		Ecosystem:  ecosystem,
		Fetched:    fetched.UTC().Truncate(time.Second),
		SHA256:     fmt.Sprintf("%x", sum.Sum(nil)),
		Advisories: bytes.Count(lines, []byte("\n")),
	})
	if err != nil {
		return err
	}
	return statefile.Replace(s.pathOf(ecosystem), append(append(head, '\n'), lines...))
}

// index returns the lines of a Store's file for the records in an archive.
func index(ecosystem string, archive *zip.Reader) ([]byte, error) {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	for _, entry := range archive.File {
		if !strings.HasSuffix(entry.Name, ".json") {
			continue
		}
		r, err := readRecord(entry)
		if err != nil {
			return nil, fmt.Errorf("%.100q in the database is damaged: %w", entry.Name, err)
		}
		for key, a := range r.advisories(ecosystem) {
			lines.WriteString(key + "\t")
			if err := encoder.Encode(a); err != nil {
				return nil, err
			}
		}
	}
	if lines.Len() == 0 {
		return nil, ErrNone
	}
	return lines.Bytes(), nil
}

func readRecord(entry *zip.File) (r record, err error) {
	file, err := entry.Open()
	if err != nil {
		return r, err
	}
	defer file.Close()
	err = json.NewDecoder(io.LimitReader(file, maxRecordSize)).Decode(&r)
	// Each source gives database_specific a shape of its own.
	if odd, isOdd := errors.AsType[*json.UnmarshalTypeError](
		err,
	); isOdd &&
		strings.Contains(odd.Field, "database_specific") {
		err = nil
	}
	return r, err
}

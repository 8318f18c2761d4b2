package approval

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

const (
	version    = 1
	idLength   = 10
	maxWaiting = 100
)

// lifetimes say how long a record counts. One that is answered Always has none.
var lifetimes = map[Answer]time.Duration{Waiting: 24 * time.Hour, Once: time.Hour, Denied: 10 * time.Minute}

// A Record is a request and its answer. docs/formats.md gives the format.
type Record struct {
	Version int    `json:"v"`
	ID      string `json:"id"`
	Hash    string `json:"hash"`
	Request
	Answer Answer    `json:"answer"`
	Time   time.Time `json:"time"`
}

// newRecord returns the record of a request and its answer, dated now.
func newRecord(request Request, answer Answer) Record {
	hash := request.hash()
	return Record{Version: version, ID: hash[:idLength], Hash: hash, Request: request, Answer: answer, Time: time.Now()}
}

// path returns the file of the record with this id.
func (s *Store) path(id string) string { return filepath.Join(s.folder, id+".json") }

// List returns the records that have not lapsed, oldest first. It removes those that have.
func (s *Store) List() ([]Record, error) {
	entries, err := os.ReadDir(s.folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	records := []Record{}
	for _, entry := range entries {
		r, isSound := s.read(entry.Name())
		if !isSound {
			continue // What cannot be read, or has been changed, allows nothing.
		}
		if r.Answer == Always || time.Since(r.Time) < lifetimes[r.Answer] {
			records = append(records, r)
		} else {
			_ = os.Remove(s.path(r.ID))
		}
	}
	slices.SortFunc(records, func(a, b Record) int { return a.Time.Compare(b.Time) })
	return records, nil
}

// Find returns the record with this id.
func (s *Store) Find(id string) (Record, error) {
	records, err := s.List()
	for _, r := range records {
		if strings.EqualFold(r.ID, strings.TrimSpace(id)) {
			return r, nil
		}
	}
	return Record{}, errors.Join(err, fmt.Errorf("there is no request %q; it may have been used, or have expired", id))
}

// Standing returns the subjects of one kind that the person has allowed for good.
func (s *Store) Standing(kind string) (allowed []string, err error) {
	records, err := s.List()
	for _, r := range records {
		if r.Kind == kind && r.Answer == Always {
			allowed = append(allowed, r.Subject)
		}
	}
	return allowed, err
}

// redeem returns a request's record, and makes it if there is none. One that allows the act is removed.
func (s *Store) redeem(ctx context.Context, request Request) (Record, error) {
	wanted := newRecord(request, Waiting)
	if err := s.lock.Acquire(ctx); err != nil {
		return wanted, err
	}
	defer s.lock.Release()
	records, err := s.List()
	if err != nil {
		return wanted, err
	}
	waiting := 0
	for _, r := range records {
		switch {
		case request.Lasting && r.Answer == Always && r.Kind == request.Kind && r.Subject == request.Standing[0]:
			return r, nil
		case r.Hash == wanted.Hash && r.Answer == Once:
			return r, os.Remove(s.path(r.ID))
		case r.Hash == wanted.Hash:
			return r, nil
		case r.Answer == Waiting:
			waiting++
		}
	}
	if waiting >= maxWaiting {
		return wanted, policy.Refuse(
			"%d requests are already waiting for the person; `drawbridge approve` lists them",
			waiting,
		)
	}
	return wanted, s.save(wanted)
}

// Answer records what the person said to the record that they were shown, and in what way.
func (s *Store) Answer(ctx context.Context, shown Record, answer Answer, way string) error {
	if answer == Always && len(shown.Standing) == 0 {
		return errors.New("this request can only be approved once")
	}
	if answer == Once && shown.Lasting {
		answer = Always
	}
	if err := s.lock.Acquire(ctx); err != nil {
		return err
	}
	defer s.lock.Release()
	if err := s.note(shown, string(answer), way); err != nil {
		return err
	}
	if answer != Always {
		return s.save(newRecord(shown.Request, answer))
	}
	if shown.Kind == HostKind {
		return errors.Join(policy.RecordHosts(ctx, shown.Standing), s.save(newRecord(shown.Request, Once)))
	}
	for _, subject := range shown.Standing {
		standing := Request{Kind: shown.Kind, Question: "This is always allowed:", Subject: subject}
		if err := s.save(newRecord(standing, Always)); err != nil {
			return err
		}
	}
	if shown.Lasting {
		_ = os.Remove(s.path(shown.ID)) // It may have lapsed.
		return nil
	}
	return s.save(newRecord(shown.Request, Once))
}

// Revoke forgets a record, whatever its answer. way is as for Answer.
func (s *Store) Revoke(r Record, way string) error {
	return errors.Join(os.Remove(s.path(r.ID)), s.note(r, "revoked", way))
}

// save writes a record's file, whole or not at all.
func (s *Store) save(r Record) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return statefile.Replace(s.path(r.ID), append(data, '\n'))
}

// note puts an answer, and the way in which it was given, on the audit chain.
func (s *Store) note(r Record, answer, way string) error {
	entry := map[string]string{"id": r.ID, "hash": r.Hash, "answer": answer, "way": way}
	if answer == string(Always) {
		entry["standing"] = redact.String(strings.Join(r.Standing, ", "))
	}
	_, err := s.audit.Append(audit.KindApproval, r.Kind, entry)
	return err
}

// read returns the record in a file of the store, and reports whether it matches its hash and the file's name.
func (s *Store) read(name string) (r Record, isSound bool) {
	data, err := os.ReadFile(filepath.Join(s.folder, name))
	if err != nil || json.Unmarshal(data, &r) != nil || r.Version != version || r.Hash != r.hash() {
		return Record{}, false
	}
	r.ID = r.Hash[:idLength]
	return r, name == r.ID+".json"
}

package scanners

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"github.com/drawbridge-mcp/drawbridge/internal/statefile"
	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/advisories"
	"github.com/drawbridge-mcp/drawbridge/policy"
)

// A database is fetched again after refreshAfter if its host is allowed, and after askAfter the person is asked about
// that. Past staleAfter a scan with it is incomplete.
const refreshAfter, askAfter, staleAfter = statefile.Day, 7 * statefile.Day, 30 * statefile.Day

var advisoryURL = policy.Declare("advisoryUrl", func(value any) (string, error) {
	address, err := url.Parse(policy.Unquoted(value))
	if err != nil || address.Host == "" || (address.Scheme != "https" && address.Scheme != "http") {
		return "", errors.New("give an address that starts with https://")
	}
	return address.String(), nil
})

// AdvisoriesIn returns the store of advisories for some settings.
func AdvisoriesIn(settings policy.Settings) advisories.Store {
	return advisories.Store{Folder: filepath.Join(settings.Home, "advisories"), Mirror: advisoryURL.In(settings)}
}

// matcher returns the matcher for some packages of an ecosystem, with the newest advisories that may be had. It records
// a gap if those are missing or old.
func (s *scan) matcher(ctx context.Context, ecosystem string, names []string) (m advisories.Matcher, isUsable bool) {
	store := AdvisoriesIn(s.policy.Settings)
	whyOld := s.refresh(ctx, store, ecosystem)
	m, err := store.Matcher(ecosystem, names)
	remedy := "the person can run `drawbridge compliance advisories " + ecosystem + "`"
	switch {
	case errors.Is(err, os.ErrNotExist):
		s.addGap("", fmt.Sprintf("there are no advisories for %s; %s (%v)", ecosystem, remedy, whyOld))
	case err != nil:
		s.addGap("", fmt.Sprintf("%v; %s", err, remedy))
	case m.Age() > staleAfter:
		days := m.Age() / statefile.Day
		s.addGap("", fmt.Sprintf("the advisories for %s are %d days old; %s (%v)", ecosystem, days, remedy, whyOld))
	}
	return m, err == nil
}

// refresh brings an ecosystem's database up to date, or returns why it has not.
func (s *scan) refresh(ctx context.Context, store advisories.Store, ecosystem string) error {
	if store.Describe(ecosystem).Age() >= refreshAfter {
		s.takeFromOSVScanner(store, ecosystem)
	}
	age := store.Describe(ecosystem).Age()
	if age < refreshAfter {
		return nil
	}
	if s.Offline {
		return errors.New("the scan was offline")
	}
	if err := s.MayFetch(store.Mirror, age > askAfter); err != nil {
		return err
	}
	s.Progress("fetching the advisories for " + ecosystem)
	return store.Fetch(ctx, ecosystem)
}

// takeFromOSVScanner takes over the database that osv-scanner has downloaded, if that is the newer one and no tool
// could have written it.
func (s *scan) takeFromOSVScanner(store advisories.Store, ecosystem string) {
	userCache, _ := os.UserCacheDir()
	folder := cmp.Or(s.outside.Variable("OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY"), userCache)
	path := policy.RealPath(filepath.Join(folder, "osv-scanner", ecosystem, "all.zip"))
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	info, err := file.Stat()
	if err == nil && info.ModTime().Unix() > store.Describe(ecosystem).Fetched.Unix() &&
		!s.policy.CouldBeWritten(path) {
		_ = store.Take(ecosystem, file, info.ModTime()) // If it is damaged, the scan goes on as if it were not there.
	}
}

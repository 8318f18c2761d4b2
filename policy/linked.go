package policy

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A rule for ~/.ssh or .mcp.json would be of no use if the file there were a link into an allowed folder, as dotfile
// managers make them. This file extends each rule to what such links lead to.

// A Linked is a path in an allowed folder that a rule covers because a link leads to it, or through it.
type Linked struct {
	Path string
	// Rule is the name of the rule, and Link the link that it covers.
	Rule, Link string
}

// linkRules holds the linked paths of one kind of rule. Links come and go, so it looks again when it is used
// and its last look is no longer fresh. It is safe for concurrent use.
type linkRules struct {
	search func(*linkSearch)
	policy *Policy

	latest atomic.Pointer[linkFindings]

	mu       sync.Mutex
	listings linkListings
}

// linkFindings are the result of one look. They are never changed.
type linkFindings struct {
	ruleSet
	linked []Linked
	expiry time.Time
}

// current returns the latest findings, and searches again first if they have expired.
func (l *linkRules) current() *linkFindings {
	if latest := l.latest.Load(); latest != nil && time.Now().Before(latest.expiry) {
		return latest
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	latest := l.latest.Load()
	if latest != nil && time.Now().Before(latest.expiry) {
		return latest
	}
	began := time.Now()
	search := newLinkSearch(l.policy, l.listings)
	l.search(search)
	l.listings = search.listings

	// Looking takes at most about a hundredth of a busy bridge's time.
	const shortestLife, longestLife = 100 * time.Millisecond, 2 * time.Second
	latest = findingsOf(search.found)
	latest.expiry = time.Now().Add(min(max(100*time.Since(began), shortestLife), longestLife))
	l.latest.Store(latest)
	return latest
}

// findingsOf makes a rule of each linked path.
func findingsOf(linked []Linked) *linkFindings {
	findings := &linkFindings{linked: linked}
	for _, l := range linked {
		findings.addExactly(l.Rule+", through the link "+l.Link, l.Path)
	}
	return findings
}

// LinkedPlaces returns the paths in the allowed folders that are denied, and with withProtected those that are
// never writable, only because of a link. They need not exist. It leaves out the links in projects, for which there is
// LinkedFrom.
func (p *Policy) LinkedPlaces(withProtected bool) (denied, protected []Linked) {
	if withProtected {
		protected = p.placeLinks.current().linked
	}
	return p.deniedLinks.current().linked, protected
}

// LinkedFrom is LinkedPlaces for some denied paths and projects that the caller has found by itself.
func (p *Policy) LinkedFrom(deniedPaths, projects []string) (denied, protected []Linked) {
	fromDenied, fromProjects := newLinkSearch(p, nil), newLinkSearch(p, nil)
	for _, path := range deniedPaths {
		if name, matched := p.rules().denied.match(key(path), false); matched && isLink(path) {
			fromDenied.cover(name, linkChain(path))
		}
	}
	for _, project := range projects {
		fromProjects.project(project)
	}
	return fromDenied.found, fromProjects.found
}

// searchDenied finds the links in the denied places, and those that DENIED_PATHS matches in the allowed folders.
func searchDenied(s *linkSearch) {
	p := s.policy
	r := p.rules()
	for _, place := range r.denied.places {
		name, _ := r.denied.match(key(place), false)
		switch {
		case name == ruleHome:
			// The rest of the state folder holds links that tools and commands have made.
			s.below(place, 1, name)
			s.below(filepath.Join(place, "plugins"), 1, name)
			s.below(filepath.Join(place, "keys"), 1, name)
		case name != "" && !slices.Contains(browserProfiles, name) && !slices.Contains(systemViews, name):
			s.below(place, placeDepth, name)
		}
	}
	if len(p.DeniedPaths) == 0 {
		return
	}
	s.eachAllowedFolder(func(_ string, listing *linkListing) {
		for _, link := range listing.links {
			if name, denied := r.find(&r.denied, key(link.path), false); denied {
				s.cover(name, link.way())
			}
		}
	})
}

// packageFolders are on PATH, hold thousands of links, and belong to the system's package manager.
var packageFolders = []string{"/bin", "/sbin", "/usr/bin", "/usr/sbin"}

// searchPlaces finds the links in the never-writable places.
func searchPlaces(s *linkSearch) {
	r := s.policy.rules()
	for _, place := range r.protected.places {
		name, _ := r.protected.match(key(place), false)
		switch {
		case name == "", name == ruleBinaries:
		case name != rulePath:
			s.below(place, placeDepth, name)
		case !slices.Contains(packageFolders, place) && !strings.HasPrefix(key(place), r.drives+"c/windows"):
			s.below(place, 1, name)
		}
	}
}

// searchProjects finds the never-writable links of the projects in the allowed folders.
func searchProjects(s *linkSearch) {
	s.eachAllowedFolder(func(folder string, listing *linkListing) {
		if listing.isProject {
			s.project(folder)
		}
	})
}

// covers returns the rule for a key that a link leads to or through.
func (f *linkFindings) covers(place string, isFolder bool) (rule string, isCovered bool) {
	if f.linked == nil {
		return "", false
	}
	rule, isCovered = f.match(place, true)
	if !isCovered && !isFolder {
		// A link in the place of a folder on the way would lead elsewhere.
		rule, isCovered = f.leadsTo[place]
	}
	return rule, isCovered
}

// reaches reports whether a link leads to, above or below a key.
func (f *linkFindings) reaches(place string) bool {
	_, isCovered := f.covers(place, false)
	return isCovered
}

// checkLinked refuses a path that a never-writable link leads to or through.
func (p *Policy) checkLinked(findings *linkFindings, path string, isFolder bool) error {
	if name, protected := findings.covers(key(path), isFolder); protected {
		return Refuse("%q is never writable, because it could run code outside the fence (rule %s); "+
			"the person can change it by hand", path, name)
	}
	return nil
}

// checkProjectsAbove refuses a path that a link of a project which holds it leads to. Unlike the search of the allowed
// folders, it is never out of date and has no limit of depth.
func (p *Policy) checkProjectsAbove(place Place, isFolder bool) error {
	search := newLinkSearch(p, nil)
	for folder := filepath.Dir(place.Path); Within(place.Root, folder); folder = filepath.Dir(folder) {
		search.project(folder)
		if folder == filepath.Dir(folder) {
			break
		}
	}
	return p.checkLinked(findingsOf(search.found), place.Path, isFolder)
}

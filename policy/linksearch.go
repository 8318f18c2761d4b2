package policy

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/drawbridge-mcp/drawbridge/policy/nofollow"
)

// How far links are looked for. Folders nearer to the top come first.
const (
	// placeDepth and placeFolders bound the search of one denied or never-writable place.
	placeDepth, placeFolders = 3, 100
	// allowedDepth and allowedFolders bound the search of the allowed folders, together.
	allowedDepth, allowedFolders = 4, 500
)

// A linkListing is what the search needs to know of one folder.
type linkListing struct {
	stamp      nofollow.Stamp
	subfolders []string
	links      []listedLink
	// isProject says that the folder has one of the names that projectRules start with.
	isProject bool
}

// A listedLink is a link in a folder.
type listedLink struct {
	path string
	// way returns what linkChain does. It follows the link once, when first asked.
	way func() []string
}

// linkListings holds listings by their folder's path.
type linkListings map[string]*linkListing

// A linkSearch is one look for links that lead into a policy's folders. It reads again only the folders that have
// changed since the earlier look.
type linkSearch struct {
	policy            *Policy
	earlier, listings linkListings
	found             []Linked
}

func newLinkSearch(p *Policy, earlier linkListings) *linkSearch {
	return &linkSearch{policy: p, earlier: earlier, listings: linkListings{}}
}

// list returns a folder's listing, which is the earlier search's if the folder has not changed. The listing is empty
// for what is not a folder that can be read.
func (s *linkSearch) list(folder string) *linkListing {
	if listing := s.listings[folder]; listing != nil {
		return listing
	}
	info, err := nofollow.StatTarget(folder)
	if err != nil || !info.Mode.IsDir() {
		return &linkListing{}
	}
	listing := s.earlier[folder]
	if listing == nil || !listing.stamp.Holds(info) {
		listing = readListing(folder, info.Stamp())
	}
	s.listings[folder] = listing
	return listing
}

// readListing lists a folder from the disk. The stamp must have been taken before.
func readListing(folder string, stamp nofollow.Stamp) *linkListing {
	listing := &linkListing{stamp: stamp}
	entries, _ := os.ReadDir(folder) // What cannot be listed shows no links.
	for _, entry := range entries {
		name := entry.Name()
		listing.isProject = listing.isProject || isProjectName(name)
		if entry.IsDir() {
			listing.subfolders = append(listing.subfolders, name)
		} else if entry.Type()&fs.ModeSymlink != 0 {
			path := filepath.Join(folder, name)
			way := sync.OnceValue(func() []string { return linkChain(path) })
			listing.links = append(listing.links, listedLink{path: path, way: way})
		}
	}
	return listing
}

// linkChain returns each link that is followed on the way to a path, and then the path at which the way ends.
func linkChain(path string) (way []string) {
	for _, link := range LinksOn(path) {
		way = append(way, link.Path)
	}
	return append(way, RealPath(path))
}

// walk visits the folders from the tops down to a depth, level by level, and at most maxFolders of them.
// It does not enter the subfolders that skip names.
func (s *linkSearch) walk(tops []string, depth, maxFolders int, skip func(name string) bool,
	visit func(folder string, listing *linkListing),
) {
	level := tops
	for ; depth > 0; depth-- {
		var next []string
		for _, folder := range level {
			maxFolders--
			if maxFolders < 0 {
				return
			}
			listing := s.list(folder)
			visit(folder, listing)
			for _, name := range listing.subfolders {
				if len(next) < maxFolders && !skip(name) {
					next = append(next, filepath.Join(folder, name))
				}
			}
		}
		level = next
	}
}

// below puts what the links in a place lead to under the place's rule.
func (s *linkSearch) below(place string, depth int, rule string) {
	isDownloaded := func(name string) bool { return name == "node_modules" || name == ".git" }
	s.walk([]string{place}, depth, placeFolders, isDownloaded, func(_ string, listing *linkListing) {
		for _, link := range listing.links {
			s.cover(rule, link.way())
		}
	})
}

// eachAllowedFolder visits the folders in which the person keeps projects.
func (s *linkSearch) eachAllowedFolder(visit func(folder string, listing *linkListing)) {
	var tops []string
	for _, root := range s.policy.roots {
		tops = append(tops, root.Path)
	}
	holdsNoProjects := func(name string) bool {
		return name[0] == '.' || slices.Contains([]string{"node_modules", "Library", "AppData", "proc", "sys"}, name)
	}
	s.walk(tops, allowedDepth, allowedFolders, holdsNoProjects, visit)
}

// project puts what a project's own never-writable files lead to under their rules.
func (s *linkSearch) project(folder string) {
	isThere := map[string]bool{}
	for _, rule := range projectRules {
		top, _, _ := strings.Cut(rule.globs[0], "/")
		if _, checked := isThere[top]; !checked {
			_, err := os.Lstat(filepath.Join(folder, top))
			isThere[top] = err == nil
		}
		if !isThere[top] || slices.Contains(s.policy.Lift, rule.name) {
			continue
		}
		for _, file := range rule.files() {
			path := filepath.Join(folder, filepath.FromSlash(file))
			if isLink(path) || isLink(filepath.Join(folder, top)) {
				s.cover(rule.name, linkChain(path))
			}
			if rule.name == ruleHooks {
				s.below(path, 1, rule.name)
			}
		}
	}
}

// isLink reports whether a path is a symbolic link or, on Windows, a junction.
func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0
}

// cover records the end of a link's way, and the links on it, where they lie in an allowed folder.
func (s *linkSearch) cover(rule string, way []string) {
	for _, path := range way[1:] {
		isAllowed := slices.ContainsFunc(s.policy.roots, func(root Root) bool { return Within(root.Path, path) })
		if !isAllowed || slices.ContainsFunc(s.found, func(l Linked) bool { return l.Path == path }) {
			continue
		}
		// A link back to a folder above would cover everything in it, and a link to /dev/null guards nothing.
		if info, err := os.Lstat(path); !Within(path, way[0]) && (err != nil || info.Mode()&fs.ModeDevice == 0) {
			s.found = append(s.found, Linked{Path: path, Rule: rule, Link: way[0]})
		}
	}
}

// A Link is a symbolic link.
type Link struct{ Path, Target string }

// LinksOn returns the links that are followed on the way to a path, in order.
func LinksOn(path string) (links []Link) {
	const maxLinks = 40
	at := filepath.VolumeName(path) + string(filepath.Separator)
	for rest := path[len(at):]; rest != "" && len(links) < maxLinks; {
		var name string
		name, rest, _ = strings.Cut(rest, string(filepath.Separator))
		next := filepath.Join(at, name)
		target, err := os.Readlink(next)
		if err != nil {
			at = next
			continue
		}
		links = append(links, Link{Path: next, Target: target})
		if filepath.IsAbs(target) {
			volume := filepath.VolumeName(target)
			at, target = volume+string(filepath.Separator), target[len(volume):]
		}
		rest = target + string(filepath.Separator) + rest
	}
	return links
}

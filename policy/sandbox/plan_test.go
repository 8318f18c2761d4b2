//go:build unix

package sandbox

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/survey"
)

// newWorld returns a world whose home folder is this process's.
func newWorld(t *testing.T) *testkit.World {
	t.Helper()
	w := testkit.NewWorld(t)
	w.Enter()
	return w
}

// policyOf returns a policy with the world's state folder, which allows its project unless the settings name others.
func policyOf(w *testkit.World, settings policy.Settings) *policy.Policy {
	settings.Home = w.State()
	if settings.AllowedPaths == nil {
		settings.AllowedPaths = []string{w.Dir}
	}
	return policy.New(settings)
}

// planOf returns the base plan that a mechanism would get, and starts no worker.
func planOf(t *testing.T, p *policy.Policy, mechanism string) *plan {
	t.Helper()
	e := &enclosure{fence: New(p), policy: p, anchors: newAnchors(p.Roots())}
	defer e.anchors.close()
	e.fence.scratch.temp = filepath.Join(p.Home, "temp")
	e.fence.scratch.cache = filepath.Join(p.Home, "cache")
	testkit.Check(t, os.MkdirAll(e.fence.scratch.temp, 0o700))
	base := e.basePlan(mechanism, login{}, false)
	return &base
}

func holds(t *testing.T, paths []string, wanted ...string) {
	t.Helper()
	for _, path := range wanted {
		if !slices.Contains(paths, path) {
			t.Errorf("%s is missing from %q", path, paths)
		}
	}
}

func readOnly(path string) grant { return grant{Path: path} }
func writable(path string) grant { return grant{Path: path, Writable: true} }

func TestNestedGrants(t *testing.T) {
	for name, c := range map[string]struct {
		given, kept []grant
		frozen      []string
	}{
		"apart": {
			given: []grant{readOnly("/ab"), writable("/a")},
			kept:  []grant{writable("/a"), readOnly("/ab")},
		},
		"equal inside": {given: []grant{writable("/a/b"), writable("/a")}, kept: []grant{writable("/a")}},
		"twice":        {given: []grant{readOnly("/a"), readOnly("/a")}, kept: []grant{readOnly("/a")}},
		"more inside": {
			given: []grant{writable("/a/b"), readOnly("/a")},
			kept:  []grant{readOnly("/a"), writable("/a/b")},
		},
		"less inside": {
			given:  []grant{writable("/a"), readOnly("/a/b")},
			kept:   []grant{writable("/a")},
			frozen: []string{"/a/b"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := plan{Grants: c.given}
			p.dropNested()
			testkit.Equal(t, p.Grants, c.kept)
			testkit.Equal(t, p.Frozen, c.frozen)
		})
	}
}

func TestDroppingNestedGrantsNeverOpensAPath(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	randomPath := func() (path string) {
		for range 1 + random.IntN(3) {
			path += []string{"/a", "/b", "/a-b"}[random.IntN(3)]
		}
		return path
	}
	for range 500 {
		isWritable := map[string]bool{}
		for range 6 {
			isWritable[randomPath()] = random.IntN(2) == 0
		}
		var p plan
		for path, writes := range isWritable {
			p.Grants = append(p.Grants, grant{Path: path, Writable: writes})
		}
		p.dropNested()

		path := randomPath()
		innermost := path
		for ; innermost != "/"; innermost = filepath.Dir(innermost) {
			if _, isGranted := isWritable[innermost]; isGranted {
				break
			}
		}
		g := p.grantFor(path)
		if (g != nil) != (innermost != "/") {
			t.Fatalf("of %v, %s has the grant %v", isWritable, path, g)
		}
		if g != nil && g.Writable && !withinAny(path, p.Frozen...) && !isWritable[innermost] {
			t.Fatalf("of %v, %s has become writable", isWritable, path)
		}
	}
}

func TestAPlanHidesAndFreezesPlacesInTheHomeFolder(t *testing.T) {
	w := newWorld(t)
	p := planOf(t, policyOf(w, policy.Settings{AllowedPaths: []string{w.Home}}), Bubblewrap)
	testkit.Equal(t, *p.grantFor(w.Home + "/notes"), writable(w.Home))
	testkit.Equal(t, *p.grantFor("/usr/bin/env"), readOnly("/usr"))
	testkit.Equal(t, p.grantFor(w.Outside), nil)
	holds(t, p.Hidden, w.Home+"/.ssh", w.State())
	holds(t, p.Frozen, w.Home+"/.bashrc")
	holds(t, p.Pinned, w.Home+"/.config")
	testkit.Equal(t, p.Temp.Inside, "/tmp")
}

func TestAReadOnlyPathIsFrozenAndTheFoldersAboveItArePinned(t *testing.T) {
	w := newWorld(t)
	w.Write("a/b/vendor/lib", "")
	p := planOf(t, policyOf(w, policy.Settings{ReadOnlyPaths: []string{w.Path("a/b/vendor")}}), Seatbelt)
	holds(t, p.Frozen, w.Path("a/b/vendor"))
	holds(t, p.Pinned, w.Path("a"), w.Path("a/b"))
	testkit.Equal(t, p.Temp.Inside, p.Temp.Path)
}

func TestAPlanCoversTheSurveysFinds(t *testing.T) {
	w := newWorld(t)
	rules := policyOf(w, policy.Settings{DeniedPaths: []string{"**/.env", "**/config/prod/key"}})
	paths := func(names ...string) (full []string) {
		for _, name := range names {
			full = append(full, w.Path(name))
		}
		return full
	}
	hooks := survey.Find{Path: w.Path("app/.git/hooks"), Protection: policy.ByProject}
	for name, c := range map[string]struct {
		find                   survey.Find
		hidden, frozen, pinned []string
	}{
		"denied by its name": {find: survey.Find{Path: w.Path("a/b/.env"), Denied: true}, hidden: paths("a/b/.env")},
		"denied by its folders": {
			find:   survey.Find{Path: w.Path("a/config/prod/key"), Denied: true},
			hidden: paths("a/config/prod/key"),
			pinned: paths("a/config", "a/config/prod"),
		},
		"a place": {find: survey.Find{Path: w.Path("a/x"), Protection: policy.ByPlace}, frozen: paths("a/x")},
		"a link's target": {
			find:   survey.Find{Path: w.Path("a/x"), Protection: policy.ByLink},
			frozen: paths("a/x"),
			pinned: paths("a"),
		},
		"a project's file": {find: hooks, frozen: paths("app/.git/hooks"), pinned: paths("app/.git")},
		"/proc":            {find: survey.Find{Path: "/proc", Denied: true}},
	} {
		t.Run(name, func(t *testing.T) {
			base := plan{Grants: []grant{writable(w.Dir)}}
			p := base.withFinds(rules, []survey.Find{c.find})
			testkit.Equal(t, p.Hidden, c.hidden)
			testkit.Equal(t, p.Frozen, c.frozen)
			testkit.Equal(t, p.Pinned, c.pinned)

			testkit.Equal(t, p.equals(base.withFinds(rules, []survey.Find{c.find})), true)
			c.find.Inode++
			testkit.Equal(t, p.equals(base.withFinds(rules, []survey.Find{c.find})), false)
		})
	}
}

func TestWhichPlacesMayBeShownToCommands(t *testing.T) {
	w := newWorld(t)
	w.Write(w.Home+"/.ssh/key", "")
	w.Link("pointer", w.Outside)
	p := policyOf(w, policy.Settings{})
	testkit.Equal(t, isGrantable(p, w.Outside), true)
	for _, place := range []string{
		"relative", w.Outside + "/missing", w.Home, "/", w.Home + "/.ssh", w.Path("pointer"),
	} {
		if isGrantable(p, place) {
			t.Errorf("%s may be shown", place)
		}
	}
	testkit.Equal(t, PassesLinkInRoots(p, w.Path("pointer/x")), true)
	testkit.Equal(t, PassesLinkInRoots(p, w.Path("plain/x")), false)
}

func TestAnInstallationIsReadableWithItsPrograms(t *testing.T) {
	w := newWorld(t)
	w.Write(w.Outside+"/venv/pyvenv.cfg", "")
	w.Write(w.Home+"/.local/libexec/x", "")
	l := login{path: []string{w.Outside + "/venv/bin", w.Outside + "/project/bin", w.Home + "/.local/bin"}}
	places := readable(policyOf(w, policy.Settings{}), l, []string{w.Outside + "/node_modules/.bin/tool"})
	holds(t, places, w.Outside+"/venv", w.Outside+"/project/bin", w.Outside+"/node_modules")
	testkit.Equal(t, slices.Index(places, w.Outside+"/project"), -1)
	testkit.Equal(t, slices.Index(places, w.Home+"/.local"), -1)
}

func TestExplain(t *testing.T) {
	w := newWorld(t)
	w.Link("way-out", "/nowhere")
	w.Write(w.Home+"/temp/own", "")
	rules := policyOf(w, policy.Settings{
		AllowedPaths:  []string{w.Dir, w.Outside},
		Writes:        map[string]bool{w.Outside: false},
		ReadOnlyPaths: []string{w.Path("vendor")},
	})
	for _, c := range []struct {
		mechanism, path string
		writing         bool
		want            string
	}{
		{path: w.Path("file"), writing: true},
		{path: "/dev/null", writing: true},
		{path: "/tmp/own", writing: true},
		{path: "/cache/go-build", writing: true},
		{path: "/dev/shm/x"},
		{path: "/usr/bin"},
		{path: w.Path(".mcp.json")},
		{path: "/tmp/someone-elses", want: "$TMPDIR"},
		{path: "/nowhere/x", want: "is outside the allowed folders"},
		{path: w.Path("way-out"), want: "is outside the allowed folders"},
		{path: w.Path("app/.env"), want: "is denied to every tool"},
		{path: "/usr/bin/x", writing: true, want: "can only be read, since it is outside"},
		{path: w.Path("vendor/x"), writing: true, want: "(READ_ONLY_PATHS)"},
		{path: w.Outside + "/x", writing: true, want: "(READ_ONLY)"},
		{path: w.Path(".mcp.json"), writing: true, want: "is never writable"},
		{path: w.Path("app"), writing: true, want: "cannot be moved or removed"},
		{mechanism: Landlock, path: "/dev/shm/x", want: "Landlock closes it"},
		{mechanism: Landlock, path: w.Path("app/src/new"), writing: true},
	} {
		p := plan{
			Mechanism: c.mechanism,
			Temp:      grant{Path: w.Home + "/temp", Inside: "/tmp"},
			Cache:     grant{Inside: "/cache"},
			Grants:    []grant{readOnly("/usr"), writable(w.Dir), readOnly(w.Outside)},
			Hidden:    []string{w.Path("app/.env")},
			Frozen:    []string{w.Path(".mcp.json")},
			Pinned:    []string{w.Path("app")},
		}
		got := p.explain(rules, c.path, c.writing)
		if (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestAnchorsNoticeWhatBecomesOfFolders(t *testing.T) {
	w := newWorld(t)
	roots := []policy.Root{{Path: w.Dir}, {Path: w.Outside + "/later"}}
	a := newAnchors(roots, w.Home)
	defer a.close()
	check := func(wantChanged bool, wantLost string) {
		t.Helper()
		changed, lost := a.check()
		testkit.Equal(t, changed, wantChanged)
		testkit.Equal(t, lost, wantLost)
	}
	check(false, "")
	w.Write(w.Outside+"/later/file", "")
	check(true, "")
	testkit.Check(t, os.Rename(w.Dir, w.Outside+"/moved"))
	check(true, w.Dir)
}

package policy

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// nestedFolders makes folders of which some hold others.
func nestedFolders(w *testkit.World) (folders []string) {
	for _, name := range []string{"a", "a/b", "a/b/c", "a/d", "e"} {
		folders = append(folders, filepath.Dir(w.Write(name+"/file", "")))
	}
	return folders
}

func randomPolicy(w *testkit.World, folders []string, random *rand.Rand) *Policy {
	s := Settings{Home: w.State(), ReadOnly: random.IntN(2) == 0, Writes: map[string]bool{}}
	for _, folder := range folders {
		switch random.IntN(9) {
		case 0, 1:
			s.AllowedPaths = append(s.AllowedPaths, folder)
		case 2, 3:
			s.AllowedPaths, s.Writes[folder] = append(s.AllowedPaths, folder), random.IntN(2) == 0
		case 4:
			s.ReadOnlyPaths = append(s.ReadOnlyPaths, folder)
		}
	}
	return New(s)
}

func TestCoveringAndNarrowingAgreeWithTheAccessToEachFolder(t *testing.T) {
	w := newWorld(t)
	folders, random := nestedFolders(w), rand.New(rand.NewPCG(1, 2))
	covering := 0
	for range 150 {
		one, other := randomPolicy(w, folders, random), randomPolicy(w, folders, random)
		described := fmt.Sprintf("%+v\nand %+v", one.Grant(), other.Grant())
		both, covers := one.Narrowed(other.Grant()), one.Covers(other)
		for _, folder := range folders {
			if got, want := both.AccessTo(folder), min(one.AccessTo(folder), other.AccessTo(folder)); got != want {
				t.Fatalf("narrowing gives %v in %s, want %v:\n%s", got, folder, want, described)
			}
			if covers && one.AccessTo(folder) < other.AccessTo(folder) {
				t.Fatalf("the first is said to cover the second, and allows less in %s:\n%s", folder, described)
			}
		}
		if !one.Covers(both) {
			t.Fatalf("a policy does not cover what narrows it:\n%s", described)
		}
		if covers {
			covering++
		}
	}
	if covering < 10 {
		t.Fatalf("only %d pairs had one policy cover the other", covering)
	}
}

func TestAllowAndDisallowChangeOneFolderAndWhatIsInIt(t *testing.T) {
	w := newWorld(t)
	folders, random := nestedFolders(w), rand.New(rand.NewPCG(3, 4))
	for round := range 15 {
		writeConfig(w, fmt.Sprintln("readOnly:", round%2 == 0))
		config, err := OpenConfig()
		testkit.Check(t, err)
		for range 8 {
			before, err := config.Shared()
			testkit.Check(t, err)
			folder, allows := folders[random.IntN(len(folders))], random.IntN(3) > 0
			access := Access(random.IntN(2))
			if allows {
				access++
				if config.Allow(folder, access) != nil { // It lies in a denied or a read-only folder.
					break
				}
			} else {
				testkit.Check(t, config.Disallow(folder, access))
			}
			after, err := config.Shared()
			testkit.Check(t, err)
			for _, at := range folders {
				was, now := before.AccessTo(at), after.AccessTo(at)
				isRight := now == was
				switch {
				case at == folder && allows:
					isRight = now == max(was, access)
				case Within(folder, at) && allows:
					isRight = now >= was && now <= max(was, access)
				case Within(folder, at):
					isRight = now == min(was, access)
				}
				if !isRight {
					data, _ := config.Bytes()
					t.Fatalf("allows=%v %v in %s took %s from %v to %v:\n%s", allows, access, folder, at, was, now,
						data)
				}
			}
		}
	}
}

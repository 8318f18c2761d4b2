package fstree

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

// newTree returns a world with a small folder named "tree".
func newTree(t *testing.T) *testkit.World {
	t.Helper()
	w := testkit.NewWorld(t)
	w.Write("tree/b", "two")
	w.Write("tree/a/deep", "one")
	return w
}

func fingerprintAt(w *testkit.World, path string) string {
	w.T.Helper()
	fingerprint, err := Fingerprint(w.T.Context(), w.Path(path))
	testkit.Check(w.T, err)
	return fingerprint
}

// copyAsMove copies "tree" to "copy".
func copyAsMove(w *testkit.World) Receipt {
	w.T.Helper()
	receipt, err := Copier{AsMove: true}.Copy(w.T.Context(), w.Path("tree"), w.Path("copy"))
	testkit.Check(w.T, err)
	return receipt
}

func TestVisitGoesParentsFirstAndSkipsWhatVanishes(t *testing.T) {
	w := newTree(t)
	vanishing := w.Write("tree/c", "")
	var visited []string
	testkit.Check(t, Visit(t.Context(), w.Path("tree"), func(node Node) error {
		visited = append(visited, filepath.ToSlash(node.Rel))
		if node.Rel == "b" {
			return os.Remove(vanishing)
		}
		return nil
	}))
	testkit.Equal(t, visited, []string{"", "a", "a/deep", "b"})
}

// Fingerprints are stored in the undo journal, so the bytes that are hashed must stay as they are here.
func TestTheHashedBytesArePinned(t *testing.T) {
	w := newTree(t)
	hashed := "folder \"\"\nfolder \"a\"\nfile \"a/deep\" 3\nonefile \"b\" 3\ntwo"
	testkit.Equal(t, fingerprintAt(w, "tree"), fmt.Sprintf("%x", sha256.Sum256([]byte(hashed))))
	testkit.Equal(t, fingerprintAt(w, "tree/b"), FingerprintOf([]byte("two")))
}

func TestARandomTreeSurvivesAMove(t *testing.T) {
	for seed := range uint64(4) {
		w, random := newTree(t), rand.New(rand.NewPCG(seed, 1))
		for i := range 6 {
			folder := strings.Repeat(fmt.Sprint("d", random.IntN(2), "/"), random.IntN(3))
			w.Write(fmt.Sprint("tree/", folder, "f", i), strings.Repeat("x", random.IntN(3)*5000))
		}
		original, fingerprint := w.Snapshot("tree"), fingerprintAt(w, "tree")
		receipt := copyAsMove(w)
		testkit.Check(t, receipt.Verify(t.Context(), w.Path("tree"), w.Path("copy")))
		allGone, err := receipt.RemoveOriginal(w.Path("tree"), w.Path("copy"))
		testkit.Check(t, err)
		testkit.Equal(t, allGone, true)
		w.Lacks("tree")
		w.Matches("copy", original)
		testkit.Equal(t, fingerprintAt(w, "copy"), fingerprint)
	}
}

func TestWhatChangedAfterTheCopyIsReportedAndKept(t *testing.T) {
	for _, name := range []string{"b", "new", "a/deep"} {
		w := newTree(t)
		receipt := copyAsMove(w)
		changed := w.Write("tree/"+name, "NEW")
		err := receipt.Verify(t.Context(), w.Path("tree"), w.Path("copy"))
		testkit.Equal[error](t, err, &BusyError{Rel: filepath.FromSlash(name)})
		testkit.Fails(t, err, "another program changed")
		allGone, err := receipt.RemoveOriginal(w.Path("tree"), w.Path("copy"))
		testkit.Check(t, err)
		testkit.Equal(t, allGone, false)
		w.Holds(changed, "NEW")
	}
}

func TestAMoveKeepsLinksAndReportsThoseItSplits(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	w := newTree(t)
	w.Link("tree/link", "nowhere")
	testkit.Check(t, os.Link(w.Path("tree/b"), w.Path("tree/twin")))
	testkit.Check(t, os.Link(w.Path("tree/a/deep"), w.Path("outside")))
	split := copyAsMove(w).SplitLinks()
	w.Matches("copy", w.Snapshot("tree"))
	testkit.Equal(t, len(split), 1)
	if _, found := split["a/deep"]; !found {
		t.Fatalf("the split links are %v, want a/deep", split)
	}
	w.Write("copy/b", "shared")
	w.Holds("copy/twin", "shared")
}

func TestASparseFileKeepsItsContent(t *testing.T) {
	w := testkit.NewWorld(t)
	file, err := os.Create(w.Path("tree"))
	testkit.Check(t, err)
	_, err = file.WriteAt([]byte("middle"), 1<<20)
	testkit.Check(t, errors.Join(err, file.Truncate(2<<20), file.Close()))
	copyAsMove(w)
	w.Holds("copy", w.Read("tree"))
	testkit.Check(t, Receipt{}.Verify(t.Context(), w.Path("tree"), w.Path("copy")))
}

func TestACopyStopsWhenRefusedOrCancelled(t *testing.T) {
	w := newTree(t)
	refusing := Copier{Check: func(Node) error { return errors.New("refused") }}
	_, err := refusing.Copy(t.Context(), w.Path("tree"), w.Path("copy"))
	testkit.Fails(t, err, "refused")
	w.Lacks("copy")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = Copier{}.Copy(ctx, w.Path("tree"), w.Path("copy"))
	testkit.Fails(t, err, "canceled")
	w.Lacks("copy/b")
}

func TestRemoveErasesReadOnlyFoldersAndFollowsNoLink(t *testing.T) {
	testkit.OnlyOn(t, "linux", "darwin")
	w := newTree(t)
	kept := w.Write(w.Outside+"/kept", "kept")
	w.Link("tree/link", w.Outside)
	testkit.Check(t, os.Chmod(w.Path("tree/a"), 0o500))
	testkit.Check(t, Remove(w.Path("tree")))
	w.Lacks("tree")
	w.Holds(kept, "kept")
	testkit.Check(t, Remove(w.Path("tree")))
}

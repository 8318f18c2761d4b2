package jobs

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestAnOutputKeepsItsFirstAndLastBytes(t *testing.T) {
	source := rand.NewChaCha8([32]byte{1})
	random, all, output := rand.New(source), make([]byte, headSize+2*ringSize+12345), &Output{}
	_, _ = source.Read(all)
	output.Append(all[:100])
	hold, err := StoreIn(t.TempDir()).Create(Record{State: Running}, output)
	testkit.Check(t, err)
	for size := 100; size < len(all); {
		next := min(size+random.IntN(1<<20), len(all))
		output.Append(all[size:next])
		size = next
		for _, offset := range []int{random.IntN(size), headSize - 10, headSize + ringSize - 10, size - 10} {
			data, from, err := output.Read(int64(offset), 1000)
			testkit.Check(t, err)
			if offset >= headSize {
				offset = max(offset, size-ringSize)
			}
			testkit.Equal(t, from, int64(min(offset, size)))
			if !bytes.HasPrefix(all[from:], data) {
				t.Fatalf("the %d bytes at %d are not those that were appended", len(data), from)
			}
			if len(data) == 0 && offset < size {
				t.Fatalf("nothing was read at %d of %d bytes", offset, size)
			}
		}
	}
	output.Close()
	testkit.Check(t, hold.Finish(Record{State: Exited}))
}

func TestOldJobsGiveUpTheirOutputUnlessTheyRun(t *testing.T) {
	store := StoreIn(t.TempDir())
	for id := 1; id <= keptOutputs+3; id++ {
		output := &Output{}
		output.Append([]byte("x"))
		hold, err := store.Create(Record{State: Running}, output)
		testkit.Check(t, err)
		testkit.Equal(t, hold.ID, id)
		output.Close()
		if finish := func() { testkit.Check(t, hold.Finish(Record{State: Exited, Bytes: 1})) }; id == 1 {
			defer finish()
		} else {
			finish()
		}
	}
	for id, kept := range map[int]bool{1: true, 2: false, 4: true} {
		record, err := store.Read(id)
		testkit.Check(t, err)
		testkit.Equal(t, record.State == Running, id == 1)
		_, _, err = store.Output(record).Read(0, 1)
		testkit.Equal(t, err == nil, kept)
	}
}

func TestFormatVersion1Opens(t *testing.T) {
	w := testkit.NewWorld(t)
	w.Write(
		"jobs/7/job.json",
		`{"v":1,"id":7,"scope":"0a1b2c3d","command":"make","cwd":"/p","state":"exited",`+
			`"exitCode":2,"started":"2027-01-01T00:00:00Z","ended":"2027-01-01T00:00:09Z","bytes":3}`,
	)
	w.Write("jobs/8/job.json", `{"v":2,"id":8}`)
	record, err := StoreIn(w.Dir).Read(7)
	testkit.Check(t, err)
	testkit.Equal(
		t,
		[]any{record.Command, record.State, *record.ExitCode, record.Bytes},
		[]any{"make", Exited, 2, int64(3)},
	)
	_, err = StoreIn(w.Dir).Read(8)
	testkit.Fails(t, err, "upgrade Drawbridge")
}

func TestTheTailOfARunningJobStartsAtALine(t *testing.T) {
	store, output := StoreIn(t.TempDir()), &Output{}
	output.Append([]byte("first line\nsecond\n"))
	hold, err := store.Create(Record{State: Running}, output)
	testkit.Check(t, err)
	record, err := store.Read(hold.ID)
	testkit.Check(t, err)
	testkit.Equal(t, store.Tail(record, 10), "second\n")
	testkit.Equal(t, store.Tail(record, 100), "first line\nsecond\n")
	output.Close()
	testkit.Check(t, hold.Finish(Record{State: Exited}))
}

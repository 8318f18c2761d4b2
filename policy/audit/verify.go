package audit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
)

// The verdicts of Verify.
const (
	Pass = "PASS"
	Fail = "FAIL"
)

// maxListed is how many breaks, stretches and notes a Report lists, of each.
const maxListed = 50

// A Report is what Verify found.
type Report struct {
	Status string `json:"status"`
	// Entries is the number of the last sound entry before any break, and LastHash is its hash.
	Entries  int64  `json:"entries"`
	LastHash string `json:"lastHash,omitempty"`
	// Archived is how many entries come before the folder's first. They are in an archive, and were not checked.
	Archived int64 `json:"archived,omitzero"`

	File            string `json:"file,omitempty"`
	FirstBrokenLine int    `json:"firstBrokenLine,omitzero"`
	Problem         string `json:"problem,omitempty"`
	// Breaks and Stretches describe the whole of a chain that fails, in order.
	Breaks    []Break   `json:"breaks,omitempty"`
	Stretches []Stretch `json:"soundStretches,omitempty"`
	// Notes are the marks of crashes and failures, which are not tampering.
	Notes []string `json:"notes,omitempty"`
	// Unlisted counts the breaks, stretches and notes for which the lists had no room.
	Unlisted int `json:"unlisted,omitzero"`
}

// A Break is the line at which a chain stops being sound.
type Break struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Problem string `json:"problem"`
}

// String returns the break as a sentence that begins with the file and the line.
func (b Break) String() string { return fmt.Sprintf("%s line %d %s", b.File, b.Line, b.Problem) }

// A Stretch is a run of sound entries, each of which follows from the one before.
type Stretch struct {
	// File and Line are where it starts.
	File     string `json:"file"`
	Line     int    `json:"line"`
	First    int64  `json:"first"`
	Last     int64  `json:"last"`
	LastHash string `json:"lastHash"`
	// Continues says that it follows from the stretch before, so no entry is missing between the two.
	Continues bool `json:"continues,omitzero"`
}

// Verify checks the chain in dir from its first entry to its head. Bridges may go on writing meanwhile.
func Verify(ctx context.Context, dir string) Report {
	for {
		v := newVerifier(ctx, dir)
		report := v.run(ctx)
		// If the first file has gone meanwhile, the chain was being archived.
		if report.Status == Pass || len(v.files) == 0 || exists(v.files[0].path) {
			return report
		}
	}
}

// VerifyCopy checks a folder that nobody writes to: a copy of the chain, or an archive. It writes nothing there.
func VerifyCopy(ctx context.Context, dir string) Report {
	v := &verifier{dir: dir}
	v.snapshot()
	if label, err := readLabel(dir); err == nil {
		v.label = &label
	} else if !errors.Is(err, os.ErrNotExist) {
		v.fail(filepath.Join(dir, labelName), 1, err)
	}
	return v.run(ctx)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// A verifier reads a chain once. After a break it goes on from the next sound entry.
type verifier struct {
	dir     string
	files   []chainFile
	end     head
	hasHead bool
	// label is set if the folder is an archive.
	label *label

	report Report
	// last is the latest sound entry, and stretch the one that it ends, until there is a break.
	last     position
	stretch  *Stretch
	isBroken bool
	// file and nextLine are where the next entry belongs.
	file     string
	nextLine int
	// start is what the folder's first entry follows, and archive the latest record of archiving.
	start   position
	archive archiveRecord
}

// newVerifier takes its snapshot at a moment when nobody writes.
func newVerifier(ctx context.Context, dir string) *verifier {
	v := &verifier{dir: dir}
	if !exists(dir) {
		return v
	}
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	// A read-only copy cannot be locked, and has no writer either. A suspended holder writes nothing.
	if lock := newLock(dir); lock.Acquire(ctx) == nil {
		defer lock.Release()
	}
	v.snapshot()
	return v
}

// snapshot reads the head and lists the files with their sizes. What is written later is not checked.
func (v *verifier) snapshot() {
	v.end, v.hasHead = headIn(v.dir)
	v.files = chainFiles(v.dir)
}

var errFileMissing = errors.New("is missing with its whole file")

// run checks the files of the snapshot in order, and then both ends of the chain.
func (v *verifier) run(ctx context.Context) Report {
	v.last = position{Hash: genesis}
	v.file, v.nextLine = fileName(v.dir, 1), 1
	for i, file := range v.files {
		if i > 0 && file.number != v.files[i-1].number+1 {
			v.fail(fileName(v.dir, v.files[i-1].number+1), 1, errFileMissing)
		}
		if err := ctx.Err(); err != nil {
			v.fail(file.path, 1, fmt.Errorf("and the rest were not checked: %w", err))
			return v.conclude()
		}
		v.checkFile(file, i == len(v.files)-1)
	}
	v.checkEnd()
	v.checkStart()
	return v.conclude()
}

// conclude returns the report with its verdict, which the first break decides.
func (v *verifier) conclude() Report {
	r := v.report
	if len(r.Breaks) == 0 {
		r.Status = Pass
		r.Stretches = nil
		return r
	}
	first := r.Breaks[0]
	r.Status = Fail
	r.File = first.File
	r.FirstBrokenLine = first.Line
	r.Problem = first.Problem
	return r
}

// checkFile checks each line of a file. Only the newest file may end in an incomplete line.
func (v *verifier) checkFile(file chainFile, isNewest bool) {
	v.file, v.nextLine = file.path, 1
	// torn is a line that is no entry, until the next one explains it.
	var torn *Digest
	var tornLine int
	for line, err := range file.lines() {
		if err != nil {
			v.fail(file.path, max(line.number, 1), fmt.Errorf("cannot be read: %w", err))
			return
		}
		entry, err := ParseLine(line.text)
		if torn != nil {
			if explained := repairIn(entry).Torn; err == nil && explained != nil && *explained == *torn {
				v.note("%s line %d was torn by a crash", file.path, tornLine)
			} else {
				v.fail(file.path, tornLine, errNotAnEntry)
			}
			torn = nil
		}
		switch {
		case errors.Is(err, errNotAnEntry) && isNewest && !line.ended:
			v.note("%s line %d is incomplete, as after a crash", file.path, line.number)
			return // If the head counts it, the tail was cut.
		case errors.Is(err, errNotAnEntry):
			torn, tornLine = new(DigestOf(line.text)), line.number
		case err != nil:
			v.fail(file.path, line.number, err)
		default:
			v.checkEntry(entry, line.number)
		}
		v.nextLine = line.number + 1
	}
	if torn != nil {
		v.fail(file.path, tornLine, errNotAnEntry)
	}
}

// checkEntry checks that an entry, whose own hash is right, follows from the one before and agrees with the head.
func (v *verifier) checkEntry(entry Entry, line int) {
	if v.last.Seq == 0 && v.files[0].number > 1 { // checkStart judges this.
		v.start = position{Seq: entry.Seq - 1, Hash: entry.PrevHash}
		v.last = v.start
	}
	follows := entry.Seq == v.last.Seq+1 && entry.PrevHash == v.last.Hash
	switch {
	case entry.Seq != v.last.Seq+1:
		v.fail(v.file, line, fmt.Errorf("holds entry %d where entry %d belongs: lines were removed, added or reordered",
			entry.Seq, v.last.Seq+1))
	case !follows:
		v.fail(v.file, line, errors.New("does not follow from the line before it: that line was replaced"))
	}
	if entry.Seq == v.end.seq && entry.Hash != v.end.hash {
		v.fail(v.file, line, errors.New("is not the entry that the head records: the chain was rewritten"))
		v.last = position{Seq: entry.Seq, Hash: entry.Hash}
		return
	}
	switch entry.Kind {
	case kindRepair:
		v.checkRepair(entry, line)
	case kindArchive:
		_ = json.Unmarshal(entry.Data, &v.archive) // Other data excuses no missing file.
	}
	v.accept(entry, line, follows)
}

// checkRepair reports what a kindRepair entry records. A missing head is a break, and all else is a note.
func (v *verifier) checkRepair(entry Entry, line int) {
	found := repairIn(entry)
	if found.HeadMissing {
		v.fail(v.file, line,
			fmt.Errorf("records that the file %q was missing, so entries before it may have been cut", headName))
	}
	if found.Lost > 0 {
		v.note("%d entries before entry %d did not reach the disk before the machine stopped", found.Lost, entry.Seq)
	}
	if found.Unrecorded > 0 {
		v.note("%d entries before entry %d could not be written (%.200q)", found.Unrecorded, entry.Seq, found.Cause)
	}
	if found.SyncFailed {
		v.note("entries before entry %d reached the disk late (%.200q)", entry.Seq, found.Cause)
	}
	if found.Replaced != nil {
		v.note("the chain was removed or replaced before entry %d; the earlier one had at least %d entries",
			entry.Seq, found.Replaced.Seq)
	}
}

// accept adds an entry to the current stretch, or begins one.
func (v *verifier) accept(entry Entry, line int, follows bool) {
	if v.stretch == nil {
		v.stretch = &Stretch{File: v.file, Line: line, First: entry.Seq}
		v.stretch.Continues = follows && len(v.report.Stretches) > 0
		if list(v, &v.report.Stretches, *v.stretch) {
			v.stretch = &v.report.Stretches[len(v.report.Stretches)-1]
		}
	}
	v.stretch.Last, v.stretch.LastHash = entry.Seq, entry.Hash
	v.last = position{Seq: entry.Seq, Hash: entry.Hash}
	v.isBroken = false
	if len(v.report.Breaks) == 0 {
		v.report.Entries, v.report.LastHash = entry.Seq, entry.Hash
	}
}

// checkEnd compares the last entry with the head.
func (v *verifier) checkEnd() {
	newest := 0
	if len(v.files) > 0 {
		newest = v.files[len(v.files)-1].number
	}
	missing := v.end.seq - v.last.Seq
	switch {
	case !v.hasHead && (newest > 0 || v.label != nil):
		v.fail(v.file, v.nextLine, fmt.Errorf(
			"cannot be checked for: the file %q, which says where the chain ends, is missing or damaged", headName))
	case missing <= 0:
	case v.end.explainsLoss(v.last.Seq):
		v.note("the last %d entries did not reach the disk before the machine stopped", missing)
	case newest < v.end.file:
		v.fail(fileName(v.dir, newest+1), 1, errFileMissing)
	default:
		v.fail(v.file, v.nextLine,
			fmt.Errorf("is missing: the tail was cut, and %d of %d entries are gone", missing, v.end.seq))
	}
}

// checkStart sees that whatever comes before the folder's first file was archived. It runs last, because the record
// of that is further on in the chain.
func (v *verifier) checkStart() {
	if len(v.files) == 0 {
		return
	}
	first, archived := v.files[0], v.archive.boundary
	if v.label != nil {
		archived = v.label.After
	}
	var problem Break
	switch {
	case first.number > archived.File+1:
		problem = Break{File: fileName(v.dir, archived.File+1), Line: 1, Problem: errFileMissing.Error()}
	case first.number == archived.File+1 && first.number > 1 && v.start != archived.position:
		problem = Break{File: first.path, Line: 1, Problem: "does not follow from the last entry that was archived"}
	case v.label == nil && v.archive.File > 0 && evidenceHash(v.dir, v.archive.File) != v.archive.Evidence:
		problem = Break{
			File: filepath.Join(v.dir, "*"+evidenceSuffix), Line: 1,
			Problem: "or another is not what was kept when the chain was archived",
		}
	default:
		v.report.Archived = v.start.Seq
		return
	}
	v.report.Breaks = append([]Break{problem}, v.report.Breaks...)
	v.report.Entries, v.report.LastHash = 0, ""
}

// fail ends the current stretch. What else is wrong before the next sound entry is part of the same break.
func (v *verifier) fail(file string, line int, problem error) {
	if !v.isBroken {
		list(v, &v.report.Breaks, Break{File: file, Line: line, Problem: problem.Error()})
	}
	v.isBroken = true
	v.stretch = nil
}

// note adds a note to the report.
func (v *verifier) note(format string, args ...any) {
	list(v, &v.report.Notes, fmt.Sprintf(format, args...))
}

// list adds an item to one of the report's lists, and reports whether there was room.
func list[T any](v *verifier, items *[]T, item T) bool {
	if len(*items) >= maxListed {
		v.report.Unlisted++
		return false
	}
	*items = append(*items, item)
	return true
}

// repairIn returns the data of a kindRepair entry, and the zero repair for any other entry.
func repairIn(entry Entry) (found repair) {
	if entry.Kind == kindRepair {
		_ = json.Unmarshal(entry.Data, &found) // Other data explains nothing.
	}
	return found
}

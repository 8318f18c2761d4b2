package doctor

import (
	"errors"
	"slices"
)

// Repair makes the safe fixes, after a backup of each file, and returns a line for each thing that it did. It starts
// no server. If a file cannot be saved, it goes on with the others.
func Repair(o Options) ([]string, error) {
	var done []string
	var saveErrs []error
	for _, place := range o.places() {
		f := readFile(o.Machine, place)
		fixes, err := f.repairAll()
		if err != nil {
			return done, err
		}
		if fixes == nil || f.loadErr != nil { // A file that its client cannot read is the person's to mend first.
			continue
		}
		_, backup, err := f.config.Save()
		if err != nil {
			saveErrs = append(saveErrs, err)
			continue
		}
		saved := "Saved " + place.Path
		if backup != "" {
			saved += "; the old file is " + backup
		}
		done = append(done, fixes...)
		done = append(done, saved)
	}
	return done, errors.Join(saveErrs...)
}

// repairAll makes every safe fix in the config in memory, and returns a line for each. One fix can uncover the next,
// so the checks run again after each.
func (f *file) repairAll() ([]string, error) {
	const maxRepairs = 1000
	_, maskFix := maskersFor(f.servers)
	var fixes []string
	for range maxRepairs {
		item, found := f.firstRepairable()
		if !found {
			break
		}
		if err := item.repair(); err != nil {
			return nil, err
		}
		line := maskFix(item.Fix)
		if item.Subject != "" {
			line = item.Subject + ": " + line
		}
		fixes = append(fixes, line)
		f.check()
	}
	return fixes, nil
}

// firstRepairable returns the first finding that has a repair, among the file's own and then its servers'.
func (f *file) firstRepairable() (Item, bool) {
	items := slices.Clone(f.items)
	for _, s := range f.servers {
		items = append(items, s.items...)
	}
	for _, item := range items {
		if item.Repairable {
			return item, true
		}
	}
	return Item{}, false
}

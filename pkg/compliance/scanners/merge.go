package scanners

import (
	"slices"
	"strings"
	"sync"

	"github.com/drawbridge-mcp/drawbridge/pkg/store/fulltext"
)

// Merge returns the findings of all results, with each fault once. Of two scanners that report it, the earlier one's
// finding stands, and names the other's. topicOf tells what a finding is about.
func Merge(results []*Result, topicOf func(Finding) string) (merged []Finding) {
	byFile := map[string][]int{} // the indexes in merged, of the earlier scanners' findings
	for _, result := range results {
		isTaken := make([]bool, len(result.Findings))
		for _, p := range pairs(merged, byFile, result.Findings, topicOf) {
			first, second := &merged[p.first], result.Findings[p.second]
			isPaired := slices.ContainsFunc(first.Also, func(r Repeat) bool { return r.Scanner == second.Scanner })
			if isPaired || isTaken[p.second] {
				continue
			}
			isTaken[p.second] = true
			first.Also = append(first.Also, Repeat{Scanner: second.Scanner, Rule: second.Rule, ID: second.ID})
		}
		for i, f := range result.Findings {
			if !isTaken[i] {
				byFile[f.File] = append(byFile[f.File], len(merged))
				merged = append(merged, f)
			}
		}
	}
	return merged
}

// A pair has the indexes of an earlier and a later finding that may be one fault.
type pair struct {
	first, second int
	likeness      float64
}

// pairs returns all such pairs, the most alike first.
func pairs(earlier []Finding, byFile map[string][]int, later []Finding, topicOf func(Finding) string) (all []pair) {
	for second, f := range later {
		for _, first := range byFile[f.File] {
			if alike := likeness(earlier[first], f, topicOf); alike > 0 {
				all = append(all, pair{first: first, second: second, likeness: alike})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b pair) int { return int(1000 * (b.likeness - a.likeness)) })
	return all
}

// likeness is 0 for two findings in a file that are different faults, and at most 1.
func likeness(a, b Finding, topicOf func(Finding) string) float64 {
	overlaps := a.Line <= max(b.Line, b.EndLine) && b.Line <= max(a.Line, a.EndLine)
	switch {
	case a.Kind != b.Kind || a.Commit != b.Commit:
		return 0
	case a.Kind == Vulnerability:
		if a.Rule == b.Rule || slices.Contains(a.Aliases, b.Rule) {
			return 1
		}
		return 0
	case !overlaps:
		return 0
	case a.Kind == Secret || a.Rule == b.Rule:
		return 1
	}
	// A topic has several faults, such as a missing limit on CPU and on memory, which only the titles tell apart.
	// Titles that say much the same are enough by themselves.
	first, second := faultTerms(a), faultTerms(b)
	shared := len(
		slices.DeleteFunc(slices.Clone(first), func(term string) bool { return !slices.Contains(second, term) }),
	)
	share := float64(shared) / float64(max(len(first), len(second), 1))
	if topicOf(a) != topicOf(b) && (shared < 2 || share < 0.5) {
		return 0
	}
	return share
}

var emptyTerms = sync.OnceValue(func() []string {
	return fulltext.Terms("ensure enabled disabled set use used configured " +
		"aws azure gcp google cloud aks eks gke kubernetes vm node web cluster instance server")
})

// faultTerms returns the terms of a finding's title that say what is wrong, and not with what.
func faultTerms(f Finding) []string {
	resource := fulltext.Terms(strings.NewReplacer("_", " ", ".", " ").Replace(f.Subject))
	return slices.DeleteFunc(fulltext.Question(f.Title), func(term string) bool {
		return slices.Contains(emptyTerms(), term) || slices.Contains(resource, term)
	})
}

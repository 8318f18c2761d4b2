package markup

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// PickPages returns the page numbers in a choice such as "3-5, 9" or "12-", each once and in the order given, for a
// document of count pages. An empty choice picks every page.
func PickPages(choice string, count int) ([]int, error) {
	if count == 0 {
		return nil, errors.New("is empty: it has no pages or slides")
	}
	if strings.TrimSpace(choice) == "" {
		choice = "1-"
	}
	choice = strings.NewReplacer(" ", "", "–", "-", "..", "-", ";", ",").Replace(choice)
	var pages []int
	picked := make([]bool, count+1)
	for part := range strings.SplitSeq(choice, ",") {
		first, last, ok := parsePageRange(part, count)
		if !ok {
			return nil, fmt.Errorf("has pages 1 to %d, and %.40q is not among them; write pages as 3, 3-5 or 3-5,9",
				count, part)
		}
		for page := first; page <= last; page++ {
			if !picked[page] {
				picked[page] = true
				pages = append(pages, page)
			}
		}
	}
	return pages, nil
}

// parsePageRange parses "3", "3-5" or "3-". A range may end past the last of count pages, but must start within them.
func parsePageRange(text string, count int) (first, last int, ok bool) {
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	} else if to == "" {
		to = strconv.Itoa(count)
	}
	first, firstErr := strconv.Atoi(from)
	last, lastErr := strconv.Atoi(to)
	last = min(last, count)
	return first, last, firstErr == nil && lastErr == nil && first >= 1 && first <= last
}

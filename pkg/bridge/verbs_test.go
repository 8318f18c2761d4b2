package bridge

import (
	"errors"
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

func TestAVerbTakesTheArgumentsThatItsUsageShows(t *testing.T) {
	for usage, want := range map[string][]int{
		"list":            {0},
		"import FILE":     {1},
		"export [FILE]":   {0, 1},
		"move FROM [TO]":  {1, 2},
		"add FILE...":     {1, 2, 3},
		"check [FILE...]": {0, 1, 2, 3},
	} {
		var got []int
		for count := range 4 {
			if (Verb{Usage: usage}).argumentCount()(nil, make([]string, count)) == nil {
				got = append(got, count)
			}
		}
		testkit.Equal(t, got, want)
	}
}

func TestAMisusedVerbFailsWithItsErrorCode(t *testing.T) {
	b := Bridge{Name: "test", Verbs: []Verb{{Usage: "import FILE", Summary: "Read it", ErrorCode: 7}}}
	for want, args := range map[string][]string{
		"usage: drawbridge test import FILE": {"import"},
		"unknown flag: --odd":                {"--verb", "import", "--odd"},
	} {
		err := b.run(args)
		testkit.Fails(t, err, want)
		exit, hasCode := errors.AsType[*Exit](err)
		testkit.Equal(t, hasCode, true)
		testkit.Equal(t, exit.Code, 7)
	}
	testkit.Fails(t, b.run([]string{"--verb", "other"}), `there is no command "other"`, "Read it")
}

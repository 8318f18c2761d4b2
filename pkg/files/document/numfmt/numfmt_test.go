package numfmt

import (
	"testing"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

var numbers = []struct {
	code   string
	number float64
	want   string
}{
	{"#,##0;[Red]#,##0", -500, "-500"},
	{"#,##0,", 1234567, "1,235 [=1234567]"},
	{`0.0,,"M"`, -1234567, "-1.2M [=-1234567]"},
	{`0 "DR";0 "CR"`, -7, "7 CR [=-7]"},
	{";;;", 5, "[=5]"},
	{`"yes";"no"`, -1, "no [=-1]"},
	{`_($* #,##0.00_);_($* (#,##0.00);_($* "-"??_);_(@_)`, -1234.5, "$ (1,234.50)"},
	{`_($* #,##0.00_);_($* (#,##0.00);_($* "-"??_);_(@_)`, 0, "$ -"},
	{"[$€-407]#,##0.00", -0.001, "€0.00"},
	{"[<0]0;0", -3, "-3"},
	{`[>=1000]0.0,"k";0`, 999, "999"},
	{"0.00", 1.005, "1.01"},
	{"0", 999.5, "1000"},
	{"#.##", 0.5, ".5"},
	{"0.0%", 0.0256, "2.6%"},
	{"000-00", 42, "000-42"},
	{"0.00E+00", 99999, "1.00E+05"},
	{"##0.0E+0", 0.00012345, "123.5E-6"},
	{"# ?/?", -1.75, "-1 3/4"},
	{"# ??/16", 0.999, "1"},
	{"General", 0.1 + 0.2, "0.3"},
	{"General", 1e21, "1E+21"},
	{"@", 12, "12"},
	{"d mmm yy h:mm AM/PM", 46000.51, "9 Dec 25 12:14 PM"},
	{"yyyy-mm-dd", 59, "1900-02-28"},
	{"yyyy-mm-dd", -1, "-1"},
	{"[h]:mm", -1.5, "-36:00"},
	{"mm:ss.00", 61.5 / secondsPerDay, "01:01.50"},
}

func TestNumbersShowAsInASpreadsheetWithNoSignOrScaleLost(t *testing.T) {
	for _, c := range numbers {
		if got := Parse(c.code).Number(c.number, false); got != c.want {
			t.Errorf("%v as %s is %q, want %q", c.number, c.code, got, c.want)
		}
	}
}

func TestRawDatesAreISOInBothSystems(t *testing.T) {
	testkit.Equal(t, Parse("mmm-yy").Raw(46000.5, false), "2025-12-09 12:00:00")
	testkit.Equal(t, Parse("d").Raw(1, true), "1904-01-02")
	testkit.Equal(t, Parse("0%").Raw(0.256, false), "0.256")
}

// FuzzFormat holds that no format makes showing a number panic.
func FuzzFormat(f *testing.F) {
	for _, c := range numbers {
		f.Add(c.code, c.number)
	}
	f.Fuzz(func(t *testing.T, code string, number float64) {
		if Parse(code).Number(number, false) == "" && number > 1 && Parse(code).Raw(number, false) == "" {
			t.Fatalf("%v as %q cannot be seen in any way", number, code)
		}
	})
}

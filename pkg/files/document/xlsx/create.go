package xlsx

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/xuri/excelize/v2"

	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/grid"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/numfmt"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/document/office"
)

// Create writes a workbook with the rows of some CSV, and returns remarks on it. A field becomes a number or a date
// only if it then shows as it was written. No field becomes a formula.
func Create(w io.Writer, text string) (remarks string, err error) {
	rows, separator, err := parseCSV(text)
	if err != nil {
		return "", fmt.Errorf("is made from CSV, and %w", err)
	}
	const sheetName = "Sheet1"
	m := maker{file: excelize.NewFile(), styles: map[string]int{}, hasDecimalPoint: separator != ';'}
	stream, err := m.file.NewStreamWriter(sheetName)
	if err != nil {
		return "", err
	}
	widths := columnWidths(rows)
	for i, width := range widths {
		err = errors.Join(err, stream.SetColWidth(i+1, i+1, float64(width)))
	}
	for i, fields := range rows {
		cells := make([]any, len(fields))
		for column, field := range fields {
			cells[column] = m.cell(field)
		}
		err = errors.Join(err, stream.SetRow(grid.Place{Column: 1, Row: i + 1}.String(), cells))
	}
	err = errors.Join(err, m.err, stream.Flush(),
		m.file.SetAppProps(&excelize.AppProperties{Application: office.Application}),
		m.file.SetDocProps(&excelize.DocProperties{Creator: office.Application}))
	if err != nil {
		return "", fmt.Errorf("could not be made: %.200s", err.Error())
	}
	remarks = fmt.Sprintf("\n[sheet %q has the cells A1:%s", sheetName, grid.Place{Column: len(widths), Row: len(rows)})
	if m.hasFormulaText {
		remarks += "; fields that start with = are text, and edit_cells writes formulas"
	}
	return remarks + "]", errors.Join(m.file.Write(w), m.file.Close())
}

// parseCSV reads rows that have commas, semicolons or tabs between their fields. A blank line is an empty row.
func parseCSV(text string) (rows [][]string, separator rune, err error) {
	text = strings.TrimPrefix(text, "\uFEFF")
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	separator = separatorOf(text)
	if first, rest, _ := strings.Cut(text, "\n"); len(strings.TrimSpace(first)) == len("sep=;") && first[:4] == "sep=" {
		separator, text = rune(first[4]), rest
	}
	if strings.HasPrefix(text, "|") || strings.HasPrefix(text, "```") {
		return nil, 0, errors.New("this is a Markdown table or code block; give only rows, with commas between fields")
	}
	reader := newCSVReader(text, separator)
	for lastLine := 0; ; {
		fields, err := reader.Read()
		if errors.Is(err, io.EOF) && rows != nil {
			return rows, separator, nil
		}
		if errors.Is(err, io.EOF) {
			return [][]string{{""}}, separator, nil
		}
		if err != nil {
			return nil, 0, fmt.Errorf("%w; put quotes around that field, and double each quote inside it", err)
		}
		firstLine, _ := reader.FieldPos(0)
		rows = append(append(rows, make([][]string, firstLine-lastLine-1)...), fields)
		lastLine, _ = reader.FieldPos(len(fields) - 1)
		lastLine += strings.Count(fields[len(fields)-1], "\n")
		if err := checkSize(len(rows), fields); err != nil {
			return nil, 0, err
		}
	}
}

func newCSVReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	return reader
}

func checkSize(row int, fields []string) error {
	if row > grid.MaxRow || len(fields) > grid.MaxColumn {
		return fmt.Errorf("a sheet holds up to %d rows of %d cells", grid.MaxRow, grid.MaxColumn)
	}
	for _, field := range fields {
		if len(field) > maxCellText && utf8.RuneCountInString(field) > maxCellText {
			return fmt.Errorf("row %d has a field of more than %d characters, which no cell holds", row, maxCellText)
		}
	}
	return nil
}

// separatorOf returns the separator that gives the most of the first rows one number of fields. In a tie a comma
// loses, since it may also be a decimal comma.
func separatorOf(text string) rune {
	const sampleRows = 100
	best, bestRows := ',', 0
	for _, candidate := range "\t;," {
		reader := newCSVReader(text, candidate)
		rowsByWidth := map[int]int{}
		for range sampleRows {
			fields, err := reader.Read()
			if err != nil || len(fields) < 2 {
				continue
			}
			if rowsByWidth[len(fields)]++; rowsByWidth[len(fields)] > bestRows {
				best, bestRows = candidate, rowsByWidth[len(fields)]
			}
		}
	}
	return best
}

// columnWidths returns a width, in characters, at which each column shows its longest field.
func columnWidths(rows [][]string) (widths []int) {
	const least, most, margin = 9, 60, 2
	for _, fields := range rows {
		for i, field := range fields {
			if i == len(widths) {
				widths = append(widths, least)
			}
			widths[i] = max(widths[i], min(utf8.RuneCountInString(field)+margin, most))
		}
	}
	return widths
}

// A maker turns fields into the cells of a new workbook.
type maker struct {
	file *excelize.File
	// styles has the style for each number format.
	styles map[string]int
	// hasDecimalPoint is false where a point may as well group thousands.
	hasDecimalPoint bool
	hasFormulaText  bool
	err             error
}

// plainNumber matches a number with no leading zero and no plus, which a postal code or a telephone number would have.
var plainNumber = regexp.MustCompile(`^-?(?:0|[1-9]\d*)(\.\d+)?$`)

// cell returns what excelize takes for a field.
func (m *maker) cell(field string) any {
	const maxDigits = 15
	if field == "" {
		return nil
	}
	m.hasFormulaText = m.hasFormulaText || field[0] == '='
	if days, isDate := numfmt.Days(field, false); isDate && len(field) == len("2006-01-02") {
		return m.formatted(days, "yyyy-mm-dd")
	}
	match := plainNumber.FindStringSubmatch(field)
	if match == nil || (match[1] != "" && !m.hasDecimalPoint) ||
		len(strings.TrimLeft(strings.Replace(field, ".", "", 1), "-0")) > maxDigits {
		return field
	}
	number, _ := strconv.ParseFloat(field, 64)
	if match[1] == "" {
		return m.formatted(number, "0")
	}
	return m.formatted(number, "0."+strings.Repeat("0", len(match[1])-1))
}

func (m *maker) formatted(number float64, format string) excelize.Cell {
	if m.styles[format] == 0 {
		style, err := m.file.NewStyle(&excelize.Style{CustomNumFmt: &format})
		m.styles[format], m.err = style, errors.Join(m.err, err)
	}
	return excelize.Cell{StyleID: m.styles[format], Value: number}
}

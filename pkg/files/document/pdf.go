package document

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/klippa-app/go-pdfium"
	pdferrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

// An EngineError reports that the PDF engine did not start. The engine or its cache is at fault, not the document.
type EngineError struct{ error }

// CompileEngine compiles the PDF engine into a cache folder, which saves later runs several seconds.
func CompileEngine(cacheFolder string) error {
	_, err := startEngine(cacheFolder)
	return err
}

// startEngine starts PDFium as WebAssembly, with no access to this process's files or streams.
func startEngine(cacheFolder string) (pdfium.Pdfium, error) {
	const (
		maxMemory    = 1 << 30
		wasmPageSize = 64 << 10
	)
	config := wazero.NewRuntimeConfig().
		WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
		WithMemoryLimitPages(maxMemory / wasmPageSize)
	if cacheFolder != "" {
		if cache, err := wazero.NewCompilationCacheWithDir(cacheFolder); err == nil {
			config = config.WithCompilationCache(cache)
		}
	}
	pool, err := webassembly.Init(webassembly.Config{
		MaxTotal:      1,
		FSConfig:      wazero.NewFSConfig(),
		RuntimeConfig: config,
		Stdout:        io.Discard,
		Stderr:        io.Discard,
	})
	if err != nil {
		return nil, err
	}
	return pool.GetInstance(time.Minute)
}

// lineEnds turns line endings into LF, and drops PDFium's marks for a word that was hyphenated at the end of a line.
var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\uFFFE", "", "\x02", "", "\x00", "")

// writePDF writes the pages that the options pick, each after a line with its number.
func writePDF(out *output, file *io.SectionReader, options Options) error {
	engine, err := startEngine(options.CacheFolder)
	if err != nil {
		return EngineError{error: err}
	}
	opened, err := engine.OpenDocument(&requests.OpenDocument{FileReader: file, FileReaderSize: file.Size()})
	if errors.Is(err, pdferrors.ErrPassword) || errors.Is(err, pdferrors.ErrSecurity) {
		return errEncrypted
	}
	if err != nil {
		return damaged(err)
	}
	counted, err := engine.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: opened.Document})
	if err != nil {
		return damaged(err)
	}
	count := counted.PageCount
	pages, err := parsePages(options.Pages, count)
	if err != nil {
		return err
	}
	anyText := false
	for _, number := range pages {
		out.writeLine(fmt.Sprintf("--- page %d of %d ---", number, count))
		if out.isFull() {
			break
		}
		text, hasText := pageText(engine, opened.Document, number)
		out.writeLine(text)
		anyText = anyText || hasText
	}
	if !anyText && options.Pages == "" {
		return fmt.Errorf("has no text on any page (it has %d): it is scanned, or blank. Drawbridge does no OCR", count)
	}
	return nil
}

// pageText returns the text of a page, counted from 1, or else a note that says why it has none.
func pageText(engine pdfium.Pdfium, pdf references.FPDF_DOCUMENT, number int) (text string, hasText bool) {
	byIndex := &requests.PageByIndex{Document: pdf, Index: number - 1}
	page, err := engine.GetPageText(&requests.GetPageText{Page: requests.Page{ByIndex: byIndex}})
	if err != nil {
		return "[this page is damaged]", false
	}
	if strings.TrimSpace(page.Text) == "" {
		return "[no text: this page is blank or scanned]", false
	}
	return strings.TrimRight(lineEnds.Replace(page.Text), "\n"), true
}

// parsePages returns the page numbers in a choice such as "3-5, 9" or "12-", each once and in the order given, for a
// document of count pages. An empty choice picks every page.
func parsePages(choice string, count int) ([]int, error) {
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

package main

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/klippa-app/go-pdfium"
	pdferrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

// An engineError is the fault of the engine or its cache, and not of the document.
type engineError struct{ error }

// engine is PDFium as WebAssembly, with no file and no stream of ours.
func engine(cacheFolder string) (pdfium.Pdfium, error) {
	const mostMemory, wasmPage = 1 << 30, 64 << 10
	config := wazero.NewRuntimeConfig().WithCoreFeatures(
		api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling,
	).WithMemoryLimitPages(
		mostMemory / wasmPage,
	)
	if cacheFolder != "" { // compiling takes seconds
		if cache, err := wazero.NewCompilationCacheWithDir(cacheFolder); err == nil {
			config = config.WithCompilationCache(cache)
		}
	}
	pool, err := webassembly.Init(
		webassembly.Config{
			MaxTotal:      1,
			FSConfig:      wazero.NewFSConfig(),
			RuntimeConfig: config,
			Stdout:        io.Discard,
			Stderr:        io.Discard,
		},
	)
	if err != nil {
		return nil, err
	}
	return pool.GetInstance(time.Minute)
}

// lineEnds also joins a word that was hyphenated at the end of a line, which PDFium marks.
var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\uFFFE", "", "\x02", "", "\x00", "")

func (r request) pdf() error {
	pdf, err := engine(r.cache)
	if err != nil {
		return engineError{err}
	}
	opened, err := pdf.OpenDocument(&requests.OpenDocument{FileReader: r.file, FileReaderSize: r.file.Size()})
	if errors.Is(err, pdferrors.ErrPassword) || errors.Is(err, pdferrors.ErrSecurity) {
		return errEncrypted
	} else if err != nil {
		return damaged(err)
	}
	count, err := pdf.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: opened.Document})
	if err != nil {
		return damaged(err)
	}
	pages, err := pick(r.pages, count.PageCount)
	if err != nil {
		return err
	}
	anyText := false
	for _, number := range pages {
		if r.out.line(fmt.Sprintf("--- page %d of %d ---", number, count.PageCount)); r.out.isFull() {
			break
		}
		page, err := pdf.GetPageText(
			&requests.GetPageText{
				Page: requests.Page{ByIndex: &requests.PageByIndex{Document: opened.Document, Index: number - 1}},
			},
		)
		switch {
		case err != nil:
			r.out.line("[this page is damaged]")
		case strings.TrimSpace(page.Text) == "":
			r.out.line("[no text: this page is blank or scanned]")
		default:
			anyText = true
			r.out.line(strings.TrimRight(lineEnds.Replace(page.Text), "\n"))
		}
	}
	if !anyText && r.pages == "" {
		return fmt.Errorf(
			"has no text on any page (it has %d): it is scanned, or blank. Drawbridge does no OCR",
			count.PageCount,
		)
	}
	return nil
}

// pick reads a choice such as "3-5, 9" or "12-".
func pick(choice string, count int) (pages []int, err error) {
	picked := make([]bool, count+1)
	if strings.TrimSpace(choice) == "" {
		choice = "1-"
	}
	for part := range strings.SplitSeq(strings.NewReplacer(" ", "", "–", "-", "..", "-", ";", ",").Replace(choice), ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		} else if to == "" {
			to = strconv.Itoa(count)
		}
		first, firstErr := strconv.Atoi(from)
		last, lastErr := strconv.Atoi(to)
		if firstErr != nil || lastErr != nil || first < 1 || first > min(last, count) {
			return nil, fmt.Errorf(
				"has pages 1 to %d, and %.40q is not among them; write pages as 3, 3-5 or 3-5,9",
				count,
				part,
			)
		}
		for page := first; page <= min(last, count); page++ {
			if !picked[page] {
				pages, picked[page] = append(pages, page), true
			}
		}
	}
	return pages, nil
}

package tab

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/pkg/app/cdp"
	"github.com/drawbridge-mcp/drawbridge/pkg/files/picture"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

// A Rect is in CSS pixels, from the top left of what is in view.
type Rect struct {
	X      float64 `json:"x"`
	Y      float64 `json:"y"`
	Width  float64 `json:"width"`
	Height float64 `json:"height"`
}

// Screenshot returns a picture of what is in view, or of a part of that if part is not nil.
func (p *Page) Screenshot(ctx context.Context, part *Rect) (picture.Picture, error) {
	params := cdp.Params{"format": "png", "optimizeForSpeed": true}
	if part != nil {
		clip, err := p.clipOf(ctx, *part)
		if err != nil {
			return picture.Picture{}, err
		}
		params["clip"] = clip
	}
	shot, err := p.Call(ctx, "Page.captureScreenshot", params)
	if err := cmp.Or(err, p.checkRemoteFrames()); err != nil {
		return picture.Picture{}, err
	}
	data, err := base64.StdEncoding.DecodeString(shot.Get("data").Str)
	if err != nil {
		return picture.Picture{}, err
	}
	return picture.FitTrustedPNG(data)
}

// clipOf cuts a rectangle to the view, and returns it in the page's coordinates, as a screenshot takes it.
func (p *Page) clipOf(ctx context.Context, part Rect) (cdp.Params, error) {
	metrics, err := p.Call(ctx, "Page.getLayoutMetrics", nil)
	if err != nil {
		return nil, err
	}
	view := metrics.Get("cssVisualViewport")
	viewWidth, viewHeight := view.Get("clientWidth"), view.Get("clientHeight")
	width := min(part.Width, viewWidth.Num-part.X)
	height := min(part.Height, viewHeight.Num-part.Y)
	if part.X < 0 || part.Y < 0 || width < 1 || height < 1 {
		return nil, fmt.Errorf("the rect is empty or not in view, which is %s by %s", viewWidth, viewHeight)
	}
	x, y := part.X+view.Get("pageX").Num, part.Y+view.Get("pageY").Num
	return cdp.Params{"x": x, "y": y, "width": width, "height": height, "scale": 1}, nil
}

// Evaluate runs a JavaScript expression and awaits its value. If that is an object, it returns what describe, the
// source of a JavaScript function, makes of it.
func (p *Page) Evaluate(ctx context.Context, expression, describe string, limit time.Duration) (gjson.Result, error) {
	began := time.Now()
	errTimeout := fmt.Errorf("the expression did not finish within %s", limit)
	ctx, cancel := context.WithTimeoutCause(ctx, limit+time.Second, errTimeout)
	defer cancel()
	// As in a console, it may use await and declare a name again. The timeout ends an endless loop.
	result, err := p.Call(
		ctx,
		"Runtime.evaluate",
		cdp.Params{"expression": expression, "replMode": true, "awaitPromise": true, "timeout": limit.Milliseconds()},
	)
	if object := result.Get("result.objectId").Str; object != "" && !result.Get("exceptionDetails").Exists() {
		defer p.Post("Runtime.releaseObject", cdp.Params{"objectId": object})
		result, err = p.Call(ctx, "Runtime.callFunctionOn", cdp.Params{
			"objectId":            object,
			"functionDeclaration": "async function () { 'use strict'; return (" + describe + ")(await this) }",
			"awaitPromise":        true,
			"returnByValue":       true,
		})
	}
	value := result.Get("result.value")
	_, isFailure := errors.AsType[*cdp.Error](err)
	switch {
	case isFailure && time.Since(began) >= limit: // Chromium reports a timeout as an internal error.
		return value, errTimeout
	case err != nil:
		return value, err
	case result.Get("exceptionDetails").Exists():
		return value, errors.New(
			"the expression threw\n" + reply.Prefix(ExceptionText(result.Get("exceptionDetails")), 2*maxText),
		)
	case !value.Exists(): // JSON has no form for NaN or undefined.
		return gjson.Result{Type: gjson.String, Str: "[" + formatValue(result.Get("result")) + "]"}, nil
	}
	return value, nil
}

// Figures are a page's measurements. The times of loading count from its start, and are zero if they have not come.
type Figures struct {
	Window             int      `json:"windowId"`
	HeapMB             float64  `json:"heapMB"`
	Nodes              float64  `json:"domNodes"`
	Listeners          float64  `json:"listeners"`
	ScriptMs           float64  `json:"scriptMs"`
	LayoutMs           float64  `json:"layoutMs"`
	BusyMs             float64  `json:"busyMs"`
	ContentLoadedMs    float64  `json:"domContentLoadedMs,omitzero"`
	MeaningfulPaintMs  float64  `json:"firstMeaningfulPaintMs,omitzero"`
	UnansweredRequests []string `json:"unansweredRequests,omitempty"`
	Stalls             []Stall  `json:"eventLoopStalls,omitempty"`
	Problem            string   `json:"problem,omitempty"`
}

// Measure returns the page's figures. The times spent count from when the page was attached to.
func (p *Page) Measure(ctx context.Context) (Figures, error) {
	const maxListed = 10
	result, err := p.Call(ctx, "Performance.getMetrics", nil)
	metrics := map[string]float64{}
	for _, metric := range result.Get("metrics").Array() {
		metrics[metric.Get("name").Str] = metric.Get("value").Num
	}
	millis := func(seconds float64) float64 { return math.Max(seconds*1000, 0) }
	p.mu.Lock()
	defer p.mu.Unlock()
	waiting := p.pending(time.Time{}, time.Now().Add(-slowRequest))
	return Figures{
		Window:             p.ID,
		HeapMB:             metrics["JSHeapUsedSize"] / (1 << 20),
		Nodes:              metrics["Nodes"],
		Listeners:          metrics["JSEventListeners"],
		ScriptMs:           millis(metrics["ScriptDuration"]),
		LayoutMs:           millis(metrics["LayoutDuration"] + metrics["RecalcStyleDuration"]),
		BusyMs:             millis(metrics["TaskDuration"]),
		ContentLoadedMs:    millis(metrics["DomContentLoaded"] - metrics["NavigationStart"]),
		MeaningfulPaintMs:  millis(metrics["FirstMeaningfulPaint"] - metrics["NavigationStart"]),
		UnansweredRequests: waiting[:min(len(waiting), maxListed)],
	}, err
}

// A Stall is a time in which a page could not answer the person.
type Stall struct {
	Time   string `json:"time"`
	Millis int    `json:"ms"`
	// Script names the code that took most of the time, if any did.
	Script string `json:"script,omitempty"`
}

// Stalls returns the latest stalls of the top frame since it loaded. A browser keeps only its first 200 long frames.
func (p *Page) Stalls(ctx context.Context) ([]Stall, error) {
	_, listed, err := p.readFrame(ctx, nil, "pageStalls")
	var stalls []Stall
	for _, stall := range listed.Array() {
		stalls = append(stalls, Stall{
			Time:   stall.Get("time").Str,
			Millis: int(stall.Get("ms").Int()),
			Script: redact.Clip(stall.Get("script").Str, 150),
		})
	}
	return stalls, err
}

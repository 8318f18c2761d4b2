package tab

import (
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
)

// A Rect is in CSS pixels, from the top left of what is in view.
type Rect struct {
	X      float64 `json:"x"`
	Y      float64 `json:"y"`
	Width  float64 `json:"width"`
	Height float64 `json:"height"`
}

// Screenshot takes what is in view, or a part of that.
func (p *Page) Screenshot(ctx context.Context, part *Rect) (picture.Picture, error) {
	params := cdp.Params{"format": "png", "optimizeForSpeed": true}
	if part != nil {
		metrics, err := p.Call(ctx, "Page.getLayoutMetrics", nil)
		if err != nil {
			return picture.Picture{}, err
		}
		view := metrics.Get("cssVisualViewport")
		width, height := min(
			part.Width,
			view.Get("clientWidth").Num-part.X,
		), min(
			part.Height,
			view.Get("clientHeight").Num-part.Y,
		)
		if part.X < 0 || part.Y < 0 || width < 1 || height < 1 {
			return picture.Picture{}, fmt.Errorf(
				"the rect is empty or not in view, which is %s by %s",
				view.Get("clientWidth"),
				view.Get("clientHeight"),
			)
		}
		params["clip"] = cdp.Params{
			"x":      part.X + view.Get("pageX").Num,
			"y":      part.Y + view.Get("pageY").Num,
			"width":  width,
			"height": height,
			"scale":  1,
		}
	}
	shot, err := p.Call(ctx, "Page.captureScreenshot", params)
	if err != nil {
		return picture.Picture{}, err
	}
	data, err := base64.StdEncoding.DecodeString(shot.Get("data").Str)
	if err != nil {
		return picture.Picture{}, err
	}
	return picture.FitSound(data)
}

// Evaluate awaits an expression, and gives what the function describe, an expression too, makes of its value.
func (p *Page) Evaluate(ctx context.Context, expression, describe string, limit time.Duration) (gjson.Result, error) {
	began, late := time.Now(), fmt.Errorf("the expression did not finish within %s", limit)
	ctx, cancel := context.WithTimeoutCause(ctx, limit+time.Second, late)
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
	case isFailure && time.Since(began) >= limit: // it calls that an internal error
		return value, late
	case err != nil:
		return value, err
	case result.Get("exceptionDetails").Exists():
		return value, errors.New(
			"the expression threw\n" + reply.Prefix(Thrown(result.Get("exceptionDetails")), 2*longestText),
		)
	case !value.Exists(): // such as NaN or undefined
		return gjson.Result{Type: gjson.String, Str: "[" + inWords(result.Get("result")) + "]"}, nil
	}
	return value, nil
}

// Figures say how a page is doing. The times of its loading are from the start of that, and zero if they have not come.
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
	Problem            string   `json:"problem,omitempty"`
}

// Measure counts the time spent since the page was attached to.
func (p *Page) Measure(ctx context.Context) (Figures, error) {
	const few = 10
	result, err := p.Call(ctx, "Performance.getMetrics", nil)
	m := map[string]float64{}
	for _, metric := range result.Get("metrics").Array() {
		m[metric.Get("name").Str] = metric.Get("value").Num
	}
	millis := func(seconds float64) float64 { return math.Max(seconds*1000, 0) }
	p.mu.Lock()
	defer p.mu.Unlock()
	waiting := p.pending(time.Time{}, time.Now().Add(-slowRequest))
	return Figures{
		Window:    p.ID,
		HeapMB:    m["JSHeapUsedSize"] / (1 << 20),
		Nodes:     m["Nodes"],
		Listeners: m["JSEventListeners"],
		ScriptMs: millis(
			m["ScriptDuration"],
		),
		LayoutMs: millis(m["LayoutDuration"] + m["RecalcStyleDuration"]),
		BusyMs:   millis(m["TaskDuration"]),
		ContentLoadedMs: millis(
			m["DomContentLoaded"] - m["NavigationStart"],
		),
		MeaningfulPaintMs:  millis(m["FirstMeaningfulPaint"] - m["NavigationStart"]),
		UnansweredRequests: waiting[:min(len(waiting), few)],
	}, err
}

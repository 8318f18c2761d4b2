package compliance

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/drawbridge-mcp/drawbridge/pkg/compliance/scanners"
)

const sbomFile = "sbom.cdx.json"

// sbom returns the packages that the results list as a CycloneDX 1.6 document.
func (run *Run) sbom(results []*scanners.Result) []byte {
	type occurrence struct {
		Location string `json:"location"`
	}
	type component struct {
		Type     string `json:"type"`
		Ref      string `json:"bom-ref"`
		Name     string `json:"name"`
		Version  string `json:"version,omitempty"`
		PURL     string `json:"purl,omitempty"`
		Evidence struct {
			Occurrences []occurrence `json:"occurrences"`
		} `json:"evidence"`
	}
	byRef, aggregate := map[string]*component{}, "unknown"
	for _, result := range results {
		if result.Scanner == scanners.Scalibr && result.LeftUnchecked() {
			aggregate = "incomplete"
		}
		for _, c := range result.Components {
			ref := cmp.Or(c.PURL, c.Name+"@"+c.Version)
			if byRef[ref] == nil {
				byRef[ref] = &component{Type: "library", Ref: ref, Name: c.Name, Version: c.Version, PURL: c.PURL}
			}
			byRef[ref].Evidence.Occurrences = append(byRef[ref].Evidence.Occurrences, occurrence{c.File})
		}
	}
	components := slices.SortedFunc(maps.Values(byRef), func(a, b *component) int { return cmp.Compare(a.Ref, b.Ref) })
	tool := object{"type": "application", "name": "Drawbridge", "version": run.Manifest.Drawbridge}
	return encode(object{
		"bomFormat":   "CycloneDX",
		"specVersion": "1.6",
		"version":     1,
		"metadata": object{
			"timestamp": run.Started.Format(time.RFC3339),
			"tools":     object{"components": []object{tool}},
			"component": object{"type": "application", "name": run.Manifest.Repository},
		},
		"components":   components,
		"compositions": []object{{"aggregate": aggregate}},
	})
}

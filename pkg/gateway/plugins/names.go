package plugins

import (
	"crypto/sha256"
	"fmt"

	"github.com/drawbridge-mcp/drawbridge/internal/lazy"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
)

// maxName is the longest name of a tool that the models' services take.
const maxName = 64

var unfitForName = lazy.Regexp(`[^\w-]`)

// plainListed returns a tool's full name, prefix included, in the form that clients take.
func plainListed(full string) string {
	return reply.Prefix(unfitForName().ReplaceAllString(full, "_"), maxName)
}

// distinctListed is like plainListed, but ends in a hash of the full name, which is the same at every start.
func distinctListed(full string) string {
	sum := sha256.Sum256([]byte(full))
	suffix := fmt.Sprintf("_%x", sum[:4])
	return reply.Prefix(plainListed(full), maxName-len(suffix)) + suffix
}

// listedNames returns the name under which each of these full names is offered. Where several have one plain form,
// those that had to be changed get a distinct one, so the result does not depend on their order.
func listedNames(fullNames []string) map[string]string {
	listed, sharing := map[string]string{}, map[string]int{}
	for _, full := range fullNames {
		if _, isRepeated := listed[full]; !isRepeated {
			listed[full] = plainListed(full)
			sharing[listed[full]]++
		}
	}
	for full, plain := range listed {
		if sharing[plain] > 1 && plain != full {
			listed[full] = distinctListed(full)
		}
	}
	return listed
}

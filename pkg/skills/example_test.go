package skills_test

import (
	"context"
	"fmt"
	"log"

	"github.com/drawbridge-mcp/drawbridge/pkg/skills"
	"github.com/drawbridge-mcp/drawbridge/policy"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/sandbox"
)

func ExampleValidate() {
	skill, err := skills.Validate("../../examples/skills/url-checker")
	fmt.Println(skill.Name, skill.Manifest.Limits.Domains, err)
	// Output: url-checker [*] <nil>
}

// This runs every signed code skill under the person's own settings.
func Example() {
	sandbox.Serve() // first in main
	settings, err := policy.Load("skills", nil)
	if err != nil {
		log.Fatal(err)
	}
	library := skills.Open(policy.New(settings), audit.Open(settings.Home), 50_000)
	defer library.Close()
	for _, skill := range library.Discover() {
		if skill.Trust == skills.Verified {
			fmt.Println(library.Execute(context.Background(), skill.Name, "validate", "{}"))
		}
	}
}

package args

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/testkit"
)

type sample struct {
	Count *int              `json:"count,omitempty" min:"0" max:"9"`
	Ratio *float64          `json:"ratio,omitempty"`
	On    *bool             `json:"on,omitempty"`
	ID    ID                `json:"id,omitempty"`
	Mode  string            `json:"mode,omitempty" enum:"a,A,b"`
	Names []string          `json:"names,omitempty" max:"2"`
	Env   map[string]string `json:"env,omitempty"`
	Any   any               `json:"any,omitempty"`
	Pairs []struct {
		Key string `json:"key"`
	} `json:"pairs,omitempty"`
}

func encode(t *testing.T, value any) string {
	t.Helper()
	encoded, err := json.Marshal(value, json.Deterministic(true))
	testkit.Check(t, err)
	return string(encoded)
}

// bind binds arguments as they come from a client.
func bind(t *testing.T, shape *Shape, sent string) (input reflect.Value, audited any, err error) {
	t.Helper()
	var value any
	testkit.Check(t, json.Unmarshal([]byte(sent), &value))
	return shape.Bind(KeepLargeNumbers(value, func() gjson.Result { return gjson.Parse(sent) }))
}

func TestWhatIsBound(t *testing.T) {
	for sent, want := range map[string]string{
		`null`:                   `{}`,
		`{"count":null}`:         `{}`,
		`{"count":0,"on":false}`: `{"count":0,"on":false}`,
		`{"count":"9","ratio":"0.5","on":"TRUE"}`: `{"count":9,"ratio":0.5,"on":true}`,
		`{"id":7,"mode":"A"}`:                     `{"id":"7","mode":"A"}`,
		`{"mode":"B","names":"2024"}`:             `{"mode":"b","names":["2024"]}`,
		`{"names":"[\"a\"]","pairs":{"key":"k"}}`: `{"names":["a"],"pairs":[{"key":"k"}]}`,
		`"{\"env\":{\"A\":\"b\"}}"`:               `{"env":{"A":"b"}}`,
		`{"any":[{"id":12345678901234567891},1]}`: `{"any":[{"id":12345678901234567891},1]}`,
	} {
		input, _, err := bind(t, Of(reflect.TypeFor[sample]()), sent)
		testkit.Check(t, err)
		testkit.Equal(t, encode(t, input.Interface()), want)
	}
}

func TestWhatIsRefused(t *testing.T) {
	manyMembers := map[string]string{}
	for i := range maxAuditedItems + 1 {
		manyMembers[fmt.Sprint(i)] = ""
	}
	for sent, want := range map[string]string{
		`[1]`:                        `the arguments must be an object`,
		`{"count":1.5}`:              `"count" must be a whole number`,
		`{"count":9007199254740993}`: `"count" must be a whole number`,
		`{"count":-1}`:               `"count" must be 0 or more`,
		`{"count":10}`:               `"count" must be 9 or less`,
		`{"ratio":"hidden"}`:         `"ratio" must be a number`,
		`{"on":"hidden"}`:            `"on" must be true or false`,
		`{"mode":"hidden"}`:          `"mode" must be one of a, A, b`,
		`{"names":["","",""]}`:       `"names" must have an item count of 2 or less`,
		`{"env":{"A":1}}`:            `"env.A" must be a string`,
		`{"pairs":[{}]}`:             `"pairs[0].key" is required`,
		`{"counts":"hidden"}`:        `unknown argument "counts"; did you mean "count"?`,

		`{"env":` + encode(t, manyMembers) + `}`: `"env" must have 100 members or fewer`,
	} {
		_, _, err := bind(t, Of(reflect.TypeFor[sample]()), sent)
		testkit.Fails(t, err, want)
		testkit.Omits(t, err.Error(), "hidden")
	}
	_, _, err := bind(t, Of(reflect.TypeFor[struct{}]()), `{"a":1}`)
	testkit.Fails(t, err, "this tool takes none")
}

func TestTheAuditedFormIsMaskedAndBounded(t *testing.T) {
	shape := Of(reflect.TypeFor[struct {
		Command string   `json:"command"`
		Texts   []string `json:"texts" audit:"digest"`
		Numbers []int    `json:"numbers"`
	}]())
	numbers := encode(t, make([]int, maxAuditedItems+3))
	_, audited, err := bind(t, shape, `{"command":"PASSWORD=hunter2 make","texts":["diary"],"numbers":`+numbers+`}`)
	testkit.Check(t, err)
	testkit.Contains(t, encode(t, audited), "PASSWORD=[REDACTED]", `"bytes":5`, "and 3 more")
	testkit.Omits(t, encode(t, audited), "hunter2", "diary")
}

func TestAForeignSchemaOnlyUnquotes(t *testing.T) {
	const schema = `{"properties":{"n":{"type":"integer"},"s":{"type":"string"}}}`
	shape := OfSchema([]byte(schema))
	testkit.Equal(t, string(shape.Schema()), schema)
	input, _, err := bind(t, shape, `{"n":"1","other":"2","s":"3"}`)
	testkit.Check(t, err)
	testkit.Equal(t, encode(t, input.Interface()), `{"n":1,"other":"2","s":"3"}`)
	_, _, err = bind(t, shape, `[]`)
	testkit.Fails(t, err, "must be an object")
}

func TestDeclaredFieldsKeepTheirOrderAndTypes(t *testing.T) {
	fields := []Field{
		{Name: "z", Type: "string", Help: "Last", Enum: []string{"a,b"}},
		{Name: "a", Type: "integer", Optional: true},
	}
	shape := OfFields(fields)
	testkit.Equal(t, string(shape.Schema()), `{"type":"object","properties":{`+
		`"z":{"type":"string","description":"Last","enum":["a,b"]},"a":{"type":"integer"}},"required":["z"]}`)
	input, _, err := bind(t, shape, `{"z":"a,b"}`)
	testkit.Check(t, err)
	testkit.Equal(t, FieldValues(fields, input), map[string]any{"z": "a,b"})
	testkit.Equal(t, IsFieldType("array"), false)
}

func TestQuotingAnArgumentDoesNotChangeWhatIsBound(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		plain := map[string]any{
			"count": random.IntN(10),
			"ratio": random.NormFloat64(),
			"on":    random.IntN(2) == 0,
			"names": []string{strings.Repeat(`"é`, random.IntN(3))},
			"env":   map[string]string{"A": fmt.Sprint(random.Int())},
		}
		quoted := map[string]string{}
		for name, value := range plain {
			quoted[name] = encode(t, value)
		}
		want, _, err := bind(t, Of(reflect.TypeFor[sample]()), encode(t, plain))
		testkit.Check(t, err)
		got, _, err := bind(t, Of(reflect.TypeFor[sample]()), encode(t, quoted))
		testkit.Check(t, err)
		testkit.Equal(t, encode(t, got.Interface()), encode(t, want.Interface()))
	}
}

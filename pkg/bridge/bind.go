package bridge

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"github.com/drawbridge-mcp/drawbridge/internal/spelling"
	"github.com/drawbridge-mcp/drawbridge/pkg/reply"
	"github.com/drawbridge-mcp/drawbridge/policy/audit"
	"github.com/drawbridge-mcp/drawbridge/policy/redact"
)

// How much of the arguments goes on the audit chain.
const (
	auditedText  = 8 << 10
	auditedItems = 100
)

// bind checks a decoded JSON value and stores it in into. Clients send numbers,
// booleans, lists and objects as strings, so those are taken as their declared
// types. It also gives the value as the audit chain may hold it. Its errors
// never quote a value, which could be file content.
func (s *shape) bind(value any, into reflect.Value, name string) (audited any, err error) {
	view, err := s.bindValue(value, into, name)
	return redact.Value(view, auditable), err
}

// bindValue is bind without the masking, which needs the whole, since an argument can be a secret by its neighbour.
func (s *shape) bindValue(value any, into reflect.Value, name string) (view any, err error) {
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(s.goType))
		into = into.Elem()
	}
	if s.Type == "" {
		return s.bindAny(value, into, name)
	}
	if quoted, isText := value.(string); isText && s.Type != typeString {
		value = s.unquoted(quoted)
	}
	switch s.Type {
	case typeString:
		return s.bindString(value, into, name)
	case typeInteger:
		number, isWhole := wholeNumber(value)
		if !isWhole {
			return nil, mustBe(name, "a whole number")
		}
		into.SetInt(number)
		return number, s.checkRange(number, name, "be")
	case typeNumber:
		number, isNumber := value.(float64)
		if !isNumber {
			return nil, mustBe(name, "a number")
		}
		into.SetFloat(number)
		return number, nil
	case typeBoolean:
		on, isBool := value.(bool)
		if !isBool {
			return nil, mustBe(name, "true or false")
		}
		into.SetBool(on)
		return on, nil
	case typeArray:
		return s.bindList(value, into, name)
	default:
		return s.bindObject(value, into, name)
	}
}

// bindAny leaves the checking to the tool. Under a given schema it takes an object, and unquotes what is declared as no string.
func (s *shape) bindAny(value any, into reflect.Value, name string) (any, error) {
	if s.given != nil {
		arguments, isObject := value.(map[string]any)
		if !isObject && value != nil {
			return nil, mustBe(name, "an object")
		}
		taken := map[string]any{}
		for key, argument := range arguments {
			declared := gjson.GetBytes(s.given, "properties").Map()[key].Get("type").Str
			if quoted, isText := argument.(string); isText && declared != "" && declared != typeString {
				argument = (&shape{Type: declared, Items: &shape{}}).unquoted(quoted)
			}
			taken[key] = argument
		}
		value = taken
	}
	if value != nil {
		into.Set(reflect.ValueOf(value))
	}
	encoded, err := json.Marshal(redact.Value(value, auditable), json.Deterministic(true))
	return maskedJSON(reply.Clip(string(encoded), auditedText)), err
}

// maskedJSON is text that was masked before it was encoded. Its own type keeps it from being masked again.
type maskedJSON string

// unquoted gives the JSON value in a string, or else the string.
func (s *shape) unquoted(quoted string) any {
	inner := quoted
	if s.Type == typeBoolean {
		inner = strings.ToLower(inner)
	}
	var value any
	if json.Unmarshal([]byte(inner), &value) != nil {
		return quoted
	}
	if _, isList := value.([]any); !isList && s.Type == typeArray && s.Items.Type == typeString {
		return quoted // one item, such as a file named 2024
	}
	return exact(value, func() gjson.Result { return gjson.Parse(inner) })
}

func (s *shape) bindString(value any, into reflect.Value, name string) (any, error) {
	if number, isWhole := wholeNumber(value); isWhole && s.goType == reflect.TypeFor[ID]() {
		value = strconv.FormatInt(number, 10)
	}
	given, isText := value.(string)
	if !isText {
		return nil, mustBe(name, "a string")
	}
	if s.Enum != nil {
		i := slices.Index(s.Enum, given)
		if i < 0 {
			i = slices.IndexFunc(s.Enum, func(choice string) bool { return strings.EqualFold(choice, given) })
		}
		if i < 0 {
			return nil, mustBe(name, "one of "+strings.Join(s.Enum, ", "))
		}
		given = s.Enum[i]
	}
	into.SetString(given)
	if s.digest {
		return audit.DigestOf([]byte(given)), nil
	}
	return given, nil
}

// auditable returns text as the audit chain may hold it.
func auditable(given string) string { return redact.Clip(given, auditedText) }

func (s *shape) bindList(value any, into reflect.Value, name string) (any, error) {
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	if err := s.checkRange(int64(len(items)), name, "have an item count of"); err != nil {
		return nil, err
	}
	into.Set(reflect.MakeSlice(s.goType, len(items), len(items)))
	var audited []any
	for i, item := range items {
		view, err := s.Items.bindValue(item, into.Index(i), fmt.Sprintf("%s[%d]", name, i))
		if err != nil {
			return nil, err
		}
		if i < auditedItems {
			audited = append(audited, view)
		}
	}
	if len(items) > auditedItems {
		audited = append(audited, fmt.Sprintf("and %d more", len(items)-auditedItems))
	}
	return audited, nil
}

func (s *shape) bindObject(value any, into reflect.Value, name string) (any, error) {
	given, isObject := value.(map[string]any)
	if !isObject && value != nil {
		return nil, mustBe(name, "an object")
	}
	if name != "" {
		name += "."
	}
	if s.Values != nil {
		return s.bindMap(given, into, name)
	} else if err := s.refuseUnknown(given, name); err != nil {
		return nil, err
	}
	audited := make(map[string]any, len(given))
	for _, member := range s.Properties {
		value := given[member.name]
		if value == nil && slices.Contains(s.Required, member.name) {
			return nil, fmt.Errorf("argument %q is required", name+member.name)
		}
		if value == nil {
			continue
		}
		view, err := member.shape.bindValue(value, into.FieldByIndex(member.field), name+member.name)
		if err != nil {
			return nil, err
		}
		audited[member.name] = view
	}
	return audited, nil
}

func (s *shape) bindMap(given map[string]any, into reflect.Value, prefix string) (any, error) {
	if len(given) > auditedItems {
		return nil, fmt.Errorf(
			"argument %q must have %d members or fewer",
			strings.TrimSuffix(prefix, "."),
			auditedItems,
		)
	}
	audited := map[string]any{}
	into.Set(reflect.MakeMap(s.goType))
	for key, value := range given {
		shown, item := reply.Clip(auditable(key), 80), reflect.New(s.Values.goType).Elem()
		view, err := s.Values.bindValue(value, item, prefix+shown)
		if err != nil {
			return nil, err
		}
		audited[shown] = view
		into.SetMapIndex(reflect.ValueOf(key), item)
	}
	return audited, nil
}

func (s *shape) refuseUnknown(given map[string]any, prefix string) error {
	known := s.Properties.names()
	for _, name := range slices.Sorted(maps.Keys(given)) {
		switch {
		case slices.Contains(known, name):
		case len(known) == 0:
			return fmt.Errorf("unknown argument %q; this tool takes none", reply.Clip(name, 80))
		default:
			return fmt.Errorf("unknown argument %q; did you mean %q? The arguments are %s",
				prefix+reply.Clip(name, 80), spelling.Nearest(name, known), strings.Join(known, ", "))
		}
	}
	return nil
}

func (s *shape) checkRange(n int64, name, verb string) error {
	switch {
	case s.min != nil && n < *s.min:
		return fmt.Errorf("argument %q must %s %d or more", name, verb, *s.min)
	case s.max != nil && n > *s.max:
		return fmt.Errorf("argument %q must %s %d or less", name, verb, *s.max)
	}
	return nil
}

const largestExact = 1 << 53

func wholeNumber(value any) (int64, bool) {
	number, isNumber := value.(float64)
	return int64(number), isNumber && number == math.Trunc(number) && math.Abs(number) <= largestExact
}

func mustBe(name, kind string) error {
	if name == "" {
		return fmt.Errorf("the arguments must be %s", kind)
	}
	return fmt.Errorf("argument %q must be %s", name, kind)
}

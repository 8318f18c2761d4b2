package args

import (
	"fmt"
	"maps"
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

const (
	// The audit chain gets at most this many bytes of a string, and this many items of a list. A map may have no more
	// members than that.
	maxAuditedText  = 8 << 10
	maxAuditedItems = 100
	// maxShownName is how many bytes of a name that the client chose are repeated in an error.
	maxShownName = 80
)

// Bind checks a call's decoded arguments, and returns them as a value of the shape's Go type. It also returns them
// as the audit chain may hold them: masked, clipped, and with digests where the shape asks for those.
//
// Clients send numbers, booleans, lists and objects as strings, so those are taken as their declared types. An error
// never quotes a value, which could be file content.
func (s *Shape) Bind(arguments any) (input reflect.Value, audited any, err error) {
	input = reflect.New(s.goType).Elem()
	unmasked, err := s.bindValue(arguments, input, "")
	// Masking needs all arguments at once, since one can be a secret by its neighbour.
	return input, redact.Value(unmasked, Auditable), err
}

// bindValue checks value and stores it in into. name is the argument's path for errors, and empty at the top. Like
// the functions for each type below, it returns the value for the audit chain, which is not masked yet.
func (s *Shape) bindValue(value any, into reflect.Value, name string) (audited any, err error) {
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(s.goType))
		into = into.Elem()
	}
	if s.Type == "" {
		return s.bindAny(value, into, name)
	}
	if quoted, isText := value.(string); isText && s.Type != typeString {
		value = s.unquote(quoted)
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

// bindAny takes any value, and leaves the checking to the tool. Under a foreign schema the value must be an object.
func (s *Shape) bindAny(value any, into reflect.Value, name string) (any, error) {
	if s.foreignSchema != nil {
		arguments, isObject := value.(map[string]any)
		if !isObject && value != nil {
			return nil, mustBe(name, "an object")
		}
		value = s.unquoteMembers(arguments)
	}
	if value != nil {
		into.Set(reflect.ValueOf(value))
	}
	encoded, err := json.Marshal(redact.Value(value, Auditable), json.Deterministic(true))
	return maskedJSON(reply.Clip(string(encoded), maxAuditedText)), err
}

// unquoteMembers returns a copy of arguments, in which each string is unquoted that the foreign schema declares as
// another type.
func (s *Shape) unquoteMembers(arguments map[string]any) map[string]any {
	unquoted := map[string]any{}
	for name, argument := range arguments {
		declared := gjson.GetBytes(s.foreignSchema, "properties").Map()[name].Get("type").Str
		if quoted, isText := argument.(string); isText && declared != "" && declared != typeString {
			declaredShape := Shape{Type: declared, Items: &Shape{}}
			argument = declaredShape.unquote(quoted)
		}
		unquoted[name] = argument
	}
	return unquoted
}

// maskedJSON is text that was masked before it was encoded. Its own type keeps it from being masked again.
type maskedJSON string

// unquote returns the JSON value that a string holds, or else the string itself.
func (s *Shape) unquote(quoted string) any {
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
	return KeepLargeNumbers(value, func() gjson.Result { return gjson.Parse(inner) })
}

// bindString takes a string, or a whole number for an ID. A choice of an enum may come in any letter case.
func (s *Shape) bindString(value any, into reflect.Value, name string) (any, error) {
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
	if s.auditsDigest {
		return audit.DigestOf([]byte(given)), nil
	}
	return given, nil
}

// Auditable returns text as the audit chain may hold it: with secrets masked, and clipped.
func Auditable(text string) string { return redact.Clip(text, maxAuditedText) }

// bindList takes a list, or a single value as a list of one.
func (s *Shape) bindList(value any, into reflect.Value, name string) (any, error) {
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
		auditedItem, err := s.Items.bindValue(item, into.Index(i), fmt.Sprintf("%s[%d]", name, i))
		if err != nil {
			return nil, err
		}
		if i < maxAuditedItems {
			audited = append(audited, auditedItem)
		}
	}
	if len(items) > maxAuditedItems {
		audited = append(audited, fmt.Sprintf("and %d more", len(items)-maxAuditedItems))
	}
	return audited, nil
}

// bindObject takes an object for a struct or a map. A member that is null counts as absent.
func (s *Shape) bindObject(value any, into reflect.Value, name string) (any, error) {
	given, isObject := value.(map[string]any)
	if !isObject && value != nil {
		return nil, mustBe(name, "an object")
	}
	if name != "" {
		name += "."
	}
	if s.Values != nil {
		return s.bindMap(given, into, name)
	}
	if err := s.refuseUnknown(given, name); err != nil {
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
		auditedMember, err := member.shape.bindValue(value, into.FieldByIndex(member.index), name+member.name)
		if err != nil {
			return nil, err
		}
		audited[member.name] = auditedMember
	}
	return audited, nil
}

// bindMap takes the members of an object whose keys the client chooses. prefix is the object's path and a dot.
func (s *Shape) bindMap(given map[string]any, into reflect.Value, prefix string) (any, error) {
	if len(given) > maxAuditedItems {
		name := strings.TrimSuffix(prefix, ".")
		return nil, fmt.Errorf("argument %q must have %d members or fewer", name, maxAuditedItems)
	}
	audited := map[string]any{}
	into.Set(reflect.MakeMap(s.goType))
	for key, value := range given {
		shownKey := reply.Clip(Auditable(key), maxShownName)
		item := reflect.New(s.Values.goType).Elem()
		auditedItem, err := s.Values.bindValue(value, item, prefix+shownKey)
		if err != nil {
			return nil, err
		}
		audited[shownKey] = auditedItem
		into.SetMapIndex(reflect.ValueOf(key), item)
	}
	return audited, nil
}

// refuseUnknown returns an error for the first member, by name, that the shape does not have.
func (s *Shape) refuseUnknown(given map[string]any, prefix string) error {
	known := s.Properties.names()
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if slices.Contains(known, name) {
			continue
		}
		shown := reply.Clip(name, maxShownName)
		if len(known) == 0 {
			return fmt.Errorf("unknown argument %q; this tool takes none", shown)
		}
		return fmt.Errorf("unknown argument %q; did you mean %q? The arguments are %s",
			prefix+shown, spelling.Nearest(name, known), strings.Join(known, ", "))
	}
	return nil
}

// checkRange returns an error if n is outside the shape's min and max. verb completes "the argument must".
func (s *Shape) checkRange(n int64, name, verb string) error {
	switch {
	case s.min != nil && n < *s.min:
		return fmt.Errorf("argument %q must %s %d or more", name, verb, *s.min)
	case s.max != nil && n > *s.max:
		return fmt.Errorf("argument %q must %s %d or less", name, verb, *s.max)
	}
	return nil
}

// mustBe returns the error for an argument that is not of this kind.
func mustBe(name, kind string) error {
	if name == "" {
		return fmt.Errorf("the arguments must be %s", kind)
	}
	return fmt.Errorf("argument %q must be %s", name, kind)
}

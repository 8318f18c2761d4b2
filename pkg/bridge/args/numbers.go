package args

import (
	"math"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// maxExactInteger is the size up to which a float64 holds every whole number.
const maxExactInteger = 1 << 53

// KeepLargeNumbers returns a decoded JSON value in which each number that a float64 may have changed, such as an id
// on its way to a plugin, is replaced by its digits. It changes lists and objects in place. source returns the JSON
// that value was decoded from, and is called only if there is such a number.
func KeepLargeNumbers(value any, source func() gjson.Result) any {
	switch v := value.(type) {
	case float64:
		if math.Abs(v) >= maxExactInteger {
			return jsontext.Value(source().Raw)
		}
	case []any:
		items := sync.OnceValue(func() []gjson.Result { return source().Array() })
		for i, item := range v {
			v[i] = KeepLargeNumbers(item, func() gjson.Result { return items()[i] })
		}
	case map[string]any:
		members := sync.OnceValue(func() map[string]gjson.Result { return source().Map() })
		for name, member := range v {
			v[name] = KeepLargeNumbers(member, func() gjson.Result { return members()[name] })
		}
	}
	return value
}

// wholeNumber returns a decoded JSON value as an integer, and reports whether it is exactly one.
func wholeNumber(value any) (int64, bool) {
	number, isNumber := value.(float64)
	return int64(number), isNumber && number == math.Trunc(number) && math.Abs(number) <= maxExactInteger
}

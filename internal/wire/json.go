package wire

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"
)

// MarshalJSON writes the table as RabbitMQ's HTTP API does: a timestamp and a
// decimal are numbers, and bytes that are not text are described in a string.
func (t Table) MarshalJSON() ([]byte, error) {
	if len(t) == 0 {
		return []byte("{}"), nil
	}
	// Whether to escape HTML is left to the caller's encoder.
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(toJSON(t))
	return text.Bytes(), err
}

func toJSON(value any) any {
	switch v := value.(type) {
	case Table:
		object := make(map[string]any, len(v))
		for name, item := range v {
			object[Text(name)] = toJSON(item)
		}
		return object
	case []any:
		array := make([]any, len(v))
		for i, item := range v {
			array[i] = toJSON(item)
		}
		return array
	case string:
		return Text(v)
	case Decimal:
		return toJSON(float64(v.Value) / math.Pow10(int(v.Scale)))
	case float64:
		return floatToJSON(v)
	}
	return value
}

// Text returns s if JSON can hold it, and otherwise describes it as RabbitMQ does.
func Text(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return notText + base64.StdEncoding.EncodeToString([]byte(s))
}

const notText = "Not UTF-8, base64 is: "

// FromText undoes Text.
func FromText(s string) string {
	if encoded, marked := strings.CutPrefix(s, notText); marked {
		if raw, err := base64.StdEncoding.DecodeString(encoded); err == nil && !utf8.Valid(raw) {
			return string(raw)
		}
	}
	return s
}

// floatToJSON keeps a whole number from being read back as an integer.
func floatToJSON(x float64) any {
	switch {
	case math.IsNaN(x) || math.IsInf(x, 0):
		return fmt.Sprint(x)
	case x == math.Trunc(x) && math.Abs(x) < 1e21:
		return json.Number(strconv.FormatFloat(x, 'f', 1, 64))
	}
	return x
}

// UnmarshalJSON replaces the table by a JSON object. A number without a fraction or
// an exponent is an int64. Erlang writes an empty table as [], so that is one too.
func (t *Table) UnmarshalJSON(text []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var parsed any
	if err := decoder.Decode(&parsed); err != nil || parsed == nil {
		return err
	}
	value, err := fromJSON(parsed, 1)
	if err != nil {
		return err
	}
	found := "number"
	switch v := value.(type) {
	case Table:
		*t = v
		return nil
	case []any:
		if found = "array"; len(v) == 0 {
			*t = Table{}
			return nil
		}
	case string, bool:
		found = fmt.Sprintf("%T", v)
	}
	return &json.UnmarshalTypeError{Value: found, Type: reflect.TypeFor[Table]()}
}

func fromJSON(parsed any, depth int) (_ any, err error) {
	switch v := parsed.(type) {
	case json.Number:
		return numberFromJSON(v)
	case string:
		return FromText(v), nil
	case []any:
		err = checkDepth(depth)
		for i := 0; i < len(v) && err == nil; i++ {
			v[i], err = fromJSON(v[i], depth+1)
		}
	case map[string]any:
		table := make(Table, len(v))
		for name, item := range v {
			if name = FromText(name); len(name) > math.MaxUint8 {
				return nil, fmt.Errorf("the name %.20q... is longer than 255 bytes", name)
			}
			if table[name], err = fromJSON(item, depth+1); err != nil {
				return nil, err
			}
		}
		return table, checkDepth(depth)
	}
	return parsed, err
}

func checkDepth(depth int) error {
	if depth > MaxTableDepth {
		return fmt.Errorf("tables and arrays nest deeper than %d", MaxTableDepth)
	}
	return nil
}

func numberFromJSON(number json.Number) (value any, err error) {
	if strings.ContainsAny(number.String(), ".eE") {
		value, err = number.Float64()
	} else {
		value, err = number.Int64()
	}
	if errors.Is(err, strconv.ErrRange) {
		return nil, fmt.Errorf("the number %.40s does not fit in 64 bits", number)
	}
	return value, err
}

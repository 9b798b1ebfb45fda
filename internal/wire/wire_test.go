package wire

import (
	"bytes"
	"errors"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

var everyKind = Table{
	"void": nil, "bool": true, "int": int64(-7), "float": 1.5, "text": "é", "time": Timestamp(1700000000),
	"decimal": Decimal{Scale: 2, Value: -1234}, "array": []any{int64(1), []any{}, "x"}, "table": Table{"inner": false},
}

func parseMethodFrame(t *testing.T, encoded []byte) (MethodID, []byte) {
	t.Helper()
	var frame Frame
	if n, err := frame.Parse(encoded, 1<<20); n != len(encoded) || err != nil || frame.Channel != 7 {
		t.Fatalf("parsed %d of %d bytes on channel %d: %v", n, len(encoded), frame.Channel, err)
	}
	id, args, err := SplitMethod(frame.Payload)
	if err != nil {
		t.Fatal(err)
	}
	return id, args
}

// fill gives each field of a method a value of its own.
func fill(method Method) {
	fields := reflect.ValueOf(method).Elem()
	for i := range fields.NumField() {
		switch field := fields.Field(i); field.Kind() {
		case reflect.String:
			field.SetString(strings.Repeat("s", i+1))
		case reflect.Bool:
			field.SetBool(i%2 == 0)
		case reflect.Map:
			field.Set(reflect.ValueOf(everyKind))
		default:
			field.SetUint(uint64(i + 1))
		}
	}
}

func TestMethodsRoundTripAndRefuseOtherLengths(t *testing.T) {
	for want, entry := range methods {
		if entry.blank == nil {
			continue
		}
		sent := entry.blank()
		fill(sent)
		id, args := parseMethodFrame(t, AppendMethod(nil, 7, sent))
		got, err := ParseMethod(id, args)
		if diff := cmp.Diff(sent, got); id != want || err != nil || diff != "" {
			t.Errorf("%s came back as %s: %v\n%s", want, id, err, diff)
		}
		for size := range len(args) + 2 {
			_, err := ParseMethod(id, append(args, 0)[:size])
			if refusal, ok := errors.AsType[*Error](err); size != len(args) && (!ok || refusal.Code != FrameError) {
				t.Errorf("%s with %d of its %d bytes: %v", id, size, len(args), err)
			}
		}
	}
}

func TestLongReplyTextIsCutBetweenCharacters(t *testing.T) {
	got, err := ParseMethod(parseMethodFrame(t, AppendMethod(nil, 7, &ChannelClose{Text: strings.Repeat("é", 200)})))
	if err != nil {
		t.Fatal(err)
	}
	if text := got.(*ChannelClose).Text; len(text) != 254 || !utf8.ValidString(text) {
		t.Errorf("got %d bytes: %q", len(text), text)
	}
}

func TestNestingLimit(t *testing.T) {
	table := Table{}
	for depth := 1; depth <= MaxTableDepth+1; depth++ {
		if err := table.Encode().Validate(); (err == nil) != (depth <= MaxTableDepth) {
			t.Fatalf("depth %d: %v", depth, err)
		}
		table = Table{"t": table}
	}
}

func withHeaders(headers Table) Properties {
	p := Properties{0xB0, 0x80} // content type, headers, delivery mode, message id
	p = appendLongString(appendShortString(p, "text/plain"), headers.Encode())
	return appendShortString(append(p, persistentMode), "id")
}

func FuzzProperties(f *testing.F) {
	f.Add([]byte{0, 0})
	f.Add([]byte{0x10, 0, 2})
	f.Add([]byte(withHeaders(everyKind)))
	f.Add([]byte(withHeaders(Table{"a": true, "offset": "forged", "z": true})))
	f.Fuzz(func(t *testing.T, data []byte) {
		sent := Properties(data)
		if sent.Validate() != nil {
			return
		}
		got := sent.AppendWithHeaders(nil, []string{"offset"}, RawTable{}.AppendInt("offset", 42))
		if err := got.Validate(); err != nil {
			t.Fatal(err)
		}
		want := sent.Headers().Decode()
		want["offset"] = int64(42)
		if !bytes.Equal(got.Headers().Decode().Encode(), want.Encode()) {
			t.Errorf("headers %v, want %v", got.Headers().Decode(), want)
		}
		for property := ContentType; property >= ClusterID; property >>= 1 {
			if property != Headers && !bytes.Equal(got.Get(property), sent.Get(property)) {
				t.Errorf("property %04X changed", uint16(property))
			}
		}
	})
}

func FuzzMethodFrame(f *testing.F) {
	f.Add(AppendMethod(nil, 7, &QueueDeclare{Queue: "q", Durable: true, Arguments: everyKind}))
	f.Add((&BasicPublish{Exchange: []byte("x"), RoutingKey: []byte("k"), Mandatory: true}).Append(nil, 7))
	f.Fuzz(func(t *testing.T, data []byte) {
		var frame Frame
		if n, _ := frame.Parse(data, MinFrameMax); n == 0 {
			return
		}
		id, args, _ := SplitMethod(frame.Payload)
		var publish, again BasicPublish
		if publish.Parse(args) == nil {
			_, args := parseMethodFrame(t, publish.Append(nil, 7))
			if err := again.Parse(args); err != nil || !cmp.Equal(publish, again) {
				t.Errorf("%v came back as %v: %v", publish, again, err)
			}
		}
		method, err := ParseMethod(id, args)
		if err != nil {
			return
		}
		encoded := AppendMethod(nil, 7, method)
		if method, err = ParseMethod(parseMethodFrame(t, encoded)); err != nil || !bytes.Equal(encoded, AppendMethod(nil, 7, method)) {
			t.Errorf("%s does not survive encoding: %v", id, err)
		}
	})
}

func FuzzTable(f *testing.F) {
	f.Add([]byte(everyKind.Encode()))
	f.Add([]byte(Table{"x-death": []any{Table{"count": int64(1)}, "text"}}.Encode()))
	f.Fuzz(func(t *testing.T, data []byte) {
		raw := RawTable(data)
		if raw.Validate() != nil {
			return
		}
		for name, field := range raw.All() {
			if _, found := raw.Get(string(name)); !found {
				t.Errorf("%q is listed and not found", name)
			}
			field.Text()
			field.Int()
			for item := range field.Items() {
				item.Text()
			}
		}
		encoded := raw.Decode().Encode()
		if err := encoded.Validate(); err != nil {
			t.Fatal(err)
		}
		if again := encoded.Decode().Encode(); !bytes.Equal(encoded, again) {
			t.Errorf("%x does not survive encoding: %x", encoded, again)
		}
	})
}

func FuzzContentFrame(f *testing.F) {
	f.Add(AppendContentHeader(nil, 7, 5, withHeaders(everyKind)))
	f.Add(AppendBody(nil, 7, []byte("hello"), MinFrameMax))
	f.Add(AppendHeartbeat(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		var frame Frame
		n, _ := frame.Parse(data, MinFrameMax)
		if n == 0 {
			return
		}
		if again := AppendFrame(nil, frame.Type, frame.Channel, frame.Payload); !bytes.Equal(again, data[:n]) {
			t.Errorf("%x came back as %x", data[:n], again)
		}
		if cut, err := new(Frame).Parse(data[:n-1], MinFrameMax); cut != 0 || err != nil {
			t.Errorf("all but its last byte gave %d bytes and %v, want it to wait", cut, err)
		}
		if _, properties, err := ParseContentHeader(frame.Payload); err == nil && !bytes.HasSuffix(frame.Payload, properties) {
			t.Errorf("properties %x are not the end of %x", properties, frame.Payload)
		}
	})
}

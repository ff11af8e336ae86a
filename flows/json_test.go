package flows

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// The keys collide, with and without escapes.
var jsonKeys = rapid.SampledFrom([]string{`"a"`, `"b"`, `"\u0061"`, `"ä"`, `"\u00e4"`, `""`})

func drawJSON(t *rapid.T, depth int) string {
	space := rapid.SampledFrom([]string{"", " ", "\r\n\t"}).Draw(t, "space")
	var parts []string
	switch kind := rapid.IntRange(0, min(depth, 1)*3).Draw(t, "kind"); kind {
	case 0:
		return space + rapid.SampledFrom([]string{`null`, `true`, `-0.50`, `12345678901234567890123`, `"x\n\"}"`, `"\ud800"`, "\"\xff\""}).Draw(t, "scalar")
	case 1:
		for range rapid.IntRange(0, 2).Draw(t, "items") {
			parts = append(parts, drawJSON(t, depth-1))
		}
		return "[" + strings.Join(parts, ",") + "]" + space
	}
	for range rapid.IntRange(0, 4).Draw(t, "members") {
		parts = append(parts, jsonKeys.Draw(t, "key")+space+":"+drawJSON(t, depth-1))
	}
	return space + "{" + strings.Join(parts, ","+space) + "}"
}

func TestFieldsAreReadAsAWholeParseWouldHaveThem(t *testing.T) {
	var d jsonDocument // one for all, as in the pool
	rapid.Check(t, func(t *rapid.T) {
		text := drawJSON(t, 3)
		if rapid.IntRange(0, 2).Draw(t, "intact") == 0 {
			at := rapid.IntRange(0, len(text)-1).Draw(t, "at")
			text = text[:at] + rapid.SampledFrom([]string{"", ",", "}", `"`, "1", "\x00"}).Draw(t, "instead") + text[at+1:]
		}
		d.reset()
		d.data = []byte(text)
		for range 3 {
			path := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "ä", ""}), 0, 3).Draw(t, "path")
			got := d.at(path)
			want, found := parsedAt(text, path)
			if _, failed := got.(error); failed == found || found && !reflect.DeepEqual(got, want) {
				t.Fatalf("%q at %q: got %#v, want %#v", text, path, got, want)
			}
		}
		if string(d.data) != text {
			t.Fatalf("%q was changed to %q", text, d.data)
		}
	})
}

// parsedAt reports false where jq would fail.
func parsedAt(text string, path []string) (value any, ok bool) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if !json.Valid([]byte(text)) || decoder.Decode(&value) != nil {
		return nil, false
	}
	for _, key := range path {
		object, isObject := value.(map[string]any)
		if !isObject && value != nil {
			return nil, false
		}
		value = object[key]
	}
	return value, true
}

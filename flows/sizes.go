package flows

import (
	"encoding/json"
	"math/big"
)

// Sizes in bytes, near to what Go takes for jq's values.
const (
	itemSize   = 16
	memberSize = 48
	objectSize = 320
	frameSize  = 1024
	matchSize  = 512
	tooCostly  = maxHandled + 1
	// maxValueDepth keeps the functions that recurse over a value within the stack.
	maxValueDepth = 1000
)

func textOf(v any) string {
	text, _ := v.(string)
	return text
}

func itemsOf(v any) []any {
	items, _ := v.([]any)
	return items
}

func members(v any) int {
	object, _ := v.(map[string]any)
	return len(object) + len(itemsOf(v))
}

func times(a, b int) int { return int(min(float64(a)*float64(b), tooCostly)) }

// ownSize is the size of a value without what its members refer to.
func ownSize(v any) int {
	switch v := v.(type) {
	case string:
		return len(v)
	case json.Number:
		return len(v)
	case []any:
		return itemSize * len(v)
	case map[string]any:
		return memberSize * len(v)
	case *big.Int:
		if v.BitLen() > 4*maxDigits {
			return tooCostly
		}
		return v.BitLen()
	}
	return 0
}

// deepSize is the size of a value with each shared part counted wherever it occurs.
func deepSize(v any, limit int) int { return sizeWithin(v, 1, limit, maxValueDepth) }

// encodedSize allows for the longest escape of each byte of text.
func encodedSize(v any, limit int) int { return sizeWithin(v, len(`\u0000`), limit, maxValueDepth) }

func sizeWithin(v any, perByte, limit, depth int) int {
	size := ownSize(v)
	if depth == 0 {
		return tooCostly
	}
	switch v := v.(type) {
	case string:
		size *= perByte
	case []any:
		for i := 0; i < len(v) && size <= limit; i++ {
			size += sizeWithin(v[i], perByte, limit-size, depth-1)
		}
	case map[string]any:
		for key, member := range v {
			if size += len(key) * perByte; size <= limit {
				size += sizeWithin(member, perByte, limit-size, depth-1)
			}
		}
	}
	return size
}

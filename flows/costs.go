package flows

import (
	"math"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// costs estimates operations in bytes, from their operands and before they run.
// Work that takes only time counts as the bytes that could be copied meanwhile.
// An estimate may stop counting once it passes left.
var costs = map[string]func(a, b any, left int) int{
	"whole":     func(a, _ any, left int) int { return 2*itemSize + deepSize(a, left) },
	"encode":    func(a, _ any, left int) int { return encodedSize(a, left) },
	"item":      func(_, _ any, _ int) int { return 2 * itemSize },
	"object":    func(a, _ any, _ int) int { return objectSize + ownSize(a) },
	"copy":      func(a, _ any, _ int) int { return ownSize(a) },
	"each":      func(a, _ any, _ int) int { return 2 * itemSize * members(a) },
	"frame":     func(_, _ any, _ int) int { return frameSize },
	"length":    func(a, _ any, _ int) int { return len(textOf(a)) / 8 },
	"add":       func(a, b any, _ int) int { return ownSize(a) + ownSize(b) },
	"compare":   func(a, b any, left int) int { return deepSize(a, left) + deepSize(b, left) },
	"parse":     func(a, _ any, _ int) int { return 2*itemSize*len(textOf(a)) + digitsCost(textOf(a)) },
	"number":    func(a, _ any, _ int) int { return digitsCost(textOf(a)) },
	"join":      func(a, b any, left int) int { return deepSize(a, left) + times(members(a), ownSize(b)) },
	"subtract":  searchCost,
	"search":    searchCost,
	"pieces":    piecesCost,
	"divide":    piecesCost,
	"positions": positionsCost,
	"multiply":  multiplyCost,
	"transpose": transposeCost,
	"paths":     pathsCost,
	"matches":   matchesCost,
}

// charge is the jq function _charge(cost; a; b).
func charge(ev *evaluation, input any, args []any) any {
	ev.spend(0, costs[textOf(args[0])](args[1], args[2], ev.left()))
	return input
}

// digitsCost refuses text that holds an overlong number.
func digitsCost(text string) int {
	for digits := range strings.FieldsFuncSeq(text, func(r rune) bool { return r < '0' || r > '9' }) {
		if len(digits) > maxDigits {
			return tooCostly
		}
	}
	return len(text)
}

// searchCost is for looking up each part of b in all of a.
func searchCost(a, b any, left int) int {
	sizeA, sizeB := deepSize(a, left), deepSize(b, left)
	if members(b) == 0 {
		return sizeA + sizeB
	}
	return sizeA + sizeB + times(sizeA/itemSize, sizeB/itemSize)
}

// positionsCost is for indices, which turns text into a list of characters.
func positionsCost(a, b any, left int) int {
	text := len(textOf(a))
	return searchCost(a, b, left) + 2*itemSize*text + times(text, len(textOf(b))/8)
}

func piecesCost(a, b any, _ int) int {
	return ownSize(a) + ownSize(b) + 2*itemSize*strings.Count(textOf(a), textOf(b))
}

func multiplyCost(a, b any, left int) int {
	if _, isText := b.(string); isText {
		a, b = b, a
	}
	if count, isNumber := gojq.ToFloat64(b); isNumber && count > 0 && textOf(a) != "" {
		return int(min(math.Ceil(count)*float64(len(textOf(a))), tooCostly))
	}
	return deepSize(a, left) + deepSize(b, left)
}

func transposeCost(a, _ any, _ int) int {
	widest := 0
	for _, row := range itemsOf(a) {
		widest = max(widest, members(row))
	}
	return times(itemSize*members(a), widest)
}

// pathsCost is for setting paths in a value: each container on the way is copied
// once, and an index past the end of a list fills it up.
func pathsCost(root, paths any, _ int) int {
	cost := 0
	var previous []any
	for _, path := range itemsOf(paths) {
		v, copied := root, previous != nil
		for i, step := range itemsOf(path) {
			if !copied {
				cost += ownSize(v)
			}
			var fill int
			v, fill = stepInto(v, step)
			if cost += fill + itemSize; cost > maxHandled || i > maxValueDepth {
				return tooCostly
			}
			copied = copied && i < len(previous) && members(step) == 0 && gojq.Compare(step, previous[i]) == 0
		}
		previous = itemsOf(path)
	}
	return cost
}

func stepInto(v, step any) (member any, fill int) {
	items := itemsOf(v)
	if i, isIndex := gojq.ToInt(step); isIndex {
		if i < 0 {
			i += len(items)
		}
		if i >= 0 && i < len(items) {
			return items[i], 0
		}
		return nil, times(itemSize, max(i-len(items), 0))
	}
	object, _ := v.(map[string]any)
	return object[textOf(step)], 0
}

// matchesCost is for a pattern and its flags. With g, gojq builds all matches at
// once, and counts the characters before each.
func matchesCost(a, b any, left int) int {
	const short = 1024
	text, args := textOf(a), append(slices.Clone(itemsOf(b)), nil, nil)
	pattern, flags := textOf(args[0]), textOf(args[1])
	if len(text) <= short && len(pattern) <= short {
		return len(text) * itemSize
	}
	if strings.Contains(flags, "i") {
		pattern = "(?i)" + pattern
	}
	// A search can take a step for each character and each state of the pattern.
	cost := times(len(text)+matchSize, states(pattern))
	if cost > left || !strings.Contains(flags, "g") {
		return cost
	}
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return 0 // gojq reports it.
	}
	each := (1 + compiled.NumSubexp()) * (matchSize + len(text)/8)
	return cost + times(len(compiled.FindAllStringIndex(text, left/each+1)), each)
}

func states(pattern string) int {
	if len(pattern) > maxSource {
		return tooCostly
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return 0
	}
	compiled, _ := syntax.Compile(parsed.Simplify()) // It has no errors.
	return len(compiled.Inst)
}

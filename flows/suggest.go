package flows

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxChoices bounds the names that a problem offers.
const maxChoices = 20

// closest gives the choice that word is a likely slip for, or the empty text.
func closest(word string, choices []string) string {
	word = strings.ToLower(shorten(word, maxSourceText))
	best, limit := "", 1+len(word)/4
	if len(word) >= 3 {
		limit = max(limit, 2)
	}
	for _, choice := range choices {
		if d := levenshtein.ComputeDistance(word, strings.ToLower(choice)); d <= limit && d < len(choice) {
			best, limit = choice, d-1
		}
	}
	return best
}

// suggest says what would be right in place of word.
func suggest(word string, choices []string) string {
	if best := closest(word, choices); best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	if len(choices) > maxChoices {
		choices = append(slices.Clone(choices[:maxChoices]), "another")
	}
	return "use " + orList(choices)
}

func orList(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}

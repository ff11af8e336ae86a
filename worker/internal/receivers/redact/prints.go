package redact

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
)

// Print stands for one form of a secret where the secret itself must not be
// stored. It is safe only for secrets that cannot be guessed, such as tokens.
type Print struct {
	// Sum is the hash of the form's telling start.
	Sum    uint64 `json:"s"`
	Length int    `json:"n"`
}

// maxPrints bounds what a record holds.
const maxPrints = 128

// Prints returns what FromPrints needs to hide the secrets in another process.
func Prints(secrets ...string) (prints []Print) {
	for _, form := range (Secrets{}).With(secrets...).forms {
		if len(form) >= distinct {
			prints = append(prints, Print{sum(form[:min(len(form), telling)]), len(form)})
		}
	}
	return prints
}

// Merge returns each print once, and as many of the older ones as there is room for.
func Merge(newer, older []Print) (all []Print) {
	for _, p := range slices.Concat(newer, older) {
		if len(all) < maxPrints && !slices.Contains(all, p) {
			all = append(all, p)
		}
	}
	return all
}

// FromPrints returns the secrets that prints stand for.
func FromPrints(prints []Print) Secrets { return Secrets{prints: prints} }

func sum(text string) uint64 {
	hash := sha256.Sum256([]byte(text))
	return binary.BigEndian.Uint64(hash[:])
}

// findPrints cannot tell where an echo that was cut short ends, and takes the whole length.
func (v view) findPrints(prints []Print, found []span) []span {
	for width := distinct; width <= telling; width++ {
		wanted := slices.DeleteFunc(slices.Clone(prints), func(p Print) bool { return min(p.Length, telling) != width })
		for at := 0; len(wanted) > 0 && at+width <= len(v.text); at++ {
			here := sum(v.text[at : at+width])
			for _, p := range wanted {
				if p.Sum == here {
					found = append(found, v.source(at, min(at+p.Length, len(v.text))))
				}
			}
		}
	}
	return found
}

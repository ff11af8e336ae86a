package store

import (
	"fmt"
	"strings"
)

// Key names an entry. Its text form is <flow>.<receiver>.<id>.
type Key struct {
	Flow, Receiver, ID string
}

// NoReceiver stands in a Key when no receiver was picked.
const NoReceiver = "_"

// maxPart keeps a key far below the subject length that closes a connection.
const maxPart = 256

func (k Key) String() string { return k.Flow + "." + k.Receiver + "." + k.ID }

// ParseKey reads the text form of a key.
func ParseKey(text string) (Key, error) {
	flow, rest, _ := strings.Cut(text, ".")
	receiver, id, _ := strings.Cut(rest, ".")
	k := Key{flow, receiver, id}
	if !k.valid() {
		return Key{}, notAKey(text)
	}
	return k, nil
}

func notAKey(text string) error {
	return fmt.Errorf("%.100q is not a key: want <flow>.<receiver>.<id>, each of letters, digits, _ and -", text)
}

// valid keeps wildcards out of subjects, where they would read or delete other entries.
func (k Key) valid() bool {
	return ValidPart(k.Flow) && ValidPart(k.Receiver) && ValidPart(k.ID)
}

// ValidPart says whether text can be the flow, the receiver or the id of a key.
func ValidPart(text string) bool {
	for i := range len(text) {
		switch c := text[i]; {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9', c == '_', c == '-':
		default:
			return false
		}
	}
	return text != "" && len(text) <= maxPart
}

package admin

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
)

// Cause is what the entries of a group have in common.
type Cause struct {
	Flow         string       `json:"flow"`
	Receiver     string       `json:"receiver"`
	Reason       flows.Reason `json:"reason"`
	CustomStatus string       `json:"custom_status"`
	// Error is the start of the error, with # for each run of digits.
	Error string `json:"error"`
}

// Group counts the entries of one cause.
type Group struct {
	Cause
	Count  int       `json:"count"`
	Oldest time.Time `json:"oldest"`
	Newest time.Time `json:"newest"`
	// Example is the key of the oldest entry.
	Example string `json:"example"`
}

// Other stands for the error, and then the custom status, of the entries that
// come after the first 10,000 groups. That bounds the memory.
const Other = "(other)"

const (
	maxGroups     = 10_000
	maxErrorBytes = 300
)

// Group counts the selected entries by cause, largest group first.
func (a *Admin) Group(ctx context.Context, sel Selection) ([]Group, error) {
	sel.Detail = store.Summary
	s, err := a.search(ctx, sel)
	if err != nil {
		return nil, err
	}
	g := groups{}
	if err := s.oldestFirst(ctx, func(e Entry) error { g.add(e.Entry); return nil }); err != nil {
		return nil, err
	}
	all := make([]Group, 0, len(g))
	for group := range maps.Values(g) {
		all = append(all, *group)
	}
	slices.SortFunc(all, func(a, b Group) int {
		return cmp.Or(b.Count-a.Count, a.Oldest.Compare(b.Oldest), strings.Compare(a.Example, b.Example))
	})
	return all, nil
}

type groups map[Cause]*Group

func (g groups) add(e *store.Entry) {
	cause := Cause{e.Flow, e.Receiver, e.Reason, e.CustomStatus, maskDigits(e.Error)}
	if len(g) >= maxGroups && g[cause] == nil {
		cause.Error = Other
	}
	if len(g) >= 2*maxGroups && g[cause] == nil {
		cause.CustomStatus = Other
	}
	group := g[cause]
	if group == nil {
		// The decoded texts are slices of the whole entry, which they must not keep alive.
		cause.Reason, cause.CustomStatus = flows.Reason(strings.Clone(string(cause.Reason))), strings.Clone(cause.CustomStatus)
		group = &Group{Cause: cause}
		g[cause] = group
	}
	if group.Count++; group.Count == 1 || e.StoredAt.Before(group.Oldest) {
		group.Oldest, group.Example = e.StoredAt, e.String()
	}
	if e.StoredAt.After(group.Newest) {
		group.Newest = e.StoredAt
	}
}

// maskDigits gives the form of an error that is in its Cause.
func maskDigits(text string) string {
	var room [maxErrorBytes]byte
	masked, inNumber := room[:0], false
	for i := 0; i < len(text) && len(masked) < maxErrorBytes; i++ {
		digit := '0' <= text[i] && text[i] <= '9'
		if !digit {
			masked = append(masked, text[i])
		} else if !inNumber {
			masked = append(masked, '#')
		}
		inNumber = digit
	}
	return strings.ToValidUTF8(string(masked), "")
}

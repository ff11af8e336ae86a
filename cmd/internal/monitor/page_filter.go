package monitor

import (
	"slices"
	"strings"

	"github.com/redrive-nats/redrive/worker/admin"
)

// field is one input of the filter form.
type field struct {
	Name, Label, Value, Example string
	Suggestions                 []string
}

func (v *listView) Fields() (shown []field) {
	var flows, receivers []string
	for _, r := range v.rows("", "") {
		if r.Flow != admin.Other {
			flows, receivers = append(flows, r.Flow), append(receivers, r.Receiver)
		}
	}
	slices.Sort(receivers)
	times := []string{"15m", "1h", "24h", "7d"}
	for _, f := range []field{
		{Name: "flow", Label: "Flow", Suggestions: slices.Compact(flows)},
		{Name: "receiver", Label: "Receiver", Suggestions: slices.Compact(receivers)},
		{Name: "reason", Label: "Reason", Example: "http_5xx", Suggestions: admin.Reasons()},
		{Name: "custom_status", Label: "Custom status"},
		{Name: "conversation", Label: "Conversation id"},
		{Name: "order_key", Label: "Order key"},
		{Name: "since", Label: "Since", Example: "2h, or a date", Suggestions: times},
		{Name: "until", Label: "Until", Example: "15m, or a date", Suggestions: times},
		{Name: "error", Label: "Text in the error"},
		{Name: "contains", Label: "Text in the payload"},
	} {
		if f.Value = strings.Join(v.Values[f.Name], ","); slices.Contains(stageFilters[v.Stage], f.Name) {
			shown = append(shown, f)
		}
	}
	return shown
}

func (v *listView) filter() query { return v.only(filters...) }

// Chips lists the filters in force, each with the link that drops it.
func (v *listView) Chips() (chips []chip) {
	for _, c := range describe(v.filter()) {
		c.Link = v.with(c.name, "").with("cursor", "").on(v.Path)
		chips = append(chips, c)
	}
	return chips
}

// chip is a filter in words.
type chip struct{ name, Label, Value, Link string }

func describe(q query) (chips []chip) {
	for _, name := range filtersAnd("limit") {
		if q.Has(name) {
			chips = append(chips, chip{name: name, Label: strings.ReplaceAll(name, "_", " "), Value: strings.Join(q.Values[name], ", ")})
		}
	}
	return chips
}

package admin

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
)

// Selection picks entries from all buckets. The zero Selection picks all.
type Selection struct {
	// IDs holds ids and keys. Each must have an entry, or the operation fails
	// before it changes anything. The Query narrows them further.
	IDs []string
	// Query's Limit and Progress span all buckets. Its AfterRevision and
	// CreatedBy belong to one bucket, and are ignored.
	store.Query
	// AsOf, from Counted, leaves out the entries stored after that count.
	AsOf string
}

// Set reads one selection as a person types it. The names are those of the
// command's flags, with - or _. "id" and "reason" can be given more than once.
// An empty value is refused: it would select everything.
func (s *Selection) Set(name, value string) (err error) {
	if value == "" {
		return inputErrorf("it is empty")
	}
	switch strings.ReplaceAll(name, "_", "-") {
	case "id":
		s.IDs = append(s.IDs, value)
	case "flow":
		err = setOnce(&s.Flow, value)
	case "receiver":
		err = setOnce(&s.Receiver, value)
	case "reason":
		err = s.addReasons(value)
	case "custom-status":
		err = setOnce(&s.CustomStatus, value)
	case "conversation":
		err = setOnce(&s.Conversation, value)
	case "order-key":
		err = setOnce(&s.OrderKey, value)
	case "error":
		err = setOnce(&s.Error, value)
	case "contains":
		err = setOnce(&s.Contains, value)
	case "since":
		s.Since, err = parseTime(value, time.Now())
	case "until":
		s.Until, err = parseTime(value, time.Now())
	case "limit":
		if s.Limit, err = strconv.Atoi(value); err != nil || s.Limit < 1 {
			err = errors.New("write a whole number above zero")
		}
	default:
		err = errors.New("there is no such selection")
	}
	if err != nil {
		return InputError{err}
	}
	return nil
}

func setOnce(field *string, value string) error {
	if *field != "" && *field != value {
		return fmt.Errorf("it is already %.100q, and takes one value", *field)
	}
	*field = value
	return nil
}

// Reasons is flows.Reasons as text.
func Reasons() (names []string) {
	for _, r := range flows.Reasons() {
		names = append(names, string(r))
	}
	return names
}

func (s *Selection) addReasons(list string) error {
	for name := range strings.SplitSeq(list, ",") {
		reason, ok := flows.ParseReason(name)
		if !ok {
			return fmt.Errorf("%.100q is not a reason; write one such as %s", reason, strings.Join(Reasons(), ", "))
		}
		s.Reasons = append(s.Reasons, reason)
	}
	return nil
}

// parseTime reads a time ago, or a point in time. One without a zone is local.
func parseTime(text string, now time.Time) (time.Time, error) {
	if ago, err := flows.ParseDuration(text); err == nil {
		return now.Add(-ago), nil
	}
	point := strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, point, now.Location()); err == nil && !t.IsZero() {
			return t, nil
		}
	}
	return time.Time{}, errors.New("write a time ago such as 2h or 3d, a date such as 2027-01-02, or a time such as 2027-01-02T15:04:05Z")
}

// marks holds a revision for each bucket. As text it is a cursor or an AsOf.
type marks map[string]uint64

func parseMarks(text string) (marks, error) {
	m := marks{}
	for mark := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '~' }) {
		name, number, _ := strings.Cut(mark, ".")
		revision, err := strconv.ParseUint(number, 10, 64)
		if err != nil {
			return nil, inputErrorf("%.100q is not a position in the data store", text)
		}
		m[name] = revision
	}
	return m, nil
}

func (m marks) String() string {
	parts := make([]string, 0, len(m))
	for name, revision := range m {
		parts = append(parts, name+"."+strconv.FormatUint(revision, 10))
	}
	slices.Sort(parts)
	return strings.Join(parts, "~")
}

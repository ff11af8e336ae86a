package faults

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

var (
	inOrder = Route{Flow: "orders", Receiver: "erp", Ordered: true}
	anyhow  = Route{Flow: "orders", Receiver: "archive"}
	epoch   = time.Unix(0, 0)
)

// script is a ledger in which three messages of one key are accepted.
type script struct {
	*Ledger
	Remains
	now time.Time
}

func newScript() *script {
	s := &script{Ledger: NewLedger([]Route{inOrder, anyhow}, 1), now: epoch}
	s.Entries, s.Escalations = map[string][]byte{}, map[string]int{}
	for range 3 {
		s.Accept(s.Offer("orders", 0, epoch))
	}
	return s
}

func numbered(n int) Message { return Message{Flow: "orders", Number: n} }

// send makes a call one second after the last.
func (s *script) send(r Route, id string, payload []byte, a Answer) {
	s.now = s.now.Add(time.Second)
	s.Call(r, Call{ID: id, At: s.now}, payload, func(Message, int) Answer { return a })
}

func (s *script) answer(r Route, a Answer, numbers ...int) *script {
	for _, n := range numbers {
		s.send(r, fmt.Sprint("id", n), numbered(n).Payload(), a)
	}
	return s
}

func (s *script) take(r Route, numbers ...int) *script { return s.answer(r, Taken, numbers...) }
func (s *script) takeAll() *script                     { return s.take(inOrder, 0, 1, 2).take(anyhow, 0, 1, 2) }

// storeLast leaves the last message of the unordered route in the data store.
func (s *script) storeLast(a Answer, escalations int) *script {
	s.take(inOrder, 0, 1, 2).take(anyhow, 0, 1).answer(anyhow, a, 2)
	s.Entries[lastKey], s.Escalations[lastKey] = numbered(2).Payload(), escalations
	return s
}

const lastKey = "orders.archive.id2"

func TestCheckerFindsEachBrokenPromise(t *testing.T) {
	secondPublish := Message{Flow: "orders", Number: 2, Try: 1}.Payload()
	for name, c := range map[string]struct {
		play func(*script)
		want []Kind
	}{
		"repeats of the latest":  {func(s *script) { s.take(inOrder, 0, 0, 1, 1, 2).take(anyhow, 2, 0, 1, 0) }, nil},
		"a retry":                {func(s *script) { s.answer(inOrder, Failed, 0).takeAll() }, nil},
		"a rejected entry":       {func(s *script) { s.storeLast(Rejected, 1) }, nil},
		"a second publish":       {func(s *script) { s.takeAll().send(inOrder, "other", secondPublish, Taken) }, nil},
		"an unconfirmed publish": {func(s *script) { s.takeAll().Offer("orders", 0, epoch) }, nil},
		"a redriven entry":       {func(s *script) { s.takeAll().Redriven, s.Escalations[lastKey] = []string{lastKey}, 1 }, nil},

		"one receiver left out":   {func(s *script) { s.take(inOrder, 0, 1, 2).take(anyhow, 0, 2) }, []Kind{Lost}},
		"failed and dropped":      {func(s *script) { s.take(anyhow, 0, 1, 2).take(inOrder, 0, 1).answer(inOrder, Failed, 2) }, []Kind{Lost}},
		"rejected and not stored": {func(s *script) { s.take(inOrder, 0, 1, 2).take(anyhow, 0, 1).answer(anyhow, Rejected, 2) }, []Kind{Lost}},
		"a step back":             {func(s *script) { s.takeAll().take(inOrder, 1) }, []Kind{Disorder}},
		"a gap":                   {func(s *script) { s.take(anyhow, 0, 1, 2).take(inOrder, 0, 2) }, []Kind{Disorder, Lost}},
		"a late start":            {func(s *script) { s.take(anyhow, 0, 1, 2).take(inOrder, 1, 2) }, []Kind{Disorder, Lost}},
		"next before the acknowledgment": {
			func(s *script) { s.take(anyhow, 0, 1, 2).answer(inOrder, Ignored, 0).take(inOrder, 1, 2) }, []Kind{Disorder, Lost},
		},
		"a changed payload":    {func(s *script) { s.takeAll().send(anyhow, "id2", append(numbered(2).Payload(), ' '), Taken) }, []Kind{Corrupt}},
		"an invented message":  {func(s *script) { s.takeAll().take(anyhow, 3) }, []Kind{Corrupt}},
		"a changed entry":      {func(s *script) { s.storeLast(Rejected, 1).Entries[lastKey][70]++ }, []Kind{Corrupt, Lost}},
		"a new id":             {func(s *script) { s.takeAll().send(anyhow, "other", numbered(2).Payload(), Taken) }, []Kind{TwoIDs}},
		"another's id":         {func(s *script) { s.takeAll().send(anyhow, "id1", secondPublish, Taken) }, []Kind{SharedID}},
		"no escalation":        {func(s *script) { s.storeLast(Rejected, 0) }, []Kind{Escalations}},
		"two escalations":      {func(s *script) { s.storeLast(Rejected, 2) }, []Kind{Escalations}},
		"redriven unannounced": {func(s *script) { s.takeAll().Redriven = []string{lastKey} }, []Kind{Escalations}},
		"a vanished entry":     {func(s *script) { clear(s.storeLast(Rejected, 1).Entries) }, []Kind{Lost, Escalations}},
		"an entry left behind": {func(s *script) { s.storeLast(Failed, 1) }, []Kind{Stranded}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript()
			c.play(s)
			var got []Kind
			violations := s.Audit(s.Remains)
			for _, v := range violations {
				got = append(got, v.Kind)
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got %v, want %v", violations, c.want)
			}
		})
	}
}

func TestCheckerCountsRepeatsAndPauses(t *testing.T) {
	s := newScript().take(anyhow, 0).take(inOrder, 0, 0).answer(inOrder, Failed, 1).take(inOrder, 1).take(anyhow, 1)
	want := Totals{Accepted: 3, Calls: 6, Delivered: 4, Open: 2, Repeats: 1, Slowest: 6 * time.Second}
	if got := s.Totals(); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if pause, route := s.Pause(epoch, s.now); pause != 5*time.Second || route != anyhow {
		t.Errorf("the longest pause is %v on %v", pause, route)
	}
	if got := s.Stalled(s.now); !slices.Equal(got, []Route{inOrder}) {
		t.Errorf("stalled: %v", got)
	}
}

func TestCheckerTellsGrowthFromNoise(t *testing.T) {
	for _, c := range []struct {
		samples []float64
		level   bool
	}{
		{[]float64{1, 50, 90, 100, 104, 98, 101, 900, 103}, true},
		{[]float64{100, 110, 120, 130, 140, 150, 160, 170, 180}, false},
		{[]float64{100, 100}, false},
	} {
		if _, _, level := Trend(c.samples, 5); level != c.level {
			t.Errorf("%v: level is %v", c.samples, level)
		}
	}
}

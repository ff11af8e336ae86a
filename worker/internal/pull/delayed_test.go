package pull

import (
	"testing"
	"time"
)

func TestARetryThatIsOverdueIsStillNudged(t *testing.T) {
	k := NewKeeper(nil, nil)
	s := k.Source(NewWindow(1), nil)
	s.outbox.closed = true
	d := &Delivery{Seq: 1, Count: 1}
	s.accept(d)
	before := time.Now()
	d.Retry(-time.Minute, true)
	if len(k.nudges) != 1 || k.nudges[0].due.Before(before) {
		t.Errorf("the nudge is too old to be sent: %+v", k.nudges)
	}
}

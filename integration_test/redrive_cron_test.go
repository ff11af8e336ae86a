//go:build slow

package integration_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

func TestACronTimerRedrivesAtItsMinuteInItsZone(t *testing.T) {
	s := newStoreScene(t)
	s.escalate("a")
	s.erp.Set(testbed.Status(200))
	due := time.Now().Add(15 * time.Second).Truncate(time.Minute).Add(time.Minute)
	there := due.In(time.FixedZone("Asia/Kolkata", 5*3600+1800))
	s.restartWith(2, fmt.Sprintf(`redrive: {cron: "CRON_TZ=Asia/Kolkata %d %d * * *"}`, there.Minute(), there.Hour()))

	<-time.After(time.Until(due))
	s.AwaitEntries(0)
	if calls := s.erp.Calls(); len(calls) != 2 || calls[1].At.Before(due) {
		t.Errorf("%d calls, the last at %v; want the second at %v", len(calls), calls[len(calls)-1].At, due)
	}
}

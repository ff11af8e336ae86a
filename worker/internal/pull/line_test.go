package pull

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func filled(n int) (*line, []*Delivery) {
	l, all := &line{}, make([]*Delivery, n)
	for i := range all {
		all[i] = &Delivery{Seq: uint64(i)}
		l.enter(all[i])
	}
	return l, all
}

func seqs(deliveries []*Delivery) (all []uint64) {
	for _, d := range deliveries {
		all = append(all, d.Seq)
	}
	return all
}

func TestAcksLeaveInArrivalOrder(t *testing.T) {
	l, all := filled(200)
	now := time.Now()
	var want []uint64
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(len(all)) {
		if i%7 == 0 {
			l.settle(all[i], letGo)
		} else {
			l.settle(all[i], acked)
			want = append(want, uint64(i))
		}
		l.advance(now)
	}
	slices.Sort(want)
	if got := seqs(l.ready); !slices.Equal(got, want) || l.advance(now) || len(l.waiting) > 0 {
		t.Errorf("ready: %v, with %d waiting; want %v", got, len(l.waiting), want)
	}
}

func TestASlowDeliveryHoldsAcksBackOnlyBriefly(t *testing.T) {
	l, all := filled(4)
	now := time.Now()
	l.advance(now)
	l.settle(all[1], acked)
	if !l.advance(now.Add(patience)) || len(l.ready) > 0 {
		t.Fatalf("the ack did not wait for its turn: %v", seqs(l.ready))
	}
	if l.advance(now.Add(2*patience)) || !slices.Equal(seqs(l.ready), []uint64{1}) {
		t.Fatalf("after twice the patience %v is ready, want [1]", seqs(l.ready))
	}
	l.settle(all[0], acked)
	l.settle(all[3], acked)
	l.dissolve()
	if l.advance(now.Add(2 * patience)); !slices.Equal(seqs(l.ready), []uint64{1, 0, 3}) {
		t.Errorf("at the end %v is ready, want [1 0 3]", seqs(l.ready))
	}
}

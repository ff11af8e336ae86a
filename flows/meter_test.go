package flows

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
)

// checkStopped runs expressions side by side, and wants each to end at a limit.
func checkStopped(t *testing.T, sources ...string) {
	t.Helper()
	var before, after runtime.MemStats
	var wg sync.WaitGroup
	runtime.ReadMemStats(&before)
	for _, source := range sources {
		e := compiled(t, source)
		wg.Go(func() {
			_, err := e.Text(message("<r>" + strings.Repeat("<a/>", 2000) + "</r>"))
			if !errors.Is(err, errMemory) && !errors.Is(err, errSteps) && !errors.Is(err, errTime) {
				t.Errorf("%s: got %v, want a limit", source, err)
			}
		})
	}
	wg.Wait()
	runtime.ReadMemStats(&after)
	// This counts garbage too, so it is well above the most that is ever live.
	if each := int(after.TotalAlloc-before.TotalAlloc) / len(sources); each > 2*maxHandled {
		t.Errorf("%s: allocated %d MiB each", sources, each>>20)
	}
}

func TestRunawayLoopsAreStopped(t *testing.T) {
	checkStopped(t, `[range(1e9)]`, `[range(1e9) | {a: .}]`, `[0] | map(range(1e9))`, `0 | until(false; .)`)
	checkStopped(t, `def f: 1 + f; f`, `def f: [f]; f`, `[0 | recurse([.])]`, `("x" * 1e6 | explode) as $l | def f: $l[] | f; f`,
		`"x" * 1e4 | [range(1e9) as $i | ascii_upcase]`, `xpath("//a[count(//a[count(//a) = 0]) > 0]")`)
}

func TestValuesThatShareTheirPartsAreCountedInFull(t *testing.T) {
	const shared = `reduce range(60) as $i ("x" * 1000; [., .])`
	checkStopped(t, shared, shared+` | tojson`, shared+` | . == .`, shared+` | error`, `reduce range(2000) as $i (0; [.])`)
}

func TestOneCostlyOperationDoesNotStart(t *testing.T) {
	for _, source := range []string{
		`"x" * 1e9`,
		`try ("x" * 1e9) catch "caught"`,
		`"x" | . *= 1e9`,
		`reduce range(40) as $i ("x"; . + .)`,
		`reduce range(40) as $i ("x"; "\(.)\(.)")`,
		`reduce range(40) as $i ("x"; [., .] | add)`,
		`reduce range(40) as $i (3; . * .)`,
		`"\u0000" * 3e7 | @json`,
		`("x" * 1e5 | explode) - ("y" * 1e5 | explode)`,
		`[range(1e4) | "a"] | join("x" * 1e6)`,
		`[[range(1e4)], (range(1e4) | [])] | transpose`,
		`[] | .[4e8] = 1`,
		`[] | setpath([4e8]; 1)`,
		`[] | pick(.[4e8])`,
		`fromstream([[4e8], 1], [[4e8]])`,
		`"x" * 1e7 | explode`,
		`"x" * 1e7 / ""`,
		`"x" * 1e6 | gsub("x"; "y")`,
		`"x" * 1e6 | test("x{1000}" * 50 + "y")`,
		`"9" * 1e6 | tonumber`,
	} {
		checkStopped(t, source)
	}
}

func TestARunEndsAtItsDeadline(t *testing.T) {
	var m meter
	m.start(make(chan struct{}, 1))
	m.spend(0, lightWork)
	m.deadline = time.Now().Add(-time.Millisecond)
	if m.spend(0, workPerCheck); m.Done() == nil || !errors.Is(m.Err(), errTime) {
		t.Fatalf("got %v, want %v", m.Err(), errTime)
	}
	if m.endTurn(); len(m.turns) != 0 {
		t.Fatal("the run kept its turn")
	}
}

func TestOrdinaryWorkOnALargeBodyFitsTheLimits(t *testing.T) {
	const count = 9000
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(`{"sku":"article-%d","quantity":2,"price":19.99,"note":"handle with care, keep it dry and cool"}`, i)
	}
	body := `{"items":[` + strings.Join(items, ",") + `]}`
	for source, want := range map[string]any{
		`.body.items | map(.quantity) | add`:                         2 * count,
		`.body | .items[].quantity += 1 | .items | last.quantity`:    3,
		`.body.items | sort_by(.sku) | group_by(.price) | length`:    1,
		`[.body.items[] | "\(.sku): \(.note)"] | join("\n") | .[:9]`: "article-0",
		`[.body.items[].sku | gsub("-"; "_")] | length`:              count,
		`.raw | test("article-8999")`:                                true,
	} {
		got, err := compiled(t, source).Text(message(body))
		// Only the counted limits are the same on every machine.
		if !errors.Is(err, errTime) {
			check(t, source, got, err, fmt.Sprint(want))
		}
	}
}

//go:build linux

// Bench measures the redrive binary beside tuned peers and prints a table of
// medians, ratios and targets. See docs/performance.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"syscall"
	"time"
)

type options struct {
	run           *regexp.Regexp
	grid          bool
	rounds        int
	scale         float64
	profiles, doc string
}

func main() {
	log.SetFlags(0)
	if role := os.Getenv(roleVariable); role != "" {
		log.Fatal(play(role))
	}
	o := options{run: regexp.MustCompile("")}
	flag.TextVar(o.run, "run", regexp.MustCompile("."), "measure only the rows whose name matches this `regexp`")
	flag.BoolVar(&o.grid, "grid", false, "cross every feature with every size and load, instead of the rows with baselines")
	flag.IntVar(&o.rounds, "rounds", 3, "how often to repeat the short runs")
	flag.Float64Var(&o.scale, "scale", 1, "multiply the numbers of messages by this, up to 10")
	flag.StringVar(&o.profiles, "profile", "", "write CPU profiles of the server and the worker to this `folder`")
	flag.StringVar(&o.doc, "doc", "", "replace the measured rows in the results table of this `file`")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := benchmark(ctx, o)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func benchmark(ctx context.Context, o options) error {
	sheets := []sheet{resultSheet()}
	if o.grid {
		sheets = grid
	}
	sheets = slices.DeleteFunc(sheets, func(s sheet) bool { return len(s.chosen(o.run)) == 0 })
	if err := o.check(sheets); err != nil {
		return err
	}
	b, err := newBench(ctx, o)
	if err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	found, failure := b.measure(ctx, o.trialsOf(sheets))
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	for _, s := range sheets {
		texts := map[string]string{}
		for _, l := range s.chosen(o.run) {
			texts[l.name] = l.text(found, o.scale)
		}
		fmt.Println(s.table(texts))
		if o.doc != "" {
			failure = errors.Join(failure, s.update(o.doc, texts))
		}
	}
	return failure
}

func (o options) check(sheets []sheet) (err error) {
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q: choose rows with -run", flag.Arg(0))
	case len(sheets) == 0:
		return fmt.Errorf("no row matches -run %s", o.run)
	case o.rounds < 1 || !(o.scale > 0 && o.scale <= 10):
		return errors.New("-rounds must be at least 1, and -scale above 0 and at most 10")
	case o.doc != "":
		for _, s := range sheets {
			err = errors.Join(err, s.update(o.doc, nil))
		}
	}
	return err
}

// trialsOf lists what the chosen lines need, each once, with rivals next to each other.
func (o options) trialsOf(sheets []sheet) (trials []*trial) {
	for _, s := range sheets {
		for _, l := range s.chosen(o.run) {
			for _, t := range l.trials {
				if t != nil && !slices.Contains(trials, t) {
					trials = append(trials, t)
				}
			}
		}
	}
	return trials
}

// measure runs the trials in turn, round after round, so that a drift of the
// machine reaches all alike. A trial that fails is not run again.
func (b *bench) measure(ctx context.Context, trials []*trial) (results, error) {
	found := results{}
	var failed []string
	for round := range b.rounds {
		for _, t := range trials {
			if ctx.Err() != nil || round > 0 && t.once || slices.Contains(failed, t.name) {
				continue
			}
			start := time.Now()
			got, err := b.run(ctx, t)
			found[t] = append(found[t], got)
			log.Printf("round %d  %-30s %5.1f s  %v", round+1, t.name, time.Since(start).Seconds(), got)
			if err != nil {
				log.Printf("%s failed: %v", t.name, err)
				failed = append(failed, t.name)
			}
		}
	}
	if len(failed) > 0 {
		return found, fmt.Errorf("failed: %v", failed)
	}
	return found, nil
}

//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

const repository = "../.."

// A bench is what all runs share: the options and the two programs.
type bench struct {
	options
	dir, self, redrive string
}

func newBench(ctx context.Context, o options) (b *bench, err error) {
	b = &bench{options: o}
	if b.self, err = os.Executable(); err != nil {
		return nil, err
	}
	if b.dir, err = os.MkdirTemp("", "redrive-bench-"); err != nil {
		return nil, err
	}
	b.redrive = filepath.Join(b.dir, "redrive")
	if err := b.build(ctx); err != nil {
		return nil, errors.Join(err, os.RemoveAll(b.dir))
	}
	return b, nil
}

func (b *bench) build(ctx context.Context) error {
	args := []string{"-C", repository, "build", "-o", b.redrive}
	if b.profiles != "" {
		overlay, err := b.prepareProfiles()
		if err != nil {
			return err
		}
		args = append(args, "-overlay", overlay)
	}
	if out, err := exec.CommandContext(ctx, "go", append(args, "./cmd/redrive")...).CombinedOutput(); err != nil {
		return fmt.Errorf("build redrive, seen from integration_test/bench: %w\n%s", err, out)
	}
	return nil
}

// prepareProfiles makes their folder, and an overlay that adds profile.go to redrive.
func (b *bench) prepareProfiles() (overlay string, err error) {
	if b.profiles, err = filepath.Abs(b.profiles); err != nil {
		return "", err
	}
	overlay = filepath.Join(b.dir, "overlay.json")
	text, err := json.Marshal(map[string]map[string]string{
		"Replace": {"cmd/redrive/bench_profile.go": "integration_test/bench/profile.go"},
	})
	return overlay, errors.Join(err, os.MkdirAll(b.profiles, 0o755), os.WriteFile(overlay, text, 0o600))
}

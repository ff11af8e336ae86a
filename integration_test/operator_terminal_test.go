//go:build unix

package integration_test

import (
	"io"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/creack/pty"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

// terminalRun is a command on a terminal of 80 columns.
type terminalRun struct {
	keyboard *os.File
	screen   testbed.Log
	// wait returns the exit code once all output is on the screen.
	wait func() int
}

func (s *storeScene) onTerminal(args ...string) *terminalRun {
	s.t.Helper()
	cmd := testbed.Command(s.t, s.Env(), args...)
	keyboard, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 80})
	testbed.Must(s.t, err)
	run, ended := &terminalRun{keyboard: keyboard}, make(chan struct{})
	go func() {
		_, _ = io.Copy(&run.screen, keyboard) // It fails when the command closes the terminal.
		_ = cmd.Wait()                        // wait reports the exit code.
		close(ended)
	}()
	run.wait = func() int { <-ended; return cmd.ProcessState.ExitCode() }
	s.t.Cleanup(func() { _ = cmd.Process.Kill(); <-ended; keyboard.Close() })
	return run
}

func (r *terminalRun) await(t *testing.T, text string) {
	t.Helper()
	testbed.Until(t, text+" on the screen", func() bool { return strings.Contains(r.screen.String(), text) })
}

func TestDiscardAsksAndTakesOnlyWhatItCounted(t *testing.T) {
	s := newStoreScene(t)
	s.escalate("a", "b")
	for _, c := range []struct {
		answer, left string
		code         int
	}{{"\n", "a b", 1}, {"\x03", "a b", 1}, {"Yes\n", "late", 0}} {
		run := s.onTerminal("discard", "--all")
		run.await(t, "Discard 2 entries for good? [y/N]")
		if c.code == 0 {
			s.escalate("late")
		}
		_, err := run.keyboard.WriteString(c.answer)
		testbed.Must(t, err)
		testbed.Equal(t, "exit code", run.wait(), c.code)
		testbed.Equal(t, "left", s.listedPayloads(), c.left)
	}
}

func TestTablesFitTheTerminalAndShowControlCharactersAsText(t *testing.T) {
	s := newStoreScene(t, `order: {key: .raw}`, `store: {custom_status: "{{ .raw }}"}`)
	key := s.escalate("\x1b[2J\u202e" + strings.Repeat("long ", 50))[0].Key
	s.awaitStatus(statusRow{Stored: 1, BlockedKeys: 1, Replicas: 1})
	for command, want := range map[string]string{"list": key, "list --group": `[2J\u202e`, "status": `\x1b[2J\u202e`} {
		run := s.onTerminal(strings.Fields(command)...)
		run.wait()
		testbed.Contains(t, command, run.screen.String(), want)
		for line := range strings.SplitSeq(run.screen.String(), "\r\n") {
			// A progress bar may have come before.
			if _, after, cleared := strings.Cut(line, "\r\x1b[2K"); cleared {
				line = after
			}
			if utf8.RuneCountInString(line) > 80 || strings.ContainsAny(line, "\x1b\u202e") {
				t.Errorf("%s prints %q", command, line)
			}
		}
	}
}

func TestRetryShowsItsProgressOnATerminal(t *testing.T) {
	s := newStoreScene(t)
	s.escalateMany(6)
	s.erp.Set(testbed.Status(200))
	run := s.onTerminal("retry", "--all", "--rate", "5")
	testbed.Equal(t, "exit code", run.wait(), 0)
	testbed.Contains(t, "screen", run.screen.String(), "Redriving", "/6)", "6 delivered")
}

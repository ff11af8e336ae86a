//go:build browser

package integration_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

// browser is a tab of headless Chromium. If REDRIVE_TEST_SCREENSHOTS names a
// folder, it saves its screenshots there.
type browser struct {
	t       *testing.T
	ctx     context.Context
	base    string
	console testbed.Record[string]
}

func newBrowser(t *testing.T, base string) *browser {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(cancel)
	// Chromium's sandbox does not start as root, which a container's user is.
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.NoSandbox, chromedp.WindowSize(1280, 900))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b := &browser{t: t, ctx: ctx, base: base}
	lines := chromedp.Console(ctx)
	go func() {
		for line, err := range lines {
			if err != nil {
				return
			}
			b.console.Add(line.String())
		}
	}()
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, testbed.Patience)
	defer cancel()
	testbed.Must(b.t, chromedp.Do(ctx, steps...))
}

func (b *browser) open(path string) { b.t.Helper(); b.do(chromedp.Navigate(b.base + path)) }
func (b *browser) keys(keys string) { b.t.Helper(); b.do(chromedp.KeyEvent(keys)) }

func (b *browser) click(selector string) {
	b.t.Helper()
	b.await(fmt.Sprintf("document.querySelector(%q) != null", selector))
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b *browser) emulate(scheme string, width int64) {
	b.t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	testbed.Must(b.t, err)
	b.do(chromedp.EmulateViewport(width, 800))
}

func (b *browser) eval(expression string) string {
	b.t.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	testbed.Must(b.t, err)
	return text
}

func (b *browser) holds(what, condition string) {
	b.t.Helper()
	if b.eval(condition) != "true" {
		b.t.Errorf("it is not so that %s", what)
	}
}

// await outlasts navigations, during which an evaluation fails.
func (b *browser) await(condition string) {
	b.t.Helper()
	testbed.Eventually(b.t, func() error {
		script := `document.readyState == "complete" && (` + condition + `) ? "" : location + "\n" + document.body.innerText`
		page, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](script))
		if err == nil && page != "" {
			err = fmt.Errorf("%s does not hold at %s", condition, page)
		}
		return err
	})
}

func (b *browser) awaitText(parts ...string) {
	b.t.Helper()
	for _, part := range parts {
		b.await(fmt.Sprintf("document.body.innerText.includes(%q)", part))
	}
}

func (b *browser) screenshot(name string) {
	b.t.Helper()
	if folder := os.Getenv("REDRIVE_TEST_SCREENSHOTS"); folder != "" {
		image, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		testbed.Must(b.t, err)
		testbed.Must(b.t, os.WriteFile(filepath.Join(folder, name+".png"), image, 0o600))
	}
}

//go:build browser

package integration_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

func TestEveryPageFitsLightAndDarkAtEveryWidth(t *testing.T) {
	s := newMonitorScene(t)
	b := newBrowser(t, s.worker.URL)
	pages := map[string]string{
		"overview": "/", "messages": "/messages?since=1h", "groups": "/groups", "flow": "/flows/invoices", "confirm": "/redrive?flow=orders",
		"retrying": "/messages?status=retrying", "waiting": "/messages?status=waiting", "held": "/messages?status=held",
		"completed": "/messages?status=completed", "empty": "/messages?status=discarded", "binary": "/messages/" + s.keys["\x00\xff"],
		"markup": "/messages/" + s.keys[markup], "edit": "/messages/" + s.keys[markup] + "/edit",
	}
	grounds := map[string]bool{}
	for width, scheme := range map[int64]string{1280: "light", 800: "light", 360: "dark"} {
		b.emulate(scheme, width)
		for name, path := range pages {
			b.open(path)
			b.screenshot(fmt.Sprint(name, "-", width))
			b.holds(name+" needs no sideways scrolling", `[...document.querySelectorAll("html, .card")].every(e => e.scrollWidth <= e.clientWidth)`)
			b.holds(name+" shows markup as text", `!document.getElementById("intruder")`)
			b.holds(name+" names every input", `[...document.querySelectorAll("input:not([type=hidden]), textarea")].every(i => i.labels.length || i.ariaLabel)`)
			b.holds(name+" loads nothing from elsewhere", `performance.getEntriesByType("resource").every(r => r.name.startsWith(origin))`)
			grounds[b.eval(`getComputedStyle(document.body).backgroundColor`)] = true
		}
	}
	testbed.Equal(t, "background colours", len(grounds), 2)
	testbed.Equal(t, "console", b.console.All(), nil)
}

func TestAPersonFiltersEditsRedrivesAndDiscards(t *testing.T) {
	s := newMonitorScene(t)
	b := newBrowser(t, s.worker.URL)
	b.open("/")
	b.click("a.tile.escalated")
	b.awaitText("Select this page")
	b.click(".filter summary")
	b.do(chromedp.SendKeys(chromedp.CSS("[name=conversation]"), "c-1"+kb.Enter))
	b.await(`location.search == "?conversation=c-1" && document.querySelectorAll("tbody tr").length == 1`)

	b.click("tbody th a")
	b.click(`a[href$="/edit"]`)
	b.do(chromedp.SetValue(chromedp.CSS("textarea"), "\nline one\nline two"))
	b.click("form.card button:not([name])")
	b.awaitText("Payload as published")
	testbed.Equal(t, "edited payload", s.api.expect(200, "GET /api/entries/"+s.keys[`{"id":1}`]+"/payload"), "\nline one\nline two")
	b.click(`a[href$="/edit"]`)
	b.await(`document.querySelector("textarea").value == "\nline one\nline two"`)
	b.do(chromedp.SetUploadFiles(chromedp.CSS("[type=file]"), []string{testbed.WriteFile(t, "payload", "good")}))
	b.click("button[name=redrive]")
	b.awaitText("Redrive finished", "Delivered")
	s.AwaitEntries(5)

	b.open("/messages?custom_status=MaxRetriesExceeded")
	b.click("#all")
	b.awaitText("3 selected")
	b.click(`[value="` + s.keys[`{"id":2}`] + `"]`)
	b.click("[formaction=discard]")
	b.awaitText("Discard 2 messages?")
	b.click(".dialog button")
	b.awaitText("Discard finished", "2 of 2 done")
	s.AwaitEntries(3)

	s.erp.Set(testbed.Status(200))
	b.open("/messages?flow=orders")
	b.click(".toolbar a.primary")
	b.awaitText("Redrive 2 messages?")
	b.do(chromedp.SendKeys(chromedp.CSS("[name=rate]"), "1"+kb.Enter))
	b.awaitText("Redrive finished", "2 of 2 done")
	b.screenshot("operation")
	testbed.Equal(t, "the entry outside the filter", s.AwaitEntries(1)[0].Flow, "invoices")

	b.open("/groups")
	b.click("tbody a.danger")
	b.awaitText("Discard 1 message?")
	testbed.Equal(t, "console", b.console.All(), nil)
}

func TestTheKeyboardIsEnoughBehindAProxyWithAToken(t *testing.T) {
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(400))
	worker := bed.Start(testbed.Orders(erp.URL), "REDRIVE_HTTP_TOKEN=sesame")
	target, err := url.Parse(worker.URL)
	testbed.Must(t, err)
	proxy := httptest.NewServer(http.StripPrefix("/redrive", httputil.NewSingleHostReverseProxy(target)))
	t.Cleanup(proxy.Close)
	b := newBrowser(t, proxy.URL+"/redrive")

	b.open("/flows/orders")
	b.await(`document.activeElement.name == "token"`)
	b.keys("wrong" + kb.Enter)
	b.awaitText("That is not the token")
	b.screenshot("sign-in")
	b.holds("the sign-in page has its style", `getComputedStyle(document.querySelector("form")).display == "grid"`)
	b.await(`document.activeElement.name == "token"`)
	b.keys("sesame" + kb.Enter)
	b.awaitText("Retry timetable")

	b.keys(kb.Tab + kb.Enter)
	b.await(`document.activeElement.id == "main" && location.pathname == "/redrive/flows/orders"`)
	b.keys(kb.Tab + kb.Tab)
	bed.Publish("orders.created", "an order")
	b.await(`document.querySelector(".tile.escalated b").innerText == "1"`)
	testbed.Equal(t, "focus after a refresh", b.eval(`document.activeElement.innerText`), "Pause")
	b.keys(kb.Enter)
	b.awaitText("Paused", "Resume")

	// Unlike a keyboard, chromedp types a character although its keydown was cancelled.
	b.keys("/" + kb.Backspace + bed.AwaitEntries(1)[0].ID + kb.Enter)
	b.awaitText("an order", "Attempt 1")
	b.click("footer button")
	b.awaitText("Sign in to Redrive")
	for _, line := range b.console.All() {
		if strings.Contains(line, "Content Security Policy") && !strings.Contains(line, "favicon") {
			t.Errorf("console: %s", line)
		}
	}
}

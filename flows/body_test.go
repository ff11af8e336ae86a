package flows

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// largeBody gives about size bytes: parts, and then the field that is read.
func largeBody(size int, head, part, tail string) string {
	return head + strings.Repeat(part, size/len(part)) + tail
}

func largeXML(part string) string {
	return largeBody(500<<10, `<o xmlns:s="urn:sales-order">`, part, `<customer>acme</customer></o>`)
}

func largeJSON(part string) string {
	return largeBody(900<<10, `{"items":[`, part+",", `0],"customer":"acme"}`)
}

const (
	xmlItem  = `<item sku="A-00001"><name>hex bolt M8</name><quantity>12</quantity></item>`
	jsonItem = `{"sku":"A-00001","name":"hex bolt M8","quantity":12,"price":4.75}`
)

func TestLargeBodiesTakeTurns(t *testing.T) {
	for _, c := range []struct{ source, small, large string }{
		{`.body.customer`, `{"customer":"acme"}`, largeJSON(jsonItem)},
		{`.body.customer | ascii_downcase`, `{"customer":"acme"}`, largeJSON(jsonItem)},
		{`xpath("/o/customer")`, `<o><customer>acme</customer></o>`, largeXML("<!-- a short search -->")},
		{`xpath("//customer")`, `<o><customer>acme</customer></o>`, largeXML(xmlItem)},
	} {
		synctest.Test(t, func(t *testing.T) {
			read := func(e *Expr, s *Scope) {
				got, err := e.Text(s)
				check(t, c.source, got, err, "acme")
			}
			e, waiting, done := compiled(t, c.source), message(c.large), make(chan struct{})
			turns := e.program.turns
			for range cap(turns) {
				turns <- struct{}{}
			}
			go func() { read(e, waiting); close(done) }()
			select {
			case <-done:
				t.Fatalf("%s: a large body was read without a turn", c.source)
			case <-time.After(2 * maxTime): // The clock is synctest's.
			}
			read(e, message(c.small))
			read(compiled(t, c.source), message(c.large))
			<-turns
			if <-done; len(turns) != cap(turns)-1 {
				t.Errorf("%s: the turn was not given back", c.source)
			}
		})
	}
}

func TestOneTurnServesAWholeTemplate(t *testing.T) {
	url := loaded(t, receiverWith(`http: {url: "https://erp/{{ .body.customer }}/{{ .body.items | length > 0 }}"}`)).Receivers["erp"].HTTP.URL
	url.exprs[1].program.turns = nil // Waiting here would never end.
	synctest.Test(t, func(t *testing.T) {
		url.exprs[0].program.turns = make(chan struct{}, 1)
		for range 2 {
			got, err := url.URL(message(largeJSON(jsonItem)))
			check(t, "url", got, err, "https://erp/acme/true")
		}
	})
}

func BenchmarkLargeBody(b *testing.B) {
	const path, field = `xpath("/o/customer")`, `.body.customer`
	for _, c := range []struct{ name, source, body string }{
		{"xml/items", path, largeXML(xmlItem)},
		{"xml/search", `xpath("//customer")`, largeXML(xmlItem)},
		{"xml/indented", path, largeXML("\n  <item>\n    <name>hex bolt M8</name>\n    <n>12</n>\n  </item>")},
		{"xml/deep", path, largeXML(strings.Repeat("<a>", 5000) + strings.Repeat("</a>", 5000))},
		{"xml/attributes", path, largeXML(`<i a="1" b="22" c="333" d="4444" e="x" f="y" g="z" h=""/>`)},
		{"xml/namespaces", path, largeXML(`<s:item xmlns:t="urn:t" t:n="1"><t:name>hex bolt M8</t:name></s:item>`)},
		{"xml/text", path, largeXML("<t>" + strings.Repeat("QUJD", 120<<10) + "</t>")},
		{"xml/small", path, `<o>` + strings.Repeat(xmlItem, 6) + `<customer>acme</customer></o>`},
		{"json/items", field, largeJSON(jsonItem)},
		{"json/small", field, `{"items":[` + strings.Repeat(jsonItem+",", 7) + `0],"customer":"acme"}`},
		{"json/whole", `.body | .customer`, largeJSON(jsonItem)},
		{"json/numbers", field, largeJSON("1")},
		{"json/deep", field, largeJSON(strings.Repeat("[", 200) + strings.Repeat("]", 200))},
		{"json/text", field, largeJSON(`"` + strings.Repeat("QUJD", 220<<10) + `"`)},
	} {
		b.Run(c.name, func(b *testing.B) {
			e, data := compiled(b, c.source), []byte(c.body)
			b.ReportAllocs()
			for b.Loop() {
				if got, err := e.Text(&Scope{Data: data}); got != "acme" {
					b.Fatal(got, err)
				}
			}
		})
	}
}

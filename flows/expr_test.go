package flows

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/itchyny/gojq"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

const order = `{"id":7,"big":12345678901234567890123,"price":1.10,"name":"Zoë","none":null,
	"tags":["a","b"],"customer":{"id":"c1","city":"Köln"},"items":[{"sku":"x","n":2},{"sku":"y","n":3}]}`

func message(body string) *Scope {
	return &Scope{
		ID: "m1", Flow: "orders", Receiver: "erp", Subject: "orders.created", Attempt: 2,
		Header: map[string][]string{"X-Tenant": {"acme", "second"}}, Data: []byte(body),
	}
}

func compiled(t testing.TB, source string) *Expr {
	t.Helper()
	e := Expression(source)
	var err error
	if e.program, err = compile(source, seesFailure, map[string]string{"so": "urn:sales-order"}); err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return e
}

// check wants the text, or an error that holds what follows "error: ".
func check(t *testing.T, what, got string, err error, want string) {
	t.Helper()
	part, wantsError := strings.CutPrefix(want, "error: ")
	if wantsError && (err == nil || !strings.Contains(err.Error(), part)) || !wantsError && (err != nil || got != want) {
		t.Errorf("%s: got %.200q, %v; want %q", what, got, err, want)
	}
}

func TestExpressionsReadTheMessage(t *testing.T) {
	for source, want := range map[string]string{
		`.body.id`:                        "7",
		`.body.id | tostring`:             "7",
		`.body.big`:                       "12345678901234567890123",
		`.body.big + 1`:                   "12345678901234567890124",
		`{p: .body.price}`:                `{"p":1.10}`,
		`.body["customer"]."city"`:        "Köln",
		`[.id,.flow,.receiver,.attempt]`:  `["m1","orders","erp",2]`,
		`.raw[:7]`:                        `{"id":7`,
		`header("x-TENANT")`:              "acme",
		`.body | header("x-" + "tenant")`: "acme",
		`header("Absent") // ""`:          "",
		`header("Absent")`:                "error: gave null",
		`header(1)`:                       "error: needs a name",
		`.body.none.deeper`:               "error: gave null",
		`.body.id.deeper`:                 "error: cannot read .deeper of a JSON number",
		`.body.tags[]`:                    "error: several results",
		`empty`:                           "error: no result",
		`1, error("late")`:                "error: late",
	} {
		got, err := compiled(t, source).Text(message(order))
		check(t, source, got, err, want)
	}
}

func TestABodyIsParsedOnlyWhenNeeded(t *testing.T) {
	for source, want := range map[string]string{
		`.subject`:        "orders.created",
		`. as $m | $m.id`: "m1",
		`if .attempt > 5 then .body.id else .id end`: "m1",
		`.body.id? // "none"`:                        "none",
		`{id: .body.id}`:                             "error: the body is not JSON",
		`. as $m | $m.body`:                          "error: the body is not JSON",
		`xpath("//id")`:                              "error: the body is not XML",
	} {
		got, err := compiled(t, source).Text(message("plain text"))
		check(t, source, got, err, want)
	}
}

func TestJSONBodies(t *testing.T) {
	for body, want := range map[string]string{
		"\uFEFF{\"id\":1}\r\n":         "1",
		`{"id":1,"id":2}`:              "2",
		`{"\u0069d":"\ud83d\ude00\n"}`: "😀\n",
		``:                             "error: not JSON",
		`{"id":1} {"id":2}`:            "error: not JSON",
		`{"id":01}`:                    "error: not JSON",
		`{"id":1,"x":NaN}`:             "error: not JSON",
		strings.Repeat("[", 10_001) + strings.Repeat("]", 10_001): "error: exceeded max depth",
		strings.Repeat("[", 1<<20):                                "error: not JSON",
		`{"id":` + strings.Repeat("9", 5000) + `}`:                "error: more than 4096 digits",
		strings.Repeat(" ", maxParsed+1):                          "error: larger than the 16 MiB",
	} {
		got, err := compiled(t, ".body.id").Text(message(body))
		check(t, shorten(body, 40), got, err, want)
	}
}

func TestXPath(t *testing.T) {
	const document = `<o:Order xmlns:o="urn:sales-order" no="7"><o:City>%s</o:City><Item>a</Item><Item><![CDATA[<b>]]></Item></o:Order>`
	declared := func(encoding, city string) string {
		return `<?xml version="1.0" encoding="` + encoding + `"?>` + fmt.Sprintf(document, city)
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(declared("UTF-16", "Köln"))
	bodies := []string{fmt.Sprintf(document, "Köln"), declared("ISO-8859-1", "K\xf6ln"), "\uFEFF" + declared("utf-8", "Köln"), wide}
	for _, body := range bodies {
		s := message(body)
		for source, want := range map[string]string{
			`xpath("/so:Order/so:City")`: "Köln",
			`xpath("//@no")`:             "7",
			`xpath("//Item")`:            "a",
			`xpath("//Item[2]")`:         "<b>",
			`xpath("//Item[2]/text()")`:  "<b>",
			`xpath("count(//Item)")`:     "2",
			`[xpath("//Absent")]`:        "[null]",
			`xpath("//" + "[")`:          "error: not a valid XPath",
		} {
			got, err := compiled(t, source).Text(s)
			check(t, source, got, err, want)
		}
	}
}

func TestXMLBodies(t *testing.T) {
	for _, c := range [][3]string{
		{`<a xmlns="urn:sales-order"><b>1</b></a>`, `/so:a/so:b`, "1"},
		{`<a xmlns="urn:sales-order"><b>1</b></a>`, `/a/b`, "1"},
		{`<a xmlns:x="urn:other"><x:b>1</x:b><x:b xmlns:x="urn:sales-order">2</x:b><x:b>3</x:b><b>4</b></a>`, `concat(//so:b, //b, count(//so:b))`, "241"},
		{`<a xmlns:x="urn:sales-order" n="1" x:n="2"/>`, `concat(/a/@so:n, /a/@n, count(/a/@*))`, "212"},
		{`<a>1<b>2<!-- no -->3</b>4<c/>&lt;</a>`, `/a`, "1234<"},
		{`<a><b k="x">1</b><b k="y">2</b><b>3</b></a>`, `concat(//b[@k="y"], //b[last()], //b[2]/preceding-sibling::b, name(//@k/..))`, "231b"},
		{`<a><b k="1" n="2">x<c k="3"/></b><b/>y</a>`, `concat(count(//b[2]/@*), //c/@k, count(//@n/node()), //c/following::text(), /)`, "030yxy"},
		{`<a>1<![CDATA[2]]><b/>3<?p?>4</a>`, `concat(count(/a/text()), /a/text()[2], /a/b/preceding-sibling::text())`, "23412"},
		{strings.Repeat("<a>", 100_000) + "1" + strings.Repeat("</a>", 100_000), `/a/a`, "1"},
		{strings.Repeat("<!---->", 100_000) + "<a>" + strings.Repeat("<![CDATA[]]>", 100_000) + "1</a>", `/a`, "1"},
		{`<a><b></a></b>`, `/a`, "error: does not close"},
		{`<a>1`, `/a`, "error: not XML"},
		{``, `/a`, "error: not XML"},
		{`{"text": "<a>1</a>"}`, `/a`, "error: text outside an element"},
		{`<!DOCTYPE a [<!ENTITY x "y">]><a>&x;</a>`, `/a`, "error: entity"},
		{`<?xml version="1.0" encoding="none"?><a/>`, `/a`, "error: unsupported charset"},
	} {
		got, err := compiled(t, fmt.Sprintf("xpath(%q)", c[1])).Text(message(c[0]))
		check(t, shorten(c[0], 60), got, err, c[2])
	}
}

func TestAScopeFollowsItsData(t *testing.T) {
	s, e := message("<a>1</a>"), compiled(t, `xpath("/a")`)
	for _, want := range []string{"1", "2"} {
		s.Data = []byte("<a>" + want + "</a>")
		got, err := e.Text(s)
		check(t, "xpath", got, err, want)
	}
}

func TestExpressionsAreSafeForConcurrentUse(t *testing.T) {
	e := compiled(t, `.body.id as $id | "\($id)" | sub("^" + ($id | tostring); "\($id)!")`)
	var wg sync.WaitGroup
	for worker := range 4 {
		wg.Go(func() {
			for i := range runsPerCompile / 2 {
				got, err := e.Text(message(fmt.Sprintf(`{"id":%d}`, worker*1000+i)))
				check(t, "id", got, err, fmt.Sprint(worker*1000+i, "!"))
			}
		})
	}
	wg.Wait()
}

// Compiling rewrites an expression twice, which must not change what it means.
func TestRewritingKeepsTheMeaning(t *testing.T) {
	leaves := strings.Split(`. ; .body ; .body.id ; .body.tags ; .body.items ; .body.customer ; .body.name ; .attempt ; 1 ; "a" ; null ;
		.body.tags[] ; .body.items[.attempt - 1].sku ; .body.items[]?.n ; .body.tags[1:] ; .id[]? ; {id, subject} ; {"flow"} ; -.attempt ;
		length ; tostring ; [..] ; keys ; @json ; .body["a" + "b"] ; (.body.items | map(.n) | add) ; (.body.tags | join("-")) ;
		(.body.name | gsub("o"; "0")) ; (.body | del(.items[0], .tags)) ; (.body | to_entries) ; (.body | pick(.customer.id)) ;
		(.body | [paths]) ; (.body | walk(if type == "number" then . + 1 end)) ; (.body.items[].n *= 2) ; (.body.none //= 4) ;
		(.body | (.. | strings) |= ascii_upcase) ; (.body | fromstream(tostream)) ; (.body | (.items[] | select(.n > 1 + 1)).sku = "z") ;
		(.body.tags | first, last) ; (1 | until(. > 9; . * 2)) ; (.subject | split(".") | index("created")) ; (.body | path(.tags[], getpath(["id"])))`, " ;")
	forms := []string{
		`(%s) + (%s)`, `(%s) - (%s)`, `(%s) == (%s)`, `(%s) < (%s)`, `(%s) // (%s)`, `(%s) and (%s)`, `(%s), (%s)`, `[%s, %s]`, `{a: (%s), b: (%s)}`,
		`if %s then %s end`, `if %s then 1 elif %s then .id else .flow end`, `"\(%s)-\(%s)"`, `@uri "\(%s)/\(%s)"`, `(%s) as $x | [$x, (%s)]`,
		`try (%s) catch "failed", (%s)`, `def f: %s; [f, (%s)]`, `def length: %s; [length, (%s)]`, `reduce (%s) as $x (%s; [., $x])`,
		`[foreach (%s) as $x (%s; $x; [.])]`, `[limit(1; %s), first(%s)]`, `.body.new = (%s) | .body.id += (%s)`, `[(%s) | tojson, (%s | type)]`,
	}
	var grow func(t *rapid.T, depth int) string
	grow = func(t *rapid.T, depth int) string {
		if depth == 0 {
			return rapid.SampledFrom(leaves).Draw(t, "leaf")
		}
		return fmt.Sprintf(rapid.SampledFrom(forms).Draw(t, "form"), "("+grow(t, depth-1)+")", "("+grow(t, rapid.IntRange(0, depth-1).Draw(t, "depth"))+")")
	}
	var body any
	decoder := json.NewDecoder(strings.NewReader(order))
	decoder.UseNumber()
	if err := decoder.Decode(&body); err != nil {
		t.Fatal(err)
	}
	input := map[string]any{"body": body, "raw": order, "id": "m1", "flow": "orders", "receiver": "erp", "subject": "orders.created", "attempt": 2}
	compare := func(t rapid.TB, source string) {
		query, _ := gojq.Parse(source)
		want, wantErr := onlyResult(query.Run(input))
		p, err := compile(source, seesMessage, nil)
		if err != nil {
			t.Fatalf("%s: %v", source, err)
		}
		got, err := (&Expr{program: p}).Text(message(order))
		if (err != nil) != (wantErr != nil) || err == nil && got != asText(want) {
			t.Fatalf("%s: got %s, %v; plain gojq gives %s, %v", source, got, err, asText(want), wantErr)
		}
	}
	for _, leaf := range leaves {
		compare(t, "["+leaf+"]")
	}
	rapid.Check(t, func(t *rapid.T) { compare(t, "["+grow(t, rapid.IntRange(1, 2).Draw(t, "depth"))+"]") })
}

func BenchmarkExpression(b *testing.B) {
	body := `{"id":12345,"customer":{"id":"c-991","name":"Acme Industrial Supplies","country":"DE"},"items":[` +
		strings.Repeat(`{"sku":"AB-1234-XY","quantity":12,"price":19.99,"note":"handle with care"},`, 5) + `{"sku":"Z","quantity":1}],"currency":"EUR"}`
	for _, source := range []string{
		`header("X-Tenant")`, `.body.id`, `{order: .body.id, name: .body.customer.name}`,
		`if .body.currency == "EUR" then "erp" else "crm" end`, `.body.items | map(.quantity) | add`, `.body | del(.items)`,
	} {
		b.Run(source, func(b *testing.B) {
			e, s := compiled(b, source), message(body)
			b.ReportAllocs()
			for b.Loop() {
				if _, err := e.Text(s); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

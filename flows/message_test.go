package flows

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestRoute(t *testing.T) {
	for pick, want := range map[string]string{
		`"crm"`:                 "crm",
		`["crm", "erp", "crm"]`: "crm erp",
		`[]`:                    "",
		`null`:                  "error: no receiver: pick gave null; the flow sends to erp, crm",
		`["erp", "other"]`:      `error: no receiver: pick gave "other"`,
		`error("broken")`:       "error: expression",
	} {
		names, err := (&Flow{To: []string{"erp", "crm"}, Pick: compiled(t, pick)}).Route(message(order))
		check(t, pick, strings.Join(names, " "), err, want)
		if errors.Is(err, ErrNoReceiver) != strings.Contains(want, "no receiver") {
			t.Errorf("%s: %v is of the wrong kind", pick, err)
		}
	}
}

func TestBody(t *testing.T) {
	for source, want := range map[string]string{
		`{n: .body.big, t: "<&>"}`: `application/json {"n":12345678901234567890123,"t":"<&>"}`,
		`"id=\(.body.id)"`:         "text/plain; charset=utf-8 id=7",
		`false`:                    "application/json false",
		`.body.absent`:             "error: gave null",
	} {
		data, contentType, err := (&Receiver{Map: compiled(t, source)}).Body(message(order))
		check(t, source, contentType+" "+string(data), err, want)
	}
	_, _, err := (&Receiver{Map: compiled(t, ".raw")}).Body(message("K\xf6ln"))
	check(t, "another encoding", "", err, "error: not UTF-8")
	broken := &Scope{Data: []byte("<"), Error: "HTTP 503", Lenient: true}
	data, _, err := (&Receiver{Map: compiled(t, `{id: .body.id, error}`)}).Body(broken)
	check(t, "lenient", string(data), err, `{"error":"HTTP 503","id":null}`)
}

func TestJudge(t *testing.T) {
	const errorInside = `if .response.body.ok == false then "escalate" else null end`
	for _, c := range [][3]string{
		{errorInside, `{"ok":false}`, "permanent true"},
		{errorInside, `{"ok":true}`, "delivered false"},
		{errorInside, `<html>Bad Gateway`, "delivered false"},
		{errorInside, `"OK"`, "delivered false"},
		{`response_xpath("//Verdict")`, `<Verdict>Retry</Verdict>`, "transient true"},
		{`response_xpath("//Verdict")`, ``, "delivered false"},
		{`.response.headers["X-Verdict"]`, ``, "delivered true"},
		{`.response | select(.status == 500 and .raw == "x") | .headers["x-verdict"]`, `x`, "delivered true"},
		{`"ok"`, ``, `error: gave "ok"; it must give success, retry or escalate`},
	} {
		r := loaded(t, receiverWith(`http: {url: "https://erp/"}, outcome: '`+c[0]+`'`)).Receivers["erp"]
		o, overridden, err := r.Judge(message(order), &Response{500, map[string][]string{"X-Verdict": {"success"}}, []byte(c[1])})
		check(t, c[0]+" on "+c[1], fmt.Sprint(o, overridden), err, c[2])
	}
}

func TestTheStatusOfAReply(t *testing.T) {
	got, err := new(Correlate).StatusOf(message(""))
	check(t, "without status", got, err, "positive")
	for reply, want := range map[string]string{"Transient": "transient", "fine": "error: must give positive"} {
		got, err = (&Correlate{Status: compiled(t, ".raw")}).StatusOf(message(reply))
		check(t, reply, got, err, want)
	}
}

func TestLabelsNeverFail(t *testing.T) {
	f := loaded(t, flowWith("conversation_id: .body.id\n    store: {custom_status: 'Failed {{ .body.id }}'}")).Flows["orders"]
	for body, want := range map[string]string{`{"id":7}`: "7|Failed 7", "broken": "|Failed", `{"id":"a\nb"}`: "a b|Failed a b"} {
		check(t, body, f.Conversation(message(body))+"|"+f.CustomStatus(message(body)), nil, want)
	}
	long := &Scope{Header: map[string][]string{"redrive-conversation-id": {strings.Repeat("ö", 1000)}}}
	check(t, "header", new(Flow).Conversation(long), nil, strings.Repeat("ö", 510)+"…")
}

func TestPatternsOverlapWhenSomeSubjectMatchesBoth(t *testing.T) {
	subjects := []string{"a", "b"}
	for i := 0; len(subjects[i]) < len("a.a.a.a"); i++ {
		subjects = append(subjects, subjects[i]+".a", subjects[i]+".b")
	}
	pattern := rapid.StringMatching(`([ab*]\.){0,3}[ab*>]`)
	rapid.Check(t, func(t *rapid.T) {
		a, b, want := pattern.Draw(t, "a"), pattern.Draw(t, "b"), false
		form := regexp.MustCompile("^" + strings.NewReplacer(".", `\.`, "*", "[ab]", ">", ".+").Replace(a) + "$")
		for _, subject := range subjects {
			if SubjectMatches(a, subject) != form.MatchString(subject) {
				t.Fatalf("SubjectMatches(%q, %q) is wrong", a, subject)
			}
			want = want || SubjectMatches(a, subject) && SubjectMatches(b, subject)
		}
		if SubjectsOverlap(a, b) != want {
			t.Fatalf("SubjectsOverlap(%q, %q) is not %v", a, b, want)
		}
	})
}

package flows

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func problemsOf(t *testing.T, file string, env ...string) Problems {
	t.Helper()
	var problems Problems
	if _, err := parse("f.yaml", []byte(file), "", variables(env...)); err != nil && !errors.As(err, &problems) {
		t.Fatalf("got %v, want Problems", err)
	}
	return problems
}

// checkProblem wants one problem, and none that merely follows from it.
func checkProblem(t *testing.T, file string, line int, want string) {
	t.Helper()
	if ps := problemsOf(t, file); len(ps) != 1 || ps[0].Line != line || !strings.Contains(ps.Error(), want) {
		t.Errorf("%.300s\ngot: %v\nwant line %d: %s", file, ps, line, want)
	}
}

func TestProblemsInAFlow(t *testing.T) {
	for keys, want := range map[string]string{
		`retyr: {}`:                                 `unknown key "retyr"; did you mean "retry"?`,
		`retry: {maxDelay: 1m}`:                     `did you mean "max_delay"?`,
		`attempts: 3`:                               "belongs under flows.<name>.retry",
		`colour: red`:                               "use subjects, max_bytes",
		`retry: {attempts:3}`:                       "space after the colon",
		`to: erp`:                                   "already given on line 6",
		`retry: 3`:                                  "takes keys, such as attempts",
		`retry: {attempts: 0}`:                      "is zero",
		`retry: {attempts: 2.5}`:                    "not a whole number",
		`retry: {delay: 5}`:                         "not a duration",
		`retry: {delay: 400d}`:                      "out of range",
		`retry: {delay: 1h, max_delay: 1m}`:         "shorter than the delay",
		`retry: {factor: 0.5}`:                      "out of range",
		`retry: {jitter: 20}`:                       "share from 0 to 1",
		`retry: {schedule: 1s, attempts: 2}`:        "contradicts schedule",
		`retry: {schedule: []}`:                     "is empty",
		`retry: {schedule: soon}`:                   "not a duration",
		`retry: {statuses: [302]}`:                  "400 to 599",
		`concurrency: ${N}`:                         "N is not set",
		`concurrency:`:                              "has no value",
		`concurrency: !env N`:                       "YAML tag",
		`stream: ORDERS`:                            "needs start beside it",
		`start: new`:                                "existing stream only",
		`events: al`:                                `did you mean "all"?`,
		`store: {bucket: a.b}`:                      "not a name",
		`store: {custom_status: "{{ .id"}`:          "not closed",
		`store: {custom_status: {{ .id }}}`:         "in quotes",
		`redrive: {batch: 5}`:                       "every: is missing",
		`redrive: {every: 1m, cron: "@daily"}`:      "contradicts every",
		`redrive: {cron: "* * *"}`:                  "not a cron schedule",
		`redrive: {cron: "CRON_TZ=UTC"}`:            "not a cron schedule",
		`redrive: {cron: "0 0 30 2 *"}`:             "never comes",
		`redrive: {every: 1m, reasons: timout}`:     `did you mean "timeout"?`,
		`order: {on_escalation: skip}`:              "key: is missing",
		`order: {kye: .id}`:                         `did you mean "key"?`,
		`notify: {events: escalate, to: erp}`:       `did you mean "escalated"?`,
		`notify: {events: retry, to: epr}`:          `did you mean "erp"?`,
		`notify: {events: [retry, retry], to: erp}`: "already told",
		`pick: '.body.'`:                            "not valid jq",
		`pick: erp`:                                 "function not defined",
		`pick: .region`:                             ".body.region",
		`pick: .error`:                              "there is no .error here",
		`pick: env.HOME`:                            "env is not available",
		`pick: $ENV.HOME`:                           "$ENV is not available",
		`pick: input`:                               "input is not available",
		`pick: $_ev`:                                "reserved",
		`pick: 'import "a" as a; 1'`:                "modules",
		`pick: 'xpath("//so:a")'`:                   "declared under namespaces",
		`pick: 'response_xpath("/a")'`:              "for outcome only",
		`pick: '.id | test("(")'`:                   "missing closing )",
	} {
		checkProblem(t, flowWith(keys), 7, want)
	}
}

func TestProblemsInAReceiver(t *testing.T) {
	const url = `url: "https://erp/"`
	for keys, want := range map[string]string{
		``:                                                                     "does not say where to send",
		`htpp: {}`:                                                             `did you mean "http"?`,
		`http: {` + url + `}, handler: true`:                                   "contradicts http",
		`http: {}`:                                                             "url: is missing",
		`http: {url: erp/orders}`:                                              "begin it with https://",
		`http: {url: "https:///orders"}`:                                       "no host",
		`http: {url: "https://erp:99999/"}`:                                    "port out of range",
		`http: {url: "https://{{ .id }}/"}`:                                    "may not choose the host",
		`http: {url: "https://erp{{ .id }}"}`:                                  "may not choose the host",
		`http: {url: "{{ .id }}"}`:                                             "may not choose the host",
		`http: {url: "https://erp/%{{ .id }}"}`:                                "not a valid URL",
		`http: {` + url + `, method: PSOT}`:                                    `did you mean "POST"?`,
		`http: {` + url + `, headers: {a b: c}}`:                               "not a header's name",
		`http: {` + url + `, headers: {A: b, a: c}}`:                           "same header",
		`http: {` + url + `, headers: {A: "b\nc"}}`:                            "line break",
		`http: {` + url + `, headers: {Host: "{{ .id }}"}}`:                    "may not choose the host",
		`http: {` + url + `, headers: {Content-Length: 1}}`:                    "belongs to the connection",
		`http: {` + url + `, sign: "not base64"}`:                              "Standard Webhooks",
		`http: {` + url + `, tls: {cert: a.pem}}`:                              "needs its key",
		`http: {url: "https://a:b@erp/", basic: {user: a}}`:                    "contradicts the user in url",
		`http: {url: "https://erp/{{ .id }}", csrf: {}}`:                       "csrf.url: is missing",
		`http: {` + url + `}, ack: none`:                                       "nats.publish only",
		`http: {` + url + `}, ack_timeout: 1m`:                                 "ack: application only",
		`http: {` + url + `}, outcome: .response.code`:                         "no .response.code",
		`nats: {request: a, publish: b}`:                                       "contradicts request",
		`nats: {publish: "a.*"}`:                                               "wildcard",
		`nats: {publish: $JS.API.INFO}`:                                        "NATS system",
		`nats: {publish: redrive.x}`:                                           "Redrive's own",
		`email: {to: "a@example.com, b@example.com"}`:                          "several as a list",
		`handler: true, outcome: '"success"'`:                                  "judges a response",
		`handler: true, map: {order: .body.id}`:                                "in quotes",
		`handler: true, rate: 100`:                                             "not a rate",
		`handler: true, ack: application, correlate: {subjects: a, sent: .id}`: "reply: is missing",
	} {
		checkProblem(t, receiverWith(keys), 2, want)
	}
}

func TestProblemsInTheFile(t *testing.T) {
	bomb := "x-0: &a0 {attempts: 1}\n"
	for i := 1; i <= 12; i++ {
		bomb += fmt.Sprintf("x-%d: &a%[1]d {<<: [%s]}\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	checkProblem(t, "", 1, "there is no flow")
	checkProblem(t, "```yaml\n"+flowWith("")+"```\n", 1, "Markdown")
	checkProblem(t, flowWith("pick: .id\u00a0// 1"), 7, "line 7 holds a no-break")
	checkProblem(t, "flows:\n  orders:\u00a0\n    to: erp\n", 3, "line 2 holds a no-break")
	checkProblem(t, "- a\n", 1, "found a list")
	checkProblem(t, "flows:\n\torders: {}\n", 2, "indent with spaces")
	checkProblem(t, "flows:\n  orders: {to: ${TO}}\n", 2, "put quotes around")
	checkProblem(t, "flows: {}\n# K\xf6ln\n", 2, "save the file as UTF-8")
	checkProblem(t, flowWith("")+"---\nflows: {}\n", 8, "second YAML document")
	checkProblem(t, flowWith("retry: &r {<<: *r}"), 7, "merges itself")
	checkProblem(t, flowWith("retry: *absent"), 7, "define an anchor")
	checkProblem(t, flowWith("# "+strings.Repeat("x", maxFile)), 1, "larger than 1 MiB")
	if ps := problemsOf(t, bomb+flowWith("retry: *a12")); len(ps) != 1 || !strings.Contains(ps.Error(), "aliases written out") {
		t.Errorf("nested aliases gave %v", ps)
	}
}

func TestAllProblemsComeAtOnceInTheOrderOfTheFile(t *testing.T) {
	got := problemsOf(t, "flows:\n  orders:\n    subjects:\n      - a\n      - b..c\n    to: epr\nreceivers:\n  erp: {handler: true, timout: 1s}\n")
	check(t, "report", got.Error(), nil, `f.yaml:5: flows.orders.subjects[1]: "b..c" has an empty token; write words between single dots, such as orders.created
f.yaml:6: flows.orders.to[0]: there is no receiver "epr"; did you mean "erp"?
f.yaml:8: receivers.erp: unknown key "timout"; did you mean "timeout"?`)
}

func TestProblemsQuoteNoSecret(t *testing.T) {
	file := receiverWith(`http: {url: "https://a:${S}@erp:x/", sign: "${S}", headers: {A: "${S}\n.", B: "{{ 1 ${S} }}", C: '{{ xpath("${S}[") }}'},
    basic: {user: a, password:s3cr3t}, csrf: {url: "${S}"}}`)
	if ps := problemsOf(t, file, "S", "s3cr3t!"); len(ps) < 7 || strings.Contains(ps.Error(), "s3cr3t") {
		t.Errorf("got:\n%v", ps)
	}
}

func TestSubjectsThatOverlapOrLoop(t *testing.T) {
	const receivers = `receivers: {go: {handler: true}, a: {nats: {publish: a.x}}, b: {nats: {request: "b.{{ .id }}"}}, ` +
		`copy: {nats: {publish: "copy.{{ .subject }}"}}, same: {nats: {publish: "{{ .subject }}.done"}}, part: {nats: {publish: "a.new-{{ .id }}"}}}` + "\nflows: "
	for flows, want := range map[string]string{
		`{one: {subjects: a.>, to: b}, two: {subjects: b.>, to: copy}}`:                       "",
		`{one: {subjects: a.*, to: same}}`:                                                    "",
		`{one: {subjects: a.old, to: part}}`:                                                  "",
		`{one: {subjects: a.>, to: go}, two: {subjects: redrive.escalated.one.>, to: b}}`:     "",
		`{one: {subjects: a.>, to: go}, two: {subjects: ">", stream: S, start: new, to: go}}`: "",
		`{one: {subjects: a.>, to: go}, two: {subjects: a.*.c, to: go}}`:                      "overlaps \"a.>\" of the flow one",
		`{one: {subjects: [a.>, a.b], to: go}}`:                                               "in the same list",
		`{one: {subjects: a, to: go}, One: {subjects: b, to: go}}`:                            "letter case only",
		`{one: {subjects: a*, to: go}}`:                                                       "wildcard inside a token",
		`{one: {subjects: a.>, to: a}}`:                                                       "loop: one sends to a on a.x",
		`{one: {subjects: a.>, to: same}}`:                                                    "loop",
		`{one: {subjects: a.new-1, to: part}}`:                                                "loop",
		`{one: {subjects: a.>, stream: S, start: new, to: a}}`:                                "loop",
		`{one: {subjects: a.>, to: go, notify: {events: retry, to: a}}}`:                      "loop: one notifies a",
		`{one: {subjects: a.>, to: b}, two: {subjects: b.7, to: a}}`:                          "which two takes with \"b.7\", and two sends to a",
		`{one: {subjects: a.>, to: go}, two: {subjects: redrive.escalated.one.>, to: a}}`:     "loop: one escalates",
		`{one: {subjects: redrive.escalated.>, to: go}}`:                                      "loop: one escalates",
		`{one: {subjects: redrive.escalated.two, to: go}}`:                                    "matches no escalation",
		`{one: {subjects: ">", to: go}}`:                                                      "loop",
		`{one: {subjects: "*.created", to: go}}`:                                              "loop",
		`{one: {subjects: _INBOX.>, to: go}}`:                                                 "reply inboxes",
		`{one: {subjects: $KV.>, to: go}}`:                                                    "NATS system",
		`{one: {subjects: redrive.retry.>, to: go}}`:                                          "Redrive's own",
	} {
		if want != "" {
			checkProblem(t, receivers+flows, 2, want)
		} else if ps := problemsOf(t, receivers+flows); ps != nil {
			t.Errorf("%s: %v", flows, ps)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(flowWith("retry: &r {<<: {attempts: 2}, schedule: [1s]}"))
	f.Add(flowWith(`redrive: {cron: "*/5 8-18 * * MON-FRI"}`))
	f.Add(receiverWith(`http: {url: "https://a:b@erp/{{ .id }}?${V}", headers: {A: "${U:-x}"}}, map: '{id}'`))
	f.Add(receiverWith(`nats: {publish: "a.{{ .subject }}"}`))
	f.Fuzz(func(t *testing.T, file string) {
		c, err := parse("f.yaml", []byte(file), "", variables("V", "v"))
		if err != nil {
			return
		}
		again, err := c.Prepare("")
		if err != nil || summary(again) != summary(c) || len(again.Secrets()) != len(c.Secrets()) {
			t.Fatalf("preparing again changed the configuration: %v", err)
		}
	})
}

package flows

import (
	"net/url"
	"strings"
	"testing"
)

func prepared(t testing.TB, source string) *Template {
	t.Helper()
	p := preparation{report: &report{}, namespace: DefaultNamespace, Config: &Config{}}
	template := p.template("template", Text(source), seesFailure)
	if err := p.err(); err != nil {
		t.Fatal(err)
	}
	return template
}

func TestTemplatesFindTheEndOfAnExpression(t *testing.T) {
	for source, want := range map[string]string{
		`plain } }} { text`:              "plain } }} { text",
		`{{.id}}{{ .attempt }}`:          "m12",
		`{{ {a: {b: 1}} }}`:              `{"a":{"b":1}}`,
		`{{ {a: 1}}}}`:                   `{"a":1}}`,
		`{{ "}}" }} {{ "{{" }}`:          "}} {{",
		`{{ "\("}}" + "\"")" }}`:         `}}"`,
		"{{ 1 # a \" or }} here\n }}":    "1",
		`{{ .body.none }}`:               "error: gave null",
		`{{ "x" * 1e6 }}{{ "x" * 1e6 }}`: "error: longer than",
	} {
		got, err := prepared(t, source).Plain(message(order))
		check(t, source, got, err, want)
	}
}

func TestValuesAreEscapedForTheirPlace(t *testing.T) {
	var (
		address = prepared(t, "https://erp/a/{{ .raw }}/b?q={{ .raw }}").URL
		header  = prepared(t, "{{ .raw }}").Header
		subject = prepared(t, "out.{{ .raw }}").Subject
		first   = prepared(t, "{{ .raw }}.out").Subject
	)
	for _, c := range []struct {
		render      func(*Scope) (string, error)
		value, want string
	}{
		{address, "a/b c&d=ö?#", "https://erp/a/a%2Fb%20c%26d%3D%C3%B6%3F%23/b?q=a%2Fb%20c%26d%3D%C3%B6%3F%23"},
		{address, "%2e%2e", "https://erp/a/%252e%252e/b?q=%252e%252e"},
		{address, "..", "error: another resource"},
		{address, ".", "error: another resource"},
		{address, "", "error: another resource"},
		{prepared(t, "https://erp/a/.{{ .raw }}").URL, ".", "error: another resource"},
		{address, strings.Repeat("/", 3000), "error: longer than 8192"},
		{header, "a\r\nX-Admin: 1\x00", "a  X-Admin: 1"},
		{header, strings.Repeat("a", 9000), "error: longer than 8192"},
		{subject, "a.b c*>%ö\xff", "out.a%2Eb%20c%2A%3E%25ö%FF"},
		{subject, "", "error: empty"},
		{subject, strings.Repeat("a", 1021), "error: longer than 1024"},
		{first, "eu", "eu.out"},
		{first, "redrive", "error: Redrive's own"},
		{first, "$JS", "error: NATS system"},
		{first, "_INBOX", "error: inboxes"},
		{first, "_private", "error: inboxes"},
		{prepared(t, "archive.{{ .subject }}").Subject, "", "archive.orders.created"},
	} {
		got, err := c.render(message(c.value))
		check(t, shorten(c.value, 40), got, err, c.want)
	}
}

func TestALenientTemplateSurvivesABrokenPayload(t *testing.T) {
	s := message(strings.Repeat("not JSON ", 2000))
	s.Lenient, s.Error = true, "HTTP 503"
	got, err := prepared(t, `[{{ .body.id }}{{ error("x") }}{{ xpath("/a") }}] {{ .error }}`).Header(s)
	check(t, "failing values", got, err, "[] HTTP 503")
	if got, err = prepared(t, "{{ .raw }} end").Header(s); err != nil || !strings.HasSuffix(got, "… end") {
		t.Errorf("a long value gave %q, %v; want it shortened", got, err)
	}
}

func FuzzTemplateSource(f *testing.F) {
	for _, seed := range []string{"a{{ .id }}b", `{{ "}}" }}`, "{{", `{{ "\(1)" }}{{ {a: 1}}}`, `{{ .body.tags[] |= . + "x" }}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		p := preparation{report: &report{}, Config: &Config{}}
		template := p.template("template", Text(source), seesFailure)
		if p.err() != nil {
			return
		}
		got, err := template.Plain(message(order))
		if !strings.Contains(source, "{{") && got != source || err != nil && strings.Contains(err.Error(), "runtime error") {
			t.Fatalf("%q gave %q, %v", source, got, err)
		}
	})
}

func FuzzTemplateValues(f *testing.F) {
	for _, seed := range []string{"a", "..", "/../x", "@other/", "a\r\nb: c", "*", ">", "a.b", "$SYS", "\xff", "%2F"} {
		f.Add(seed)
	}
	address := prepared(f, "https://erp/a/{{ .raw }}/b?q={{ .raw }}&r=1")
	header, subject := prepared(f, "{{ .raw }}"), prepared(f, "{{ .raw }}.x.{{ .raw }}")
	f.Fuzz(func(t *testing.T, value string) {
		if text, err := address.URL(message(value)); err == nil {
			u, err := url.Parse(text)
			if err != nil {
				t.Fatal(err)
			}
			u = u.ResolveReference(&url.URL{})
			if u.Host != "erp" || u.Path != "/a/"+value+"/b" || strings.Count(u.EscapedPath(), "/") != 3 || len(u.Query()) != 2 || u.Query().Get("q") != value {
				t.Fatalf("%q gave the URL %q", value, text)
			}
		}
		if text, _ := header.Header(message(value)); strings.ContainsAny(text, "\r\n\x00") {
			t.Fatalf("%q gave the header %q", value, text)
		}
		if text, err := subject.Subject(message(value)); err == nil {
			if !SubjectMatches("*.x.*", text) || strings.ContainsAny(text, "*> \t\r\n") || text[0] == '$' || text[0] == '_' || len(text) > maxSubject {
				t.Fatalf("%q gave the subject %q", value, text)
			}
		}
	})
}

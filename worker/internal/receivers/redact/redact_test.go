package redact

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"math/rand/v2"
	"net/url"
	"strconv"
	"strings"
	"testing"
)

const secret = `Zq7/k+x "é😀"&<%41>\Wv9Jt`

func jsonText(s string) string {
	b, _ := json.Marshal(s)
	return string(b[1 : len(b)-1])
}

var spellings = map[string]string{
	"plain":        secret,
	"query":        url.QueryEscape(secret),
	"path":         url.PathEscape(secret),
	"lower hex":    strings.NewReplacer("%2F", "%2f", "%C3%A9", "%c3%a9").Replace(url.PathEscape(secret)),
	"JSON":         jsonText(secret),
	"ASCII JSON":   strings.NewReplacer("/", `\/`, "é", `\u00E9`, "😀", `\ud83d\ude00`).Replace(jsonText(secret)),
	"JSON in JSON": jsonText(jsonText(secret)),
	"URL in URL":   url.QueryEscape(url.QueryEscape(secret)),
	"XML":          html.EscapeString(secret),
	"Go":           strings.Trim(strconv.QuoteToASCII(secret), `"`),
}

func TestEscapedSecretsAreHidden(t *testing.T) {
	secrets := Secrets{}.With(secret)
	for name, spelled := range spellings {
		if got, want := secrets.Text("a 100% &b="+spelled+", again "+spelled), "a 100% &b="+Mark+", again "+Mark; got != want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestACutInsideASecretLeavesNothingOfIt(t *testing.T) {
	secrets := Secrets{}.With(secret)
	for name, spelled := range spellings {
		for n := 1; n <= len(spelled); n++ {
			if got := secrets.Cut("is: " + spelled[:n]); !strings.HasPrefix(got, "is: "+Mark) || len(got) > len("is: "+Mark)+11 {
				t.Errorf("%s cut at %d: got %q", name, n, got)
			}
		}
	}
}

func TestBase64IsHiddenAtEveryOffset(t *testing.T) {
	secrets := Secrets{}.With(secret)
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
		for _, before := range []string{"", "u:", "us:", "use:"} {
			encoded := encoding.EncodeToString([]byte(before + secret + "!"))
			for _, text := range []string{encoded, url.QueryEscape(encoded)} {
				if got := secrets.Text(text); !strings.Contains(got, Mark) || len(got) > len(Mark)+16 {
					t.Errorf("%q became %q", text, got)
				}
			}
		}
	}
}

func TestWhatCountsAsASecret(t *testing.T) {
	secrets := Secrets{}.With("", "42", "abcdef", "defghi", "0123456789abcdefSECRET", "https://hooks.example.com/services/T0/B0/xyz")
	for text, want := range map[string]string{
		"":                                "",
		"nothing % to \\ hide & here":     "nothing % to \\ hide & here",
		"pin 42, order 1425":              "pin " + Mark + ", order 1425",
		"<abcdefghi>":                     "<" + Mark + ">",
		"bad key 0123456789abcdefSE...":   "bad key " + Mark + "...",
		"Cannot POST /services/T0/B0/xyz": "Cannot POST " + Mark,
	} {
		if got := secrets.Text(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestWithLeavesTheOriginalAlone(t *testing.T) {
	base := Secrets{}.With("first-secret")
	second, _ := base.With("second-secret"), base.With("third-secret")
	if got := fmt.Sprint(base.Text("second-secret"), " ", second.Text("second-secret third-secret")); got != "second-secret "+Mark+" third-secret" {
		t.Errorf("got %q", got)
	}
}

func TestASecretAmongStrayEscapesIsHidden(t *testing.T) {
	pieces := []string{"%", "%4", "%41", `\`, `\u`, `\ud83d`, `\x`, `\n`, "&", "&#", "&amp;", "&#x41;", ";", "é", "\xff", " "}
	random := rand.New(rand.NewPCG(1, 2))
	noise := func() (s string) {
		for range random.IntN(6) {
			s += pieces[random.IntN(len(pieces))]
		}
		return s
	}
	secrets := Secrets{}.With("abc123-token")
	for range 2000 {
		text := noise() + "abc123-token" + noise()
		if got := secrets.Cut(text); strings.Contains(got, "123") {
			t.Fatalf("%q became %q", text, got)
		}
	}
}

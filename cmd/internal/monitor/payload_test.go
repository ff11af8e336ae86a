package monitor

import (
	"strings"
	"testing"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

func TestPayloadsAreFormattedWithoutChangingTheirText(t *testing.T) {
	deep := strings.Repeat("[", 5000) + strings.Repeat("]", 5000)
	for _, c := range []struct{ data, format, text string }{
		{"\uFEFF" + `{"n":12345678901234567890,"a":"<[\""}`, "JSON", "{\n  \"n\": 12345678901234567890,\n  \"a\": \"<[\\\"\"\n}"},
		{"<p:a xmlns:p='u'>\r\n<b>1 &amp; 2</b><c/><d> </d><!--x--><e><![CDATA[<f>]]></e></p:a>", "XML",
			"<p:a xmlns:p='u'>\n  <b>1 &amp; 2</b>\n  <c/>\n  <d> </d>\n  <!--x-->\n  <e><![CDATA[<f>]]></e>\n</p:a>"},
		{"<?xml version=\"1.0\" encoding=\"ISO-8859-1\"?><a>M\xfcller</a>", "XML", "<?xml version=\"1.0\" encoding=\"ISO-8859-1\"?>\n<a>Müller</a>"},
		{"<a><b></a>", "Text", "<a><b></a>"},
		{`{"cut":`, "Text", `{"cut":`},
		{deep, "Text", deep},
		{"", "Text", ""},
		{"a\x00\xff", "Binary", "00000000  61 00 ff                                          |a..|\n"},
	} {
		v := showPayload([]byte(c.data))
		testbed.Equal(t, "format and text", []string{v.Format, v.Text}, []string{c.format, c.text})
	}
}

func TestALargePayloadIsCutBetweenCharacters(t *testing.T) {
	v := showPayload([]byte(strings.Repeat("€", textShown)))
	testbed.Equal(t, "view", *v, payloadView{"Text", strings.Repeat("€", textShown/3), 3 * textShown, textShown / 3 * 3})
}

func TestOnlyTextThatSurvivesABrowserIsEditable(t *testing.T) {
	for text, want := range map[string]bool{"": true, "a\nb": true, "a\r\nb\r\n": true, "a\r\nb\n": false, "a\rb": false, "\x00": false, "\xff": false} {
		testbed.Equal(t, "editable "+text, editable([]byte(text)), want)
	}
}

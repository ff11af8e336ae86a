package flows

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestExamplesLoadWithNoVariableSet(t *testing.T) {
	paths, _ := filepath.Glob("examples/*.yaml")
	if len(paths) != 5 {
		t.Fatalf("found %d examples, want 5", len(paths))
	}
	for _, path := range paths {
		if _, err := parse(path, []byte(contents(t, path)), "", variables()); err != nil {
			t.Error(err)
		}
	}
}

func TestFlowFilesInTheDocsLoad(t *testing.T) {
	var (
		block    = regexp.MustCompile("(?ms)^( *)```ya?ml\\n(.*?)^ *```")
		complete = regexp.MustCompile(`(?m)^flows:`)
		required = regexp.MustCompile(`\$\{(\w+)\}`)
	)
	pages, _ := filepath.Glob("../docs/*.md")
	readme, _ := filepath.Glob("../README.md")
	loaded := 0
	for _, page := range append(pages, readme...) {
		text := contents(t, page)
		for _, m := range block.FindAllStringSubmatchIndex(text, -1) {
			file := regexp.MustCompile("(?m)^"+text[m[2]:m[3]]).ReplaceAllString(text[m[4]:m[5]], "")
			if !complete.MatchString(file) {
				continue
			}
			var stubs []string
			for _, name := range required.FindAllStringSubmatch(file, -1) {
				stubs = append(stubs, name[1], stubFor(name[1]))
			}
			// Blank lines in place of the text above make problems name the page's lines.
			file = strings.Repeat("\n", strings.Count(text[:m[4]], "\n")) + file
			if _, err := parse(page, []byte(file), "", variables(stubs...)); err != nil {
				t.Error(err)
			}
			loaded++
		}
	}
	if loaded == 0 {
		t.Fatal("found no flow file in the docs")
	}
}

func stubFor(variable string) string {
	if strings.Contains(variable, "URL") || strings.HasSuffix(variable, "WEBHOOK") {
		return "https://example.com/stub"
	}
	return "c3R1YnN0dWI="
}

func contents(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// variables is an environment of names and values in turn.
func variables(pairs ...string) lookup {
	return func(name string) (string, bool) {
		for i := 0; i < len(pairs); i += 2 {
			if pairs[i] == name {
				return pairs[i+1], true
			}
		}
		return "", false
	}
}

package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestTheTutorialQuotesTheSource(t *testing.T) {
	paths, err := filepath.Glob("*.go")
	if err != nil {
		t.Fatal(err)
	}
	var source strings.Builder
	for _, path := range paths {
		if !strings.HasSuffix(path, "_test.go") {
			source.WriteString(read(t, path))
		}
	}
	requireBlocksIn(t, "go", source.String())
}

func TestTheTutorialQuotesTheOutput(t *testing.T) {
	requireBlocksIn(t, "text", firstRun)
}

// requireBlocksIn looks for the lines of each of the page's blocks in that language, however indented.
func requireBlocksIn(t *testing.T, language, original string) {
	t.Helper()
	blocks := regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(read(t, "../../docs/tutorial.md"), -1)
	if len(blocks) == 0 {
		t.Fatalf("the tutorial has no %s block", language)
	}
	for _, block := range blocks {
		if !strings.Contains(unindent(original), unindent(block[1])) {
			t.Errorf("this block of the tutorial is not in the example:\n%s", block[1])
		}
	}
}

func unindent(text string) string {
	return regexp.MustCompile(`\n[ \t]+`).ReplaceAllString("\n"+text, "\n")
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

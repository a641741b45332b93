package testreport

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

const (
	junitSample = `<?xml version="1.0" encoding="UTF-8"?>
<testsuites><testsuite name="outer"><testsuite name="cart">
<testcase name="adds" time="1.5"><flakyFailure message="once"/><system-out>noise</system-out></testcase>
<testcase classname="cart" name="café" time="NaN"><skipped/><failure message="&#27;no"/></testcase>
<testcase classname="cart" name="later" status="notrun"/>
</testsuite></testsuite></testsuites>`
	ctrfSample = `{"reportFormat": "CTRF", "results": {"tests": [
{"name": "adds", "suite": ["cart"], "status": "passed", "duration": 1500},
{"name": "café", "suite": "cart", "status": "other", "message": "no"},
{"name": "cart::later", "status": "pending"}]}}`
)

func TestBothFormatsHoweverSaved(t *testing.T) {
	within := func(suites string) []Test {
		return []Test{
			{Name: "cart::adds", Suites: suites, Seconds: 1.5},
			{Name: "cart::café", Suites: suites, Status: Failed, Message: "no"},
			{Name: "cart::later", Suites: suites, Status: Skipped},
		}
	}
	for text, want := range map[string][]Test{junitSample: within("outer::cart"), ctrfSample: within("")} {
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.Replace(text, "UTF-8", "UTF-16", 1))
		require.NoError(t, err)
		for _, saved := range []string{text, "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"), wide} {
			got, err := Parse([]byte(saved))
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
	}
	got, err := Parse([]byte(strings.NewReplacer("UTF-8", "ISO-8859-1", "é", "\xe9").Replace(junitSample)))
	require.NoError(t, err)
	require.Equal(t, within("outer::cart"), got)
}

func TestBadReportsAreRefused(t *testing.T) {
	for want, text := range map[string]string{
		"DOCTYPE":        `<!DOCTYPE t [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]><testsuite><testcase name="&b;"/></testsuite>`,
		"nest more than": strings.Repeat("<testsuite>", 1000),
		"50000 tests":    "<testsuite>" + strings.Repeat(`<testcase name="a"/>`, MaxTests+1),
		"larger than":    strings.Repeat(" ", MaxBytes+1),
		"inside another": `<testsuite><testcase name="a"><failure/><testcase name="b"/></testcase></testsuite>`,
		"not JUnit":      "<html/>",
		"not valid JSON": `{"a":` + strings.Repeat("[", 100_000),
		"not CTRF":       "{}",
		"name is empty":  `{"results": {"tests": [{"status": "passed"}]}}`,
		"neither":        "ok 1",
	} {
		_, err := Parse([]byte(text))
		require.ErrorContains(t, err, want)
	}
}

func TestACutReportGivesNoTests(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		for _, text := range []string{junitSample, ctrfSample, jestSample, rspecSample} {
			tests, _ := Parse([]byte(text[:random.IntN(len(text))]))
			require.Empty(t, tests)
		}
	}
}

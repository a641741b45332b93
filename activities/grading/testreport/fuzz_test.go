package testreport

import (
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func FuzzParse(f *testing.F) {
	f.Add([]byte(`<?xml version="1.0" encoding="latin1"?><testsuite name="s"><testcase name="a" time="1"><failure message="m"><![CDATA[x]]></failure></testcase></testsuite>`))
	f.Add([]byte(`{"results":{"tests":[{"name":"a","suite":["s"],"status":"skipped","duration":1e999}]}}`))
	for _, sample := range []string{goSample, jestSample, rspecSample, cargoSample} {
		f.Add([]byte(sample))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		tests, _ := Parse(file)
		for _, test := range tests {
			require.True(t, test.Name != "" && utf8.ValidString(test.Name+test.Message) && len(test.Message) <= maxMessage)
		}
		_, err := json.Marshal(tests) // fails on NaN and infinity
		require.NoError(t, err)
	})
}

package testreport

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	goSample = `{"Action":"start","Package":"shop/cart"}
{"Action":"run","Package":"shop/cart","Test":"TestAdds"}
{"Action":"run","Package":"shop/bill","Test":"TestAdds"}
{"Action":"output","Package":"shop/cart","Test":"TestAdds","Output":"noise\n"}
{"Action":"pass","Package":"shop/cart","Test":"TestAdds","Elapsed":1.5}
{"Action":"run","Package":"shop/cart","Test":"TestTable"}
{"Action":"output","Package":"shop/cart","Test":"TestTable","Output":"=== RUN   TestTable\n"}
{"Action":"run","Package":"shop/cart","Test":"TestTable/0xc0001"}
{"Action":"output","Package":"shop/cart","Test":"TestTable/0xc0001","Output":"noise\n"}
{"Action":"pass","Package":"shop/cart","Test":"TestTable/0xc0001"}
{"Action":"run","Package":"shop/cart","Test":"TestTable/0xc0002"}
{"Action":"output","Package":"shop/cart","Test":"TestTable/0xc0002","Output":"    cart_test.go:9: no\n"}
{"Action":"fail","Package":"shop/cart","Test":"TestTable/0xc0002"}
{"Action":"fail","Package":"shop/cart","Test":"TestTable"}
{"Action":"run","Package":"shop/cart","Test":"TestLater"}
{"Action":"skip","Package":"shop/cart","Test":"TestLater"}
{"Action":"run","Package":"shop/cart","Test":"BenchmarkAdds"}
{"Action":"fail","Package":"shop/cart"}
{"Action":"pass","Package":"shop/bill"}
{"Action":"skip","Package":"shop/untested"}
`
	jestSample = `{"success": false, "testResults": [
{"name": "/any/where/cart.test.js", "assertionResults": [
  {"ancestorTitles": ["cart", "empty"], "title": "adds", "status": "passed", "duration": 1500, "failureMessages": []},
  {"ancestorTitles": [], "title": "fails", "status": "failed", "duration": null, "failureMessages": ["no", "never"]},
  {"ancestorTitles": [], "title": "later", "status": "todo"}]},
{"name": "/any/where/broken.test.js", "status": "failed", "assertionResults": []}]}`
	rspecSample = `{"version": "3.12.0", "examples": [
{"id": "./spec/cart_spec.rb[1:1]", "full_description": "cart is expected to eq #<Cart:0x01>", "status": "passed", "run_time": 1.5},
{"id": "./spec/cart_spec.rb[1:2]", "full_description": "cart adds", "status": "failed", "exception": {"message": "no"}},
{"id": "./spec/cart_spec.rb[1:3]", "full_description": "cart later", "status": "pending", "pending_message": "not yet"}]}`
	cargoSample = `
running 4 tests
test cart::adds ... printed by a child process
ok
test cart::fails ... FAILED
test later ... ignored, not yet
test refuses - should panic ... ok

failures:

---- cart::fails stdout ----
test printed ... ok

failures:
    cart::fails

test result: FAILED. 2 passed; 1 failed; 1 ignored; 0 measured; 0 filtered out; finished in 0.00s

running 2 tests
test exits ... 
running 1 test
test src/lib.rs - add (line 5) ... ok

test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.10s
`
)

func TestTheRunnersOwnFormats(t *testing.T) {
	for text, want := range map[string][]Test{
		goSample: {
			{Name: "shop/bill::TestAdds", Status: Failed, Message: didNotEnd},
			{Name: "shop/cart::TestAdds", Seconds: 1.5},
			{Name: "shop/cart::TestTable", Status: Failed, Message: "cart_test.go:9: no"},
			{Name: "shop/cart::TestLater", Status: Skipped},
		},
		jestSample: {
			{Name: "cart.test.js::cart::empty::adds", Seconds: 1.5},
			{Name: "cart.test.js::fails", Status: Failed, Message: "no\nnever"},
			{Name: "cart.test.js::later", Status: Skipped},
		},
		rspecSample: {
			{Name: "spec/cart_spec.rb[1:1]", Seconds: 1.5},
			{Name: "spec/cart_spec.rb[1:2]", Status: Failed, Message: "cart adds\nno"},
			{Name: "spec/cart_spec.rb[1:3]", Status: Skipped, Message: "cart later\nnot yet"},
		},
		cargoSample: {
			{Name: "cart::adds"},
			{Name: "cart::fails", Status: Failed, Message: "test printed ... ok"},
			{Name: "later", Status: Skipped, Message: "not yet"},
			{Name: "refuses"},
			{Name: "exits", Status: Failed, Message: didNotEnd},
			{Name: "src/lib.rs - add"},
		},
		"running 1 test\ntest exits ...":                                              {{Name: "exits", Status: Failed, Message: didNotEnd}},
		`{"Action":"start","Package":"a"}` + "\n" + `{"Action":"pass","Package":"a"}`: nil,
	} {
		for _, saved := range []string{text, strings.ReplaceAll(text, "\n", "\r\n")} {
			got, err := Parse([]byte(saved))
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
	}
}

func TestAGoPackageThatFailsOutsideItsTestsGivesNoTests(t *testing.T) {
	const passes = `{"Action":"run","Package":"a","Test":"TestA"}
{"Action":"pass","Package":"a","Test":"TestA"}
`
	for output, text := range map[string]string{
		"b.go:3: undefined: Sum": passes + `{"Action":"pass","Package":"a"}
{"ImportPath":"b [b.test]","Action":"build-output","Output":"b.go:3: undefined: Sum\n"}
{"ImportPath":"b [b.test]","Action":"build-fail"}
{"Action":"fail","Package":"b","FailedBuild":"b [b.test]"}`,
		"a goroutine leaked": passes + `{"Action":"output","Package":"a","Output":"a goroutine leaked\n"}
{"Action":"fail","Package":"a"}`,
		"cut short":             passes + `{"Action":"output","Package":"a","Output":"cut short"}`,
		"FAIL b [build failed]": passes + "FAIL b [build failed]", // before Go 1.24
	} {
		tests, err := Parse([]byte(text))
		require.ErrorContains(t, err, output)
		require.Empty(t, tests)
	}
}

func TestACutStreamPassesNoTestThatFailed(t *testing.T) {
	for _, text := range []string{goSample, cargoSample} {
		whole, err := Parse([]byte(text))
		require.NoError(t, err)
		for end := range len(text) {
			tests, _ := Parse([]byte(text[:end]))
			for _, test := range tests {
				if test.Status == Passed {
					require.Contains(t, whole, test)
				}
			}
		}
	}
}

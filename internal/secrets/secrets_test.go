package secrets

import (
	"bytes"
	"encoding/base64"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

const (
	key    = "made-up/key-7c1f09aa"
	masked = "REDACTEDxxxxxxxxxxxx"
)

// startWith begins again as a process with these variables.
func startWith(t testing.TB, variables map[string]string) {
	for name, value := range variables {
		t.Setenv(name, value)
	}
	known = sync.OnceValue(fromEnvironment)
}

func TestOnlyNightlabsOwnVariablesAreSecrets(t *testing.T) {
	for name, want := range map[string]string{
		"MY_KEY": masked, "ANTHROPIC_API_KEY": masked, "AWS_SECRET_ACCESS_KEY": masked, "TEMPORAL_API_KEY": masked, "GPG_KEY": key,
	} {
		t.Run(name, func(t *testing.T) {
			startWith(t, map[string]string{name: key + "\n"})
			AddVariables("MY_KEY", "")
			require.Equal(t, want+want+" and "+want, MaskText(key+key+" and "+key))
		})
	}
}

func TestStandInKeysAreLeftAlone(t *testing.T) {
	for value, isSecret := range map[string]bool{
		"x": false, "ollama": false, "EMPTY": false, "lm-studio": false, "sk-1234": false, "token-abc123": false, "Password123": false,
		"sk-no-key-required": false, strings.Repeat("0", 40): false, "sk-" + strings.Repeat("x", 40): false,
		"Xk3v9Qm2Lp8z": true, "3f9c0a7be51d4c28": true, "correct-horse-battery-staple": true,
	} {
		startWith(t, map[string]string{"OPENAI_API_KEY": value})
		require.Equal(t, isSecret, MaskText(value) != value, value)
	}
}

func TestAKeyIsFoundInJSONAndInsideAnother(t *testing.T) {
	startWith(t, map[string]string{"OPENAI_API_KEY": key, "ANTHROPIC_API_KEY": key + "-more"})
	require.Equal(t, `["`+masked+`x", "`+masked+`xxxxx"]`, MaskText(`["made-up\/key-7c1f09aa", "`+key+`-more"]`))
}

func TestAnEnvFileGivesKeysButNotPlaceholders(t *testing.T) {
	startWith(t, nil)
	AddVariables("MY_KEY")
	const others = "OPENAI_API_KEY=your_openai_api_key_here\nAWS_SECRET_ACCESS_KEY=made/up/7/EXAMPLEKEY\n" +
		"ANTHROPIC_API_KEY=sk-ant-1234567890abcdef\nOPENROUTER_API_KEY=nothing-to-see-in-here\nBUILD=3f9c0a7be51d4c28\n"
	AddEnvFile(others + "export MY_KEY = \"" + key + "\" # mine\r\n")
	require.Equal(t, others+masked, MaskText(others+key))
}

func TestPasswordsInAddresses(t *testing.T) {
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	for _, c := range []struct{ variable, address, text, want string }{
		{"PIP_INDEX_URL", "https://ann:hunter@mirror.test/simple", "hunter https://ann:hunter@mirror.test/a.whl", "hunter https://ann:REDACT@mirror.test/a.whl"},
		{"https_proxy", "ann:hunter@proxy.test:3128", "proxy=http://ann:hunter@proxy.test:3128", "proxy=http://ann:REDACT@proxy.test:3128"},
		{"HTTP_PROXY", "http://ann:hunter@[::1]:3128", "//ann:hunter@[::1]", "//ann:REDACT@[::1]"},
		{"GOPROXY", "https://a.test,https://ann:one@b.test|https://bo:two@c.test", ":one@b.test :two@c.test", ":RED@b.test :RED@c.test"},
		{"PIP_EXTRA_INDEX_URL", "https://a:one@a.test https://b:two@b.test", ":one@a.test :two@b.test", ":RED@a.test :RED@b.test"},
		{"UV_INDEX_URL", "https://ann:Xk3v9%40m2Lp8z@mirror.test", "password Xk3v9@m2Lp8z", "password REDACTEDxxxx"},
		{"UV_INDEX_URL", "https://ann:Xk3v9@m2Lp8z@mirror.test", "ann:Xk3v9%40m2Lp8z@", "ann:REDACTEDxxxxxx@"},
		{"NPM_CONFIG_REGISTRY", "https://ann:hunter2@mirror.test", "_auth=" + encode("ann:hunter2"), "_auth=REDACTEDxxxxxxx="},
		{"npm_config_registry", "https://ann:Xk3v9Qm2Lp8z@mirror.test", "_password=" + encode("Xk3v9Qm2Lp8z"), "_password=REDACTEDxxxxxxxx"},
		{"BUNDLE_MIRROR__ALL", "https://Xk3v9Qm2Lp8z@mirror.test", "https://Xk3v9Qm2Lp8z@mirror.test", "https://REDACTEDxxxx@mirror.test"},
		{"PIP_INDEX_URL", "https://ann@mirror.test/@scope", "ann@mirror.test/@scope", "ann@mirror.test/@scope"},
		{"DATABASE_URL", "postgres://app:app@localhost", "postgres://app:app@localhost", "postgres://app:app@localhost"},
	} {
		t.Run(c.address, func(t *testing.T) {
			startWith(t, map[string]string{c.variable: c.address})
			require.Equal(t, c.want, MaskText(c.text))
		})
	}
}

func TestACutLeavesNoLongPartOfAKey(t *testing.T) {
	startWith(t, map[string]string{"OPENAI_API_KEY": key})
	head, tail := []byte(key+" "+key[:15]), []byte(key[5:]+" "+key)
	MaskCut(head, tail)
	require.Equal(t, []string{masked + " " + masked[:15], masked[:15] + " " + masked}, []string{string(head), string(tail)})
}

func TestReadingInPartsMasksTheSame(t *testing.T) {
	startWith(t, map[string]string{"OPENAI_API_KEY": key})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{key, key[:9], key[9:], "m", "\n"})).Draw(t, "parts"), "")
		want := []byte(strings.ReplaceAll(text, key, masked))
		require.NoError(t, iotest.TestReader(Reader(strings.NewReader(text)), want))
		require.NoError(t, iotest.TestReader(Reader(iotest.OneByteReader(iotest.DataErrReader(strings.NewReader(text)))), want))
		require.NoError(t, iotest.TestReader(io.NewSectionReader(ReaderAt(strings.NewReader(text)), 0, int64(len(text))), want))
	})
}

func BenchmarkMaskSource(b *testing.B) {
	startWith(b, map[string]string{"OPENAI_API_KEY": "sk-" + key, "ANTHROPIC_API_KEY": "sk-ant-" + key, "AWS_SECRET_ACCESS_KEY": key})
	source := bytes.Repeat([]byte("\tif result, err := machine.Run(ctx, command); err != nil { // as source files are\n"), 200)
	b.SetBytes(int64(len(source)))
	for b.Loop() {
		Mask(source)
	}
}

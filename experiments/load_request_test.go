package experiments

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/internal/secrets"
)

func TestWhatArmsInheritOfHeaders(t *testing.T) {
	f := mustLoad(t, someTasks+`model:
  name: anthropic/m
  headers: {Anthropic-Beta: one, Authorization: "Bearer ${TEAM_KEY}"}
arms:
  control:
  a: {model: {headers: {anthropic-beta: two}}}
  b: {model: {headers: {authorization: Bearer $OTHER_KEY}}}
  c: {model: {headers: {AUTHORIZATION: ""}}}
  d: {model: {url: http://127.0.0.1:1/v1}}
  e: {model: openai/m}
`, nil)
	for i, want := range []map[string]string{
		{"anthropic-beta": "one", "authorization": "Bearer ${TEAM_KEY}"},
		{"anthropic-beta": "two", "authorization": "Bearer ${TEAM_KEY}"},
		{"anthropic-beta": "one", "authorization": "Bearer $OTHER_KEY"},
		{"anthropic-beta": "one"}, nil, nil,
	} {
		require.Equal(t, want, f.Arms[i].Model.Headers, f.Arms[i].Name)
	}
	require.NotEqual(t, f.Arms[0].Digest(), f.Arms[1].Digest())
	require.Equal(t, f.Arms[0].Digest(), f.Arms[2].Digest())
	require.ErrorContains(t, f.ModelError("control", errors.New("TEAM_KEY is not set")), "exp.yaml:4: ")
}

// A worker has only the stored plan.
func TestAStoredArmsHeaderVariablesAreMasked(t *testing.T) {
	const own, earlier = "made-up-7c1f09aa-own", "made-up-7c1f09aa-earlier"
	t.Setenv("OWN_HEADER", own)
	t.Setenv("EARLIER_HEADER", earlier)
	reading := func(value string) Model { return Model{Headers: map[string]string{"x": value}} }
	Experiment{Arms: []Arm{{Model: reading("a ${OWN_HEADER}"), FromTicket: 2, Earlier: &Arm{Model: reading("$EARLIER_HEADER")}}}}.AddSecrets()
	require.NotContains(t, secrets.MaskText(own+" "+earlier), "7c1f09aa")
}

func TestHeaderMistakes(t *testing.T) {
	for written, want := range map[string]string{
		"x-api-key: hunter":               "seems to hold a secret",
		"cookie: a=hunter":                "seems to hold a secret",
		"x-team: hunter0123456789abcdef":  "seems to hold a secret",
		"x-team: $hunter0123456789abcdef": "seems to hold a secret",
		"x-team: sk-hunter-and-more":      "seems to hold a secret",
		"x-team: Bearer hunter":           "seems to hold a secret",
		`x-team: "hunter\r\nHost: b"`:     "line break",
		"x-team: hunter$1":                "names no variable",
		`x-team: "${hunter"`:              "names no variable",
		`"Bearer hunter": a`:              "cannot name a header",
		"Content-Type: hunter":            "sets the header Content-Type itself",
		"a: hunter, A: hunter":            "the same header",
	} {
		_, err := load(t, someTasks+anArm+"model: {name: vllm/m, headers: {"+written+"}}", nil)
		require.ErrorContains(t, err, "exp.yaml:3: ", written)
		require.ErrorContains(t, err, want, written)
		require.NotContains(t, err.Error(), "hunter")
	}
	_, err := load(t, someTasks+anArm+"model: {api: scripted, headers: {a: b}}", nil)
	require.ErrorContains(t, err, "a scripted model has no headers")
}

package gateway

import (
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// BenchmarkTurn times a request, its reply and a call's result, at a fixed
// length of history. "canned" answers without reading the request, which
// leaves the gateway's own work; "scripted" adds the scripted model's.
func BenchmarkTurn(b *testing.B) {
	for _, server := range []string{"canned", "scripted"} {
		for _, turns := range []int{5, 800} {
			b.Run(fmt.Sprintf("%s/%d", server, turns), func(b *testing.B) { benchmarkTurn(b, server == "canned", turns) })
		}
	}
}

func benchmarkTurn(b *testing.B, canned bool, turns int) {
	r := newRig(b, done)
	r.config.Model = experiments.Model{API: experiments.Scripted, Script: "behaviours: [{repeat: forever, steps: [bash: ls]}]"}
	s := r.session()
	replies := 0
	if canned {
		s.endpoint.server.transport = inProcess{http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			replies++
			streams("tool_calls", call(fmt.Sprint(replies), "bash", `{"command":"ls"}`))(w, request)
		})}
	}
	output := strings.Repeat("a line of output\n", 60)
	turn := func() {
		require.NoError(b, s.Ask(b.Context()))
		_, err := s.BeginCall()
		require.NoError(b, err)
		require.NoError(b, s.FinishCall(transcript.Result{Output: output}, 0))
	}
	for range turns {
		turn()
	}
	history := reflect.ValueOf(s.conversation).Elem().FieldByName("History").Addr().Interface().(*protocol.History)
	length := len(history.Items)
	b.ReportAllocs()
	for b.Loop() {
		history.Items = history.Items[:length]
		turn()
	}
}

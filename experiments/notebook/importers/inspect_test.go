package importers

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

const (
	inspectHeader = `"version":2,"status":"success","eval":{"task":"quiz","task_id":"t","run_id":"r","model":"lab/m","config":{"epochs":2}},
		"results":{"scores":[{"name":"match","scorer":"match"}]}`
	inspectReply = `{"event":"model","working_start":1,"working_time":1,"output":{"choices":[{"message":{"content":[{"type":"reasoning"},{"type":"text","text":"Look."}],
		"tool_calls":[{"id":"c","function":"bash","arguments":{"cmd":"attachment://0"}}]}}],"usage":{"input_tokens":10,"input_tokens_cache_read":5,"output_tokens":2,"total_tokens":17}}}`
	inspectEvents = `[` + inspectReply + `,{"event":"tool","id":"c","result":"a.txt","working_start":2,"working_time":1},
		{"event":"model","error":"busy","output":{"choices":[{"message":{}}]}},` + inspectReply + `,
		{"event":"tool","id":"c","result":"","error":{"type":"timeout","message":"too slow"},"working_start":4},
		{"event":"span_begin","id":"s","type":"scorers"},{"event":"span_begin","id":"in","parent_id":"s"},
		{"event":"model","span_id":"in","output":{"choices":[{"message":{"content":"GRADE: C"}}]}}]`
	inspectMessages = `[{"role":"system","content":"Be brief."},{"role":"user","content":"List."},{"role":"assistant","content":"Summary."}]`
	inspectFacts    = `"id":"a/b","epoch":2,"input":"List.","scores":{"other":{"value":0},"match":{"value":"P"}},"working_time":4.5,"limit":{"type":"message"},
		"model_usage":{"lab/m":{"input_tokens":20,"input_tokens_cache_read":10,"output_tokens":4,"total_tokens":34,"total_cost":0.5}}`
	inspectWhole = `{` + inspectFacts + `,"messages":` + inspectMessages + `,"events":` + inspectEvents + `,"attachments":{"0":"ls \"$PWD\""}}`
)

// handed gives what a file's reader hands over, finished, and the file with its notes and faults.
func handed(t testing.TB, name, content string) (trials []trial, f *file) {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	folder, err := os.OpenRoot(dir)
	require.NoError(t, err)
	defer func() { require.NoError(t, folder.Close()) }()
	f = &file{folder: folder, name: name, path: name}
	require.NoError(t, f.sniff())
	r, claimed := readerOf(f)
	if !claimed {
		return nil, f
	}
	f.optional(r.read(f, func(one trial) {
		if entry, _, err := one.finish(); f.optional(err) {
			one.Trial = entry.Trial
			trials = append(trials, one)
		}
	}))
	return trials, f
}

func zipped(t testing.TB, method uint16, namesAndTexts ...string) string {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	archive.RegisterCompressor(zstd.ZipMethodWinZip, zstd.ZipCompressor())
	for i := 0; i < len(namesAndTexts); i += 2 {
		member, err := archive.CreateHeader(&zip.FileHeader{Name: namesAndTexts[i], Method: method})
		require.NoError(t, err)
		_, err = member.Write([]byte(namesAndTexts[i+1]))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return out.String()
}

func inspectLogOf(samples string) string {
	return `{` + inspectHeader + `,"samples":[` + samples + `]}`
}

func TestEveryFormOfAnInspectLogReadsAlike(t *testing.T) {
	const header, dir = `{` + inspectHeader + `}`, "samples/a/b_epoch_2"
	for name, content := range map[string]string{
		"log.json":     "\ufeff" + inspectLogOf(inspectWhole),
		"deflate.eval": zipped(t, zip.Deflate, "header.json", header, dir+".json", "replaced", dir+".json", inspectWhole),
		"crashed.zip":  zipped(t, zstd.ZipMethodWinZip, "_journal/start.json", header, "samples/../../x_epoch_2.json", inspectWhole),
		"chunked.eval": zipped(t, zstd.ZipMethodWinZip, "header.json", header, dir+"/sample.json", `{`+inspectFacts+`,"message_refs":[[0,3]]}`,
			dir+"/messages/0.json", inspectMessages, dir+"/events/0.json", inspectEvents, dir+"/events/stats.json", "{}", dir+"/attachments/0.json", `["ls \"$PWD\""]`),
	} {
		trials, f := handed(t, name, content)
		require.Empty(t, f.faults, name)
		require.Len(t, trials, 1, name)
		got, converter := trials[0], trials[0].tickets[0].transcript
		require.Equal(t, "quiz:a/b lab/m 2 0.5 turn_limit", fmt.Sprintf("%s %s %d %g %s", got.Task, got.Arm, got.Attempt, *got.Score, got.Outcome))
		require.Equal(t, []int{2, 2, 2, 30, 4}, []int{*got.Turns, *got.Calls, *got.MaxRepeat, *got.InputTokens, *got.OutputTokens})
		require.Equal(t, []float64{0.5, 4.5}, []float64{*got.Cost, *got.Seconds})
		require.Nil(t, got.Edits)
		require.Equal(t, []string{"Be brief.", "List.", "Look."}, []string{converter.System, converter.Prompt, converter.Turns[0].Text})
		require.Equal(t, `ls "$PWD"`, converter.Turns[0].Calls[0].Command())
		require.Equal(t, "a.txt", converter.Turns[0].Calls[0].Result.Output)
		require.True(t, converter.Turns[1].Calls[0].Result.TimedOut)
		require.Contains(t, f.notes[0], `the scorer "match"`)
	}
}

func TestInspectScores(t *testing.T) {
	read := func(value, more string) trial {
		trials, _ := handed(t, "log.json", inspectLogOf(`{"id":1,"epoch":1,"scores":{"match":{"value":`+value+`}}`+more+`}`))
		require.Nil(t, trials[0].Cost)
		require.Nil(t, trials[0].Turns)
		return trials[0]
	}
	for value, want := range map[string]float64{
		`"C"`: 1, `"P"`: 0.5, `"I"`: 0, `"N"`: 0, `true`: 1, `false`: 0, `"YES"`: 1, `"False"`: 0, `"0.25"`: 0.25, `1`: 1, `{"x":9,"match":"C"}`: 1,
	} {
		require.Equal(t, &want, read(value, "").Score, value)
	}
	for _, value := range []string{`7`, `-1`, `1e999`, `"c"`, `"good"`, `""`, `[1]`, `{"x":1}`} {
		require.Contains(t, read(value, "").Cause, `the scorer "match" gave sample 1 the value `+value)
	}
	for cause, got := range map[string]trial{
		"unscored": read(`NaN,"answer":"C"`, ""), "1e999": read(`Infinity`, ""), "left the": read(`null`, ""), "error: boom": read(`"I"`, `,"error":{"message":"boom"}`), "marked": read(`1`, `,"invalidation":{}`),
	} {
		require.Nil(t, got.Score)
		require.Equal(t, transcript.Invalid, got.Outcome)
		require.Contains(t, got.Cause, cause)
	}
}

func TestTheDeclaredHeadlineIsTheScore(t *testing.T) {
	trials, _ := handed(t, "log.json", strings.Replace(inspectLogOf(inspectWhole), `"results":{`, `"results":{"headline":{"scorer":"other"},`, 1))
	require.Equal(t, new(0.0), trials[0].Score)
}

func TestABadMemberCostsOnlyItsSample(t *testing.T) {
	trials, f := handed(t, "log.eval", zipped(t, zip.Deflate, "header.json", `{`+inspectHeader+`}`,
		"samples/1_epoch_1.json", inspectWhole[:99], "samples/2_epoch_1.json", inspectWhole))
	require.Len(t, trials, 1)
	require.ErrorContains(t, f.faults[0], "samples/1_epoch_1.json: the JSON")
}

func TestAttachmentsDrawOnTheAllowance(t *testing.T) {
	log := &inspectLog{limit: &sizeLimit{left: 20}} // enough for one of the two uses
	err := log.addSample(wholeSample(gjson.Parse(inspectWhole)), func(trial) { t.Error("the sample was handed over") })
	require.ErrorContains(t, err, "unpacks to over")
}

func TestAMemberIsHeldToItsStatedSize(t *testing.T) {
	for size, want := range map[uint64]string{1 << 40: "unpacks to over", 2: "not a valid zip"} {
		var out bytes.Buffer
		archive := zip.NewWriter(&out)
		member, err := archive.CreateRaw(&zip.FileHeader{Name: "header.json", CompressedSize64: 6, UncompressedSize64: size})
		require.NoError(t, err)
		_, err = member.Write([]byte("{}    "))
		require.NoError(t, err)
		require.NoError(t, archive.Close())
		_, f := handed(t, "log.eval", out.String())
		require.ErrorContains(t, f.faults[0], want)
	}
}

func TestDamagedInspectAndMiniFilesGiveNoWildFigures(t *testing.T) {
	random, value := rand.New(rand.NewPCG(1, 2)), regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[\d.]+|\[[^\[\]]*\]|\{[^{}]*\}`)
	odd := []string{"null", "NaN", "-Infinity", "-1", "1e300", "7", `""`, `"attachment://0"`, "[]", "{}", "[[],{}]", "true"}
	seeds := []string{inspectLogOf(inspectWhole), miniOne, miniTwo, zipped(t, zstd.ZipMethodWinZip, "header.json", `{`+inspectHeader+`}`, "samples/1_epoch_1.json", inspectWhole)}
	for round := range 400 {
		content := seeds[round%len(seeds)]
		for range 1 + random.IntN(3) {
			at := random.IntN(len(content))
			if strings.HasPrefix(content, "{") {
				at += strings.IndexByte(content[at:], ':') + 1
				if found := value.FindStringIndex(content[at:]); found != nil {
					content = content[:at+found[0]] + odd[random.IntN(len(odd))] + content[at+found[1]:]
				}
			} else {
				content = content[:at] + string([]byte{byte(random.Uint32())}) + content[at+1:]
			}
		}
		trials, _ := handed(t, "a.traj.json", content)
		for _, got := range trials {
			require.True(t, got.Score == nil || *got.Score >= 0 && *got.Score <= 1, content)
			_, err := json.Marshal(got.Trial) // fails on NaN and infinity
			require.NoError(t, err, content)
			if converter := got.tickets[0].transcript; converter != nil {
				for moment := range converter.Moments() {
					require.GreaterOrEqual(t, moment.Elapsed(), time.Duration(0), content)
				}
			}
		}
	}
}

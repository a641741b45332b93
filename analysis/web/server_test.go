package web

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/nightlab-dev/nightlab/analysis/results/trialview"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

func ask(handler http.Handler, method, target string, header ...string) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(method, target, nil), httptest.NewRecorder()
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	handler.ServeHTTP(response, request)
	return response
}

const madeUpToken = "made-up"

// signedIn serves a browser that has the token's cookie.
func signedIn(site Site) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.AddCookie(&http.Cookie{Name: "nightlab", Value: madeUpToken})
		site.Handler(madeUpToken).ServeHTTP(w, r)
	})
}

func get(t testing.TB, site Site, path string) string {
	response := ask(signedIn(site), http.MethodGet, "http://localhost"+path)
	require.Equal(t, http.StatusOK, response.Code, path)
	return response.Body.String()
}

func TestOtherSitesMayNotRead(t *testing.T) {
	handler := signedIn(newSite(t))
	require.Regexp(t, `^default-src 'none';.*frame-ancestors 'none'$`, ask(handler, http.MethodGet, "http://localhost/").Header().Get("Content-Security-Policy"))
	require.Equal(t, 405, ask(handler, http.MethodPost, "http://localhost/").Code)
	require.Equal(t, 403, ask(handler, http.MethodGet, "http://localhost/", "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "image").Code)
	require.Equal(t, 200, ask(handler, http.MethodGet, "http://localhost/", "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document").Code)
}

func TestEveryAddressNeedsTheToken(t *testing.T) {
	site := newSite(t)
	handler := site.Handler(madeUpToken)
	for _, ip := range []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback, net.IPv4zero, net.IPv4(192, 0, 2, 1)} {
		entry, err := loginURL(&net.TCPAddr{IP: ip, Port: 80}, madeUpToken)
		require.NoError(t, err)
		home, _, _ := strings.Cut(entry, "?")
		for _, target := range []string{home, home + "?token=", home + "?token=wrong", home + "report?experiment=night", home + "nowhere"} {
			require.Equal(t, 401, ask(handler, http.MethodGet, target).Code, target)
			require.Equal(t, 401, ask(handler, http.MethodGet, target, "Cookie", "nightlab80=wrong").Code, target)
		}
		welcome := ask(handler, http.MethodGet, entry)
		require.Equal(t, "/", welcome.Header().Get("Location"))
		cookie, _, _ := strings.Cut(welcome.Header().Get("Set-Cookie"), ";")
		require.Equal(t, 200, ask(handler, http.MethodGet, home, "Cookie", cookie).Code)
	}
	require.Equal(t, 401, ask(site.Handler(""), http.MethodGet, "http://localhost/", "Cookie", "nightlab=").Code, "an empty token admits nobody")
}

func TestWhatDoesNotExistIsNotFound(t *testing.T) {
	handler := signedIn(playedSite(t))
	for _, path := range []string{
		"/lab.json", "/report", "/report?experiment=..", "/report?experiment=../experiments/night", "/report?experiment=%00", "/trial?id=night/mend/control/9",
		"/trial", "/trials?experiment=night&page=0", "/trials?experiment=night&only=odd", "/compare?id=night/mend/control/1&with=x",
	} {
		require.Equal(t, 404, ask(handler, http.MethodGet, "http://localhost"+path).Code, path)
	}
}

func TestListsArePaged(t *testing.T) {
	site := newSite(t)
	importRows(t, site, numbered("t", 25), []string{"a", "b"})
	for path, want := range map[string]int{"": 100, "&page=3": 50, "&page=99": 50, "&arm=a&page=2": 25, "&arm=a&task=t003": 5, "&only=invalid": 0} {
		require.Equal(t, want, strings.Count(get(t, site, "/trials?experiment=table"+path), `href="/trial?`), path)
	}
	require.Contains(t, get(t, site, "/trial?id=table/t003/a/1"), "imported, with no transcript")
	require.Contains(t, get(t, site, "/leaderboard"), "Leaderboard of")
	require.Contains(t, get(t, site, "/tasks"), "t024")
	require.Contains(t, get(t, site, "/notebook"), "night")
}

func TestTrialsWithoutTranscriptsAreNotCalledAlike(t *testing.T) {
	site := playedSite(t)
	gather := site.ReadTrial
	site.ReadTrial = func(slot *notebook.Slot) (trialview.Trial, error) {
		trial, err := gather(slot)
		trial.Tickets[0].Transcript = nil
		return trial, err
	}
	require.Contains(t, get(t, site, "/compare?id=night/mend/control/1&with=night/mend/nudged/1"), "only by its results")
}

func TestAFileIsBoundedAndHasNoDeadLink(t *testing.T) {
	site := newSite(t)
	importRows(t, site, numbered("t", 30), []string{"a", "b"})
	file := fileOf(t, site, "table")
	require.Contains(t, file, "pages for 200 of 300 trials")
	require.Contains(t, file, "<h1>table/t029/b/1:", "every cell has its first attempt")
	ids := map[string]bool{}
	for _, match := range regexp.MustCompile(` id="([^"]*)"`).FindAllStringSubmatch(file, -1) {
		require.False(t, ids["#"+match[1]], "an id is used twice")
		ids["#"+match[1]] = true
	}
	for _, match := range regexp.MustCompile(`<a [^>]*href="([^"]*)"`).FindAllStringSubmatch(file, -1) {
		require.True(t, ids[match[1]], match[1])
	}
}

func fileOf(t testing.TB, site Site, name string) string {
	all, err := site.Lab.Named([]string{name})
	require.NoError(t, err)
	var file strings.Builder
	require.NoError(t, site.WriteFile(&file, all[0]))
	return file.String()
}

func TestHugeOutputIsCutAndSaysSo(t *testing.T) {
	site := newSite(t)
	play(t, site, "night/mend/control/1", "\u202e"+strings.Repeat("é", megabyte), "ls")
	page := get(t, site, "/trial?id=night/mend/control/1")
	require.Less(t, len(page), 50<<10)
	require.Contains(t, page, "more bytes")
	require.Contains(t, page, `\u202eéé`)
}

func TestAnyNameSurvivesInAnAddress(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := address{kind: trialsPage, task: rapid.String().Draw(t, "task"), arm: rapid.String().Draw(t, "arm"), skipped: rapid.IntRange(0, 9).Draw(t, "page")}
		got, err := parseAddress(httptest.NewRequest(http.MethodGet, want.url(), nil).URL)
		require.NoError(t, err)
		require.Equal(t, want, got)
	})
}

func TestTrialsUnderWayComeFromStatus(t *testing.T) {
	const link = `href="/trial?id=night%2Fmend%2Fcontrol%2F2"`
	site := newSite(t)
	experiment, err := site.Lab.Experiment("night")
	require.NoError(t, err)
	running, err := experiment.Results()
	require.NoError(t, err)
	running.State = notebook.Running
	served := func() string {
		b := site.newBuilder(address.url)
		b.request, b.results["night"] = httptest.NewRequest(http.MethodGet, "/", nil), running
		page, err := b.build(address{kind: reportPage, experiment: "night"})
		require.NoError(t, err)
		return string(page.HTML)
	}
	require.NotContains(t, served(), link)

	asked := 0
	site.Status = func(context.Context, *notebook.Experiment) (notebook.Status, error) {
		asked++
		return notebook.Status{Underway: []notebook.Underway{{Trial: "night/mend/control/2", Ticket: 1}}}, nil
	}
	require.Contains(t, served(), link)
	require.NoError(t, site.WriteFile(io.Discard, running))
	require.Equal(t, 1, asked, "a file does not ask")
}

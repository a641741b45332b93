package web

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

const patience = 30 * time.Second

// browser is a headless Chromium, as wide as a phone.
type browser struct {
	t   testing.TB
	ctx context.Context
}

func newBrowser(t testing.TB) browser {
	program, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("needs chromium on PATH")
	}
	require.NoError(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stopWaiting := context.WithTimeout(t.Context(), 4*patience)
	t.Cleanup(stopWaiting)
	ctx, stopProgram := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stopProgram)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	require.NoError(t, chromedp.Do(ctx, chromedp.EmulateViewport(390, 800)))
	return browser{t, ctx}
}

func (b browser) open(url string) { require.NoError(b.t, chromedp.Do(b.ctx, chromedp.Navigate(url))) }

// until waits for a JavaScript condition. Errors are expected while a page is being replaced.
func (b browser) until(condition string) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`document.readyState == "complete" && !!(`+condition+`)`))
		if err == nil && holds {
			return
		}
		require.True(b.t, time.Now().Before(deadline), "never held: %s (%v)", condition, err)
	}
}

// shown is JavaScript for the first visible element that fits a selector and holds a text.
func shown(selector, text string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].find(e => e.checkVisibility() && e.textContent.includes(%q))`, selector, text)
}

// see also checks that the page fits the screen, and that no text became markup.
func (b browser) see(selector, text string) {
	b.t.Helper()
	b.until(shown(selector, text))
	b.until(`!window.harmed && !document.querySelector(".evil") && document.documentElement.scrollWidth <= 390`)
}

func (b browser) click(selector, text string) {
	b.t.Helper()
	b.see(selector, text)
	at, err := chromedp.Run(b.ctx, chromedp.Evaluate[[]float64](
		`(e => { e.scrollIntoView({block: "center", inline: "start"}); const r = e.getClientRects()[0]; return [r.x + 4, r.y + r.height/2] })(`+shown(selector, text)+`)`))
	require.NoError(b.t, err)
	require.NoError(b.t, chromedp.Do(b.ctx, chromedp.MouseClickXY(at[0], at[1])))
}

// serve gives the address that a user is shown, and the same without its path and token.
func serve(t testing.TB, site Site) (entry, home string) {
	printed, ended := make(chan string), make(chan error, 1)
	go func() {
		defer close(printed)
		ended <- site.Serve(t.Context(), "127.0.0.1:0", func(url string) error {
			printed <- url
			return nil
		})
	}()
	t.Cleanup(func() { require.NoError(t, <-ended) })
	entry = <-printed
	home, _, _ = strings.Cut(entry, "/?")
	return entry, home
}

// status is a JavaScript condition on the HTTP status of the open page.
func status(code int) string {
	return fmt.Sprintf(`performance.getEntriesByType("navigation")[0].responseStatus == %d`, code)
}

func (b browser) walkFromReportToDiff() {
	b.see(".note", hostile)
	b.click(".grid .shade-4 a", "1.00 (1/1)")
	b.see("h1", "Trials of nudged on mend")
	b.click("td a", "night/mend/nudged/1")
	b.see("h1", "night/mend/nudged/1: score 1.00")
	b.see(".marks", "r·E")
	b.see(".output", hostile)
	b.click(".timeline a", "diff and checks")
	b.see(":target .diff .added", "+mended "+hostile)
	b.see(":target p", "pass works")

	b.click(".peers a", "control/1")
	b.see(".sentence", "They part at turn 3 of ticket 1")
	b.see("h3", "Turns 3 to 5 only repeated earlier calls")
	b.click("a.mark.edit", "E")
	b.see(".step:target", "$ fix")
}

func TestInABrowser(t *testing.T) {
	site := playedSite(t)
	importRows(t, site, []string{hostile}, []string{"a", hostile})
	entry, home := serve(t, site)
	ctx := newBrowser(t).ctx

	t.Run("nothing shows without the token", func(t *testing.T) {
		b := browser{t, ctx}
		b.open(home + "/report?experiment=night")
		b.until(status(401))
	})
	t.Run("the token leaves the address bar, and no script can read it", func(t *testing.T) {
		b := browser{t, ctx}
		b.open(entry)
		b.until(status(200) + ` && location.search == "" && document.cookie == ""`)
	})
	t.Run("a second server has its own token, and the first still admits", func(t *testing.T) {
		b := browser{t, ctx}
		otherEntry, otherHome := serve(t, site)
		b.open(otherHome)
		b.until(status(401))
		for _, address := range []string{otherEntry, home} {
			b.open(address)
			b.until(status(200))
		}
	})
	t.Run("the server leads from the lab to a diff", func(t *testing.T) {
		b := browser{t, ctx}
		b.open(entry)
		b.click("h2 a", "Experiment night")
		b.walkFromReportToDiff()
	})
	t.Run("so does the file", func(t *testing.T) {
		b, path := browser{t, ctx}, filepath.Join(t.TempDir(), "night.html")
		require.NoError(t, os.WriteFile(path, []byte(fileOf(t, site, "night")), 0o600))
		b.open("file://" + path)
		b.until(`[...document.querySelectorAll("h1")].filter(e => e.checkVisibility()).length == 1`)
		b.walkFromReportToDiff()
	})
	t.Run("imported names stay text", func(t *testing.T) {
		b := browser{t, ctx}
		b.open(home + "/report?experiment=table")
		b.click(".grid th a", hostile)
		b.see("h1", "Trials of "+hostile)
		b.click("td a", "window.harmed")
		b.see(".trail", hostile+" on "+hostile)
	})
	t.Run("a new trial shows without a reload", func(t *testing.T) {
		b := browser{t, ctx}
		b.open(home + "/report?experiment=night")
		b.see(".grid a", "0.00 (0/1)")
		b.until(`window.kept = document.querySelector(".grid th")`)
		play(t, site, "night/mend/control/2", hostile, "fix")
		b.see(".grid a", "0.50 (1/2)")
		b.see("#pulse", "Live")
		b.until(`window.kept.isConnected`)
	})
}

func benchmarkOpening(b *testing.B, site Site, path string) {
	b.Run("server", func(b *testing.B) {
		for b.Loop() {
			get(b, site, path)
		}
	})
	b.Run("browser", func(b *testing.B) {
		entry, home := serve(b, site)
		tab := newBrowser(b)
		tab.open(entry)
		for b.Loop() {
			tab.open(home + path)
			tab.until(`document.querySelector("main").offsetHeight > 1000`)
		}
	})
}

// No turn repeats another, so nothing is folded.
func BenchmarkOpenAn800TurnTrial(b *testing.B) {
	site := newSite(b)
	play(b, site, "night/mend/control/1", strings.Repeat("a line of a source file, about as long as most are\n", 40), numbered("cat file", 800)...)
	benchmarkOpening(b, site, "/trial?id=night/mend/control/1")
}

func BenchmarkOpenA10000TrialExperiment(b *testing.B) {
	site := newSite(b)
	importRows(b, site, numbered("task", 500), numbered("arm", 4))
	benchmarkOpening(b, site, "/report?experiment=table")
}

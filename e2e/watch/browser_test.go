package watch

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

var screenshots = flag.String("screenshots", "", "save a picture of each view, wide and narrow, light and dark, in this folder")

const patience = 2 * time.Minute

// browser is a tab of Chromium. A script's error or a breach of the page's
// policy fails the test.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) *browser {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("needs chromium")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.WSURLReadTimeout(patience), chromedp.WindowSize(1280, 800))
	allocator, free := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(allocator)
	messages, heard := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(heard)
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.Type == chromedp.ConsoleException || strings.Contains(m.Text, "Content Security Policy") {
				t.Errorf("the page complained: %s", m.Text)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		free()
		<-heard
	})
	return &browser{t, ctx}
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.t.Fatalf("%v; the page says:\n%s", err, b.text("body"))
	}
}

func evaluate[T any](b *browser, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	if err != nil {
		b.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

// text returns the visible text of all that a selector matches.
func (b *browser) text(selector string) string {
	b.t.Helper()
	return evaluate[string](b, fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.innerText).join('\n')`, selector))
}

func (b *browser) until(what string, condition func() bool) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("waited in vain for %s; the page says:\n%s", what, b.text("body"))
		}
	}
}

// see waits until an element shows a text.
func (b *browser) see(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf("%q in %s", text, selector), func() bool { return strings.Contains(b.text(selector), text) })
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// seeColour waits until the timeline has a solid pixel of one of the page's colours.
func (b *browser) seeColour(name string) {
	b.t.Helper()
	b.until(name+" in the timeline", func() bool {
		return evaluate[bool](b, fmt.Sprintf(`(() => {
			const canvas = document.getElementById('timeline');
			const want = parseInt(getComputedStyle(canvas).getPropertyValue(%q).slice(1) + 'ff', 16);
			const pixels = new DataView(canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.buffer);
			const down = canvas.width * 4; // Twelve in a column are a bar, and no letter or dash.
			for (let at = 0; at + 12 * down < pixels.byteLength; at += 4) {
				let n = 0;
				while (n < 12 && pixels.getUint32(at + n * down) === want) n++;
				if (n === 12) return true;
			}
			return false;
		})()`, name))
	})
}

// look checks that a view is all text and fits a narrow window, and takes its pictures.
func (b *browser) look(name string) {
	b.t.Helper()
	if evaluate[bool](b, `'injected' in window || document.querySelector('main script, main img, main b b') !== null`) {
		b.t.Errorf("%s: a user's text became markup", name)
	}
	for _, window := range []struct {
		width  int64
		scheme string
	}{{390, "dark"}, {390, "light"}, {1280, "dark"}, {1280, "light"}} {
		if *screenshots == "" && window.scheme == "dark" {
			continue
		}
		b.do(chromedp.EmulateViewport(window.width, 700))
		scheme := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: window.scheme}}}
		if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, scheme); err != nil {
			b.t.Fatal(err)
		}
		evaluate[bool](b, `(async () => { for (let i = 0; i < 3; i++) await new Promise(requestAnimationFrame); return true; })()`)
		if over := evaluate[int](b, `document.documentElement.scrollWidth - innerWidth`); over > 0 {
			b.t.Errorf("%s is %d pixels too wide for a window of %d", name, over, window.width)
		}
		if *screenshots != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			if err != nil {
				b.t.Fatal(err)
			}
			write(b.t, filepath.Join(*screenshots, fmt.Sprintf("%s-%d-%s.png", name, window.width, window.scheme)), string(picture))
		}
	}
}

var pageURL = regexp.MustCompile(`http://\S+\?token=\S+`)

// serve starts a command, and returns the address of the page that it prints.
func serve(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	cmd.Stdout, cmd.Stderr = w, w
	err = cmd.Start()
	w.Close()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		// It may have ended by itself.
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
		r.Close()
	})
	said := ""
	for lines := bufio.NewScanner(r); lines.Scan(); said += lines.Text() + "\n" {
		if url := pageURL.FindString(lines.Text()); url != "" {
			return url
		}
	}
	t.Fatalf("%s printed no address:\n%s", cmd, said)
	return ""
}

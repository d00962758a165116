package ui_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gamelan-dataflow/gamelan/internal/report"
	"github.com/gamelan-dataflow/gamelan/internal/ui"
	"github.com/gamelan-dataflow/gamelan/internal/view"
)

// source has an open job, an ended one, and one that it cannot speak of.
type source struct{ calls []string }

func (s *source) find(call, id string) error {
	s.calls = append(s.calls, call+" "+id)
	switch id {
	case "open", "ended":
		return nil
	case "unsure":
		return errors.New("there is no leader")
	}
	return view.ErrNoJob
}

func (s *source) Cluster(context.Context) (view.Cluster, error) {
	return view.Cluster{}, s.find("cluster", "open")
}

func (s *source) Jobs(context.Context) ([]view.Job, error) { return nil, s.find("jobs", "open") }

func (s *source) Job(_ context.Context, id string) (view.Detail, error) {
	return view.Detail{Job: view.Job{ID: id, Name: "<script>"}}, s.find("job", id)
}

func (s *source) Attempts(_ context.Context, id, cursor string) (view.Attempts, error) {
	return view.Attempts{Page: view.Page{Cursor: cursor + "+"}}, s.find("attempts", id)
}

func (s *source) Log(_ context.Context, id, cursor string) (view.Log, error) {
	return view.Log{Page: view.Page{Cursor: cursor + "-"}}, s.find("log", id)
}

func (s *source) Cancel(_ context.Context, id string) error {
	if err := s.find("cancel", id); id != "ended" {
		return err
	}
	return view.ErrEnded
}

const authorized = "Authorization: Bearer sesame"

// ask hands a handler a request such as "GET /", with headers such as "Host: x".
func ask(h http.Handler, request string, headers ...string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(request, " ")
	r := httptest.NewRequest(method, "http://127.0.0.1:7000"+path, nil)
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			r.Host = value
		} else {
			r.Header.Set(name, value)
		}
	}
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

func TestAnswersAreTheSameThroughARelay(t *testing.T) {
	relay := view.Relay(func(ctx context.Context, q []byte) ([]byte, error) { return view.Answer(ctx, new(source), q) })
	for _, s := range []view.Source{new(source), relay} {
		h := ui.Handler(ui.Config{Source: s, Token: "sesame"})
		for _, c := range []struct {
			request string
			status  int
			body    string
		}{
			{"GET /api/v1/about", 200, `{"shows":"cluster"}`},
			{"GET /api/v1/cluster", 200, `"masters":[],"workers":[]`},
			{"GET /api/v1/jobs", 200, `[]`},
			{"GET /api/v1/jobs/open", 200, `"name":"\u003cscript\u003e"`},
			{"GET /api/v1/jobs/open/attempts?cursor=7", 200, `{"cursor":"7+","reset":false,"more":false,"dropped":0,"attempts":[]}`},
			{"GET /api/v1/jobs/open/log?cursor=7", 200, `{"cursor":"7-","reset":false,"more":false,"dropped":0,"lines":[]}`},
			{"POST /api/v1/jobs/open/cancel", 200, `{}`},
			{"POST /api/v1/jobs/ended/cancel", 409, `{"error":"the job has already ended"}`},
			{"GET /api/v1/jobs/other", 404, `{"error":"no such job"}`},
			{"GET /api/v1/jobs/unsure", 503, `{"error":"there is no leader"}`},
			{"GET /api/v1/jobs/open/cancel", 404, `no route for GET /api/v1/jobs/open/cancel`},
			{"GET /api/v1/report", 404, `no saved report`},
		} {
			if w := ask(h, c.request, authorized); w.Code != c.status || !strings.Contains(w.Body.String(), c.body) {
				t.Errorf("%T: %s gave %d %s, want %d %s", s, c.request, w.Code, w.Body, c.status, c.body)
			}
		}
	}
}

func TestRefusedRequestsNeverReachTheSource(t *testing.T) {
	s := new(source)
	h := ui.Handler(ui.Config{Source: s, Token: "sesame", Hosts: []string{"master.test", ""}})
	for _, c := range []struct {
		status  int
		headers []string
	}{
		{401, nil},
		{401, []string{"Authorization: Bearer sesam"}},
		{401, []string{"Authorization: Basic sesame"}},
		{401, []string{"Cookie: token=sesame"}},
		{403, []string{authorized, "Origin: http://other.test"}},
		{403, []string{authorized, "Origin: http://127.0.0.1:7001"}},
		{403, []string{authorized, "Origin: null"}},
		{403, []string{authorized, "Sec-Fetch-Site: same-site"}},
		{403, []string{authorized, "Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document"}},
		{403, []string{authorized, "Host: other.test:7000", "Origin: http://other.test:7000"}},
		{403, []string{authorized, "Host: localhost.other.test"}},
		{403, []string{authorized, "Host: "}},
	} {
		for _, route := range ui.Routes() {
			if w := ask(h, strings.Replace(route, "{id}", "open", 1), c.headers...); w.Code != c.status {
				t.Errorf("%s with %q gave %d, want %d", route, c.headers, w.Code, c.status)
			}
		}
	}
	if s.calls != nil {
		t.Errorf("the source was asked %q", s.calls)
	}
	for _, host := range []string{"localhost:7000", "[::1]:7000", "127.0.0.1", "Master.test:7000"} {
		if w := ask(h, "POST /api/v1/jobs/open/cancel", authorized, "Host: "+host, "Origin: http://"+host, "Sec-Fetch-Site: same-origin"); w.Code != 200 {
			t.Errorf("the page itself, at %s, got %d %s", host, w.Code, w.Body)
		}
	}
	if w := ask(ui.Handler(ui.Config{Source: s}), "GET /api/v1/jobs", "Authorization: Bearer "); w.Code != 401 {
		t.Errorf("a server without a token gave %d", w.Code)
	}
}

func TestThePageLoadsOnlyItsOwnFiles(t *testing.T) {
	h := ui.Handler(ui.Config{Token: "sesame"})
	if w := ask(h, "GET /"); w.Code != 401 {
		t.Errorf("the page without a token gave %d", w.Code)
	}
	if w := ask(h, "GET /?token=sesame", "Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: iframe"); w.Code != 403 {
		t.Errorf("the page in another site's frame gave %d", w.Code)
	}
	w := ask(h, "GET /?token=sesame", "Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document")
	if policy := w.Header().Get("Content-Security-Policy"); w.Code != 200 || !strings.HasPrefix(policy, "default-src 'none';") || strings.Contains(policy, "unsafe") {
		t.Errorf("a link to the page gave %d with the policy %q", w.Code, policy)
	}
	forbidden := regexp.MustCompile(`https?://|innerHTML|outerHTML|insertAdjacentHTML|eval\(`)
	styles, _ := filepath.Glob("page/*.css")
	scripts, _ := filepath.Glob("page/*.js")
	for _, name := range append(styles, scripts...) {
		w := ask(h, "GET /"+name)
		if found := forbidden.FindString(strings.ReplaceAll(w.Body.String(), "http://www.w3.org/2000/svg", "")); w.Code != 200 || found != "" {
			t.Errorf("%s gave %d, and has %q", name, w.Code, found)
		}
	}
}

func TestSavedReports(t *testing.T) {
	path := filepath.Join(t.TempDir(), "report.json")
	for text, reason := range map[string]string{
		"":                            "is empty",
		"{":                           "is not a file that --report wrote",
		`{"version":1,"masters":[]}`:  "is not a file that --report wrote",
		`{"version":9,"stages":true}`: "has version 9",
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := ui.Saved(path); err == nil || !strings.Contains(err.Error(), path+" "+reason) {
			t.Errorf("%q gave %v, want %q", text, err, reason)
		}
	}

	if err := report.New("nightly", "r1").WriteFile(path); err != nil {
		t.Fatal(err)
	}
	config, err := ui.Saved(path)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := ui.Serve("0.0.0.0:0", config); err == nil || !strings.Contains(err.Error(), "not a loopback address") {
		t.Errorf("serving on every interface gave %v", err)
	}
	server, err := ui.Serve(":0", config)
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	page, token, _ := strings.Cut(server.URL, "?token=")
	if !strings.HasPrefix(page, "http://127.0.0.1:") || len(token) < 26 {
		t.Fatalf("with no host given, the page is at %s", server.URL)
	}
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, page+"api/v1/report", nil)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); !strings.Contains(string(body), `"job":"nightly"`) {
		t.Errorf("the report is %s", body)
	}
}

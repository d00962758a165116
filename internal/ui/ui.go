// Package ui serves the web page and the JSON API under it, from a
// [view.Source]. The page is plain files in the folder page, with no build step.
//
// The routes are offered to users. The package is an engine part, not offered:
// it may change in any release.
package ui

import (
	"embed"
	"encoding/json"
	"net/http"
	"path"

	"github.com/gamelan-dataflow/gamelan/internal/view"
)

// Config says what a page shows, and to whom.
type Config struct {
	Source view.Source     // nil if there is only a report
	Job    string          // the id of a run that serves its own page
	Report json.RawMessage // a saved one

	Token string   // an empty one admits nobody
	Hosts []string // names by which the page is reached, beside localhost and IP addresses
}

//go:embed page
var files embed.FS

// mediaTypes is fixed because the system's own table may be wrong, and a browser
// runs no script of another type.
var mediaTypes = map[string]string{
	".js":  "text/javascript; charset=utf-8",
	".css": "text/css; charset=utf-8",
	".svg": "image/svg+xml",
}

// Handler serves the page at / and the API under /api/v1/.
func Handler(c Config) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", c.servePage)
	mux.HandleFunc("GET /page/{file}", serveFile)
	mux.Handle("/api/", c.needToken(c.api()))
	return c.guard(mux)
}

// servePage gives everyone the same document, which holds no data: after a
// reload the address has lost its token, and the script has kept it.
func (c Config) servePage(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if !c.admits(r.URL.Query().Get("token")) && !c.admits(bearer(r)) {
		w.Header().Set("WWW-Authenticate", "Bearer")
		w.WriteHeader(http.StatusUnauthorized)
	}
	text, _ := files.ReadFile("page/index.html") // It is embedded.
	_, _ = w.Write(text)                         // A reader that has left needs no answer.
}

func serveFile(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("file")
	text, err := files.ReadFile("page/" + name)
	mediaType := mediaTypes[path.Ext(name)]
	if err != nil || mediaType == "" {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", mediaType)
	_, _ = w.Write(text) // A reader that has left needs no answer.
}

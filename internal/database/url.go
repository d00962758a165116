package database

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/gamelan-dataflow/gamelan/internal/secret"
	"github.com/gamelan-dataflow/gamelan/table/dialect"
)

var schemePattern = regexp.MustCompile(`^[a-z][a-z0-9+]{0,19}$`)

// packages lists the package that registers each of the project's schemes.
var packages = map[string]string{
	"sqlite": "sqlite", "postgres": "postgres", "postgresql": "postgres", "mysql": "mysql", "mariadb": "mysql", "sc": "spark",
}

// newEndpoint's errors repeat no part of a URL that they cannot make out.
func newEndpoint(address, dir string) (*endpoint, error) {
	const forms = "sqlite:PATH, postgres://USER:PASSWORD@HOST/DATABASE, mysql://USER:PASSWORD@HOST/DATABASE or sc://HOST:PORT"
	scheme, rest, found := strings.Cut(address, ":")
	e := &endpoint{url: address, dir: dir, dialect: dialect.Lookup(scheme), passwords: secret.Set{}}
	e.Scheme = scheme
	namer, names := e.dialect.(dialect.Namer)
	switch {
	case address == "":
		return nil, errors.New("the database's URL is empty")
	case found && e.dialect == nil && packages[scheme] != "":
		return nil, fmt.Errorf(`this program does not link %s; add: import _ "github.com/gamelan-dataflow/gamelan/table/%s"`, scheme, packages[scheme])
	case e.dialect == nil && schemePattern.MatchString(scheme) && strings.HasPrefix(rest, "//"):
		return nil, fmt.Errorf("no dialect is registered for %s://; import the package of one, or use %s", scheme, forms)
	case e.dialect == nil || !found:
		return nil, errors.New("a database's URL is " + forms)
	case names:
		name, secrets, err := namer.Name(address)
		if err != nil {
			return nil, err
		}
		e.Name = name
		e.hide(secrets...)
		return e, nil
	case scheme == "sqlite" || !strings.HasPrefix(rest, "//") && !strings.ContainsAny(rest, "@="):
		e.Name = address // a file's
		return e, nil
	}
	// A "/", "?" or "#" in a password ends the host early, and leaves an "@" after it.
	u, err := url.Parse(address)
	if err != nil || u.Opaque != "" || strings.Contains(address, "#") || strings.Contains(u.EscapedPath()+u.RawQuery, "@") {
		return nil, fmt.Errorf("the URL is not of the form %s://USER:PASSWORD@HOST:PORT/DATABASE; percent-encode any of / ? # @ %% and space in its parts", scheme)
	}
	shown := url.URL{Scheme: scheme, Host: u.Host, Path: u.Path}
	if u.User != nil {
		shown.User = url.User(u.User.Username())
	}
	if e.Name = shown.String(); strings.Contains(strings.ToLower(e.Name), "password=") {
		return nil, errors.New(`the URL has "password=" outside its options, which start with "?"`)
	}
	password, _ := u.User.Password()
	e.hide(password, u.Query().Get("password"))
	return e, nil
}

// hide has secrets blanked in the endpoint's errors.
func (e *endpoint) hide(secrets ...string) {
	for i, value := range secrets {
		// To blank one that is the user's name, or a letter, would give it away.
		if len(value) > 3 && !strings.Contains(e.Name, value) {
			e.passwords[fmt.Sprint("secret", i+1)] = value
		}
	}
}

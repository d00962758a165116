package sparkconnect

import (
	"slices"
	"strings"
	"testing"
)

func TestAddresses(t *testing.T) {
	for url, want := range map[string]Address{
		"sc://spark.test":                         {Host: "spark.test:15002"},
		"sc://[::1]:7/;token=a%3Bb=+":             {Host: "[::1]:7", headers: []string{"authorization", "Bearer a;b=+"}},
		"sc://localhost/;use_ssl=TRUE;":           {Host: "localhost:15002", tls: true},
		"sc://spark.test:443/;token=t;X-Team=red": {Host: "spark.test:443", tls: true, headers: []string{"authorization", "Bearer t", "x-team", "red"}},
	} {
		if got, err := Parse(url); err != nil || got.Host != want.Host || got.tls != want.tls || !slices.Equal(got.headers, want.headers) {
			t.Errorf("%s gives %+v, %v", url, got, err)
		}
	}
}

func TestABadAddressIsNotRepeated(t *testing.T) {
	for _, url := range []string{
		"sc:hush", "sc://", "sc://h;token=hush", "sc://h:1;token=hush", "sc://u:hush@h", "sc://h/token=hush", "sc://h/?token=hush", "sc://h?token=hush",
		"sc://h:0", "sc://h:70000", "sc://h/;hush", "sc://h/;token=", "sc://h/;token=hush%", "sc://h/;token=hush%0A", "sc://h/;token=hush;token=hush",
		"sc://h/;token=hush;use_ssl=false", "sc://h/;use_ssl=hush", "sc://h/;usessl=true", "sc://h/;use-ssl=true", "sc://h/;hush=1", "sc://h/;session_id=hush",
		"sc://h/;ca=ca.pem&token=hush", "sc://h/;schema=s,TOKEN=hush",
	} {
		if _, err := Parse(url); err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s gives %v", url, err)
		}
	}
}

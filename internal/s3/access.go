package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"
)

// Access is where a store is, and the keys to it. It holds secrets, so it is
// never journalled, stored or shown.
type Access struct {
	Endpoint string // a URL; empty for Amazon's
	Region   string // empty to ask the store

	KeyID, Secret, Token string    // all empty for anonymous access
	Expires              time.Time // zero if the keys do not
}

// Source gives an access. It is asked when a client is first used, and again
// when the keys are about to expire.
type Source func(context.Context) (Access, error)

// credentialsVariable opts in to the ways of access that are not the default.
const credentialsVariable = "GAMELAN_S3_CREDENTIALS"

// FromEnvironment is the [Source] of the usual AWS variables and files.
func FromEnvironment(ctx context.Context) (Access, error) {
	access, err := Place()
	if err != nil {
		return Access{}, err
	}
	keys, err := findKeys(&credentials.CredContext{Context: ctx})
	access.KeyID, access.Secret, access.Token, access.Expires = keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken, keys.Expiration
	return access, err
}

// Place is [FromEnvironment] without the keys.
func Place() (Access, error) {
	profile, err := configProfile()
	if err != nil {
		return Access{}, err
	}
	return Access{
		Endpoint: cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), profile.Key("endpoint_url").String()),
		Region:   cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), profile.Key("region").String()),
	}, nil
}

// findKeys names each provider that it asks, since a chain would hide their
// errors, and might end in the metadata service.
func findKeys(cc *credentials.CredContext) (credentials.Value, error) {
	switch way := os.Getenv(credentialsVariable); way {
	case "":
	case "anonymous":
		return credentials.Value{}, nil
	case "instance":
		keys, err := new(credentials.IAM).RetrieveWithCredContext(cc)
		if err != nil {
			err = fmt.Errorf("asking for this machine's S3 keys, as %s says: %w", credentialsVariable, err)
		}
		return keys, err
	default:
		return credentials.Value{}, fmt.Errorf("%s is %q; set it to instance or anonymous, or unset it", credentialsVariable, way)
	}
	keys, err := new(credentials.EnvAWS).RetrieveWithCredContext(cc)
	if err == nil && keys.AccessKeyID == "" && keys.SecretAccessKey == "" {
		keys, err = new(credentials.FileAWSCredentials).RetrieveWithCredContext(cc)
	}
	if err == nil && keys.AccessKeyID != "" && keys.SecretAccessKey != "" {
		return keys, nil
	}
	why := ""
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		why = fmt.Sprintf(" (profile %s: %s)", profileName(), withoutContent(err))
	}
	return credentials.Value{}, fmt.Errorf("there are no keys for S3%s; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, "+
		"or %s to instance (this machine's role) or anonymous (a public bucket)", why, credentialsVariable)
}

// withoutContent describes an error without the line of a file that a parser
// quotes, which may hold a key.
func withoutContent(err error) string {
	text := err.Error()
	switch {
	case ini.IsErrDelimiterNotFound(err) || ini.IsErrEmptyKeyName(err):
		return "a line is not of the form name = value"
	// The parser has no types for these.
	case strings.Contains(text, "unclosed section"):
		return "a [ is not closed"
	case strings.Contains(text, "missing closing key quote"):
		return "a quote is not closed"
	}
	return text
}

func profileName() string { return cmp.Or(os.Getenv("AWS_PROFILE"), "default") }

// configProfile returns the chosen profile of the AWS config file, or an empty one.
func configProfile() (*ini.Section, error) {
	path := os.Getenv("AWS_CONFIG_FILE")
	if home, err := os.UserHomeDir(); path == "" && err == nil {
		path = filepath.Join(home, ".aws", "config")
	}
	config, err := ini.LoadSources(ini.LoadOptions{Loose: true, AllowNestedValues: true}, path)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %s", path, withoutContent(err))
	}
	if name := profileName(); name != "default" || config.HasSection("profile default") {
		return config.Section("profile " + name), nil
	}
	return config.Section("default"), nil
}

// provider gives minio the keys that a client holds.
type provider struct{ client *Client }

func (p provider) RetrieveWithCredContext(*credentials.CredContext) (credentials.Value, error) {
	return p.Retrieve()
}

func (p provider) Retrieve() (credentials.Value, error) {
	access, signer := p.client.access.Load(), credentials.SignatureV4
	if access.KeyID == "" {
		signer = credentials.SignatureAnonymous
	}
	return credentials.Value{AccessKeyID: access.KeyID, SecretAccessKey: access.Secret, SessionToken: access.Token, SignerType: signer}, nil
}

func (provider) IsExpired() bool { return true }

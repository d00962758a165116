package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"strings"
)

// Seal encrypts a checked set with AES-256-GCM, under a key that derives from
// the masters' own and the job's id. An empty set gives nothing.
func (s Set) Seal(masterKey, job string) ([]byte, error) {
	if len(s) == 0 {
		return nil, nil
	}
	box, err := newBox(masterKey, job)
	if err != nil {
		return nil, err
	}
	return box.Seal(nil, nil, []byte(strings.Join(s.Environ(), "\x00")), nil), nil
}

// Unseal undoes [Set.Seal].
func Unseal(sealed []byte, masterKey, job string) (Set, error) {
	if len(sealed) == 0 {
		return nil, nil
	}
	box, err := newBox(masterKey, job)
	if err != nil {
		return nil, err
	}
	plain, err := box.Open(nil, nil, sealed, nil)
	if err != nil {
		return nil, errors.New("its secrets were encrypted under another authority's key, or are damaged")
	}
	s := Set{}
	for setting := range strings.SplitSeq(string(plain), "\x00") {
		name, value, _ := strings.Cut(setting, "=")
		s[name] = value
	}
	return s, nil
}

func newBox(masterKey, job string) (cipher.AEAD, error) {
	key, err := hkdf.Key(sha256.New, []byte(masterKey), nil, "gamelan secrets of job "+job, 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

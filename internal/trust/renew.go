package trust

import (
	"context"
	"errors"
	"log/slog"
	"time"
)

const (
	followInterval = time.Second
	warnAhead      = 30 * 24 * time.Hour
	warnInterval   = 24 * time.Hour
)

// Expires is when the certificate in use does.
func (id *Identity) Expires() time.Time { return id.certificate.Load().Leaf.NotAfter }

// Follow takes each new certificate that appears in the identity's file, and
// warns daily of one that will soon expire. It returns when ctx ends.
func (id *Identity) Follow(ctx context.Context, path string, log *slog.Logger) {
	ticker := time.NewTicker(followInterval)
	defer ticker.Stop()
	var warned time.Time
	for trouble := ""; ; {
		if renewed, err := id.reload(path); err == nil {
			if trouble = ""; renewed {
				log.Info("took a new certificate", "expires", id.Expires())
			}
		} else if err.Error() != trouble {
			trouble = err.Error()
			log.Warn("keeping the certificate in use", "file", path, "error", err)
		}
		if time.Until(id.Expires()) < warnAhead && time.Since(warned) > warnInterval {
			warned = time.Now()
			log.Warn("the certificate needs `gamelan cluster renew`", "file", path, "expires", id.Expires())
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

func (id *Identity) reload(path string) (renewed bool, err error) {
	old := id.certificate.Load().Leaf
	_, fresh, err := Load(path, holder(old).Role)
	if err != nil {
		return false, err
	}
	if !fresh.roots.Equal(id.roots) {
		return false, errors.New("the file is another cluster's")
	}
	certificate := fresh.certificate.Load()
	id.certificate.Store(certificate)
	return !certificate.Leaf.Equal(old), nil
}

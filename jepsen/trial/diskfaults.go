package trial

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// Of a block's file, as package shuffle lays it out.
const (
	frameHeader = 21
	footerSize  = 16
	magic       = "GBL"
)

// damages change a file whose first frame has the given size.
var damages = []struct {
	name  string
	apply func(f *os.File, frame int64, d dice) error
}{
	{"a flipped bit", flipBit},
	{"a flipped bit", flipBit},
	{"nothing left", func(f *os.File, _ int64, _ dice) error { return f.Truncate(0) }},
	{"only their first frame left", func(f *os.File, frame int64, _ dice) error { return f.Truncate(frame) }},
}

func flipBit(f *os.File, frame int64, d dice) error {
	b, at := make([]byte, 1), d.Int64N(frame)
	if _, err := f.ReadAt(b, at); err != nil {
		return err
	}
	b[0] ^= 1 << d.IntN(8)
	_, err := f.WriteAt(b, at)
	return err
}

// damageBlocks damages every finished block that one worker holds.
func (s *strike) damageBlocks() error {
	how := damages[s.IntN(len(damages))]
	poll(s.ctx, victimPatience, func() bool {
		w, damaged := s.workers[s.IntN(workerCount)], 0
		paths, _ := filepath.Glob(filepath.Join(w.dir, "scratch", "[^.]*", "*", "*")) // The pattern is sound.
		for _, path := range paths {
			// The worker may delete a file at any moment. One that was not damaged is not counted.
			if f, err := os.OpenFile(path, os.O_RDWR, 0); err == nil {
				if frame, finished := firstFrame(f); finished && how.apply(f, frame, s.dice) == nil {
					damaged++
				}
				f.Close()
			}
		}
		if damaged > 0 {
			s.aim("%s", w.name)
			s.Effect = fmt.Sprintf("%d files with %s", damaged, how.name)
		}
		return damaged > 0
	})
	return nil
}

func firstFrame(f *os.File) (size int64, finished bool) {
	info, err := f.Stat()
	if err != nil || info.Size() < frameHeader+footerSize {
		return 0, false
	}
	header, footer := make([]byte, frameHeader), make([]byte, footerSize)
	_, headerErr := f.ReadAt(header, 0)
	_, footerErr := f.ReadAt(footer, info.Size()-footerSize)
	return frameHeader + int64(binary.LittleEndian.Uint32(header[8:])), headerErr == nil && footerErr == nil && string(footer[12:15]) == magic
}

// fillDisk shrinks a worker's disk to what it holds, and again whenever the worker frees some.
func (s *strike) fillDisk() (err error) {
	taken := s.worker()
	if taken == nil {
		return nil
	}
	dir := taken[0].dir
	s.aim("%s", names(taken))
	poll(s.ctx, s.lasts, func() bool {
		var disk syscall.Statfs_t
		if err = syscall.Statfs(dir, &disk); err == nil {
			// A size of zero would mean no limit.
			err = resizeDisk(dir, max(1, int64(disk.Blocks-disk.Bfree))*int64(disk.Bsize)) //nolint:unconvert // its type differs by system
		}
		if errors.Is(err, syscall.EINVAL) {
			err = nil // It grew meanwhile.
		}
		probe := filepath.Join(dir, "probe")
		if errors.Is(os.WriteFile(probe, []byte{0}, 0o600), syscall.ENOSPC) {
			s.Effect = "writes failed"
		}
		os.Remove(probe)
		return err != nil
	})
	return errors.Join(err, resizeDisk(dir, diskSize))
}

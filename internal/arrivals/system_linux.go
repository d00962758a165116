package arrivals

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/gamelan-dataflow/gamelan/internal/storage"
)

// system is an instance of inotify.
type system struct {
	fd      int
	events  *os.File
	reading sync.WaitGroup

	dirsMu sync.Mutex
	dirs   map[int32]string // by watch; nil once it has stopped
}

func (w *Watcher) start() bool {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return false
	}
	w.fd, w.events, w.dirs = fd, os.NewFile(uintptr(fd), "inotify"), map[int32]string{}
	w.reading.Go(w.read)
	return true
}

func (w *Watcher) add(dir string) {
	const mask = unix.IN_CLOSE_WRITE | unix.IN_MOVED_TO | unix.IN_CREATE | unix.IN_MOVE_SELF | unix.IN_ONLYDIR
	w.dirsMu.Lock()
	defer w.dirsMu.Unlock()
	if w.dirs == nil {
		return
	}
	if watch, err := unix.InotifyAddWatch(w.fd, dir, mask); err == nil {
		w.dirs[int32(watch)] = dir
	}
}

func (w *Watcher) stop() {
	w.dirsMu.Lock()
	w.dirs = nil
	w.dirsMu.Unlock()
	w.events.Close()
	w.reading.Wait()
}

func (w *Watcher) read() {
	for buf := make([]byte, 16<<10); ; {
		n, err := w.events.Read(buf)
		if err != nil {
			return
		}
		for data := buf[:n]; len(data) >= unix.SizeofInotifyEvent; {
			end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(data[12:]))
			name := bytes.TrimRight(data[unix.SizeofInotifyEvent:end], "\x00")
			w.handle(int32(binary.NativeEndian.Uint32(data)), binary.NativeEndian.Uint32(data[4:]), string(name))
			data = data[end:]
		}
	}
}

func (w *Watcher) handle(watch int32, mask uint32, name string) {
	w.dirsMu.Lock()
	dir, known := w.dirs[watch]
	if known && mask&(unix.IN_IGNORED|unix.IN_MOVE_SELF) != 0 {
		delete(w.dirs, watch)
		_, _ = unix.InotifyRmWatch(w.fd, uint32(watch)) // it may be gone already
	}
	w.dirsMu.Unlock()
	switch path := filepath.Join(dir, name); {
	case mask&(unix.IN_Q_OVERFLOW|unix.IN_MOVE_SELF) != 0:
		w.note("")
	case !known || name == "" || storage.IsMarker(name):
	case mask&unix.IN_ISDIR != 0:
		w.add(path)
		w.note("")
	case mask&unix.IN_CREATE == 0:
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			w.note(path)
		}
	}
}

// hasWriter asks for a lease, which the kernel refuses on a file that is open for
// writing. Only the file's owner and root may ask.
func hasWriter(path string) bool {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	if _, err = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK); err == nil {
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_UNLCK) // closing gives it up too
	}
	// A network file system refuses every lease that its server has not granted.
	var fs unix.Statfs_t
	return errors.Is(err, unix.EAGAIN) && unix.Fstatfs(fd, &fs) == nil && !networked[uint32(fs.Type)]
}

var networked = map[uint32]bool{unix.NFS_SUPER_MAGIC: true, unix.CIFS_SUPER_MAGIC: true, unix.SMB2_SUPER_MAGIC: true}

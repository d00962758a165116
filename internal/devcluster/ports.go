package devcluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"os"
	"slices"
)

// Masters keep their ports across restarts, so these lie below the range from
// which systems number outgoing connections.
const firstPort, portCount = 12000, 18000

// seat is where one master listens.
type seat struct {
	Address string `json:"address"`
	Gossip  string `json:"gossip"`
}

// seats returns the masters' ports, choosing them if the cluster is new. A count
// of zero means as many as before, or one.
func (f folder) seats(count int) ([]seat, error) {
	path := f.path("ports.json")
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return chooseSeats(path, max(count, 1))
	} else if err != nil {
		return nil, err
	}
	var seats []seat
	if err := json.Unmarshal(text, &seats); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if count != 0 && len(seats) != count {
		return nil, fmt.Errorf("the cluster in %s was made with --masters %d: pass that, or choose another --dir", f, len(seats))
	}
	return seats, nil
}

func chooseSeats(path string, count int) ([]seat, error) {
	var free []string
	for tries := 0; len(free) < 2*count; tries++ {
		address := fmt.Sprintf("127.0.0.1:%d", firstPort+rand.IntN(portCount))
		if err := tryPort(address); err == nil && !slices.Contains(free, address) {
			free = append(free, address)
		} else if err != nil && tries > 1000 {
			return nil, fmt.Errorf("found no free port on loopback: %w", err)
		}
	}
	var seats []seat
	for pair := range slices.Chunk(free, 2) {
		seats = append(seats, seat{Address: pair[0], Gossip: pair[1]})
	}
	text, err := json.MarshalIndent(seats, "", "  ")
	if err != nil {
		return nil, err
	}
	return seats, os.WriteFile(path, append(text, '\n'), 0o600)
}

func tryPort(address string) error {
	tcp, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	defer tcp.Close()
	udp, err := net.ListenPacket("udp", address)
	if err != nil {
		return err
	}
	return udp.Close()
}

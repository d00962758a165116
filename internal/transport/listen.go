package transport

import (
	"fmt"
	"net"
	"strconv"
)

// Resolve reads an address to listen on. Without a host it is loopback.
func Resolve(address string) (*net.TCPAddr, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %q: %w", address, err)
	}
	if resolved.IP == nil {
		resolved.IP = net.IPv4(127, 0, 0, 1)
	}
	return resolved, nil
}

// Listen opens a port, and returns the address at which others reach it: on
// the advertised host, if there is one.
func Listen(address, advertisedHost string) (net.Listener, string, error) {
	resolved, err := Resolve(address)
	if err != nil {
		return nil, "", err
	}
	if advertisedHost == "" {
		if resolved.IP.IsUnspecified() {
			return nil, "", fmt.Errorf("%s is no address for others to dial: name this host with --advertise", address)
		}
		advertisedHost = resolved.IP.String()
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, "", err
	}
	return listener, net.JoinHostPort(advertisedHost, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)), nil
}

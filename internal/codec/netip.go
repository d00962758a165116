package codec

import (
	"encoding/binary"
	"net/netip"
)

// appendAddr writes the length in bits, the address and, for IPv6, the zone. This sorts as Addr.Compare does, so it
// serves rows and keys alike.
func appendAddr(dst []byte, a netip.Addr) []byte {
	dst = append(dst, byte(a.BitLen()))
	switch {
	case a.Is4():
		b := a.As4()
		return append(dst, b[:]...)
	case a.Is6():
		b := a.As16()
		return AppendDelimited(append(dst, b[:]...), bytesOf(a.Zone()))
	}
	return dst
}

func cutAddr(src []byte) (a netip.Addr, rest []byte, ok bool) {
	switch {
	case len(src) > 0 && src[0] == 0:
		return a, src[1:], true
	case len(src) > 4 && src[0] == 32:
		return netip.AddrFrom4([4]byte(src[1:])), src[5:], true
	case len(src) > 16 && src[0] == 128:
		zone, rest, ok := cutEscaped(src[17:])
		return netip.AddrFrom16([16]byte(src[1:])).WithZone(string(zone)), rest, ok
	}
	return a, nil, false
}

func appendAddrPort(dst []byte, a netip.AddrPort) []byte {
	return binary.BigEndian.AppendUint16(appendAddr(dst, a.Addr()), a.Port())
}

func cutAddrPort(src []byte) (netip.AddrPort, []byte, bool) {
	a, src, ok := cutAddr(src)
	if !ok || len(src) < 2 {
		return netip.AddrPort{}, nil, false
	}
	return netip.AddrPortFrom(a, binary.BigEndian.Uint16(src)), src[2:], true
}

func appendPrefix(dst []byte, p netip.Prefix) []byte {
	return appendAddr(append(dst, byte(p.Bits()+1)), p.Addr())
}

func cutPrefix(src []byte) (netip.Prefix, []byte, bool) {
	if len(src) == 0 {
		return netip.Prefix{}, nil, false
	}
	bits := int(src[0]) - 1
	a, rest, ok := cutAddr(src[1:])
	return netip.PrefixFrom(a, bits), rest, ok && bits <= a.BitLen()
}

// appendPrefixKey puts the masked address first, as Prefix.Compare does.
func appendPrefixKey(dst []byte, p netip.Prefix) []byte {
	return appendPrefix(appendAddr(dst, p.Masked().Addr()), p)
}

func cutPrefixKey(src []byte) (netip.Prefix, []byte, bool) {
	_, src, ok := cutAddr(src)
	if !ok {
		return netip.Prefix{}, nil, false
	}
	return cutPrefix(src)
}

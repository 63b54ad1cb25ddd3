package secrets

import (
	"bytes"
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"regexp"
	"sync"
)

const (
	// tileSize is half of a PEM line in bytes, so that every line holds a whole tile even when it
	// is wrapped at another width.
	tileSize = 24
	// maxKeyText is how far after its header a key may end; RSA with 8192 bits takes 6.4 KiB.
	maxKeyText = 32 << 10
)

// keyParts cuts the private numbers of the keys in a PEM text into tiles, each as bytes and as
// it stands in the text. The rest of a key is constant or also stands in its certificate.
func keyParts(value []byte) (parts []part, isPEM bool) {
	for block, rest := pem.Decode(value); block != nil; block, rest = pem.Decode(rest) {
		isPEM = true
		if publicBlock.MatchString(block.Type) {
			continue
		}
		text := base64.StdEncoding.AppendEncode(nil, block.Bytes)
		from, to := privateRange(block.Bytes)
		for tile := 0; tile < to; tile += tileSize {
			if start, end := max(tile, from), min(tile+tileSize, to); end-start >= minLength {
				parts = append(parts, part{text: charsOf(text, start, end), fragment: true}, part{text: block.Bytes[start:end]})
			}
		}
	}
	return parts, isPEM
}

var publicBlock = regexp.MustCompile(`CERTIFICATE|PUBLIC KEY|PARAMETERS|CRL`)

func privateRange(der []byte) (from, to int) {
	var private []byte
	toEnd := false
	switch key := parseKey(der).(type) {
	case *rsa.PrivateKey:
		private, toEnd = key.D.Bytes(), true // the primes follow the private exponent
	case *ecdsa.PrivateKey:
		private, _ = key.Bytes() // a parsed key is valid
	case ed25519.PrivateKey:
		private = key.Seed()
	case *ecdh.PrivateKey:
		private = key.Bytes()
	}
	from = bytes.Index(der, private)
	switch {
	case len(private) == 0 || from < 0:
		// The key is encrypted or of an unknown kind. Leave out the start, which names algorithms.
		return min(96, len(der)/2), len(der)
	case toEnd:
		return from, len(der)
	default:
		return from, from + len(private)
	}
}

func parseKey(der []byte) any {
	if key, err := x509.ParsePKCS8PrivateKey(der); err == nil {
		return key
	}
	if key, err := x509.ParseECPrivateKey(der); err == nil {
		return key
	}
	if key, err := x509.ParsePKCS1PrivateKey(der); err == nil {
		return key
	}
	return nil
}

var (
	keyHeader = regexp.MustCompile(`-----BEGIN [A-Z0-9 ]{0,32}PRIVATE KEY( BLOCK)?-----`)
	keyFooter = regexp.MustCompile(`-----END [A-Z0-9 ]{0,32}PRIVATE KEY( BLOCK)?-----`)
	// keyLine is the next line of a key, after whatever a logger puts before each line.
	keyLine = regexp.MustCompile(`(?s)\A.{0,200}?[A-Za-z0-9+/]{16,}=*`)
)

// encodedHeaders finds an unknown key in a dump of a Kubernetes Secret.
var encodedHeaders = sync.OnceValue(func() *index {
	var x index
	for _, kind := range []string{"", "RSA ", "EC ", "DSA ", "ENCRYPTED ", "OPENSSH "} {
		x.addBase64(UnknownKey, []byte("-----BEGIN "+kind+"PRIVATE KEY-----"))
	}
	return &x
})

// matchKeys adds a hit for each private key header, which reaches to the end of that key.
func matchKeys(text []byte, hits []hit) []hit {
	for at := 0; ; {
		header := keyHeader.FindIndex(text[at:])
		if header == nil {
			return encodedHeaders().match(text, hits)
		}
		start, body := at+header[0], at+header[1]
		at = body + keyLength(text[body:min(len(text), body+maxKeyText)])
		hits = append(hits, hit{start: start, end: at, secret: UnknownKey, encoding: encodingRaw})
	}
}

// keyLength returns how much of the text after a header belongs to the key, which may be cut short.
func keyLength(text []byte) int {
	if footer := keyFooter.FindIndex(text); footer != nil {
		return footer[1]
	}
	length := 0
	for line := keyLine.Find(text); line != nil; line = keyLine.Find(text[length:]) {
		length += len(line)
	}
	return length
}

// Complete returns how much of a growing log can be redacted without what is still to come: its whole
// lines, up to a private key whose end is missing.
func Complete(text []byte) int {
	end := bytes.LastIndexByte(text, '\n') + 1
	if headers := keyHeader.FindAllIndex(text[:end], -1); headers != nil {
		if last := headers[len(headers)-1]; end-last[1] < maxKeyText && !keyFooter.Match(text[last[1]:end]) {
			return bytes.LastIndexByte(text[:last[0]], '\n') + 1
		}
	}
	return end
}

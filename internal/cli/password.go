package cli

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/term"
)

// askPassword reads the signing key's password at the terminal, as cosign does. Without one it is empty.
func (s Streams) askPassword() ([]byte, error) {
	in, isFile := s.In.(*os.File)
	if !isFile || !term.IsTerminal(int(in.Fd())) {
		return []byte{}, nil
	}
	state, err := term.MakeRaw(int(in.Fd()))
	if err != nil {
		return nil, err
	}
	defer func() { _ = term.Restore(int(in.Fd()), state) }()
	// Unlike term.ReadPassword, this ends at Ctrl-C although the signal is being caught.
	password, err := term.NewTerminal(prompt{in, s.Err}, "").ReadPassword("Password of the private key: ")
	if err != nil {
		return nil, fmt.Errorf("no password was given: %w", err)
	}
	return []byte(password), nil
}

type prompt struct {
	io.Reader
	io.Writer
}

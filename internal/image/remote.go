package image

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/docker/cli/cli/config"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/assay/assay/internal/host/sudo"
)

var (
	userCredentials = remote.WithAuthFromKeychain(authn.NewMultiKeychain(invokerKeychain{}, authn.DefaultKeychain))
	noCredentials   = remote.WithAuth(authn.Anonymous)
)

// repository reads from one repository of a registry.
type repository struct {
	name.Repository
	puller *remote.Puller
}

func newRepository(repo name.Repository, credentials remote.Option) (repository, error) {
	puller, err := remote.NewPuller(credentials, watchedTransport())
	return repository{repo, puller}, err
}

func openRegistry(ctx context.Context, source string, credentials remote.Option) (origin, error) {
	ref, err := name.ParseReference(source)
	if err != nil {
		return origin{}, badSource("it is neither a file nor an image reference: %w", err)
	}
	repo, err := newRepository(ref.Context(), credentials)
	if err != nil {
		return origin{}, err
	}
	top, err := repo.get(ctx, ref)
	if notFound(err) {
		return origin{}, badSource("the registry has no such image: %w", err)
	} else if err != nil {
		return origin{}, err
	}
	// The manifest is fetched again by its digest, as a node would, so a tag cannot show one that
	// the digest does not.
	from := repo.origin(ctx, top.Descriptor)
	tagged, _, pinned := strings.Cut(source, "@")
	if tag, err := name.NewTag(tagged, name.WithDefaultTag("")); pinned && err == nil && tag.TagStr() != "" {
		from.tagged = new(v1.Descriptor)
		from.confirm = func(Pin) (err error) {
			*from.tagged, err = repo.checkTag(ctx, tag, top.Digest)
			return err
		}
	}
	return from, nil
}

func (r repository) origin(ctx context.Context, top v1.Descriptor) origin {
	from := origin{repository: r.Name(), top: top, remote: true}
	if r.RegistryStr() == name.DefaultRegistry {
		from.repository = "docker.io/" + r.RepositoryStr()
	}
	from.open = func(blob v1.Descriptor) (io.ReadCloser, error) { return r.open(ctx, blob) }
	from.signatures = func(digest string) ([]v1.Descriptor, error) { return r.signatures(ctx, digest) }
	return from
}

func (r repository) get(ctx context.Context, ref name.Reference) (*remote.Descriptor, error) {
	found, err := r.puller.Get(ctx, ref)
	if wrongContent(err) {
		return nil, reject("the registry serves a damaged manifest: %w", err)
	}
	return found, err
}

func (r repository) open(ctx context.Context, blob v1.Descriptor) (io.ReadCloser, error) {
	byDigest := r.Digest(blob.Digest.String())
	if blob.MediaType.IsImage() || blob.MediaType.IsIndex() {
		found, err := r.get(ctx, byDigest)
		if err != nil {
			return nil, err
		}
		return io.NopCloser(bytes.NewReader(found.Manifest)), nil
	}
	layer, err := r.puller.Layer(ctx, byDigest)
	if err != nil {
		return nil, err
	}
	return layer.Compressed()
}

// wrongContent recognizes go-containerregistry's own checks of a digest, which have no exported type.
func wrongContent(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "error verifying sha256 checksum") ||
		strings.Contains(err.Error(), "does not match requested digest"))
}

// checkTag returns what a tag names, which must be the digest, or an index whose linux/amd64 image has it.
func (r repository) checkTag(ctx context.Context, tag name.Tag, digest v1.Hash) (none v1.Descriptor, _ error) {
	found, err := r.get(ctx, tag)
	switch {
	case notFound(err):
		return none, reject("tag and digest disagree: the registry has no tag %s", tag.TagStr())
	case err != nil:
		return none, fmt.Errorf("the tag %s: %w", tag.TagStr(), err)
	case found.Digest == digest:
		return found.Descriptor, nil
	}
	chosen, _, err := r.origin(ctx, found.Descriptor).descend(ctx)
	if err != nil && !errors.As(err, new(Rejection)) {
		return none, fmt.Errorf("the tag %s: %w", tag.TagStr(), err)
	}
	if err != nil || chosen.Digest != digest {
		return none, reject("tag and digest disagree: the tag %s names %s, not %s", tag.TagStr(), found.Digest, digest)
	}
	return found.Descriptor, nil
}

// attachment is the tag under which cosign keeps a digest's signatures ("sig") or attestations ("att").
func (r repository) attachment(digest, kind string) name.Tag {
	return r.Tag(strings.Replace(digest, ":", "-", 1) + "." + kind)
}

// signatures looks where cosign 2 puts them, under a tag, and where cosign 3 does, among the referrers.
func (r repository) signatures(ctx context.Context, digest string) ([]v1.Descriptor, error) {
	var manifests []v1.Descriptor
	if tagged, err := r.get(ctx, r.attachment(digest, "sig")); err == nil {
		manifests = append(manifests, tagged.Descriptor)
	} else if !notFound(err) {
		return nil, err
	}
	referrers, err := r.referrers(ctx, digest)
	return append(manifests, referrers...), err
}

func (r repository) referrers(ctx context.Context, digest string) ([]v1.Descriptor, error) {
	referrers, err := remote.Referrers(r.Digest(digest), remote.WithContext(ctx), remote.Reuse(r.puller))
	if err != nil {
		return nil, err
	}
	index, err := referrers.IndexManifest()
	if err != nil {
		return nil, err
	}
	return index.Manifests, nil
}

// invokerKeychain reads the Docker credentials of the user behind sudo, whose HOME sudo has replaced.
type invokerKeychain struct{}

func (invokerKeychain) Resolve(target authn.Resource) (authn.Authenticator, error) {
	invoker, ok := sudo.Invoker()
	if !ok || invoker.Home == "" || os.Getenv("DOCKER_CONFIG") != "" {
		return authn.Anonymous, nil
	}
	file, err := config.Load(filepath.Join(invoker.Home, ".docker"))
	if err != nil {
		return nil, err
	}
	key := target.RegistryStr()
	if key == name.DefaultRegistry {
		key = authn.DefaultAuthKey
	}
	saved, err := file.GetAuthConfig(key)
	if err != nil {
		return nil, err
	}
	auth := authn.AuthConfig{Username: saved.Username, Password: saved.Password, IdentityToken: saved.IdentityToken, RegistryToken: saved.RegistryToken}
	if auth == (authn.AuthConfig{}) {
		return authn.Anonymous, nil
	}
	return authn.FromConfig(auth), nil
}

// stallLimit ends a transfer in which nothing moves. A slow one may take as long as it needs.
var stallLimit = 5 * time.Minute

func watchedTransport() remote.Option {
	transport, limit := remote.DefaultTransport.(*http.Transport).Clone(), stallLimit
	dial := transport.DialContext
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return watchedConn{conn, limit}, nil
	}
	return remote.WithTransport(transport)
}

// watchedConn renews both deadlines at once, since an upload keeps the wait for its answer alive.
type watchedConn struct {
	net.Conn
	limit time.Duration
}

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.limit))
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.limit))
	return c.Conn.Write(p)
}

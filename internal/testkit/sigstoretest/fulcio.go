package sigstoretest

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	ct "github.com/google/certificate-transparency-go"
	ctclient "github.com/google/certificate-transparency-go/client"
	"github.com/google/certificate-transparency-go/jsonclient"
	"github.com/google/certificate-transparency-go/tls"
	gateway "github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"github.com/sigstore/fulcio/pkg/ca/ephemeralca"
	"github.com/sigstore/fulcio/pkg/config"
	api "github.com/sigstore/fulcio/pkg/generated/protobuf"
	"github.com/sigstore/fulcio/pkg/generated/protobuf/legacy"
	"github.com/sigstore/fulcio/pkg/server"
	common "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/stretchr/testify/require"
	"google.golang.org/genproto/googleapis/api/httpbody"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"
)

func fulcio(t *testing.T, issuer, log string) (http.Handler, *x509.Certificate) {
	settings, err := config.Read(fmt.Appendf(nil, `{"OIDCIssuers": {%q: {"IssuerURL": %[1]q, "ClientID": "sigstore", "Type": "github-workflow"}}}`, issuer))
	require.NoError(t, err)
	authority, err := ephemeralca.NewEphemeralCA()
	require.NoError(t, err)
	algorithms, err := signature.NewAlgorithmRegistryConfig([]common.PublicKeyDetails{common.PublicKeyDetails_PKIX_ECDSA_P256_SHA_256})
	require.NoError(t, err)
	client, err := ctclient.New(log, http.DefaultClient, jsonclient.Options{})
	require.NoError(t, err)
	mux := gateway.NewServeMux(gateway.WithMetadata(func(_ context.Context, r *http.Request) metadata.MD {
		return metadata.Pairs(server.MetadataOIDCTokenKey, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	}), gateway.WithForwardResponseOption(func(_ context.Context, w http.ResponseWriter, body proto.Message) error {
		// The first version of the API, which cosign 2 uses, answers with PEM and this status.
		if _, first := body.(*httpbody.HttpBody); first {
			w.WriteHeader(http.StatusCreated)
		}
		return nil
	}))
	service := server.NewGRPCCAServer(client, authority, algorithms, server.NewIssuerPool(settings))
	require.NoError(t, api.RegisterCAHandlerServer(t.Context(), mux, service))
	require.NoError(t, legacy.RegisterCAHandlerServer(t.Context(), mux, server.NewLegacyGRPCCAServer(service)))
	chain, _ := authority.GetSignerWithChain()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mux.ServeHTTP(w, r.WithContext(config.With(r.Context(), settings)))
	}), chain[0]
}

// transparency is a log of certificates that gives its signed promise, and keeps nothing.
func (l *log) transparency() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		promise, err := l.promise(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		answer(w, http.StatusOK, promise)
	})
}

func (l *log) promise(r *http.Request) (ct.AddChainResponse, error) {
	promise := ct.AddChainResponse{ID: l.ID, Timestamp: uint64(time.Now().UnixMilli())}
	var request ct.AddChainRequest
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return promise, err
	}
	var chain []ct.ASN1Cert
	for _, der := range request.Chain {
		chain = append(chain, ct.ASN1Cert{Data: der})
	}
	leaf, err := ct.MerkleTreeLeafFromRawChain(chain, ct.PrecertLogEntryType, promise.Timestamp)
	if err != nil {
		return promise, err
	}
	message, err := ct.SerializeSCTSignatureInput(ct.SignedCertificateTimestamp{Timestamp: promise.Timestamp}, ct.LogEntry{Leaf: *leaf})
	if err != nil {
		return promise, err
	}
	signed, err := tls.CreateSignature(*l.key, tls.SHA256, message)
	if err != nil {
		return promise, err
	}
	promise.Signature, err = tls.Marshal(signed)
	return promise, err
}

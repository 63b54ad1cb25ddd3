package sigstoretest

import (
	"crypto"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/cyberphone/json-canonicalization/go/src/webpki.org/jsoncanonicalizer"
	"github.com/go-openapi/runtime"
	"github.com/go-openapi/strfmt"
	"github.com/sigstore/rekor/pkg/generated/models"
	"github.com/sigstore/rekor/pkg/types"
	"github.com/sigstore/rekor/pkg/util"
	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/stretchr/testify/require"
	"github.com/transparency-dev/merkle/rfc6962"
	"github.com/transparency-dev/merkle/testonly"
)

// rekor serves the one call of Rekor's API that makes an entry, with its tree in memory.
func (l *log) rekor(t *testing.T) http.Handler {
	signer, err := signature.LoadECDSASigner(l.key, crypto.SHA256)
	require.NoError(t, err)
	var mu sync.Mutex
	tree, mux := testonly.New(rfc6962.DefaultHasher), http.NewServeMux()
	mux.HandleFunc("POST /api/v1/log/entries", func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		body, err := canonical(r)
		if err != nil {
			answer(w, http.StatusBadRequest, models.Error{Code: http.StatusBadRequest, Message: err.Error()})
			return
		}
		entry, err := l.append(r, tree, signer, body)
		if err != nil {
			answer(w, http.StatusInternalServerError, models.Error{Code: http.StatusInternalServerError, Message: err.Error()})
			return
		}
		uuid := hex.EncodeToString(rfc6962.DefaultHasher.HashLeaf(body))
		w.Header().Set("ETag", uuid)
		answer(w, http.StatusCreated, models.LogEntry{uuid: entry})
	})
	return mux
}

// canonical makes the calls by which Rekor's server accepts or refuses an entry.
func canonical(r *http.Request) ([]byte, error) {
	proposed, err := models.UnmarshalProposedEntry(r.Body, runtime.JSONConsumer())
	if err != nil {
		return nil, err
	}
	if err := proposed.Validate(strfmt.Default); err != nil {
		return nil, err
	}
	entry, err := types.CreateVersionedEntry(proposed)
	if err != nil {
		return nil, err
	}
	return types.CanonicalizeEntry(r.Context(), entry)
}

func (l *log) append(r *http.Request, tree *testonly.Tree, signer signature.Signer, body []byte) (models.LogEntryAnon, error) {
	index := tree.Size()
	tree.AppendData(body)
	entry := models.LogEntryAnon{
		Body: base64.StdEncoding.EncodeToString(body), IntegratedTime: new(time.Now().Unix()), LogID: new(hex.EncodeToString(l.ID)), LogIndex: new(int64(index)),
	}
	text, err := json.Marshal(entry)
	if err != nil {
		return entry, err
	}
	if text, err = jsoncanonicalizer.Transform(text); err != nil {
		return entry, err
	}
	promise, err := l.sign(text)
	if err != nil {
		return entry, err
	}
	checkpoint, err := util.CreateAndSignCheckpoint(r.Context(), "rekor.test", 1, tree.Size(), tree.Hash(), signer)
	if err != nil {
		return entry, err
	}
	proof := &models.InclusionProof{
		Checkpoint: new(string(checkpoint)), LogIndex: entry.LogIndex, RootHash: new(hex.EncodeToString(tree.Hash())), TreeSize: new(int64(tree.Size())), Hashes: []string{},
	}
	hashes, err := tree.InclusionProof(index, tree.Size())
	for _, hash := range hashes {
		proof.Hashes = append(proof.Hashes, hex.EncodeToString(hash))
	}
	entry.Verification = &models.LogEntryAnonVerification{SignedEntryTimestamp: promise, InclusionProof: proof}
	return entry, err
}
